import { posix } from 'node:path';
import { describe, identity, identityOf, type KubeObject, typeOf } from '../../kube/object';
import type { ObjectRef } from '../../kube/object-ref';
import { EMPTY_LOCK } from '../../lock/lock';
import { ownObjects } from './own-objects';
import { objectsIn } from './parse';
import { currentScript, RUNNER_PATH, runnerOf, withRunner } from './runner';
import type { StoredChart, StoredTree } from './stored-chart';

// An object can move to another chart after the version that a rollback restores. Two Kustomizations would then undo
// each other's applies, so the chart that declares it now keeps it.

export interface Moved {
  readonly path: string;
  readonly object: KubeObject;
  /** The chart that has it now. */
  readonly to: string;
}

/** The objects of a restored chart that another chart of the tree has. */
export function movedFrom(chart: StoredChart, { charts }: StoredTree): Moved[] {
  // A file is named after its object, so only those of the same name are read.
  const stemOf = (path: string): string => posix.basename(path).replace(/(\+\w+)*\.yaml$/, '');
  const own = [...ownObjects(chart)];
  const stems = new Set(own.map(([path]) => stemOf(path)));
  const owners = new Map<string, string>();
  for (const { name, files } of charts.values()) {
    for (const [path, text] of name === chart.name ? [] : files) {
      if (path === RUNNER_PATH || !stems.has(stemOf(path))) continue;
      for (const object of objectsIn(`${name}/${path}`, text)) owners.set(identityOf(object), name);
    }
  }
  return own.flatMap(([path, object]) => {
    const to = owners.get(identityOf(object));
    return to === undefined ? [] : { path, object, to };
  });
}

/** The chart without those objects, whose runner then neither moves nor awaits them. */
export function withoutMoved(chart: StoredChart, tree: StoredTree): StoredChart {
  const moved = movedFrom(chart, tree);
  if (moved.length === 0) return chart;
  const files = new Map(chart.files);
  for (const { path } of moved) files.delete(path);
  const runner = runnerOf(chart);
  if (!runner) return { ...chart, files };

  const gone = new Set(moved.map(({ object }) => identityOf(object)));
  const stays = (ref: ObjectRef): boolean => !gone.has(identity(typeOf(ref), ref.namespace, ref.name));
  const { health, rollouts, canaries } = runner.plan;
  const plan = {
    ...runner.plan,
    health: health.filter(({ target }) => stays(target)),
    rollouts: rollouts.filter(({ target }) => stays(target)),
    canaries: canaries.filter(({ canary }) => stays(canary)),
  };
  return withRunner({ ...chart, files }, { ...runner, plan }, currentScript(plan), EMPTY_LOCK);
}

/** A sentence for each object that a user would miss. Any chart may be the one that creates a Namespace. */
export function movedNotes(chart: StoredChart, tree: StoredTree): string[] {
  return movedFrom(chart, tree).flatMap(({ object, to }) =>
    object.kind === 'Namespace' ? [] : `${describe(object)} is not rolled back, since it is in the chart ${to} now.`,
  );
}
