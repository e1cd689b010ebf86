import { differences } from '../base/differences';
import { at, mapAt, textAt } from '../base/json';
import { append } from '../base/maps';
import { identity, identityOf, type KubeObject, typeOf } from '../kube/object';
import type { ObjectIndex } from '../kube/object-index';
import { configReferences, podTemplatePath } from '../kube/pod-template';
import { scalingOf } from '../kube/scaling';
import { storedPod } from '../kube/stored';
import { type PlannedJob, plannedJobs } from '../protocol/planned-jobs';
import type { RolloutPlan } from '../protocol/rollout-plan';
import { hasSameData, runsTemplate } from '../protocol/same-pods';
import { type Obstacle, obstacleOf } from '../protocol/workloads/stateful-set';
import { takenOverBy } from '../systems/flagger/take-over';
import { hasPolicy, isForcedBy } from '../systems/flux/policy';
import type { Snapshot } from '../systems/flux/snapshot';

// How Flux treats the same object at two commits. Used by the history rules and by `plan`.

/** The manifest of the same object in another commit. */
export function counterpart(object: KubeObject, { index }: Snapshot): KubeObject | undefined {
  return index.get(typeOf(object), object.metadata.namespace, object.metadata.name);
}

function isIgnored(object: KubeObject): boolean {
  return hasPolicy(object, 'reconcile', 'disabled') || hasPolicy(object, 'ssa', 'ignore');
}

/** As `isForcedBy`, but an annotation or a label on the live object counts too. */
export function isForced(object: KubeObject, before: KubeObject, now: Snapshot): boolean {
  return [object, before].some((one) => isForcedBy(one, now.appliedBy(object)));
}

/** Whether Flux deletes an object of the base once its Kustomization no longer has it. `undefined`: that is not known. */
export function isPruned(before: KubeObject, base: Snapshot, now: Snapshot): boolean | undefined {
  if (isIgnored(before) || hasPolicy(before, 'prune', 'disabled') || takenOverBy(before, base.index)) return false;
  const owner = base.appliedBy(before);
  if (!owner) return undefined;
  const survivor = counterpart(owner, now);
  // It can run its old spec on the new files.
  if (survivor) return [owner, survivor].some((one) => at(one, 'spec', 'prune') === true);
  const policy = textAt(owner, 'spec', 'deletionPolicy') ?? 'MirrorPrune';
  return policy === 'MirrorPrune' ? at(owner, 'spec', 'prune') === true : policy !== 'Orphan';
}

/** Whether an object of the base leaves Git, and nothing is known to keep Flux from deleting it. */
export function isDeleted(before: KubeObject, base: Snapshot, now: Snapshot): boolean {
  return !counterpart(before, now) && isPruned(before, base, now) !== false;
}

/** The Kustomization of the base from which an object moves to another. */
export function formerOwner(object: KubeObject, base: Snapshot, now: Snapshot): KubeObject | undefined {
  const before = counterpart(object, base);
  const [old, owner] = [before && base.appliedBy(before), now.appliedBy(object)];
  if (!old || !owner || identityOf(old) === identityOf(owner)) return undefined;
  return copiesOf(object, now).some((copy) => ownerIdentity(copy, now) === identityOf(old)) ? undefined : old;
}

export function ownerIdentity(object: KubeObject, commit: Snapshot): string | undefined {
  const owner = commit.appliedBy(object);
  return owner && identityOf(owner);
}

/** Every manifest of an object in a commit. Several Kustomizations can each apply their own. */
export function copiesOf(object: KubeObject, commit: Snapshot): readonly KubeObject[] {
  const first = counterpart(object, commit);
  return first ? [first, ...(commit.index.derive(laterCopies).get(first) ?? [])] : [];
}

function laterCopies(index: ObjectIndex): Map<KubeObject | undefined, KubeObject[]> {
  const copies = new Map<KubeObject | undefined, KubeObject[]>();
  for (const object of index.objects) {
    const first = index.get(typeOf(object), object.metadata.namespace, object.metadata.name);
    if (first !== object) append(copies, first, object);
  }
  return copies;
}

/** Whether a workload makes other pods than it did. */
export function changesPods(before: KubeObject, after: KubeObject): boolean {
  const path = podTemplatePath(after);
  return path !== undefined && differences(storedPod(at(before, ...path)), storedPod(at(after, ...path))).length > 0;
}

/** Whether the runner sees the pods as unchanged. Under a rollout, the content of their ConfigMaps counts too. */
export function keepsPods(before: KubeObject, after: KubeObject, base: Snapshot, now: Snapshot): boolean {
  const { config = [], knative } = rolloutOf(after, now) ?? rolloutOf(before, base) ?? {};
  const template = mapAt(after, 'spec', 'template') ?? {};
  const keepsData = (name: string): boolean => {
    const [old, next] = [base, now].map(({ index }) => index.get('core/ConfigMap', after.metadata.namespace, name));
    if (old && next) return hasSameData(old, next);
    // One that the pods cannot start without exists outside of Git, and only the cluster knows its content.
    return configReferences(template.spec).some(
      (one) => one.name === name && !at(template.spec, ...one.path.slice(0, -1), 'optional'),
    );
  };
  return (
    runsTemplate(before, { template, knative }, formerOwner(after, base, now) !== undefined) &&
    config.every(({ original }) => keepsData(original))
  );
}

/** Why the runner refuses the canary that a commit needs on a StatefulSet. An autoscaler may be at its minimum. */
export function canaryObstacle(
  before: KubeObject,
  after: KubeObject,
  base: Snapshot,
  now: Snapshot,
): Obstacle | undefined {
  const { workload } = rolloutOf(after, now) ?? {};
  if (workload?.type !== 'stateful-set' || keepsPods(before, after, base, now)) return undefined;
  return obstacleOf(before, scalingOf(before, base.index).min, workload);
}

export function runnersOf({ index }: Pick<Snapshot, 'index'>): readonly PlannedJob[] {
  return index.derive(runners);
}

function runners(index: ObjectIndex): PlannedJob[] {
  return [...index.derive(plannedJobs)].map(([job, plan]) => ({ job, plan }));
}

/** The rollout of ours that moves a workload. */
export function rolloutOf(workload: KubeObject, { index }: Snapshot): RolloutPlan | undefined {
  return index.derive(rolloutsByTarget).get(identityOf(workload));
}

function rolloutsByTarget(index: ObjectIndex): Map<string, RolloutPlan> {
  const rollouts = index.derive(runners).flatMap(({ plan }) => plan.rollouts);
  return new Map(rollouts.map((one) => [identity(typeOf(one.target), one.target.namespace, one.target.name), one]));
}
