import { readFileSync } from 'node:fs';
import { dirname, join, relative, sep } from 'node:path';
import { isMap, type JsonObject, mapAt, textAt } from '../../base/json';
import { entryIn } from '../../base/maps';
import { type Disk, isWithin } from '../files/disk';
import type { Built, Item } from '../files/item';
import { readManifests } from '../files/read-manifests';
import type { Kustomize } from '../programs/kustomize';
import { supervisor } from '../programs/supervisor';
import { type FileTree, wholeDisk } from './file-tree';
import { asFluxEdits, changesObjects } from './flux-overlay';
import { Inputs } from './inputs';
import { fitsMergeSchema, MERGE_SCHEMA } from './merge-schema';
import { patchesIn, traceOrigins } from './origin';
import { namesTellOrigins, withOrigins } from './origin-by-name';
import { isOverlayFile, type Overlay, overlayIn, referencesIn } from './overlay';
import { digestOf, ReadCache } from './read-cache';

/** A folder, among the files that its build can see. */
export interface Target {
  readonly folder: string;
  readonly tree: FileTree;
}

export interface BuiltFolder extends Built {
  /** The files on disk that the build reads. */
  readonly paths: readonly string[];
}

const MAX_REASON = 400;

/** Builds folders as Flux does. Without patches, generators and transformers it needs no other program. */
export class Builder {
  readonly wholeDisk: FileTree;
  private readonly digests = new Map<string, string>();
  private readonly previews = new Map<FileTree, Map<string, ReadonlySet<string>>>();

  constructor(
    private readonly disk: Disk,
    private readonly program: Kustomize | undefined,
    private readonly cache = new ReadCache(),
  ) {
    this.wholeDisk = wholeDisk(disk);
  }

  /** What a folder holds, with no build and no report. */
  preview(target: Target): Inputs {
    return this.disk.quietly(() => this.inputsOf(this.resourcesIn(target), target.tree));
  }

  /** The files on disk that the build of a folder would read. */
  pathsIn(target: Target): ReadonlySet<string> {
    const known = entryIn(this.previews, target.tree, () => new Map<string, ReadonlySet<string>>());
    return entryIn(known, target.folder, () => new Set(this.preview(target).files.values()));
  }

  /** `owner` is the Flux Kustomization that builds the folder, if one does. The objects are shared: copy before a change. */
  build(target: Target, owner?: Item): BuiltFolder {
    return this.begin(target, owner)();
  }

  /** Says that a build will be asked for, so that kustomize can work on several at once. It changes no result. */
  start(target: Target, owner?: Item): void {
    if (supervisor && this.program) this.disk.quietly(() => this.begin(target, owner));
  }

  /** Finds the inputs, and gives a function that waits for the result. */
  private begin(target: Target, owner: Item | undefined): () => BuiltFolder {
    const { disk, program } = this;
    const { folder, tree } = target;
    const own = overlayIn(folder, disk, tree);
    const origin = owner ?? own;
    if (!origin) return () => ({ items: [], isComplete: false, paths: [] });

    const spec = mapAt(owner?.object, 'spec') ?? {};
    const named = referencesIn({ components: spec.components }, folder);
    const components = named.flatMap(({ path }) =>
      path && tree.kindOf(path) === 'folder' && overlayIn(path, disk, tree) ? path : [],
    );
    const resources = this.resourcesIn(target);
    const inputs = this.inputsOf([...resources, ...components], tree);
    const paths = [...inputs.files.values()];
    const lacks = (what: string): void => {
      disk.skip(origin.source.file, `${what} of '${owner?.object.metadata.name}' is not in this repository.`);
      inputs.hasGaps = true;
    };
    if (components.length < named.length && !spec.ignoreMissingComponents) lacks('A component');
    if (!own && tree.unseen.some((place) => isWithin(place, folder))) lacks('A part of the path');

    const namespace = textAt(spec, 'targetNamespace') || (components.length > 0 && textAt(own?.value, 'namespace'));
    if (namespace) inputs.setNamespace(0, namespace);
    const needsKustomize = inputs.needsKustomize || changesObjects(spec);
    if (!needsKustomize && !(inputs.prefersKustomize && program && !inputs.hasGaps)) {
      return () => ({ items: inputs.items, isComplete: !inputs.hasGaps, paths });
    }

    const from = (path: string): string => relative(folder, path).replaceAll(sep, '/');
    const written = own ? this.asKustomizeReads(own) : { resources: resources.map((path) => `./${from(path)}`) };
    const wait = this.kustomize(target, asFluxEdits(written, spec, components.map(from)), inputs, origin, owner);
    return () => {
      const items = wait();
      return { items: items ?? [], isComplete: items !== undefined, paths };
    };
  }

