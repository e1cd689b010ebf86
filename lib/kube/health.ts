import { listAt, textAt } from '../base/json';
import { type KubeObject, typeOf } from './object';
import { conditionOf, readiness } from './readiness';

/** What an object's own status says of its health, and of how long that has been so. Times are in milliseconds. */
export type Health =
  /** `since` is 0 if its status does not say. */
  | { readonly isHealthy: true; readonly since: number }
  /** `isLasting` is false for what may be a pod that is being moved or added. */
  | { readonly isHealthy: false; readonly why: string; readonly isLasting: boolean };

/** A fault that is older than this is no passing one. */
export const LASTING_MS = 120_000;

/** An object of a kind that reports nothing is healthy, as it is for Flux. */
export function healthAt(object: KubeObject, now: number): Health {
  const isWorkload = typeOf(object).startsWith('apps/');
  const type = isWorkload ? 'Available' : 'Ready';
  const { status } = conditionOf(object, type);
  if (!isWorkload && status === undefined) return { isHealthy: true, since: 0 };

  const condition = listAt(object, 'status', 'conditions').find((one) => textAt(one, 'type') === type);
  const changedAt = Date.parse(textAt(condition, 'lastTransitionTime') ?? '') || 0;
  const progress = readiness(object);
  // A small Deployment is unavailable for a moment each time that it is scaled up.
  if (progress.state === 'done') return { isHealthy: true, since: isAutoscaled(object) ? 0 : changedAt };
  const isOld = status === 'False' && changedAt > 0 && now - changedAt >= LASTING_MS;
  return { isHealthy: false, why: progress.why, isLasting: progress.state === 'failed' || isOld };
}

/** The health of a whole release: that of its worst object, which is named. */
export function healthOfAll(objects: readonly KubeObject[], now: number): Health {
  const all = objects.map((object): Health => {
    const health = healthAt(object, now);
    const { namespace, name } = object.metadata;
    const subject = `${object.kind} ${namespace ? `${namespace}/` : ''}${name}`;
    return health.isHealthy ? health : { ...health, why: `${subject}: ${health.why}` };
  });
  const faults = all.filter((health) => !health.isHealthy);
  const since = Math.max(0, ...all.map((health) => (health.isHealthy ? health.since : 0)));
  return faults.find(({ isLasting }) => isLasting) ?? faults[0] ?? { isHealthy: true, since };
}

function isAutoscaled(object: KubeObject): boolean {
  return listAt(object, 'metadata', 'managedFields').some((entry) => textAt(entry, 'subresource') === 'scale');
}
