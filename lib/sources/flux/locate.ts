import { dirname, join, normalize } from 'node:path';
import { textAt } from '../../base/json';
import type { KubeObject } from '../../kube/object';
import { HEADER } from '../../protocol/output-layout';
import { sourceOf } from '../../systems/flux/kustomization';
import { FLUX_SYSTEM } from '../../systems/flux/names';
import { type Disk, isWithin, upFrom } from '../files/disk';
import type { Item } from '../files/item';

/** The source that `flux bootstrap` makes, which is the repository that holds it. */
const BOOTSTRAP = `GitRepository ${FLUX_SYSTEM}/${FLUX_SYSTEM}`;

export type Location =
  | { readonly root: string; readonly folder: string }
  /** The source is this repository, and the path is not in it. */
  | { readonly root: string; readonly folder?: undefined }
  /** The source is another repository, as far as these files show. */
  | undefined;

/**
 * Finds the folder that a Kustomization's `path` means. Nothing in a checkout says which source it is, so a source
 * counts as this repository where the paths of its Kustomizations exist.
 */
export class Locator {
  /** For each source, how many paths exist under each possible top folder. */
  private readonly votes = new Map<string, Map<string, Set<string>>>();
  private readonly urls = new Map<string, Set<string>>();

  /** `given` are the folders that the user named. */
  constructor(
    private readonly disk: Disk,
    private readonly given: readonly string[],
  ) {}

  /** Records a Kustomization or a GitRepository. */
  learn({ object, path }: Pick<Item, 'object' | 'path'>): void {
    if (object.kind === 'GitRepository') {
      const key = `GitRepository ${object.metadata.namespace ?? FLUX_SYSTEM}/${object.metadata.name}`;
      const name = /([^/:]+?)(?:\.git)?\/?$/.exec(textAt(object, 'spec', 'url') ?? '')?.[1]?.toLowerCase();
      if (name && !name.includes('}')) this.urls.set(key, (this.urls.get(key) ?? new Set<string>()).add(name));
      return;
    }
    const wanted = pathOf(object);
    if (wanted === '') return;
    const votes = this.votes.get(keyOf(object)) ?? new Map<string, Set<string>>();
    this.votes.set(keyOf(object), votes);
    for (const root of this.rootsAbove(path)) {
      if (this.disk.kindOf(join(root, wanted)) === 'folder')
        votes.set(root, (votes.get(root) ?? new Set<string>()).add(wanted));
    }
  }

  locate(item: Item): Location {
    const wanted = pathOf(item.object);
    const generated = this.generated(item, wanted);
    if (generated) return generated;

    this.learn(item);
    const root = this.rootOf(item, wanted);
    if (root === undefined) return undefined;
    const folder = join(root, wanted);
    return this.disk.kindOf(folder) === 'folder' ? { root, folder } : { root };
  }

  /** The top folder of the source that an object names in `sourceRef`, if that is this repository. */
  rootOf({ object, path }: Item, wanted = ''): string | undefined {
    const key = keyOf(object);
    if (this.isAnother(key)) return undefined;
    const votes = this.votes.get(key);
    const roots = this.rootsAbove(path);
    const voted = roots.filter((root) => votes?.has(root));
    const having = voted.filter((root) => votes?.get(root)?.has(wanted));
    const score = (root: string): number => (votes?.get(root)?.size ?? 0) + (this.given.includes(root) ? 0.5 : 0);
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

  private isAnother(key: string): boolean {
    const [own, other] = [this.urls.get(BOOTSTRAP), this.urls.get(key)];
    return own !== undefined && other !== undefined && ![...other].some((name) => own.has(name));
  }

  /** Our own output has a fixed layout, and so can be followed wherever it was copied to. */
  private generated({ path }: Item, wanted: string): Location {
    const [, tail] = /(?:^|\/)([^/]+\/(?:gate|release))$/.exec(wanted) ?? [];
    if (!tail || !isGenerated(path, this.disk)) return undefined;
    const folder = join(dirname(dirname(path)), tail);
    const fits = folder.replaceAll('\\', '/').endsWith(`/${wanted}`);
    const root = fits ? folder.slice(0, -wanted.length - 1) : dirname(dirname(path));
    return this.disk.kindOf(folder) === 'folder' ? { root, folder } : undefined;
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

export function isGenerated(path: string, disk: Disk): boolean {
  return disk.contents.get(path)?.text.startsWith(HEADER) === true;
}

/** As in Flux, a path cannot lead out of its source. The top folder is ''. */
function pathOf(kustomization: KubeObject): string {
  return normalize(`/${textAt(kustomization, 'spec', 'path') ?? ''}`)
    .replaceAll('\\', '/')
    .replace(/^\/|\/$/g, '');
}

/** Before its overlay is built, an object may not have its namespace yet. */
function keyOf(object: KubeObject): string {
  return sourceOf(object).replace(' undefined/', ` ${FLUX_SYSTEM}/`);
}
