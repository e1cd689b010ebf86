import { textAt } from '../base/json';
import { minorOf } from '../base/versions';
import { typeOf } from '../kube/object';
import type { ObjectIndex } from '../kube/object-index';
import { type KnativeHop, knativeHops } from '../protocol/knative-path';
import type { KnativeUpgradePlan, Plan, StepPlan } from '../protocol/plan';
import { allSteps } from '../protocol/plan';
import { plannedJobs } from '../protocol/planned-jobs';
import type { Refusal } from '../protocol/version-path';
import type { Snapshot } from '../systems/flux/snapshot';

/** The step of another commit that has the same place in the ledger. */
export function sameStep<T extends StepPlan>(plan: Plan, step: T, { index }: Snapshot): T | undefined {
  return index.derive(stepsByPlace).get(placeOf(plan, step)) as T | undefined;
}

function placeOf({ namespace, chart }: Plan, { type, name }: StepPlan): string {
  return `${namespace}/${chart} ${type}/${name}`;
}

function stepsByPlace(index: ObjectIndex): Map<string, StepPlan> {
  const ofPlan = (plan: Plan): [string, StepPlan][] => allSteps(plan).map((step) => [placeOf(plan, step), step]);
  return new Map([...index.derive(plannedJobs).values()].flatMap(ofPlan));
}

/** The hops of a cluster whose Knative is as the base has it. */
export function knativeHopsFrom(base: Snapshot, step: KnativeUpgradePlan): KnativeHop[] | Refusal {
  const versions = step.components.flatMap(
    (ref) => minorOf(textAt(base.index.get(typeOf(ref), ref.namespace, ref.name), 'spec', 'version')) ?? [],
  );
  return knativeHops(step, { versions });
}
