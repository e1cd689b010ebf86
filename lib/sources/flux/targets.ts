import { dirname, join } from 'node:path';
import { textAt } from '../../base/json';
import { stringifyJson } from '../../base/json-text';
import { append, entryIn } from '../../base/maps';
import { SOURCE_GROUP } from '../../kube/api-groups';
import { type KubeObject, typeOf } from '../../kube/object';
import { ARTIFACT_GENERATOR, FLUX_SYSTEM } from '../../systems/flux/names';
import type { Disk } from '../files/disk';
import type { Item } from '../files/item';
import type { Target } from '../folders/build';
import type { FileTree } from '../folders/file-tree';
import { environmentOf } from '../folders/partition';
import { type Aliases, type Artifact, artifactOf, type Mounted, type Recipe, recipesOf } from './artifacts';
import { isGenerated, type Locator, pathOf, readerOf } from './locate';
import { inside, selectionOf, sourceFiles } from './source-files';

/** What the `path` of a Kustomization leads to. The folder may be missing from the tree. */
export interface Located extends Target, Mounted {
  /** Both are set if the source is an ExternalArtifact. */
  readonly generator?: Item;
  readonly artifact?: Artifact;
}

/** What all clusters share. */
interface Shared {
  readonly disk: Disk;
  readonly top: string;
  /** The sources and generators as they are in the files. One stands in where a cluster does not have it. */
  readonly written: ReadonlyMap<string, readonly Item[]>;
  readonly trees: Map<string, FileTree>;
}

/** Finds the files that the Kustomizations of one cluster apply, from the sources and generators that it has learnt. */
export class Targets {
  private readonly known = new Map<string, Item[]>();
  private readonly artifacts = new Map<Item, Map<string, Artifact>>();

  private constructor(
    readonly locator: Locator,
    private readonly shared: Shared,
  ) {}

  /** `items` are all the objects in the files. */
  static of(items: readonly Item[], top: string, locator: Locator, disk: Disk): Targets {
    const written = new Map<string, Item[]>();
    for (const item of items) {
      locator.learn(item);
      if (isSource(item.object)) append(written, listOf(item.object), item);
    }
    return new Targets(locator, { disk, top, written, trees: new Map() });
  }

  forCluster(): Targets {
    return new Targets(this.locator.forCluster(), this.shared);
  }

  learn(item: Item): void {
    this.locator.learn(item);
    if (isSource(item.object)) append(this.known, listOf(item.object), item);
  }

  /** Whether the cluster is known to have the source that a Kustomization names. */
  hasSourceOf(item: Item): boolean {
    const { kind, namespace, name } = referenceOf(item.object);
    return kind === 'ExternalArtifact'
      ? this.known.get(ARTIFACT_GENERATOR)?.some((one) => this.recipeIn(one, namespace, name, [])) === true
      : this.known.get(`${SOURCE_GROUP}/${kind} ${name}`)?.some((one) => isIn(one, namespace)) === true;
  }

  /** Nothing if the source is another repository, as far as these files show. */
  locate(item: Item): Located | undefined {
    const wanted = pathOf(item.object);
    if (wanted.includes('${')) return undefined;
    const generated = this.generated(item, wanted);
    if (generated) return generated;
    const source = this.sourceOf(item, wanted, []);
    return source && { ...source, folder: inside(source.root, wanted) };
  }

  private sourceOf(item: Item, wanted: string, above: readonly Item[]): Omit<Located, 'folder'> | undefined {
    const { kind, namespace, name } = referenceOf(item.object);
    if (kind !== 'ExternalArtifact') {
      const root = this.locator.rootOf(item, wanted);
      return root === undefined ? undefined : { root, tree: this.treeOf(root, item) };
    }
    const makes = (one: Item): boolean => this.recipeIn(one, namespace, name, above) !== undefined;
    const generator = this.pick(ARTIFACT_GENERATOR, item, makes);
    const recipe = generator && this.recipeIn(generator, namespace, name, above);
    if (!generator || !recipe) return undefined;
    const artifact = entryIn(
      entryIn(this.artifacts, generator, () => new Map<string, Artifact>()),
      name,
      () => artifactOf(generator.object, recipe, join(this.shared.top, '@artifact'), this.aliasesOf(generator, above)),
    );
    return { root: artifact.root, tree: artifact.tree, generator, artifact };
  }

  private recipeIn(generator: Item, namespace: string, name: string, above: readonly Item[]): Recipe | undefined {
    if (!isIn(generator, namespace) || above.includes(generator)) return undefined;
    return recipesOf(generator.object, this.aliasesOf(generator, above)).get(name);
  }

  private aliasesOf(generator: Item, above: readonly Item[]): Aliases {
    return (alias) => {
      const object = readerOf(generator.object, alias);
      return object && this.sourceOf({ ...generator, object }, '', [...above, generator]);
    };
  }

  private treeOf(root: string, reader: Item): FileTree {
    const { kind, namespace, name } = referenceOf(reader.object);
    const source = this.pick(`${SOURCE_GROUP}/${kind} ${name}`, reader, (one) => isIn(one, namespace))?.object;
    const { trees, disk } = this.shared;
    return entryIn(trees, stringifyJson([root, selectionOf(source)]), () => sourceFiles(root, source, disk));
  }

  /** The cluster's own object, or else the only one in the files that may be it. */
  private pick(list: string, near: Item, fits: (item: Item) => boolean): Item | undefined {
    const own = this.known.get(list)?.find(fits);
    if (own) return own;
    const { written, top } = this.shared;
    const environments = ['', environmentOf(near.path, top)];
    const [only, second] = (written.get(list) ?? []).filter(
      (one) => environments.includes(environmentOf(one.path, top)) && fits(one),
    );
    return second ? undefined : only;
  }

  /** Our own output has a fixed layout, and so can be followed wherever it was copied to. */
  private generated(item: Item, wanted: string): Located | undefined {
    const { disk } = this.shared;
    const [, tail] = /(?:^|\/)([^/]+\/(?:gate|release)|flux\/verdict)$/.exec(wanted) ?? [];
    if (!tail || !isGenerated(item.path, disk)) return undefined;
    const output = dirname(dirname(item.path));
    const folder = join(output, tail);
    const root = folder.replaceAll('\\', '/').endsWith(`/${wanted}`) ? folder.slice(0, -wanted.length - 1) : output;
    return disk.kindOf(folder) === 'folder' ? { root, folder, tree: this.treeOf(root, item) } : undefined;
  }
}

export function isSource(object: KubeObject): boolean {
  return typeOf(object).startsWith(`${SOURCE_GROUP}/`) || typeOf(object) === ARTIFACT_GENERATOR;
}

/** Sources are looked up by name, and generators by what they make. */
function listOf(object: KubeObject): string {
  return typeOf(object) === ARTIFACT_GENERATOR ? ARTIFACT_GENERATOR : `${typeOf(object)} ${object.metadata.name}`;
}

/** Before its overlay is built, an object may not have its namespace yet. */
function isIn({ object }: Item, namespace: string): boolean {
  return (object.metadata.namespace ?? namespace) === namespace;
}

function referenceOf(object: KubeObject): { kind: string; namespace: string; name: string } {
  const part = (key: string): string | undefined => textAt(object, 'spec', 'sourceRef', key);
  const namespace = part('namespace') ?? object.metadata.namespace ?? FLUX_SYSTEM;
  return { kind: part('kind') ?? '', namespace, name: part('name') ?? '' };
}
