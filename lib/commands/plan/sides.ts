import { posix } from 'node:path';
import { append } from '../../base/maps';
import { identityOf, type KubeObject } from '../../kube/object';
import { ObjectIndex } from '../../kube/object-index';
import type { ChangedFile } from '../../sources/changed-files';
import type { Build } from '../../sources/files/item';
import type { Problem, Unchecked } from '../../sources/files/problem';
import { OVERLAY_FILES } from '../../sources/folders/overlay';
import type { Repository, View } from '../../sources/read-repository';
import type { Snapshot } from '../../systems/flux/snapshot';
import { comparable, pairViews } from '../shared/views';

/** One commit, with every file under the name that it has in the work tree. */
export interface Side {
  readonly isBase: boolean;
  readonly repository: Repository;
  readonly top: string;
  readonly builds: readonly Build[];
  readonly problems: readonly Problem[];
  readonly unchecked: readonly Unchecked[];
  fileOf(object: KubeObject, view: View): string;
}

/** One cluster at both commits. */
export interface Pair {
  readonly name: string;
  readonly view?: View;
  readonly before?: View;
  /** The repository has clusters, and none of them applies these files. */
  readonly isUnapplied: boolean;
  /** The two without `hidden`. */
  readonly now: Snapshot;
  readonly base: Snapshot;
  /** The objects that one side lacks only because it could not be read. They are neither new nor deleted. */
  readonly hidden: readonly { readonly object: KubeObject; readonly file: string; readonly owners: KubeObject[] }[];
}

export function sideOf(repository: Repository, now?: Repository): Side {
  const { top } = repository;
  const named = (file: string): string =>
    !now || now.top === top ? file : posix.join(now.top, posix.relative(top, file));
  const renamed = <T extends Unchecked | Problem>(one: T): T => ({ ...one, file: named(one.file) });
  return {
    isBase: now !== undefined,
    repository,
    top: named(top),
    builds: repository.builds.map((one) => ({ ...one, folder: named(one.folder), files: one.files.map(named) })),
    problems: repository.problems.map(renamed),
    unchecked: repository.unchecked.map(renamed),
    fileOf: (object, view) => named(view.sourceOf(object).file),
  };
}

export function isUnder(file: string, folder: string): boolean {
  return folder === '.' ? !/^\.\.(\/|$)/.test(file) : `${file}/`.startsWith(`${folder}/`);
}

/** Whether a problem means that some objects of its file are missing. */
export function losesObjects({ rule }: Problem): boolean {
  return rule === 'kubernetes/unreadable-file' || rule === 'kubernetes/incomplete-object';
}

/** The Kustomization that applies an object, the one that applies that, and so on. */
function ownersOf(object: KubeObject, view: View): KubeObject[] {
  const owners: KubeObject[] = [];
  for (let one = view.appliedBy(object); one && !owners.includes(one); one = view.appliedBy(one)) owners.push(one);
  return owners;
}

/** Pairs the clusters of two commits, and sets aside what cannot be compared. */
export function pairsOf(now: Side, base: Side, changed: readonly ChangedFile[]): Pair[] {
  const obstacles = changed.filter(({ obstacle }) => obstacle);
  const [blindNow, blindBase] = [blindSpots(now, base, obstacles), blindSpots(base, now, obstacles)];
  return pairViews(withoutLeftovers(now, base), withoutLeftovers(base, now)).map(([view, before]) => {
    const hidden: Pair['hidden'][number][] = [];
    const seen = (side: Side, own: View | undefined, other: View | undefined): Snapshot => {
      const isBlind = (side.isBase ? blindBase : blindNow)(own);
      const blind = own?.objects.filter((object) => isBlind(side.fileOf(object, own))) ?? [];
      const snapshot = comparable(own, other, new Set(blind.flatMap((object) => own?.sourceOf(object).file ?? [])));
      if (!own || snapshot.index.objects.length === own.objects.length) return snapshot;
      const kept = new Set(snapshot.index.objects);
      for (const object of own.objects.filter((one) => !kept.has(one)))
        hidden.push({ object, file: side.fileOf(object, own), owners: ownersOf(object, own) });
      return snapshot;
    };
    const snapshots = { now: seen(now, view, before), base: seen(base, before, view) };
    const isUnapplied = [view, before].every((one) => !one || one.isUnapplied);
    return { name: (view ?? before)?.name ?? '.', view, before, isUnapplied, ...snapshots, hidden };
  });
}

