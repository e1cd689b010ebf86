import { counterpart } from '../../diff/commits';
import { identityOf, type KubeObject } from '../../kube/object';
import { ObjectIndex } from '../../kube/object-index';
import { counterpartOf, type Repository, type View } from '../../sources/read-repository';
import type { Snapshot } from '../../systems/flux/snapshot';

type Pair = [now: View | undefined, before: View | undefined];

/** Each view with what it was. One that is new, or gone, has nothing on the other side. */
export function pairViews(now: Repository, base: Repository): Pair[] {
  const pairs = now.views.map((view): Pair => [view, counterpartOf(view, base, now)]);
  const paired = new Set(pairs.map(([, before]) => before));
  for (const before of base.views) if (!paired.has(before)) pairs.push([undefined, before]);

  // Plain files fall into sets by their content, so a change can regroup files that stay as they are.
  const lone = ([view, other]: Pair): string[] =>
    view?.objects.flatMap((object) =>
      view.appliedBy(object) || (other && counterpart(object, other)) ? [] : placeOf(object, view),
    ) ?? [];
  const arrivals = pairs.map(lone);
  const departures = pairs.map(([view, before]) => lone([before, view]));
  const [arrived, departed] = [new Set(arrivals.flat()), new Set(departures.flat())];
  const isSplit = (before: View | undefined): boolean =>
    before?.objects.every((object) => !before.appliedBy(object)) === true &&
    pairs.filter((pair) => pair[1] === before).length > 1;
  const regrouped = pairs.filter(
    ([, before], i) =>
      isSplit(before) ||
      arrivals[i]?.some((place) => departed.has(place)) ||
      departures[i]?.some((place) => arrived.has(place)),
  );
  const isRegrouped = regrouped.some(([view, before]) => view?.name !== before?.name);
  const side = (position: number): View | undefined => joined(regrouped.flatMap((pair) => pair[position] ?? []));
  const merged: Pair[] = isRegrouped
    ? [[side(0), side(1)], ...pairs.filter((pair) => !regrouped.includes(pair))]
    : pairs;

  // Sets can also share a file, so the end of one set is not the end of its objects.
  const staying = new Set(now.views.flatMap((view) => lone([view, undefined])));
  return merged.map(([view, before]): Pair => {
    if (view || !before) return [view, before];
    const objects = before.objects.filter(
      (object) => before.appliedBy(object) || !staying.has(placeOf(object, before)),
    );
    return [view, { ...before, objects, index: new ObjectIndex(objects) }];
  });
}

function placeOf(object: KubeObject, view: View): string {
  return `${view.sourceOf(object).file} ${identityOf(object)}`;
}

function joined(views: readonly View[]): View | undefined {
  const [first] = views;
  if (!first) return undefined;
  const homes = new Map(views.flatMap((view) => view.objects.map((object) => [object, view] as const)));
  const objects = [...homes.keys()];
  return {
    ...first,
    name: '.',
    objects,
    index: new ObjectIndex(objects),
    appliedBy: (object) => homes.get(object)?.appliedBy(object),
    sourceOf: (object, field) => (homes.get(object) ?? first).sourceOf(object, field),
    unread: new Set(views.flatMap(({ unread }) => [...unread])),
  };
}

/** A view without the objects that the other lacks only because it could not be read, which are neither new nor pruned. */
export function comparable(
  view: View | undefined,
  other: View | undefined,
  brokenFiles: ReadonlySet<string> = new Set(),
): Snapshot {
  if (!view) return { index: new ObjectIndex([]), appliedBy: () => undefined };
  const unread = new Set([...(other?.unread ?? [])].map(identityOf));
  const isHidden = (object: KubeObject, seen: readonly KubeObject[] = []): boolean => {
    if ((other && counterpart(object, other)) || seen.includes(object)) return false;
    const owner = view.appliedBy(object);
    return (
      brokenFiles.has(view.sourceOf(object).file) ||
      (owner !== undefined && (unread.has(identityOf(owner)) || isHidden(owner, [...seen, object])))
    );
  };
  const index =
    unread.size + brokenFiles.size === 0
      ? view.index
      : new ObjectIndex(view.objects.filter((object) => !isHidden(object)));
  return { index, appliedBy: view.appliedBy };
}
