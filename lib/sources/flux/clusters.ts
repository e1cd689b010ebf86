import { dirname } from 'node:path';
import { at } from '../../base/json';
import { append } from '../../base/maps';
import { FLUX_DOMAIN } from '../../kube/api-groups';
import { identityOf } from '../../kube/object';
import { FLUX_SYSTEM } from '../../systems/flux/names';
import { isWithin, upFrom } from '../files/disk';
import type { Item } from '../files/item';
import { plainFile } from '../files/manifest-file';
import { overlayIn } from '../folders/overlay';
import { environmentOf } from '../folders/partition';
import { isComponent, type Survey } from '../folders/survey';
import { follow, isKustomization } from './follow';
import { isGenerated } from './locate';
import { build, type Reading, startBuildOf, tryOut } from './reading';
import { isSource } from './targets';
import type { Cluster } from './tree';
import { spareAmong } from './unapplied';

/** A file that may start a cluster. */
interface Entry {
  readonly path: string;
  /** `self`: it holds a Kustomization that applies itself. `overlay`: it is a `kustomization.yaml`. */
  readonly kind: 'self' | 'file' | 'overlay';
  readonly kustomizations: readonly Item[];
}

/** Entries that go to one cluster, and the folder or file that names it. */
type Group = readonly [path: string, entries: readonly Entry[]];

/** One tree for each cluster: the Kustomizations that no other one applies, and everything that they apply. */
export function clustersIn(found: Survey, written: readonly Item[], top: string, reading: Reading): Cluster[] {
  const { disk, builder, targets, used } = reading;
  const kustomizations = written.filter((item) => isKustomization(item) && !found.parts.has(item.path));
  if (kustomizations.length === 0) return [];

  const reached = new Set<string>();
  const selfApplying = new Map<string, Entry[]>();
  for (const item of kustomizations) {
    // One without a source is a patch.
    const located = at(item.object, 'spec', 'sourceRef') ? targets.locate(item) : undefined;
    if (located?.tree.kindOf(located.folder) !== 'folder') continue;
    const folder = located.tree.onDisk(located.folder);
    // One with no path, above the cluster's own, is an unused patch or is meant for another source.
    const isAbove = (other: Item): boolean =>
      other.object.metadata.name === FLUX_SYSTEM && isWithin(other.path, folder);
    if (!at(item.object, 'spec', 'path') && !isAbove(item) && kustomizations.some(isAbove)) continue;
    const paths = builder.pathsIn(located);
    const appliesItself = paths.has(item.path) && isWithin(item.path, folder);
    if (appliesItself) append(selfApplying, folder, { path: item.path, kind: 'self', kustomizations: [item] });
    for (const path of paths) if (appliesItself || path !== item.path) reached.add(path);
  }

  const byFile = new Map<string, Item[]>();
  for (const item of kustomizations) append(byFile, item.path, item);
  const entries = [
    ...found.plain.map((path): Entry => ({ path, kind: 'file', kustomizations: byFile.get(path) ?? [] })),
    ...found.overlays
      .filter((path) => !isComponent(path, disk))
      .map((folder): Entry => {
        const { items } = builder.preview({ folder, tree: builder.wholeDisk });
        return {
          path: overlayIn(folder, disk)?.path ?? folder,
          kind: 'overlay',
          kustomizations: items.filter(isKustomization),
        };
      }),
  ].filter((entry) => entry.kustomizations.length > 0);

  const isBootstrap = ({ kustomizations }: Entry): boolean => kustomizations[0]?.object.metadata.name === FLUX_SYSTEM;
  const isReached = (entry: Entry): boolean => entry.kustomizations.every(({ path }) => reached.has(path));
  const isLeft = ({ path }: Entry): boolean => !used.has(path);
  const selves = (isWanted: (entry: Entry) => boolean): Group[] =>
    [...selfApplying].flatMap(([folder, all]): Group[] => {
      const first = all.find((entry) => isLeft(entry) && isWanted(entry));
      return first ? [[folder, [first]]] : [];
    });
  // The likeliest starts come first, since what they apply then needs no trial.
  const rounds = [
    () => selves(isBootstrap),
    () => [
      ...selves(() => true),
      ...grouped(
        entries.filter((entry) => isLeft(entry) && !isReached(entry)),
        top,
      ),
    ],
    () => grouped(entries.filter(isLeft), top),
  ];
  const trees = rounds.flatMap((round) =>
    outermost(round(), found, reading).map((group) => ({ group, tree: treeOf(group, found, reading) })),
  );
  const isSelf = ({ group: [, [entry]] }: { group: Group }): boolean => entry?.kind === 'self';
  const all = trees.map(({ tree }) => tree);
  const loose = trees.filter((one) => !isSelf(one)).map(({ tree }) => tree);
  const spare = new Set(spareAmong(loose, all, top));
  return [
    ...trees.filter(isSelf).map(({ tree }) => tree),
    ...joined(
      loose.filter((tree) => !spare.has(tree)),
      top,
      reading,
    ),
    ...[...spare].map((tree) => ({ ...tree, isUnapplied: true })),
  ];
}

