import type { ApiObject } from 'cdk8s';
import { Construct, type IConstruct } from 'constructs';
import * as z from 'zod';
import { counted } from '../../lib/base/counted';
import { ensureMap, mapAt } from '../../lib/base/json';
import { PREFIX } from '../../lib/base/names';
import { count, port, strict, text } from '../../lib/base/schema';
import type { Scaling } from '../../lib/kube/scaling';
import type { RolloutBase } from '../../lib/protocol/rollout-plan';
import { canaryPods, shareOf } from '../../lib/protocol/routers/pod-arithmetic';
import {
  canaryDeployment,
  canaryLabels,
  canaryService,
  canaryServiceName,
  labelsOutside,
} from '../../lib/synth/gate/canary-objects';
import { NOT_ON_ROLLOUT } from '../analysis/misplaced';
import { adapt, declareObject } from '../core/declare';
import { apiObjectOf, constructOf } from '../core/values';
import type { GateBuilder } from '../gate/gate-builder';
import { enlist } from '../gate/work';
import { checkTestsInMesh } from './check-mesh';
import { checkRollout, declareRollout, sized } from './declare-rollout';
import {
  canaryPodSpec,
  checkCanaryLabels,
  checkService,
  checkStopping,
  DEPLOYMENT,
  leaveToAutoscaler,
} from './pod-rollout';
import { type RolloutOptions, rolloutShape, type TrafficStep, trafficSteps } from './rollout-options';

export interface ReplicaRolloutProps extends RolloutOptions {
  /**
   * The canary's percentage of the traffic at each step, in rising order. The canary gets the number of pods that comes
   * nearest, and always at least one.
   */
  readonly steps: readonly TrafficStep[];

  /**
   * The port of the ClusterIP Service that the rollout creates, with the target's name. If you give `service`, this is
   * the port of that Service that tests call.
   *
   * @default - required without `service`, and 80 with it
   */
  readonly port?: number;

  /**
   * The container port, by number or name, for the Service that the rollout creates.
   *
   * @default - the same as `port`
   */
  readonly targetPort?: number | string;

  /**
   * Your own Service, whose selector the canary pods will also match. Use this for a Deployment that is already live.
   *
   * @default - the rollout creates a Service
   */
  readonly service?: IConstruct;

  /**
   * The maximum number of canary pods. Stable pods are never scaled down, so raise this for a step above 50%.
   *
   * @default - as many as there are stable pods
   */
  readonly maxCanaryPods?: number;
}

const schema = strict<ReplicaRolloutProps>(
  {
    ...rolloutShape(),
    steps: trafficSteps(1, 99),
    port: port.optional(),
    targetPort: z.union([port, text]).optional(),
    service: constructOf('Service').optional(),
    maxCanaryPods: count.min(1).optional(),
  },
  NOT_ON_ROLLOUT,
)
  .refine(({ port, service }) => (port ?? service) !== undefined, {
    path: ['port'],
    error: "a port, or your own 'service'",
  })
  .refine(({ targetPort, service }) => targetPort === undefined || !service, {
    path: ['targetPort'],
    error: "no value beside 'service'",
  });

/** By which our Service selects stable and canary pods alike. */
const SERVICE_LABEL = `${PREFIX}service`;

/** How far, in percentage points, a step may be missed without a warning. */
const TOLERANCE = 5;

/**
 * A canary for a Deployment that needs no mesh and no ingress. Canary pods join the stable pods behind one Service, so
 * their share of the traffic is their share of the pods.
 */
export class ReplicaRollout extends Construct {
  /**
   * The Service in front of both versions. It is missing only if the props are invalid.
   *
   * @default - missing, which it is only when the props were refused
   */
  readonly service?: ApiObject;