  /** What Flux takes from a folder: its `kustomization.yaml`, or else all YAML and all overlays below it. */
  private resourcesIn({ folder, tree }: Target, found: string[] = [], seen = new Set<string>()): string[] {
    // A symbolic link may point to a folder above.
    if (seen.has(this.disk.realFolder(folder))) return found;
    seen.add(this.disk.realFolder(folder));
    if (overlayIn(folder, this.disk, tree)) {
      found.push(folder);
      return found;
    }
    const entries = [...tree.entries(folder)];
    for (const [name, kind] of entries) {
      if (kind === 'file' && /\.ya?ml$/.test(name)) found.push(join(folder, name));
      if (kind === 'folder' && name !== '.git' && name !== 'node_modules') {
        this.resourcesIn({ folder: join(folder, name), tree }, found, seen);
      }
    }
    return found;
  }

  private inputsOf(resources: readonly string[], tree: FileTree): Inputs {
    const inputs = new Inputs(this.disk, tree);
    for (const path of resources) inputs.add(path);
    return inputs;
  }

  /** In this one file `yes` is a boolean and a date is text. */
  private asKustomizeReads({ path }: Overlay): JsonObject {
    const { manifests, others } = readManifests(this.disk.read(path).text, path, 'kubectl');
    const value = manifests[0]?.object ?? others[0]?.value;
    return isMap(value) ? value : {};
  }

  private kustomize(
    { folder, tree }: Target,
    overlay: JsonObject,
    inputs: Inputs,
    origin: Pick<Item, 'path' | 'source'>,
    owner: Item | undefined,
  ): () => Item[] | undefined {
    const { disk, program } = this;
    const name = disk.nameOf(tree.onDisk(folder));
    const notBuilt = (reason: string): undefined => void disk.skip(name, reason);
    if (inputs.hasGaps)
      return () => notBuilt('The folder was not built: it uses patches or generators, and an input is missing.');
    if (!program)
      return () => notBuilt("The folder uses patches or generators. Install 'kustomize' or 'kubectl' to check it.");

    const files = new Map([...inputs.files].filter(([path]) => dirname(path) !== folder || !isOverlayFile(path)));
    const digests = [...files.values()].map((path) => entryIn(this.digests, path, digestOfFile));
    const wait = this.cache.start(program, { folder, overlay, files }, digests, () => {
      const patches = patchesIn(overlay, inputs, disk);
      return {
        schema: fitsMergeSchema(overlay, inputs, patches) ? MERGE_SCHEMA : undefined,
        skipsOrigins: namesTellOrigins(overlay, inputs, patches),
      };
    });
    return () => {
      const outcome = wait();
      if (outcome.ok) {
        const objects = outcome.skipsOrigins ? withOrigins(outcome.objects, inputs) : outcome.objects;
        return traceOrigins(objects, inputs, origin, disk);
      }
      if (!outcome.isInputError) return notBuilt(`${program.path} did not run: ${outcome.reason.slice(0, 200)}`);

      let reason = outcome.reason;
      for (const [path, onDisk] of files) reason = reason.replaceAll(path, onDisk);
      disk.report({
        rule: 'flux/build-fails',
        // An overlay that no cluster uses may be a part, which builds only inside another.
        severity: owner ? undefined : 'warning',
        file: origin.source.file,
        line: origin.source.lineOf(owner ? ['spec', 'path'] : []),
        message: `kustomize cannot build ${name}: ${reason.replaceAll(`${disk.cwd}/`, '').slice(0, MAX_REASON)}`,
        fix: `Fix the error above. 'kustomize build ${name}' shows more.`,
        object: owner?.object,
      });
      return undefined;
    };
  }
}

/** A file that cannot be read is like no other, and its build fails. */
function digestOfFile(path: string): string {
  try {
    return digestOf(readFileSync(path));
  } catch {
    return path;
  }
}
