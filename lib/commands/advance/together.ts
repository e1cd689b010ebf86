import { describe, identityOf, type KubeObject } from '../../kube/object';
import { RUNNER_FILE } from '../../protocol/output-layout';
import { objectsIn } from '../../synth/stored/parse';
import { chartNamesIn, type TreeFolders } from '../../synth/stored/split';
import { contentOf, type StoredChart } from '../../synth/stored/stored-chart';
import { versionIn } from '../releases/history';
import type { Offer } from './offers';

/** A chart as it would be in `live/` after the moves that are planned. */
export interface Planned {
  readonly stored: StoredChart | undefined;
  /** The position of the newest commit whose output has this version. */
  readonly position: number;
}

/**
 * Why a chart cannot take an offer while the others are as planned, if it cannot. `outputAt` gives the follower's
 * output at a commit.
 */
export function conflictOf(
  { name, live, offer }: { name: string; live: StoredChart | undefined; offer: Offer },
  planned: ReadonlyMap<string, Planned>,
  outputAt: (position: number) => TreeFolders,
): string | undefined {
  const others = [...planned].flatMap(([other, { stored }]) => (other !== name && stored) || []);
  for (const dependency of offer.stored?.dependencies ?? []) {
    const { stored, position = Infinity } = planned.get(dependency) ?? {};
    const isNewEnough = (): boolean =>
      position <= offer.oldest ||
      (stored && contentOf(stored)) === versionIn(outputAt(offer.oldest), dependency).content;
    if (!stored || !isNewEnough()) return `It depends on ${dependency}, which has to move first or with it.`;
  }
  const dependent = !offer.stored && others.find(({ dependencies }) => dependencies.includes(name));
  if (dependent) return `${dependent.name} still depends on it.`;

  // An object that passes from one chart to another would be pruned in between, or have two owners.
  for (const [path, object] of objectsOnlyIn(offer.stored, live)) {
    const holder = others.find((other) => holds(other, path, object));
    if (holder) return `It takes ${describe(object)} from ${holder.name}, so both move together.`;
  }
  const output = outputAt(offer.newest);
  for (const [path, object] of objectsOnlyIn(live, offer.stored)) {
    if (others.some((other) => holds(other, path, object))) continue;
    const heir = chartNamesIn(output).find((other) => holds(versionIn(output, other).stored, path, object));
    if (heir) return `It gives ${describe(object)} to ${heir}, so both move together.`;
  }
  return undefined;
}

function* objectsOnlyIn(
  chart: StoredChart | undefined,
  other: StoredChart | undefined,
): Iterable<[string, KubeObject]> {
  for (const [path, text] of chart?.files ?? []) {
    if (other?.files.get(path) === text || path === `gate/${RUNNER_FILE}`) continue;
    for (const object of objectsIn(`${chart?.name}/${path}`, text))
      if (!holds(other, path, object)) yield [path, object];
  }
}

/** An object's path in a chart follows from its kind and its name. */
function holds(chart: StoredChart | undefined, path: string, object: KubeObject): boolean {
  const text = chart?.files.get(path);
  return (
    text !== undefined &&
    objectsIn(`${chart?.name}/${path}`, text).some((one) => identityOf(one) === identityOf(object))
  );
}
