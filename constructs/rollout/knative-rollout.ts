import { Construct } from 'constructs';
import { at, ensureMap } from '../../lib/base/json';
import { stringifyJson } from '../../lib/base/json-text';
import { strict } from '../../lib/base/schema';
import type { KubeObject } from '../../lib/kube/object';
import type { ObjectIndex } from '../../lib/kube/object-index';
import { HTTP_ROUTE_TYPE } from '../../lib/systems/gateway/names';
import { hostLabel, KNATIVE_SERVICE } from '../../lib/systems/knative/names';
import { NOT_ON_ROLLOUT } from '../analysis/misplaced';
import type { GateBuilder } from '../gate/gate-builder';
import { enlist } from '../gate/work';
import { addressOf, localUrl } from '../knative/routable';
import { checkRollout, declareRollout, sized } from './declare-rollout';
import { type KnativeRolloutTags, RolloutTags, tagsSchema } from './knative-tags';
import { type RolloutOptions, rolloutShape, type TrafficStep, trafficSteps } from './rollout-options';

export interface KnativeRolloutProps extends RolloutOptions {
  /**
   * The new revision's percentage of the traffic at each step, in rising order. At 0, only requests to its tag reach
   * it.
   */
  readonly steps: readonly TrafficStep[];

  /**
   * Your own names for the two tags of a rollout, a tag for the previous release, and tags on older revisions.
   *
   * @default - `stable` and `candidate`
   */
  readonly tags?: KnativeRolloutTags;
}

const schema = strict<KnativeRolloutProps>(
  {
    ...rolloutShape(),
    steps: trafficSteps(0, 100),
    tags: tagsSchema.optional(),
  },
  NOT_ON_ROLLOUT,
);

/**
 * A canary for a Knative Service. It moves traffic to each new revision in steps, and moves it back if the analysis
 * fails. The tag `stable` always names the serving revision, and `candidate` the revision under test. The Service's own
 * tags at 0 percent are kept.
 */
export class KnativeRollout extends Construct {
  constructor(scope: Construct, id: string, props: KnativeRolloutProps) {
    super(scope, id);
    const service = checkRollout(this, 'A KnativeRollout', schema, props, KNATIVE_SERVICE);
    if (!service) return;

    const tags = new RolloutTags(this, service, props.tags);
    const url = localUrl(this, addressOf(service, tags.candidate));
    const compile = declareRollout(this, { props, target: service, steps: sized(props.steps), url });

    enlist(this, (gate) => {
      const { target, base } = compile(gate) ?? {};
      if (!target || !base) return;
      this.checkService(gate, target);

      const label = hostLabel({ name: service.name, tag: tags.candidate }, gate.app.cluster.knative);
      const hasFrontEnd = gate.app.index.derive(frontEndHosts).has(`${label}.${gate.namespace}`);
      const { traffic, router } = tags.compile(gate, target, hasFrontEnd);
      ensureMap(target, 'spec').traffic = traffic;
      const candidate = structuredClone(target);
      gate.useConfigCopies(ensureMap(candidate, 'spec', 'template', 'spec'), this);
      gate.rollouts.push({ ...base, workload: { type: 'knative-service', candidate }, router });
    });
  }

  private checkService(gate: GateBuilder, service: KubeObject): void {
    if (!at(service, 'spec', 'template', 'metadata', 'name')) return;
    gate.report(this, {
      rule: 'rollout/target',
      prop: 'target',
      message: 'Its revision has a fixed name, and a rollback has to make a new revision of the old template.',
      fix: "Remove 'revision' from the Service.",
    });
  }
}

/** The `<tag>-<service>.<namespace>` hosts to which the app's own routes send users. */
function frontEndHosts(index: ObjectIndex): Set<string> {
  const routes = [...index.ofType('networking.istio.io/VirtualService'), ...index.ofType(HTTP_ROUTE_TYPE)];
  const rewrites = routes.flatMap((route) => [
    ...stringifyJson(route.spec ?? {}).matchAll(/"(?:authority|hostname)":"([^".]+\.[^".]+)/g),
  ]);
  return new Set(rewrites.map(([, host = '']) => host));
}
