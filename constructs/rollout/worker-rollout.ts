import { Construct } from 'constructs';
import * as z from 'zod';
import type { JsonObject } from '../../lib/base/json';
import { count, strict } from '../../lib/base/schema';
import { describe, typeOf } from '../../lib/kube/object';
import { STATEFUL_SET } from '../../lib/kube/ordinals';
import type { Scaling } from '../../lib/kube/scaling';
import type { RolloutBase } from '../../lib/protocol/rollout-plan';
import { workerPods } from '../../lib/protocol/routers/pod-arithmetic';
import { canaryDeployment, canaryLabels, overrideEnv, servedPorts } from '../../lib/synth/gate/canary-objects';
import { NOT_ON_ROLLOUT } from '../analysis/misplaced';
import type { GateBuilder } from '../gate/gate-builder';
import { type Tasks, tasksSchema } from '../gate/task';
import { enlist } from '../gate/work';
import { type EnvValue, envSchema, envSpec } from '../pod/env';
import { checkRollout, declareRollout, type SizedStep } from './declare-rollout';
import { canaryPodSpec, checkCanaryLabels, checkStopping, DEPLOYMENT, leaveToAutoscaler } from './pod-rollout';
import { type RolloutOptions, rolloutShape, type StepOptions, stepShape } from './rollout-options';
import { addStatefulRollout, checkStatefulProps } from './stateful-rollout';

/** One step of a `WorkerRollout`. */
export interface WorkerStep extends StepOptions {
  /** How many pods of the new version run during this step. */
  readonly pods: number;
}

export interface WorkerRolloutProps extends RolloutOptions {
  /**
   * The number of canary pods at each step, in rising order. Or `{ add, upTo }`, which adds `add` pods at each step
   * until there are `upTo`.
   */
  readonly steps: readonly WorkerStep[] | { readonly add: number; readonly upTo: number };

  /**
   * The maximum number of stable and canary pods together, such as the number of partitions of a Kafka topic. The
   * canary gets only the room that the stable pods leave. Not for a StatefulSet.
   *
   * @default - no limit
   */
  readonly maxPods?: number;

  /**
   * Scales the target down by one pod for each canary pod, and back up on a rollback. The target needs `replicas`.
   * Not for a StatefulSet.
   *
   * @default false
   */
  readonly replaceStable?: boolean;

  /**
   * Environment variables for the canary's containers only, such as the name of a separate queue. Not for a
   * StatefulSet.
   *
   * @default - the canary has the same variables as the release
   */
  readonly canaryEnv?: Readonly<Record<string, EnvValue>>;

  /**
   * Tasks that start and stop sending work to the canary. `start` runs once the first canary pods are ready. After
   * that, `stop` runs however the analysis ends.
   *
   * @default - nothing is run
   */
  readonly feed?: { readonly start?: Tasks; readonly stop?: Tasks };
}

const pods = count.min(1).max(1000);
const schema = strict<WorkerRolloutProps>(
  {
    ...rolloutShape(),
    steps: z.union([
      z.array(strict<WorkerStep>({ ...stepShape, pods })).min(1),
      strict<{ add: number; upTo: number }>({ add: pods, upTo: pods }),
    ]),
    maxPods: count.min(1).optional(),
    replaceStable: z.boolean().optional(),
    canaryEnv: envSchema.optional(),
    feed: strict<NonNullable<WorkerRolloutProps['feed']>>({
      start: tasksSchema.optional(),
      stop: tasksSchema.optional(),
    }).optional(),
  },
  NOT_ON_ROLLOUT,
);

/**
 * A canary for a queue consumer or a StatefulSet. A few pods of the new version work beside the old ones, and more are
 * added as the analysis passes. In a StatefulSet they replace the last pods, and use those pods' volumes.
 */
