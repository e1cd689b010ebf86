import { dirname, join, normalize } from 'node:path';
import { listAt, textAt } from '../../base/json';
import { entryIn } from '../../base/maps';
import { type KubeObject, typeOf } from '../../kube/object';
import { HEADER, PIPELINE_FILE } from '../../protocol/output-layout';
import { sourceOf } from '../../systems/flux/kustomization';
import { ARTIFACT_GENERATOR, FLUX_SYSTEM, KUSTOMIZATION } from '../../systems/flux/names';
import { type Disk, isWithin, upFrom } from '../files/disk';
import type { Item } from '../files/item';
import { fixedPart, splitAlias } from './artifacts';

/** The source that `flux bootstrap` makes, which is the repository that holds it. */
const BOOTSTRAP = `GitRepository ${FLUX_SYSTEM}/${FLUX_SYSTEM}`;

type Written = Pick<Item, 'object' | 'path'>;

/**
 * Finds the top folder of a source. Nothing in a checkout says which source it is, so a source counts as this
 * repository where the paths that are asked of it exist.
 */
export class Locator {
  /** For each source, the paths that exist under each possible top folder. */
  private readonly votes = new Map<string, Map<string, Set<string>>>();
  private readonly urls = new Map<string, Set<string>>();

  /** `given` are the folders that the user named. */
  constructor(
    private readonly disk: Disk,
    private readonly given: readonly string[],
    private readonly shared?: Locator,
  ) {}

  /** A locator that knows what this one does, and keeps what it learns to itself. So no cluster affects another. */
  forCluster(): Locator {
    return new Locator(this.disk, this.given, this);
  }

  /** Records a Kustomization, an ArtifactGenerator or a GitRepository. */
  learn({ object, path }: Written): void {
    if (object.kind === 'GitRepository') {
      const key = `GitRepository ${object.metadata.namespace ?? FLUX_SYSTEM}/${object.metadata.name}`;
      const name = /([^/:]+?)(?:\.git)?\/?$/.exec(textAt(object, 'spec', 'url') ?? '')?.[1]?.toLowerCase();
      if (name && !name.includes('}')) entryIn(this.urls, key, () => new Set()).add(name);
    } else if (typeOf(object) === KUSTOMIZATION) {
      this.vote(keyOf(object), pathOf(object), path);
    } else if (typeOf(object) === ARTIFACT_GENERATOR) {
      const copies = listAt(object, 'spec', 'artifacts').flatMap((artifact) => listAt(artifact, 'copy'));
      for (const [alias, from] of copies.map((copy) => splitAlias(textAt(copy, 'from')))) {
        const reader = readerOf(object, alias);
        if (reader) this.vote(keyOf(reader), normalized(fixedPart(from)), path, true);
      }
    }
  }

  /** The top folder of the source that an object names in `sourceRef`, if that is this repository. */
  rootOf({ object, path }: Written, wanted = ''): string | undefined {
    const key = keyOf(object);
    if (this.isAnother(key) || key.startsWith('ExternalArtifact ')) return undefined;
    const roots = this.rootsAbove(path);
    const votes = new Map(roots.map((root) => [root, this.countFor(key, root)]));
    const voted = roots.filter((root) => votes.get(root));
    const having = wanted === '' ? [] : roots.filter((root) => this.disk.kindOf(join(root, wanted)) === 'folder');
    const score = (root: string): number => (votes.get(root) ?? 0) + (this.given.includes(root) ? 0.5 : 0);
    // A project inside a larger repository has its own paths, however many the larger one has.
    const own = having.find((root) => this.given.includes(root));
    const best = own ?? (having.length > 0 ? having : voted).sort((a, b) => score(b) - score(a))[0];
    if (best !== undefined || key !== BOOTSTRAP) return best;
    return roots.find((root) => this.isGitRoot(root) && this.isGiven(root));
  }

  /** Whether a folder lies within those that the user named. */
  isGiven(folder: string): boolean {
    return this.given.some((one) => isWithin(folder, one));
  }

  isGitRoot(folder: string): boolean {
    return this.disk.kindOf(join(folder, '.git')) !== undefined;
  }

  private vote(key: string, wanted: string, path: string, mayBeFile = false): void {
    if (wanted === '') return;
    for (const root of this.rootsAbove(path)) {
      const kind = this.disk.kindOf(join(root, wanted));
      if (!kind || (kind === 'file' && !mayBeFile) || this.shared?.votes.get(key)?.get(root)?.has(wanted)) continue;
      const byRoot = entryIn(this.votes, key, () => new Map<string, Set<string>>());
      entryIn(byRoot, root, () => new Set()).add(wanted);
    }
  }

  private countFor(key: string, root: string): number {
    return (this.votes.get(key)?.get(root)?.size ?? 0) + (this.shared?.countFor(key, root) ?? 0);
  }

  private urlsOf(key: string): ReadonlySet<string> | undefined {
    return this.urls.get(key) ?? this.shared?.urlsOf(key);
  }

  private isAnother(key: string): boolean {
    const [own, other] = [this.urlsOf(BOOTSTRAP), this.urlsOf(key)];
    return own !== undefined && other !== undefined && ![...other].some((name) => own.has(name));
  }

  private rootsAbove(path: string): string[] {
    const roots: string[] = [];
    for (const folder of upFrom(dirname(path))) {
      // No repository is the whole disk, where `./etc` or `./opt` would be found.
      if (dirname(folder) !== folder) roots.push(folder);
      if (this.isGitRoot(folder)) break;
    }
    return roots;
  }
}

/** An ArtifactGenerator with the source behind one of its aliases as its `sourceRef`. */
export function readerOf(generator: KubeObject, alias: string): KubeObject | undefined {
  const sourceRef = listAt(generator, 'spec', 'sources').find((one) => textAt(one, 'alias') === alias);
  return sourceRef === undefined ? undefined : { ...generator, spec: { sourceRef } };
}

export function isGenerated(path: string, disk: Disk): boolean {
  return disk.contents.get(path)?.text.startsWith(HEADER) === true;
}

/** Whether a folder is `flux/` in the output of an environment that follows others. Flux applies `live/` instead. */
export function isStaged(folder: string, disk: Disk): boolean {
  const file = join(dirname(folder), PIPELINE_FILE);
  return dirname(file) === folder && disk.kindOf(file) === 'file' && disk.read(file).text.startsWith(HEADER);
}

/** The `path` of a Kustomization. The top folder is ''. */
export function pathOf(kustomization: KubeObject): string {
  return normalized(textAt(kustomization, 'spec', 'path') ?? '');
}

/** As in Flux, a path cannot lead out of its source. */
function normalized(path: string): string {
  return normalize(`/${path}`)
    .replaceAll('\\', '/')
    .replace(/^\/|\/$/g, '');
}

/** Before its overlay is built, an object may not have its namespace yet. */
function keyOf(object: KubeObject): string {
  return sourceOf(object).replace(' undefined/', ` ${FLUX_SYSTEM}/`);
}
