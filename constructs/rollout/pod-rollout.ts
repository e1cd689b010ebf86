import type { IConstruct } from 'constructs';
import { podLabelsOf, type Scaling, scalingOf, selects } from '../../lib/gate/canary-objects';
import {
  describe,
  ensureMap,
  type JsonObject,
  type KubeObject,
  listAt,
  mapAt,
  textAt,
} from '../../lib/manifest/object';
import type { GateBuilder } from '../gate/gate-builder';

export const DEPLOYMENT = 'apps/Deployment';

/** Finds a Deployment's autoscaler, and leaves `replicas` to it. */
export function leaveToAutoscaler(gate: GateBuilder, deployment: KubeObject): Scaling {
  const scaling = scalingOf(deployment, gate.app.index);
  if (scaling.autoscaler) delete ensureMap(deployment, 'spec').replicas;
  return scaling;
}

/** The pod spec of the release, on copies of its config. `change` comes first, since it may name more config. */
export function canaryPodSpec(
  gate: GateBuilder,
  rollout: IConstruct,
  stable: KubeObject,
  change?: (podSpec: JsonObject) => void,
): JsonObject {
  const podSpec = structuredClone(mapAt(stable, 'spec', 'template', 'spec') ?? {});
  change?.(podSpec);
  gate.useConfigCopies(podSpec, rollout);
  return podSpec;
}

/** Warns of what takes canary pods for stable ones, and of what fails to. */
export function checkCanaryLabels(
  gate: GateBuilder,
  rollout: IConstruct,
  stable: KubeObject,
  labels: JsonObject,
  { autoscaler }: Scaling,
): void {
  const selector = mapAt(stable, 'spec', 'selector', 'matchLabels');
  if (autoscaler && countsPods(autoscaler) && (!selector || selects(selector, labels))) {
    gate.report(rollout, {
      rule: 'rollout/autoscaler-counts-canary',
      severity: 'warning',
      prop: 'target',
      message:
        `${describe(autoscaler)} will count canary pods as stable ones, and a busy canary can scale the stable ` +
        "Deployment up: the Deployment's selector has no label that its Service does not need.",
      fix: "Leave one of the Deployment's selector labels out of the Service's selector. A live Deployment's own selector cannot change.",
    });
  }

  for (const policy of gate.app.index.inNamespace('networking.k8s.io/NetworkPolicy', gate.namespace)) {
    const covered = mapAt(policy, 'spec', 'podSelector', 'matchLabels');
    if (!selects(covered, podLabelsOf(stable)) || selects(covered, labels)) continue;
    gate.report(rollout, {
      rule: 'rollout/canary-outside-policy',
      severity: 'warning',
      prop: 'target',
      message: `${describe(policy)} does not cover canary pods, which differ from stable ones in a label that it selects.`,
      fix: `Select the pods by a label that both have: ${
        Object.keys(podLabelsOf(stable))
          .filter((key) => labels[key] === podLabelsOf(stable)[key])
          .join(', ') || 'add one'
      }.`,
    });
  }
}

/** A scaler on a queue's length asks nothing of the pods. */
function countsPods(autoscaler: KubeObject): boolean {
  if (autoscaler.kind === 'ScaledObject') {
    return listAt(autoscaler, 'spec', 'triggers').some((trigger) =>
      ['cpu', 'memory'].includes(textAt(trigger, 'type') ?? ''),
    );
  }
  const metrics = listAt(autoscaler, 'spec', 'metrics');
  return (
    metrics.length === 0 || metrics.some((metric) => !['External', 'Object'].includes(textAt(metric, 'type') ?? ''))
  );
}
