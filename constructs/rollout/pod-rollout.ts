import type { IConstruct } from 'constructs';
import { at, copyJson, ensureMap, type JsonObject, listAt, mapAt, numberAt, textAt } from '../../lib/base/json';
import { describe, type KubeObject, typeOf } from '../../lib/kube/object';
import { missingPreStop, shortGracePeriod } from '../../lib/kube/pre-stop';
import { type Scaling, scalingOf } from '../../lib/kube/scaling';
import { selects } from '../../lib/kube/selectors';
import { isWaived } from '../../lib/rules/engine';
import { podLabelsOf, servedPorts } from '../../lib/synth/gate/canary-objects';
import { PEER_AUTHENTICATION } from '../../lib/systems/mesh/strict-mtls';
import type { GateBuilder } from '../gate/gate-builder';

export const DEPLOYMENT = 'apps/Deployment';

/** Finds a Deployment's autoscaler, and leaves `replicas` to it. With no `replicas`, one is taken to exist somewhere. */
export function leaveToAutoscaler(gate: GateBuilder, deployment: KubeObject): Scaling & { autoscaled: boolean } {
  const scaling = scalingOf(deployment, gate.app.index);
  if (scaling.autoscaler) delete ensureMap(deployment, 'spec').replicas;
  return { ...scaling, autoscaled: at(deployment, 'spec', 'replicas') === undefined };
}

/** The pod spec of the release, on copies of its config. `change` comes first, since it may name more config. */
export function canaryPodSpec(
  gate: GateBuilder,
  rollout: IConstruct,
  stable: KubeObject,
  change?: (podSpec: JsonObject) => void,
): JsonObject {
  if (textAt(stable, 'spec', 'strategy', 'type') === 'Recreate') {
    gate.report(rollout, {
      rule: 'rollout/recreate',
      severity: 'warning',
      prop: 'target',
      message: `${describe(stable)} has the strategy Recreate, which keeps two versions from running at once. A canary runs beside the old one.`,
      fix: 'Use RollingUpdate if the versions can run side by side, and no rollout if they cannot.',
    });
  }
  const podSpec = copyJson(mapAt(stable, 'spec', 'template', 'spec') ?? {});
  change?.(podSpec);
  gate.useConfigCopies(podSpec, rollout);
  return podSpec;
}

/** Refuses a Service that is not the target's, or that tests cannot call as the canary's. */
export function checkService(
  gate: GateBuilder,
  rollout: IConstruct,
  target: KubeObject,
  service: KubeObject,
  called?: { name: string; port: number },
): void {
  const fault = (prop: string, message: string, fix: string): void =>
    gate.report(rollout, { rule: 'rollout/service', prop, message, fix });
  const isBeside = typeOf(service) === 'core/Service' && service.metadata.namespace === gate.namespace;
  if (!isBeside || !selects(mapAt(service, 'spec', 'selector'), podLabelsOf(target))) {
    fault(
      'service',
      `${describe(service)} does not select the pods of ${describe(target)}.`,
      'Give the Service that its clients call.',
    );
  }
  if (!called) return;

  const ports = listAt(service, 'spec', 'ports').map((entry) => numberAt(entry, 'port'));
  if (!ports.includes(called.port)) {
    fault(
      'port',
      `Tests would call port ${called.port}, which ${describe(service)} does not have.`,
      `Set 'port' to ${ports.join(' or ')}.`,
    );
  }
  if (gate.app.index.get('core/Service', gate.namespace, called.name)) {
    fault(
      'target',
      `The runner makes the Service '${called.name}' for the canary, and the app declares one too.`,
      'Rename or remove that Service.',
    );
  }
}

/** Warns of stable pods that fail requests when a promotion stops them. A change to them is the user's to make. */
export function checkStopping(gate: GateBuilder, rollout: IConstruct, stable: KubeObject): void {
  const ports = servedPorts(podLabelsOf(stable), gate.namespace, gate.app.index);
  const faults = {
    'rollout/no-pre-stop': ports.length > 0 ? missingPreStop(stable, ports) : undefined,
    'rollout/short-grace-period': shortGracePeriod(stable),
  };
  for (const [rule, fault] of Object.entries(faults)) {
    if (!fault || isWaived(stable, rule)) continue;
    gate.report(rollout, { rule, severity: 'warning', prop: 'target', message: fault.message, fix: fault.fix });
  }
}

/** Warns of what takes canary pods for stable ones, and of what fails to. */
export function checkCanaryLabels(
  gate: GateBuilder,
  rollout: IConstruct,
  stable: KubeObject,
  labels: JsonObject,
  { autoscaler }: Scaling,
  leftOnPurpose: readonly KubeObject[] = [],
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

  const own = podLabelsOf(stable);
  const common = Object.keys(own).filter((key) => labels[key] === own[key]);
  for (const { object, selector: covered } of podSelectorsIn(gate)) {
    if (!selects(covered, own) || selects(covered, labels) || leftOnPurpose.includes(object)) continue;
    gate.report(rollout, {
      rule: 'rollout/canary-not-selected',
      severity: 'warning',
      prop: 'target',
      message: `${describe(object)} leaves out canary pods, which differ from stable ones in a label that it selects.`,
      fix: `Select the pods by a label that both have: ${common.join(', ') || 'add one'}.`,
    });
  }
}

/** The objects of a chart's namespace that select pods. */
export function podSelectorsIn({ app, namespace }: GateBuilder): { object: KubeObject; selector: JsonObject }[] {
  return POD_SELECTORS.flatMap(([type, ...path]) =>
    app.index
      .inNamespace(type, namespace)
      .map((object) => ({ object, selector: mapAt(object, 'spec', ...path) ?? {} })),
  );
}

/** What gives pods their protection, their requests or their metrics, and where its selector is in its spec. */
const POD_SELECTORS = [
  ['networking.k8s.io/NetworkPolicy', 'podSelector', 'matchLabels'],
  ['security.istio.io/AuthorizationPolicy', 'selector', 'matchLabels'],
  [PEER_AUTHENTICATION, 'selector', 'matchLabels'],
  ['core/Service', 'selector'],
  ['monitoring.coreos.com/PodMonitor', 'selector', 'matchLabels'],
] as const;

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