export class WorkerRollout extends Construct {
  constructor(scope: Construct, id: string, props: WorkerRolloutProps) {
    super(scope, id);
    const workload = checkRollout(this, 'A WorkerRollout', schema, props, DEPLOYMENT, STATEFUL_SET);
    if (!workload) return;
    const isStateful = typeOf(workload) === STATEFUL_SET;
    if (isStateful) checkStatefulProps(this, props);

    const { maxPods, replaceStable = false, canaryEnv, feed } = props;
    const compile = declareRollout(this, { props, target: workload, steps: stepsOf(props), feed });

    enlist(this, (gate) => {
      const { target, base } = compile(gate) ?? {};
      if (!target || !base) return;
      if (isStateful) return addStatefulRollout(gate, this, target, base);
      const scaling = leaveToAutoscaler(gate, target);
      const labels = canaryLabels(target, undefined, scaling.autoscaled);
      const podSpec = canaryPodSpec(
        gate,
        this,
        target,
        (spec) => canaryEnv && overrideEnv(spec, envSpec(canaryEnv) as JsonObject[]),
      );

      this.checkRoom(gate, base, scaling, props);
      checkCanaryLabels(gate, this, target, labels, scaling);
      checkStopping(gate, this, target);
      const takesRequests = servedPorts(labels, gate.namespace, gate.app.index).length > 0;
      const canary = canaryDeployment(target, 'canary', { spec: podSpec, labels, takesRequests }, base);
      gate.rollouts.push({
        ...base,
        workload: { type: 'deployment', canary, autoscaled: scaling.autoscaled },
        router: { type: 'none', maxPods, replaceStable },
      });
    });
  }

  private checkRoom(
    gate: GateBuilder,
    { steps }: RolloutBase,
    { autoscaler, autoscaled, isVariable, min, max }: Scaling & { autoscaled: boolean },
    props: WorkerRolloutProps,
  ): void {
    const { maxPods, replaceStable = false } = props;
    if (replaceStable && autoscaler) {
      const message = `${describe(autoscaler)} would scale the stable pods back up.`;
      gate.report(this, { rule: 'rollout/no-room', prop: 'replaceStable', message, fix: "Remove 'replaceStable'." });
      return;
    }
    if (replaceStable && autoscaled) {
      const message = "The target states no 'replicas', so Flux would not give its pods back at the promotion.";
      const fix = "Set 'replicas' on the Deployment, or remove 'replaceStable'.";
      gate.report(this, { rule: 'rollout/no-room', prop: 'replaceStable', message, fix });
      return;
    }
    if (isVariable || (autoscaled && !autoscaler)) return;
    if (workerPods(1, min, replaceStable, maxPods).canary === 0) {
      const message = `${min} stable pods leave no room for a canary, so every release would be rejected.`;
      const fix = `Raise 'maxPods', or ${autoscaler ? "lower the autoscaler's minimum" : 'set replaceStable: true'}.`;
      gate.report(this, { rule: 'rollout/no-room', prop: 'maxPods', value: maxPods, message, fix });
      return;
    }

    const short = steps.find(({ size }) => workerPods(size, max, replaceStable, maxPods).canary < size);
    if (!short) return;
    const { canary } = workerPods(short.size, max, replaceStable, maxPods);
    gate.report(this, {
      rule: 'rollout/step-not-met',
      severity: 'warning',
      prop: 'steps',
      message:
        `With ${max} stable pods${autoscaler ? ", the autoscaler's maximum," : ''} the step of ${short.size} gets ${canary}` +
        `${canary === 0 ? ", and the release is rejected if that lasts for 'progressDeadline'" : ''}.`,
      fix: replaceStable ? 'End the steps sooner.' : "End the steps sooner, run fewer stable pods, or raise 'maxPods'.",
    });
  }
}

function stepsOf({ steps }: WorkerRolloutProps): SizedStep[] {
  if (!('add' in steps)) return steps.map(({ pods, ...options }) => ({ ...options, size: pods }));
  const { add, upTo } = steps;
  return Array.from({ length: Math.ceil(upTo / add) }, (_, position) => ({
    size: Math.min(upTo, add * (position + 1)),
  }));
}