function treeOf([path, entries]: Group, found: Survey, reading: Reading): Cluster {
  const own = { ...reading, used: new Set<string>() };
  const start = entries.flatMap((entry) => itemsOf(entry, own));
  const others = found.plain.filter((file) => dirname(file) === path && !reading.used.has(file));
  const beside = entries[0]?.kind === 'file' ? sourcesAmong(others, own) : [];
  const followed = follow([...start, ...beside], own);
  for (const file of own.used) reading.used.add(file);
  return { path, files: own.used, ...followed };
}

/** The groups without what another of them applies. Only following one shows that, where its paths have variables. */
function outermost(groups: readonly Group[], found: Survey, reading: Reading): readonly Group[] {
  if (groups.length < 2) return groups;
  const { builder, targets } = reading;
  for (const { path, kind, kustomizations } of groups.flatMap(([, entries]) => entries)) {
    if (kind === 'overlay') builder.start({ folder: dirname(path), tree: builder.wholeDisk });
    if (kind === 'self') for (const one of kustomizations) startBuildOf(one, targets.locate(one), reading);
  }
  const uses = groups.map((group) => tryOut(reading, (trial) => treeOf(group, found, trial))[1]);
  const covers = (outer: number, inner: number): boolean =>
    groups[inner]?.[1].every(({ path }) => uses[outer]?.has(path)) === true;
  return groups.flatMap(([path, entries], own): Group[] => {
    // Of two that apply each other, the first is kept.
    const isOuter = (other: number): boolean => other !== own && !(own < other && covers(own, other));
    const left = entries.filter((entry) => !uses.some((used, other) => used.has(entry.path) && isOuter(other)));
    return left.length > 0 ? [[path, left]] : [];
  });
}

/** Each overlay is its own group. Plain files are grouped with those in their folder, or in the highest one above that has some. */
function grouped(entries: readonly Entry[], top: string): Group[] {
  const folders = new Set(entries.filter(({ kind }) => kind === 'file').map((entry) => dirname(entry.path)));
  const groups = new Map<string, Entry[]>();
  const overlays: Group[] = [];
  for (const entry of entries) {
    const environment = environmentOf(dirname(entry.path), top);
    const highest = [...upFrom(dirname(entry.path))].findLast(
      (folder) => folders.has(folder) && environmentOf(folder, top) === environment,
    );
    if (entry.kind === 'overlay') overlays.push([dirname(entry.path), [entry]]);
    else append(groups, highest ?? entry.path, entry);
  }
  const files = [...groups].flatMap(([path, group]): Group[] =>
    hasDuplicates(group) ? group.map((one) => [one.path, [one]]) : [[path, group]],
  );
  return [...files, ...overlays];
}

function hasDuplicates(group: readonly Entry[]): boolean {
  const names = group.flatMap((entry) => [...new Set(entry.kustomizations.map(({ object }) => identityOf(object)))]);
  return new Set(names).size < names.length;
}

function itemsOf({ path, kind, kustomizations }: Entry, reading: Reading): readonly Item[] {
  if (kind === 'overlay') return build({ folder: dirname(path), tree: reading.builder.wholeDisk }, reading).items;
  reading.used.add(path);
  return kind === 'self' ? kustomizations : plainFile(path, reading.disk).items;
}

/** The sources, variables and other settings of Flux in the same folder as the Kustomizations of a cluster. */
function sourcesAmong(files: readonly string[], { disk, used }: Reading): Item[] {
  const isSetting = ({ object }: Pick<Item, 'object'>): boolean =>
    object.apiVersion.includes(`.${FLUX_DOMAIN}/`) || isSource(object) || object.metadata.namespace === FLUX_SYSTEM;
  const seen = new Set<string>();
  return files.flatMap((path) => {
    if (used.has(path)) return [];
    const { manifests } = disk.read(path);
    const names = manifests.map(({ object }) => identityOf(object));
    if (!manifests.some(isSetting) || names.some((name) => seen.has(name))) return [];
    for (const name of names) seen.add(name);
    used.add(path);
    return plainFile(path, disk).items;
  });
}

/** Trees that share no object are parts of one cluster, unless their folders say otherwise. */
function joined(trees: readonly Cluster[], top: string, { disk }: Reading): Cluster[] {
  const clusters: { tree: Cluster; names: Set<string>; isOurs: boolean }[] = [];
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
    const { path, placed, unread, remotes, files } = home.tree;
    home.tree = {
      path,
      placed: [...placed, ...tree.placed],
      unread: new Set([...unread, ...tree.unread]),
      remotes: [...remotes, ...tree.remotes],
      files: new Set([...files, ...tree.files]),
    };
    home.isOurs ||= isOurs;
    for (const name of names) home.names.add(name);
  }
  return clusters.map(({ tree }) => tree);
}
