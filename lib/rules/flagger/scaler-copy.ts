import { isDeepStrictEqual } from 'node:util';
import { at, isSet, listAt, mapAt, textAt } from '../../base/json';
import { counterpart } from '../../diff/commits';
import { describe, identity, type KubeObject } from '../../kube/object';
import { configReferences } from '../../kube/pod-template';
import { HPA_TYPE, SCALED_OBJECT_TYPE } from '../../kube/scaling';
import { canariesOf, scalerTypeOf, targetNameOf, targetOf } from '../../systems/flagger/canary';
import { trackersOf } from '../../systems/flagger/config-tracking';
import { primaryOf } from '../../systems/flagger/names';
import { AUTOSCALER_REF, canaryOfScaler, scalerOf } from '../../systems/flagger/primary-scaler';
import type { Snapshot } from '../../systems/flux/snapshot';
import {
  HPA_NAME,
  PAUSED,
  PAUSED_REPLICAS,
  TRANSFER_HPA,
  takesOver,
  triggersOf,
} from '../../systems/keda/scaled-object';
import { objectRule } from '../core/object-rule';
import type { Rule, RuleContext } from '../core/rule';
import { canaryRule } from './canary-rule';

const ANNOTATIONS = ['metadata', 'annotations'];

const kedaFields = objectRule(
  'flagger/scaled-object-field',
  'warning',
  'A ScaledObject under a Canary has a field that Flagger writes, or leaves out of its copy.',
  [SCALED_OBJECT_TYPE],
  function* (scaler, { index }) {
    const canary = canaryOfScaler(scaler, index);
    if (!canary) return;
    if (at(scaler, ...ANNOTATIONS, PAUSED_REPLICAS) !== undefined) {
      const message = `${describe(canary)} sets and removes this. From Git it pauses each release, and can be copied to the primary.`;
      yield { field: [...ANNOTATIONS, PAUSED_REPLICAS], message, fix: 'Remove it.', severity: 'error' };
    }
    if (textAt(scaler, ...ANNOTATIONS, PAUSED) === 'true') {
      const message = `${describe(canary)} copies annotations only when it creates the primary's ScaledObject. So this does not pause a live primary, and a new one stays paused once it is removed.`;
      yield { field: [...ANNOTATIONS, PAUSED], message, fix: 'Remove it.' };
    }
    const behavior = ['spec', 'fallback', 'behavior'];
    const dropped = [
      ['spec', 'advanced', 'scalingModifiers'],
      ['spec', 'initialCooldownPeriod'],
      ...(at(scaler, ...behavior) === 'static' ? [] : [behavior]),
      ...triggersOf(scaler).map(({ path }) => [...path, 'useCachedMetrics']),
    ];
    for (const field of dropped.filter((path) => isSet(at(scaler, ...path)))) {
      yield { field, message: "Flagger does not know this field, so the primary's copy lacks it.", fix: 'Remove it.' };
    }
  },
);

// https://github.com/fluxcd/flagger/issues/1111
const hpaFields = objectRule(
  'flagger/hpa-metric-not-copied',
  'warning',
  "Flagger's copy of an HPA for the primary loses part of a metric, or still measures the canary.",
  [HPA_TYPE],
  function* (hpa, { index }) {
    const canary = canaryOfScaler(hpa, index);
    if (!canary) return;
    const query = Object.keys(mapAt(hpa, ...ANNOTATIONS) ?? {}).find((key) => key.startsWith('metric-config.'));
    if (query) {
      yield {
        field: [...ANNOTATIONS, query],
        message: `${describe(canary)} copies this HPA without its annotations, so the primary's metric has no query.`,
        fix: 'Define the metric in the metrics adapter, or use a KEDA ScaledObject.',
      };
    }
    for (const [position, metric] of listAt(hpa, 'spec', 'metrics').entries()) {
      const described = at(metric, 'object', 'describedObject');
      if (textAt(described, 'kind') !== 'Deployment' || textAt(described, 'name') !== targetNameOf(canary)) continue;
      yield {
        field: ['spec', 'metrics', position, 'object', 'describedObject', 'name'],
        message: `${describe(canary)} copies this metric as it is, so production scales on the idle canary.`,
        fix: "Use a metric of the type 'Pods', or describe the Service that clients call.",
      };
    }
  },
);

const VPA_TYPE = 'autoscaling.k8s.io/VerticalPodAutoscaler';

