import type { ApiObject, Duration } from 'cdk8s';
import { Construct, type IConstruct } from 'constructs';
import * as z from 'zod';
import { type JsonObject, listAt, mapAt, numberAt } from '../../lib/base/json';
import { count, port, strict } from '../../lib/base/schema';
import type { KubeObject } from '../../lib/kube/object';
import { selects } from '../../lib/kube/selectors';
import {
  canaryDeployment,
  canaryLabels,
  canaryServiceName,
  podLabelsOf,
  takesRequests,
} from '../../lib/synth/gate/canary-objects';
import { canaryBackend, labelsBeside, routedObjects } from '../../lib/synth/gate/routed';
import type { HeaderMatch } from '../../lib/systems/gateway/route-rules';
import { NOT_ON_ROLLOUT } from '../analysis/misplaced';
import { apiObjectOf, constructOf, millisOf, positiveSeconds } from '../core/values';
import type { GateBuilder } from '../gate/gate-builder';
import { enlist } from '../gate/work';
import { headerMatchesOf, requestMatchSchema, type UserMatch } from '../routing/request-match';
import { checkTestsInMesh } from './check-mesh';
import { checkRoutes } from './check-routes';
import { checkRollout, declareRollout, sized } from './declare-rollout';
import {
  canaryPodSpec,
  checkCanaryLabels,
  checkService,
  checkStopping,
  DEPLOYMENT,
  leaveToAutoscaler,
  podSelectorsIn,
} from './pod-rollout';
import { type RolloutOptions, rolloutShape, type TrafficStep, trafficSteps } from './rollout-options';

export interface GatewayRolloutProps extends RolloutOptions {
  /**
   * Your Service in front of the target. It must be in the same chart. It does not select the canary pods, which get a
   * Service of their own.
   */
  readonly service: IConstruct;

  /**
   * Your HTTPRoute or GRPCRoute, or several. They must be in the same chart. The runner sets weights in each rule that
   * leads to the Service.
   */
  readonly route: IConstruct | readonly IConstruct[];

  /**
   * The canary's percentage of the traffic at each step, in rising order. At 0, it gets only the requests that `match`
   * chooses. `[100]` is a blue/green release.
   */
  readonly steps: readonly TrafficStep[];

  /**
   * A request that matches any of these goes to the canary at every step.
   *
   * @default - none
   */
  readonly match?: readonly UserMatch[];

  /**
   * The port of the Service that smoke tests and load tests call.
   *
   * @default - the Service's first port
   */
  readonly port?: number;

  /**
   * How long canary pods keep running after the gateway has stopped sending them requests.
   *
   * @default Duration.seconds(30)
   */
  readonly drainTime?: Duration;

  /**
   * The maximum number of canary pods.
   *
   * @default - as many as there are stable pods
   */
  readonly maxCanaryPods?: number;
}

const route = constructOf('HTTPRoute', 'GRPCRoute');

const schema = strict<GatewayRolloutProps>(
  {
    ...rolloutShape(),
    service: constructOf('Service'),
    route: z.union([route, z.array(route).min(1)]),
    steps: trafficSteps(0, 100),
    match: z.array(requestMatchSchema).optional(),
    port: port.optional(),
    drainTime: positiveSeconds.optional(),
    maxCanaryPods: count.min(1).optional(),
  },
  NOT_ON_ROLLOUT,
).refine(({ steps, match, analysis }) => match?.length || analysis.loadTests || sized(steps)[0]?.size !== 0, {
  path: ['steps', 0],
  error: "a share above 0, unless 'match' or 'analysis.loadTests' gives the canary requests",
});

const DEFAULT_DRAIN_MS = 30_000;

/** A canary for a Deployment behind Gateway API. It sets exact traffic shares with the weights of your own routes. */
export class GatewayRollout extends Construct {
  constructor(scope: Construct, id: string, props: GatewayRolloutProps) {
    super(scope, id);
    const deployment = checkRollout(this, 'A GatewayRollout', schema, props, DEPLOYMENT);
    const shared = deployment && apiObjectOf(props.service);
    if (!deployment || !shared) return;

    const canaryName = canaryServiceName(shared.name);
    const called = props.port ?? firstPortOf(shared);
    const url = `http://${canaryName}.${deployment.metadata.namespace}:${called}`;
    const draft = { props, target: deployment, steps: sized(props.steps), url, isWeighted: true };
    const compile = declareRollout(this, draft);
    const given = [...new Set([props.route].flat().flatMap((one) => apiObjectOf(one) ?? []))];
    const chosen: HeaderMatch[][] = (props.match ?? []).map(headerMatchesOf);

    enlist(this, (gate) => {
      const { target, base } = compile(gate) ?? {};
      const service = gate.app.objectOf(shared);
      const routes = given.flatMap((one) => gate.app.objectOf(one) ?? []);
      if (!target || !base || !service) return;
      checkService(gate, this, target, service, { name: canaryName, port: called });
      const routed = routedObjects({ target, service, routes }, gate.release, gate.app.index);
      const { autoscaled, ...scaling } = leaveToAutoscaler(gate, target);
      checkRoutes(gate, this, { target, service, routes, chosen, isUnheld: autoscaled && !routed.autoscaler });

      const { labels, left } = labelsFor(gate, target, service, autoscaled);
      checkCanaryLabels(gate, this, target, labels, scaling, left);
      checkStopping(gate, this, target);

      const spec = canaryPodSpec(gate, this, target);
      const canary = canaryDeployment(target, 'canary', { spec, labels, takesRequests: true }, base);
      checkTestsInMesh(gate, this, { tasks: base.tasks, service, port: called, canary });
      gate.rollouts.push({
        ...base,
        workload: {
          type: 'deployment',
          canary,
          canaryService: canaryBackend(service, canary),
          autoscaled,
          handOver: spec,
        },
        router: {
          type: 'gateway-route',
          ...routed,
          chosen,
          ports: listAt(service, 'spec', 'ports').flatMap((entry) => numberAt(entry, 'port') ?? []),
          labels,
          drainMs: props.drainTime ? millisOf(props.drainTime) : DEFAULT_DRAIN_MS,
          autoscaled,
          maxCanaryPods: props.maxCanaryPods,
        },
      });
    });
  }
}

function firstPortOf(service: ApiObject): number {
  try {
    return numberAt(service.toJson(), 'spec', 'ports', 0, 'port') ?? 80;
  } catch {
    // It is not complete yet. Synth reports what is still wrong with it, and checks the port.
    return 80;
  }
}

/** The labels of canary pods, and the Services that they leave so that no request reaches them past the weights. */
function labelsFor(
  gate: GateBuilder,
  target: KubeObject,
  service: KubeObject,
  autoscaled: boolean,
): { labels: JsonObject; left: KubeObject[] } {
  const own = podLabelsOf(target);
  const covering = podSelectorsIn(gate).filter(({ selector }) => selects(selector, own));
  const isLeft = ({ object }: { object: KubeObject }): boolean =>
    object === service || (object.kind === 'Service' && takesRequests(object));
  const wanted = covering.filter((one) => !isLeft(one)).map(({ selector }) => selector);
  const left = covering.filter(isLeft);
  // An autoscaler counts the pods of the Deployment's selector.
  const counted = autoscaled ? [mapAt(target, 'spec', 'selector', 'matchLabels')] : [];
  const labels = [...left.map(({ selector }) => selector), ...counted].reduce<JsonObject>(
    (changed, selector) => labelsBeside(changed, selector, wanted),
    canaryLabels(target, undefined, false),
  );
  return { labels, left: left.map(({ object }) => object) };
}
