import { dirname, join } from 'node:path';
import { at } from '../../base/json';
import { append } from '../../base/maps';
import { FLUX_DOMAIN } from '../../kube/api-groups';
import { identityOf } from '../../kube/object';
import { FLUX_SYSTEM } from '../../systems/flux/names';
import { isWithin, upFrom } from '../files/disk';
import type { Item } from '../files/item';
import { plainFile } from '../files/manifest-file';
import { environmentOf } from '../folders/partition';
import { isComponent, type Survey } from '../folders/survey';
import { type Followed, follow, isKustomization, type Reading } from './follow';
import { isGenerated } from './locate';

export interface Tree extends Followed {
  /** The folder or file where it starts. */
  readonly path: string;
  /** It starts at a Kustomization that applies itself. */
  readonly isBootstrapped?: boolean;
}

/** A plain file or an overlay that holds Kustomizations. */
interface Entry {
  readonly path: string;
  readonly isOverlay: boolean;
  readonly kustomizations: readonly Item[];
}

/** One tree for each cluster: the Kustomizations that no other one applies, and everything that they apply. */
export function clustersIn(found: Survey, top: string, reading: Reading): Tree[] {
  const { disk, builder, locator, used } = reading;
  const written = found.files.flatMap((path) =>
    disk.read(path).manifests.map((source): Item => ({ object: source.object, path, source })),
  );
  const kustomizations = written.filter(isKustomization);
  if (kustomizations.length === 0) return [];
  for (const item of written) if (item.object.kind === 'GitRepository' || isKustomization(item)) locator.learn(item);

  const trees: Tree[] = [];
  const reached = new Set<string>();
  const pathsByFolder = new Map<string, ReadonlySet<string>>();
  for (const item of kustomizations) {
    // One without a source is a patch.
    const folder = at(item.object, 'spec', 'sourceRef') ? locator.locate(item)?.folder : undefined;
    if (folder === undefined) continue;
    // This is only a preview. Errors are reported by the build, which knows what the source ignores.
    const paths =
      pathsByFolder.get(folder) ?? disk.quietly(() => builder.inputsOf(builder.resourcesIn(folder, () => false))).paths;
    pathsByFolder.set(folder, paths);
    if (paths.has(item.path) && isWithin(item.path, folder) && isFirstIn(item, kustomizations, folder, reading)) {
      trees.push({ path: folder, isBootstrapped: true, ...follow([item], reading) });
    } else {
      for (const path of paths) if (path !== item.path) reached.add(path);
    }
  }

  const byFile = new Map<string, Item[]>();
  for (const item of kustomizations) append(byFile, item.path, item);
  const entries: Entry[] = [
    ...found.plain.map((path) => ({ path, isOverlay: false, kustomizations: byFile.get(path) ?? [] })),
    ...found.overlays
      .filter((path) => !isComponent(path, disk))
      .map((path) => {
        const { items } = disk.quietly(() => builder.inputsOf([path]));
        return { path, isOverlay: true, kustomizations: items.filter(isKustomization) };
      }),
  ].filter((entry) => entry.kustomizations.length > 0);

  const isUsed = (entry: Entry): boolean =>
    entry.isOverlay
      ? [...disk.entries(entry.path).keys()].some(
          (name) => /^kustomization/i.test(name) && used.has(join(entry.path, name)),
        )
      : used.has(entry.path);
  const isReached = (entry: Entry): boolean => entry.kustomizations.every(({ path }) => reached.has(path));
  const loose: Tree[] = [];
  for (const wanted of [false, true]) {
    const left = entries.filter((entry) => isReached(entry) === wanted && !isUsed(entry));
    for (const [path, group] of grouped(left, top)) {
      const start = group.filter((entry) => !isUsed(entry)).flatMap((entry) => itemsOf(entry, reading));
      const beside = group[0]?.isOverlay ? [] : sourcesBeside(path, found, reading);
      if (start.length > 0) loose.push({ path, ...follow([...start, ...beside], reading) });
    }
  }
  return [...trees, ...joined(loose, top, reading)];
}