/** For a view of `side`, the files whose objects the other side cannot have. */
function blindSpots(
  side: Side,
  other: Side,
  obstacles: readonly ChangedFile[],
): (view: View | undefined) => (file: string) => boolean {
  const broken = new Set(other.problems.filter(losesObjects).map(({ file }) => file));
  const overlays = unbuiltIn(other, side).map(({ folder, files }) => ({
    name: posix.relative(side.top, folder) || '.',
    files: new Set(files),
  }));
  return (view) => {
    // The overlays that hold the Kustomizations of one cluster are one view.
    const isCluster = overlays.length > 0 && view !== undefined && hasOwners(view);
    const own = overlays.filter(({ name }) => isCluster || name === view?.name);
    return (file) =>
      broken.has(file) || own.some(({ files }) => files.has(file)) || obstacles.some((one) => isUnder(file, one.file));
  };
}

export function hasOwners(view: View): boolean {
  return view.unread.size > 0 || view.objects.some((object) => view.appliedBy(object));
}

/** The overlays that `broken` could not build, as `other` has built them. */
function unbuiltIn(broken: Side, other: Side): Build[] {
  const folders = new Set(
    broken.builds.flatMap(({ owner, isComplete, folder }) => (owner || isComplete ? [] : folder)),
  );
  return other.builds.filter(({ owner, folder }) => !owner && folders.has(folder));
}

/**
 * The reader gives a view to every file that no build uses. So a folder that is dropped from a build, and stays in Git,
 * would look created on its own, or not deleted at all; and the reverse for one that is taken into a build.
 */
function withoutLeftovers(side: Side, other: Side): Repository {
  const { views } = side.repository;
  const applied = new Set(side.builds.flatMap(({ owner, files }) => (owner ? files : [])));
  const known = new Set(side.builds.flatMap(({ owner }) => (owner ? identityOf(owner) : [])));
  for (const view of views) for (const owner of view.unread) known.add(identityOf(owner));

  const owners = new Map<string, KubeObject[]>();
  for (const view of other.repository.views) {
    for (const object of view.objects) {
      const file = other.fileOf(object, view);
      if (!applied.has(file)) for (const owner of ownersOf(object, view)) append(owners, file, owner);
    }
  }
  // No object comes from a kustomization.yaml, or from the files of a build that fails.
  for (const { owner, files } of other.builds) {
    for (const file of files) if (owner && !applied.has(file)) append(owners, file, owner);
  }
  const parts = new Set(unbuiltIn(side, other).flatMap(({ files }) => files));
  if (owners.size + parts.size === 0) return side.repository;

  const names = new Set(other.repository.views.map(({ name }) => name));
  const dropped = new Set<KubeObject>();
  const remaining = views.flatMap((view) => {
    const isCluster = hasOwners(view) && !view.isUnapplied;
    const own = new Set(view.objects);
    // The objects of an overlay may come from a base that another cluster still applies.
    const overlays = (view.isUnapplied ? OVERLAY_FILES : []).map((name) => posix.join(side.top, view.name, name));
    const isLeftover = (object: KubeObject): boolean => {
      const root = ownersOf(object, view).at(-1) ?? object;
      // The Kustomization that applies to another cluster is not an object of that one.
      if (view.appliedBy(root) || !own.has(root)) return false;
      const file = side.fileOf(root, view);
      // Where all that applied a cluster's Kustomizations is gone, the Flux Operator may have taken its place.
      const former = [file, ...overlays].flatMap((one) => owners.get(one) ?? []);
      const isDropped = former
        .map(identityOf)
        .some((one) => !isCluster || (known.has(one) && one !== identityOf(root)));
      return isDropped || (parts.has(file) && !names.has(view.name));
    };
    const objects = view.objects.filter((object) => !isLeftover(object));
    if (objects.length === view.objects.length) return view;
    const unread = new Set([...view.unread].filter((object) => !isLeftover(object)));
    for (const object of view.objects) if (isLeftover(object)) dropped.add(object);
    return objects.length > 0 ? { ...view, objects, index: new ObjectIndex(objects), unread } : [];
  });
  const isDropped = (view: View): boolean =>
    [...view.unread, ...view.objects.slice(0, 1).flatMap((one) => ownersOf(one, view))].some((one) => dropped.has(one));
  return { ...side.repository, views: remaining.filter((view) => !isDropped(view)) };
}
