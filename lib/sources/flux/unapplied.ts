import { dirname, relative } from 'node:path';
import { at, findField } from '../../base/json';
import { isWithin, upFrom } from '../files/disk';
import type { Item } from '../files/item';
import { overlayIn } from '../folders/overlay';
import { environmentOf } from '../folders/partition';
import { isKustomization, type Placed } from './follow';
import { isGenerated, pathOf } from './locate';
import type { Reading } from './reading';
import { inside } from './source-files';
import type { Cluster } from './tree';

// Repositories keep apps that are switched off, old patches, templates and files for other programs beside what Flux applies.

const SET_ASIDE =
  /(?:^|[/\\._-])(?:templates?|examples?|samples?|archived?|disabled|deprecated|unused|old|te?mp|bak)(?:$|[/\\._-])/i;

/** Whether the name of a file or a folder says that it is not meant to be applied as it is. */
export function isSetAside(name: string): boolean {
  return SET_ASIDE.test(name);
}

function followedIn({ placed, remotes }: Cluster): Placed[] {
  return [...placed, ...remotes.flatMap((remote) => remote.placed.flatMap(({ owner }) => owner ?? []))].filter(
    (one) => one.applies,
  );
}

/**
 * The trees that start no cluster, although nothing applies their Kustomizations. They lie in a folder that another
 * tree builds without them, or they have no source, which only a patch would give them, or they are a template.
 */
export function spareAmong(loose: readonly Cluster[], all: readonly Cluster[], top: string): Cluster[] {
  const followed = all.map((tree) => ({
    tree,
    // Everything lies in the top folder of a source, also the start of another cluster.
    folders: new Set(followedIn(tree).map(({ applies }) => (applies?.folder === applies?.root ? '' : applies?.folder))),
  }));
  return loose.filter((tree) => {
    const others = followed.filter((other) => other.tree !== tree && other.folders.size > 0);
    const starts = tree.placed.filter((one) => isKustomization(one) && (!one.owner || one.owner === one));
    if (others.length === 0 || starts.length === 0) return false;
    if (starts.every(({ object }) => !at(object, 'spec', 'sourceRef'))) return true;
    const isTemplate = ({ path }: Cluster): boolean => isSetAside(relative(top, path));
    const isBroken = starts.some((one) => tree.unread.has(one)) && !starts.some((one) => one.owner);
    if (isBroken && isTemplate(tree) && others.some((other) => !isTemplate(other.tree))) return true;
    const environment = environmentOf(tree.path, top);
    const around = [...upFrom(tree.path)].filter((folder) => environmentOf(folder, top) === environment);
    return others.some(({ folders }) => around.some((folder) => folders.has(folder)));
  });
}

/**
 * The paths that clusters may apply and that were not followed, each up to its first variable. Their Kustomizations are
 * in a build that is incomplete, or have an unknown variable there, or are made by the Flux Operator.
 */
function unfollowedPaths(live: readonly Cluster[], written: readonly Item[], { disk, builds }: Reading): string[] {
  const unbuilt = new Set(builds.flatMap(({ isComplete, files }) => (isComplete ? [] : files)));
  const paths: string[] = [];
  for (const item of written) {
    const { object, path } = item;
    if (isKustomization(item) && unbuilt.has(disk.nameOf(path))) paths.push(pathOf(object));
    if (!['FluxInstance', 'ResourceSet'].includes(object.kind)) continue;
    findField(object, (key, value) => {
      if (key === 'path' && typeof value === 'string') paths.push(value);
      return false;
    });
  }
  for (const { object } of live.flatMap(({ unread }) => [...unread])) {
    if (pathOf(object).includes('${')) paths.push(pathOf(object));
  }
  return paths.map((path) => path.replace(/[^/]*(?:\$\{|<<).*$/s, '')).filter((path) => /[^./]/.test(path));
}

/**
 * Tells whether a file or an overlay that no cluster has read is left out of the repository's clusters. It may be
 * applied all the same if it lies beside Kustomizations that are, or in a path that could not be followed, or if only a
 * part of the repository was given.
 */
export function unappliedTest(
  clusters: readonly Cluster[],
  written: readonly Item[],
  given: readonly string[],
  reading: Reading,
): (path: string) => boolean {
  const { disk, targets } = reading;
  const live = clusters.filter(({ isUnapplied }) => !isUnapplied);
  // Our own output says nothing of the files around it.
  const roots = new Set(
    live.flatMap(followedIn).flatMap(({ path, applies }) => (applies && !isGenerated(path, disk) ? applies.root : [])),
  );
  const whole = [...roots].filter((root) => targets.locator.isGiven(root));
  const named = given.filter((path) => !whole.some((root) => isWithin(root, path)));
  const starts = new Set(
    live.flatMap(({ placed }) =>
      placed.filter((one) => !one.owner && isKustomization(one)).map(({ path }) => dirname(path)),
    ),
  );
  const open = [...starts].filter((folder) => !overlayIn(folder, disk));
  const unfollowed = whole.flatMap((root) => unfollowedPaths(live, written, reading).map((path) => inside(root, path)));
  const excepted = new Set([...named, ...unfollowed]);
  return (path) =>
    whole.some((root) => isWithin(path, root)) &&
    ![...upFrom(path)].some((one) => excepted.has(one)) &&
    !open.some((folder) => (whole.includes(folder) ? dirname(path) === folder : isWithin(path, folder)));
}
