import { at, type FieldPath, mapAt, textAt } from '../../base/json';
import { append } from '../../base/maps';
import { counterpart } from '../../diff/commits';
import { describe, type KubeObject, typeOf } from '../../kube/object';
import type { ObjectIndex } from '../../kube/object-index';
import { podTemplatePath, WORKLOAD_TYPES } from '../../kube/pod-template';
import type { Cluster } from '../../systems/cluster';
import { apexOf, canariesOf, TYPES_WITH_PRIMARY } from '../../systems/flagger/canary';
import { CANARY, canaryNameOf, primaryOf } from '../../systems/flagger/names';
import { type PodLabel, podLabelOf, selectorLabelsOf } from '../../systems/flagger/selector';
import { objectRule } from '../core/object-rule';
import type { Rule } from '../core/rule';
import { targetRule } from './target';

const SELECTORS: Readonly<Record<string, FieldPath>> = {
  'core/Service': ['spec', 'selector'],
  'policy/PodDisruptionBudget': ['spec', 'selector', 'matchLabels'],
  'networking.k8s.io/NetworkPolicy': ['spec', 'podSelector', 'matchLabels'],
  'cilium.io/CiliumNetworkPolicy': ['spec', 'endpointSelector', 'matchLabels'],
  'monitoring.coreos.com/PodMonitor': ['spec', 'selector', 'matchLabels'],
  'security.istio.io/AuthorizationPolicy': ['spec', 'selector', 'matchLabels'],
  'security.istio.io/PeerAuthentication': ['spec', 'selector', 'matchLabels'],
  'security.istio.io/RequestAuthentication': ['spec', 'selector', 'matchLabels'],
};

function labelKey({ metadata }: KubeObject, key: string, value: unknown): string {
  return `${metadata.namespace ?? ''} ${key}=${value}`;
}

function podLabelsOf(workload: KubeObject): Record<string, unknown> {
  return mapAt(workload, ...(podTemplatePath(workload) ?? []), 'metadata', 'labels') ?? {};
}

function workloadsByLabel(index: ObjectIndex): Map<string, KubeObject[]> {
  const workloads = new Map<string, KubeObject[]>();
  for (const workload of WORKLOAD_TYPES.flatMap((type) => index.ofType(type))) {
    for (const [key, value] of Object.entries(podLabelsOf(workload))) {
      append(workloads, labelKey(workload, key, value), workload);
    }
  }
  return workloads;
}

const sharedLabel = targetRule(
  'flagger/shared-pod-label',
  'error',
  "Another workload's pods have the label by which Flagger selects the target's pods.",
  TYPES_WITH_PRIMARY,
  function* (target, canary, { index, cluster }) {
    const label = podLabelOf(target, selectorLabelsOf(cluster));
    if (!label) return;
    const own = [target.metadata.name, primaryOf(target.metadata.name)];
    for (const value of [label.value, primaryOf(label.value)]) {
      const carriers = index.derive(workloadsByLabel).get(labelKey(target, label.key, value));
      const other = carriers?.find((one) => one.kind !== target.kind || !own.includes(one.metadata.name));
      if (!other) continue;
      yield {
        field: ['spec', 'selector', 'matchLabels', label.key],
        // A Job's pods are there only for a while.
        severity: typeOf(other).startsWith('batch/') ? 'warning' : 'error',
        message:
          `Flagger selects by ${label.key}=${value} alone, which the pods of ${describe(other)} carry too, ` +
          `so the Services of ${describe(canary)} reach both workloads.`,
        fix: `Give each workload its own value for '${label.key}'.`,
      };
    }
  },
);

interface Selected {
  readonly target: KubeObject;
  readonly canary: KubeObject;
  readonly label: PodLabel;
}

