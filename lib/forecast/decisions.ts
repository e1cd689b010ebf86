import { textAt } from '../base/json';
import type { Timeline } from '../base/timeline';
import { runnersOf } from '../diff/commits';
import { typeOf } from '../kube/object';
import type { ObjectIndex } from '../kube/object-index';
import { describeRef } from '../kube/object-ref';
import { PROMOTIONS } from '../protocol/conventions';
import { entryOf } from '../protocol/ledger';
import type { Plan } from '../protocol/plan';
import { candidateOf, type Promotion, type RolloutPlan } from '../protocol/rollout-plan';
import { KUSTOMIZATION } from '../systems/flux/names';
import type { Snapshot } from '../systems/flux/snapshot';

// What `rollouts promote` and `rollouts rollback` have a runner skip.

function plansByTarget(index: ObjectIndex): Map<string, Plan> {
  return new Map(
    runnersOf({ index }).flatMap(({ plan }) => plan.rollouts.map(({ target }) => [describeRef(target), plan] as const)),
  );
}

function planOf(rollout: RolloutPlan, { index }: Snapshot): Plan | undefined {
  return index.derive(plansByTarget).get(describeRef(rollout.target));
}

/** What was allowed to a rollout's candidate at a commit. */
export function promotionOf(rollout: RolloutPlan, commit: Snapshot): Promotion | undefined {
  const ref = planOf(rollout, commit)?.kustomization;
  const gate = ref && commit.index.get(typeOf(ref), ref.namespace, ref.name);
  try {
    const promotions = JSON.parse(textAt(gate, 'metadata', 'annotations', PROMOTIONS) ?? '{}');
    const promotion = entryOf<Promotion>(promotions, rollout.name);
    return promotion?.candidate === candidateOf(rollout) ? promotion : undefined;
  } catch {
    return undefined;
  }
}

export function isRolledBack(rollout: RolloutPlan, commit: Snapshot): boolean {
  return planOf(rollout, commit)?.rollback !== undefined;
}

/** A rollback runs a chart's Jobs and upgrades only in a cluster that has never had the chart. */
export function skipsSteps(plan: Plan, base: Snapshot): boolean {
  return (
    plan.rollback !== undefined &&
    base.index.get(KUSTOMIZATION, plan.kustomization.namespace, plan.release) !== undefined
  );
}

/** The commit to which a chart is rolled back, unless the base has that rollback too. */
export function newRollback(plan: Plan, base: Snapshot): string | undefined {
  const before = runnersOf(base).find((one) => one.plan.chart === plan.chart && one.plan.namespace === plan.namespace);
  return before?.plan.rollback?.to === plan.rollback?.to ? undefined : plan.rollback?.to;
}

export function skipsAnalysis(rollout: RolloutPlan, commit: Snapshot): boolean {
  return promotionOf(rollout, commit)?.full === true;
}

/** A timeline whose first pauses were released in the commit that starts it. */
export function withoutPauses(timeline: Timeline, count = 0): Timeline {
  const released = timeline.steps.filter(({ note }) => note).slice(0, count);
  const steps = timeline.steps.map((step) => (released.includes(step) ? { ...step, note: 'pause released' } : step));
  return { ...timeline, steps };
}