/** Of several Kustomizations that each apply themselves and each other, the first starts the cluster. */
function isFirstIn(item: Item, all: readonly Item[], folder: string, { used }: Reading): boolean {
  const isBootstrap = ({ object, path }: Item): boolean =>
    object.metadata.name === FLUX_SYSTEM && isWithin(path, folder);
  return !used.has(item.path) && (isBootstrap(item) || !all.some(isBootstrap));
}

/** Each overlay is its own group. Plain files are grouped with those in their folder, or in the highest one above that has some. */
function grouped(entries: readonly Entry[], top: string): Map<string, Entry[]> {
  const folders = new Set(entries.filter((entry) => !entry.isOverlay).map((entry) => dirname(entry.path)));
  const groups = new Map<string, Entry[]>();
  for (const entry of entries) {
    const environment = environmentOf(dirname(entry.path), top);
    const highest = [...upFrom(dirname(entry.path))].findLast(
      (folder) => folders.has(folder) && environmentOf(folder, top) === environment,
    );
    append(groups, entry.isOverlay ? entry.path : (highest ?? entry.path), entry);
  }
  return new Map(
    [...groups].flatMap(([path, group]) =>
      hasDuplicates(group) ? group.map((one) => [one.path, [one]] as [string, Entry[]]) : [[path, group]],
    ),
  );
}

function hasDuplicates(group: readonly Entry[]): boolean {
  const names = group.flatMap((entry) => [...new Set(entry.kustomizations.map(({ object }) => identityOf(object)))]);
  return new Set(names).size < names.length;
}

function itemsOf({ path, isOverlay }: Entry, { disk, builder, used }: Reading): readonly Item[] {
  if (isOverlay) return builder.build(path, [path], used).items;
  used.add(path);
  return plainFile(path, disk).items;
}

/** The sources, variables and other settings of Flux in the same folder as the Kustomizations of a cluster. */
function sourcesBeside(folder: string, found: Survey, { disk, used }: Reading): Item[] {
  const isSetting = ({ object }: Pick<Item, 'object'>): boolean =>
    object.apiVersion.includes(`.${FLUX_DOMAIN}/`) || object.metadata.namespace === FLUX_SYSTEM;
  const seen = new Set<string>();
  return found.plain.flatMap((path) => {
    if (used.has(path) || dirname(path) !== folder) return [];
    const { manifests } = disk.read(path);
    const names = manifests.map(({ object }) => identityOf(object));
    if (!manifests.some(isSetting) || names.some((name) => seen.has(name))) return [];
    for (const name of names) seen.add(name);
    used.add(path);
    return plainFile(path, disk).items;
  });
}

/** Trees that share no object are parts of one cluster, unless their folders say otherwise. */
function joined(trees: readonly Tree[], top: string, { disk }: Reading): Tree[] {
  const clusters: { tree: Tree; names: Set<string>; isOurs: boolean }[] = [];
  for (const tree of trees) {
    const names = tree.placed.map(({ object }) => identityOf(object));
    const isOurs = tree.placed.some((one) => !one.owner && isGenerated(one.path, disk));
    const home = clusters.find(
      (other) =>
        !(isOurs && other.isOurs) &&
        environmentOf(other.tree.path, top) === environmentOf(tree.path, top) &&
        !names.some((name) => other.names.has(name)),
    );
    if (!home) {
      clusters.push({ tree, names: new Set(names), isOurs });
      continue;
    }
    const { path, placed, unread } = home.tree;
    home.tree = { path, placed: [...placed, ...tree.placed], unread: new Set([...unread, ...tree.unread]) };
    home.isOurs ||= isOurs;
    for (const name of names) home.names.add(name);
  }
  return clusters.map(({ tree }) => tree);
}
