import type { IConstruct } from 'constructs';
import { counted } from '../../lib/base/counted';
import { mapAt } from '../../lib/base/json';
import { describe, type KubeObject } from '../../lib/kube/object';
import { heldBy, ordinalsOf } from '../../lib/kube/ordinals';
import type { Scaling } from '../../lib/kube/scaling';
import type { RolloutBase } from '../../lib/protocol/rollout-plan';
import { type PartitionPlan, partition } from '../../lib/protocol/routers/partition';
import { report } from '../core/check';
import type { GateBuilder } from '../gate/gate-builder';
import { checkStopping, leaveToAutoscaler } from './pod-rollout';

const DEPLOYMENT_PROPS = {
  maxPods: "A StatefulSet's canary adds no pods, so there is nothing to limit.",
  replaceStable: "A StatefulSet's canary pods always take the place of stable ones.",
  canaryEnv: "A StatefulSet's canary pods stay after the promotion, so they have the variables of the release.",
} as const;

/** Refuses the props of a WorkerRollout that are about a second Deployment. */
export function checkStatefulProps(
  rollout: IConstruct,
  props: Partial<Record<keyof typeof DEPLOYMENT_PROPS, unknown>>,
): void {
  for (const [prop, message] of Object.entries(DEPLOYMENT_PROPS)) {
    if (Reflect.get(props, prop) !== undefined)
      report(rollout, { rule: 'props/invalid', prop, message, fix: `Remove '${prop}'.` });
  }
}

/** Adds the rollout of a StatefulSet to the gate. */
export function addStatefulRollout(gate: GateBuilder, rollout: IConstruct, set: KubeObject, base: RolloutBase): void {
  const held = heldBy(set);
  if (held) {
    gate.report(rollout, {
      rule: 'rollout/target',
      prop: 'target',
      message: `${describe(set)} has ${held}, so a promotion would not reach all of its pods. The rollout sets the partition.`,
      fix: "Remove 'updateStrategy'. To hold some pods back until you say so, give a step 'pause: true'.",
    });
  }

  const scaling = leaveToAutoscaler(gate, set);
  const isKnown = !scaling.isVariable && (!scaling.autoscaled || scaling.autoscaler !== undefined);
  const router = { type: 'partition', keepsStable: base.metrics.some(({ ofStable }) => ofStable) } as const;
  if (isKnown) checkRoom(gate, rollout, base, router, scaling);
  else {
    gate.report(rollout, {
      rule: 'rollout/unknown-ordinals',
      severity: 'warning',
      prop: 'target',
      message: `${describe(set)} has ${scaling.isVariable ? 'a variable number of pods' : "no 'replicas' and no autoscaler in this app"}, so the runner's right to delete its pods covers every pod in the namespace.`,
      fix: scaling.isVariable ? 'Write the number out.' : "Set 'replicas', or declare its autoscaler here.",
    });
  }
  checkStopping(gate, rollout, set);

  const released = structuredClone({ ...set, spec: { ...mapAt(set, 'spec'), template: undefined } });
  const ordinals = isKnown ? ordinalsOf(set, gate.app.index) : undefined;
  const workload = { type: 'stateful-set', released, ordinals, autoscaled: scaling.autoscaled } as const;
  gate.rollouts.push({ ...base, workload, router });
}

function checkRoom(
  gate: GateBuilder,
  rollout: IConstruct,
  { steps }: RolloutBase,
  router: PartitionPlan,
  { autoscaler, min }: Scaling,
): void {
  const pods = `With ${counted(min, 'pod')}${autoscaler ? ", the autoscaler's minimum," : ''}`;
  const kept = router.keepsStable ? ", since 'ofStable' needs one stable pod" : '';
  if (min === 1 && router.keepsStable) {
    const message = `${pods} there is none for a canary${kept}.`;
    const fix = "Run two pods or more, or give the metric a bound of its own in place of 'ofStable'.";
    gate.report(rollout, { rule: 'rollout/no-room', prop: 'target', message, fix });
    return;
  }
  const short = steps.find(({ size }) => partition.pods(router, size, min).canary < size);
  if (!short) return;
  const { canary } = partition.pods(router, short.size, min);
  gate.report(rollout, {
    rule: 'rollout/step-not-met',
    severity: 'warning',
    prop: 'steps',
    message:
      min === 0
        ? `${pods} nothing serves, and a new version is released with no canary.`
        : `${pods} the step of ${short.size} gets ${canary}${kept}.`,
    fix: min === 0 ? 'Keep at least one pod.' : 'End the steps sooner, or run more pods.',
  });
}