  constructor(scope: Construct, id: string, props: ReplicaRolloutProps) {
    super(scope, id);
    const deployment = checkRollout(this, 'A ReplicaRollout', schema, props, DEPLOYMENT);
    if (!deployment) return;

    const shared = apiObjectOf(props.service) ?? this.declareService(deployment, props);
    this.service = shared;
    const canaryName = canaryServiceName(shared.name);
    const url = `http://${canaryName}.${deployment.metadata.namespace}:${props.port ?? 80}`;
    const compile = declareRollout(this, { props, target: deployment, steps: sized(props.steps), url });

    enlist(this, (gate) => {
      const { target, base } = compile(gate) ?? {};
      const service = gate.app.objectOf(shared);
      if (!target || !base || !service) return;
      const scaling = leaveToAutoscaler(gate, target);
      const selector = mapAt(service, 'spec', 'selector');
      const labels = canaryLabels(target, selector, scaling.autoscaled);
      const pods = { spec: canaryPodSpec(gate, this, target), labels, takesRequests: true };

      const isCalled = base.tasks.smoke.length + base.tasks.load.length + base.hooks.length > 0;
      const isPreviewed = base.tasks.smoke.length > 0 || base.hooks.some(({ type }) => type === 'pre-rollout');
      const services = isPreviewed ? gate.app.index.inNamespace('core/Service', gate.namespace) : [];
      const hidden = labelsOutside(
        labels,
        services.map((one) => mapAt(one, 'spec', 'selector')),
      );

      checkService(gate, this, target, service, isCalled ? { name: canaryName, port: props.port ?? 80 } : undefined);
      if (!scaling.isVariable && (scaling.autoscaler || !scaling.autoscaled))
        this.checkShares(gate, base, scaling, props.maxCanaryPods);
      checkCanaryLabels(gate, this, target, labels, scaling);
      checkStopping(gate, this, target);

      const canary = canaryDeployment(target, 'canary', pods, base);
      const preview = isPreviewed ? canaryDeployment(target, 'preview', { ...pods, labels: hidden }, base) : undefined;
      checkTestsInMesh(gate, this, { tasks: base.tasks, service, port: props.port ?? 80, canary, preview });
      gate.rollouts.push({
        ...base,
        workload: {
          type: 'deployment',
          canary,
          preview,
          canaryService: isCalled ? canaryService(canaryName, service, labels) : undefined,
          autoscaled: scaling.autoscaled,
        },
        router: { type: 'pod-share', maxCanaryPods: props.maxCanaryPods },
      });
    });
  }

  private declareService(deployment: ApiObject, { port, targetPort = port }: ReplicaRolloutProps): ApiObject {
    const selector = { [SERVICE_LABEL]: deployment.name };
    adapt(deployment, (object) => Object.assign(ensureMap(object, 'spec', 'template', 'metadata', 'labels'), selector));
    const spec = { type: 'ClusterIP', selector, ports: [{ name: 'http', port, targetPort }] };
    const manifest = { apiVersion: 'v1', kind: 'Service', metadata: { name: deployment.name }, spec };
    return declareObject(this, 'Resource', manifest, { props: { 'metadata.name': 'target!' } });
  }

  private checkShares(gate: GateBuilder, { steps }: RolloutBase, { min, max }: Scaling, cap: number | undefined): void {
    for (const [position, { size }] of steps.entries()) {
      const misses = [Math.max(min, 1), Math.max(max, 1)].map((stable) => {
        const pods = canaryPods(size, stable, cap);
        return { stable, pods, share: Math.round(shareOf(pods, stable)) };
      });
      const miss = misses.find(({ share }) => Math.abs(share - size) > TOLERANCE);
      if (!miss) continue;
      const isCapped = canaryPods(size, miss.stable, Infinity) > miss.pods;
      gate.report(this, {
        rule: 'rollout/step-not-met',
        severity: 'warning',
        prop: `steps[${position}]`,
        value: size,
        message: `Beside ${counted(miss.stable, 'stable pod')}, this step is ${miss.share}%: ${miss.pods} of ${miss.pods + miss.stable}.`,
        fix: `Write ${miss.share}, or ${isCapped ? "raise 'maxCanaryPods'" : 'run more stable pods'}.`,
      });
    }
  }
}