const verticalScaler = objectRule(
  'flagger/vertical-autoscaler-misses-production',
  'warning',
  "A VerticalPodAutoscaler sizes a Canary's target, but not the primary, which runs production.",
  [VPA_TYPE],
  function* (vpa, { index }) {
    const field = ['spec', 'targetRef', 'name'];
    const name = textAt(vpa, ...field) ?? '';
    const kind = textAt(vpa, 'spec', 'targetRef', 'kind');
    const [canary] = canariesOf(index, identity(`apps/${kind}`, vpa.metadata.namespace, name));
    const others = canary ? index.inNamespace(VPA_TYPE, vpa.metadata.namespace) : [];
    if (!canary || others.some((other) => textAt(other, ...field) === primaryOf(name))) return;
    const message = `${describe(canary)} does not copy this, so it sees only the canary's pods, and never production.`;
    yield { field, message, fix: `Point it at '${primaryOf(name)}'.` };
  },
);

/** Whether a commit changes the pod template of a Canary's target, or its tracked config. Unseen ones may have changed. */
function mayStartRelease(canary: KubeObject, base: Snapshot, context: RuleContext): boolean {
  const target = targetOf(canary, context.index);
  const differs = (object: KubeObject, ...path: string[]): boolean =>
    !isDeepStrictEqual(at(object, ...path), at(counterpart(object, base), ...path));
  if (!target || differs(target, 'spec', 'template')) return true;
  return configReferences(at(target, 'spec', 'template', 'spec')).some(({ kind, name }) => {
    const config = context.index.get(`core/${kind}`, canary.metadata.namespace, name);
    return (
      config && trackersOf(config, context).length > 0 && (differs(config, 'data') || differs(config, 'stringData'))
    );
  });
}

/** The spec that Flagger gives to the primary's autoscaler, as far as Git decides it. */
function primarySpecOf(canary: KubeObject, scaler: KubeObject): object {
  const bound = (key: string) =>
    at(canary, ...AUTOSCALER_REF, 'primaryScalerReplicas', `${key}Replicas`) ??
    at(scaler, 'spec', `${key}Replicas`) ??
    at(scaler, 'spec', `${key}ReplicaCount`);
  const rest = Object.entries(mapAt(scaler, 'spec') ?? {}).filter(([key]) => !/^(min|max)Replica/.test(key));
  const queries = at(canary, ...AUTOSCALER_REF, 'primaryScalerQueries');
  return { ...Object.fromEntries(rest), min: bound('min'), max: bound('max'), queries };
}

// https://github.com/fluxcd/flagger/issues/1563 and https://github.com/fluxcd/flagger/issues/1646
const staleCopy = canaryRule(
  'flagger/primary-autoscaler-stale',
  'warning',
  "A commit changes or replaces a Canary's autoscaler, and the primary keeps the old copy.",
  function* (canary, context) {
    const { base, index } = context;
    const before = base && counterpart(canary, base);
    if (!base || !before || !scalerTypeOf(before)) return;
    const [old, scaler] = [scalerOf(before, base.index), scalerOf(canary, index)];
    const [oldName = '', name] = [before, canary].map((one) => textAt(one, ...AUTOSCALER_REF, 'name'));
    if (scalerTypeOf(before) !== scalerTypeOf(canary) || oldName !== name) {
      const isKeda = scalerTypeOf(canary) === SCALED_OBJECT_TYPE;
      const wasHpa = scalerTypeOf(before) === HPA_TYPE;
      if (isKeda && wasHpa && (!scaler || takesOver(scaler, oldName))) return;
      const left = `${textAt(before, ...AUTOSCALER_REF, 'kind')} '${primaryOf(oldName)}'`;
      const effect = isKeda
        ? 'KEDA refuses a second autoscaler for the primary, and the Canary stops'
        : 'It goes on scaling the primary';
      const transfer = `, or annotate the ScaledObject with '${TRANSFER_HPA}: "true"' and set '${HPA_NAME.join('.')}' to '${oldName}'`;
      yield {
        field: AUTOSCALER_REF,
        message: `Flagger does not delete its copy of the old autoscaler, the ${left}. ${effect}.`,
        fix: `Delete that copy by hand once this is applied${isKeda && wasHpa ? transfer : ''}.`,
      };
    } else if (old && scaler && !isDeepStrictEqual(primarySpecOf(before, old), primarySpecOf(canary, scaler))) {
      if (mayStartRelease(canary, base, context)) return;
      yield {
        field: AUTOSCALER_REF,
        message: `Flagger copies ${describe(scaler)} to the primary only at a promotion, and this commit starts no release. Production keeps the old settings.`,
        fix: "To start a release, change an annotation of the target's pod template too.",
      };
    }
  },
);

export const scalerCopyRules: readonly Rule[] = [kedaFields, hpaFields, verticalScaler, staleCopy];
