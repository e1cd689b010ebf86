import { type KnativeHop, knativeHops } from '../delivery/knative-path';
import type { KnativeUpgradePlan, Plan, StepPlan } from '../delivery/plan';
import { minorOf, type Refusal } from '../delivery/version-path';
import { textAt, typeOf } from '../manifest/object';
import type { ObjectIndex } from '../manifest/object-index';
import type { Snapshot } from '../rules/rule';
import { plannedJobs } from '../tree/plans';

/** The step of another commit that has the same place in the ledger. */
export function sameStep<T extends StepPlan>(plan: Plan, step: T, { index }: Snapshot): T | undefined {
  return index.derive(stepsByPlace).get(placeOf(plan, step)) as T | undefined;
}

function placeOf({ namespace, chart }: Plan, { type, name }: StepPlan): string {
  return `${namespace}/${chart} ${type}/${name}`;
}

function stepsByPlace(index: ObjectIndex): Map<string, StepPlan> {
  const ofPlan = (plan: Plan): [string, StepPlan][] => plan.steps.map((step) => [placeOf(plan, step), step]);
  return new Map([...index.derive(plannedJobs).values()].flatMap(ofPlan));
}

/** The hops of a cluster whose Knative is as the base has it. */
export function knativeHopsFrom(base: Snapshot, step: KnativeUpgradePlan): KnativeHop[] | Refusal {
  const versions = step.components.flatMap(
    (ref) => minorOf(textAt(base.index.get(typeOf(ref), ref.namespace, ref.name), 'spec', 'version')) ?? [],
  );
  return knativeHops(step, { versions });
}
