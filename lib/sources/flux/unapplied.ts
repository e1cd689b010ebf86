import { dirname, relative } from 'node:path';
import { at } from '../../base/json';
import { isWithin, upFrom } from '../files/disk';
import { overlayIn } from '../folders/overlay';
import { environmentOf } from '../folders/partition';
import { isKustomization, type Placed } from './follow';
import { isGenerated } from './locate';
import type { Reading } from './reading';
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
 * Tells whether a file or an overlay that no cluster has read is left out of the repository's clusters. It may be
 * applied all the same if it lies beside Kustomizations that are, or if only a part of the repository was given.
 */
export function unappliedTest(
  clusters: readonly Cluster[],
  given: readonly string[],
  { disk, targets }: Reading,
): (path: string) => boolean {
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
  return (path) =>
    whole.some((root) => isWithin(path, root)) &&
    !named.some((one) => isWithin(path, one)) &&
    !open.some((folder) => (whole.includes(folder) ? dirname(path) === folder : isWithin(path, folder)));
}