/** The target that a selector picks out, by a label that no other workload has. */
function selectedTarget(object: KubeObject, index: ObjectIndex, cluster: Cluster): Selected | undefined {
  if (index.ofType(CANARY).length === 0) return undefined;
  const wanted = Object.entries(mapAt(object, ...(SELECTORS[typeOf(object)] ?? [])) ?? {});
  for (const [key, value] of wanted) {
    const carriers = index.derive(workloadsByLabel).get(labelKey(object, key, value));
    const target = carriers?.length === 1 ? carriers[0] : undefined;
    const [canary] = target ? canariesOf(index, target) : [];
    const label = podLabelOf(target, selectorLabelsOf(cluster));
    if (!target || !canary || !label) continue;

    const apex = apexOf(canary) ?? '';
    const isMadeByFlagger =
      object.kind === 'Service' && [apex, primaryOf(apex), canaryNameOf(apex)].includes(object.metadata.name);
    const labels = podLabelsOf(target);
    return !isMadeByFlagger && wanted.every(([k, v]) => labels[k] === v) ? { target, canary, label } : undefined;
  }
  return undefined;
}

function selectedLabels(index: ObjectIndex): Set<string> {
  return new Set(
    Object.entries(SELECTORS).flatMap(([type, path]) =>
      index
        .ofType(type)
        .flatMap((object) =>
          Object.entries(mapAt(object, ...path) ?? {}).map(([key, value]) => `${type} ${labelKey(object, key, value)}`),
        ),
    ),
  );
}

const missesProduction = objectRule(
  'flagger/selector-misses-production',
  'warning',
  "A Service, disruption budget, pod monitor or policy selects a Canary's target, but not the primary, which runs production.",
  Object.keys(SELECTORS),
  function* (object, { index, cluster }) {
    const selected = selectedTarget(object, index, cluster);
    if (!selected) return;
    const { key, value } = selected.label;
    const field = [...(SELECTORS[typeOf(object)] ?? []), key];
    // If another object selects the primary, this one is meant for the canary.
    const hasOneForPrimary = index
      .derive(selectedLabels)
      .has(`${typeOf(object)} ${labelKey(object, key, primaryOf(value))}`);
    if (at(object, ...field) === undefined || hasOneForPrimary) return;
    yield {
      field,
      message: `Under ${describe(selected.canary)} this selects only the canary's pods, and no pods between releases.`,
      fix: `Select the production pods, which have ${key}=${primaryOf(value)}: the Canary's 'primaryLabels'.`,
    };
  },
);

const bypass = objectRule(
  'flagger/service-bypasses-canary',
  'warning',
  'A Service selects the pods of both the canary and the primary, so its traffic ignores the weights.',
  ['core/Service'],
  function* (service, { index, cluster }) {
    const selected = selectedTarget(service, index, cluster);
    if (!selected || at(service, 'spec', 'selector', selected.label.key) !== undefined) return;
    if (textAt(service, 'spec', 'clusterIP') === 'None') return;
    const { canary, label } = selected;
    yield {
      field: ['spec', 'selector'],
      message: `This selects both versions, so its clients reach a new one before ${describe(canary)} has checked it.`,
      fix: `Have them call '${apexOf(canary)}', which Flagger makes, or select ${label.key}=${primaryOf(label.value)}.`,
    };
  },
);

// https://github.com/fluxcd/flagger/issues/809
const labelChanged = targetRule(
  'flagger/pod-label-changed',
  'error',
  'A commit changes the label by which Flagger selects the pods of a live target.',
  TYPES_WITH_PRIMARY,
  function* (target, canary, { base, cluster }) {
    const before = base && counterpart(canary, base) && counterpart(target, base);
    const [old, label] = [before, target].map((one) => podLabelOf(one, selectorLabelsOf(cluster)));
    if (!old || !label || (old.key === label.key && old.value === label.value)) return;
    yield {
      field: ['spec', 'selector', 'matchLabels', label.key],
      message:
        `Once this ${target.kind} is re-created, the Services of ${describe(canary)} select ${label.key}=${primaryOf(label.value)}. ` +
        `The primary keeps its selector ${old.key}=${primaryOf(old.value)}, so its pods get no traffic and no promotion can update it.`,
      fix: 'Keep the label. To change it, first remove the Canary with revertOnDeletion, and add it again afterwards.',
    };
  },
);

export const labelRules: readonly Rule[] = [sharedLabel, labelChanged, missesProduction, bypass];
