import { at, type FieldPath, isSet, listAt, mapAt, numberAt, textAt } from '../../base/json';
import { describe, identity, type KubeObject, typeOf } from '../../kube/object';
import type { ObjectIndex } from '../../kube/object-index';
import { HPA_TYPE, SCALED_OBJECT_TYPE } from '../../kube/scaling';
import { canariesOf, hasPrimary, scalerTypeOf, targetNameOf, targetTypeOf } from '../../systems/flagger/canary';
import { originalOf, PRIMARY_SUFFIX, primaryOf } from '../../systems/flagger/names';
import { queriesWithoutKeda } from '../../systems/flagger/support';
import type { Rule } from '../core/rule';
import { canaryRule, objectRule } from './canary-rule';

const REF = ['spec', 'autoscalerRef'];
const SCALED = ['spec', 'scaleTargetRef', 'name'];

function scalerOf(canary: KubeObject, index: ObjectIndex): KubeObject | undefined {
  return index.get(scalerTypeOf(canary) ?? '', canary.metadata.namespace, textAt(canary, ...REF, 'name') ?? '');
}

function canaryOfScaled(scaler: KubeObject, name: string, index: ObjectIndex): KubeObject | undefined {
  const kind = textAt(scaler, 'spec', 'scaleTargetRef', 'kind') ?? 'Deployment';
  return canariesOf(index, identity(`apps/${kind}`, scaler.metadata.namespace, name))[0];
}

function namesScaler(canary: KubeObject, scaler: KubeObject, suffix = ''): boolean {
  return (
    scalerTypeOf(canary) === typeOf(scaler) && `${textAt(canary, ...REF, 'name')}${suffix}` === scaler.metadata.name
  );
}

const notNamed = objectRule(
  'flagger/autoscaler-not-named',
  'error',
  "An autoscaler scales a Canary's target, but the Canary does not name it.",
  [HPA_TYPE, SCALED_OBJECT_TYPE],
  function* (scaler, { index }) {
    const scaled = textAt(scaler, ...SCALED) ?? '';
    const canary = canaryOfScaled(scaler, scaled, index);
    const original = originalOf(scaled);
    const ofPrimary = original !== undefined && canaryOfScaled(scaler, original, index);
    const fix = "Point it at the target and name it as the Canary's autoscaler, or remove it.";
    if (canary && !namesScaler(canary, scaler)) {
      const named = textAt(canary, ...REF, 'name');
      if (named?.includes('${')) return;
      const instead = named ? `names the ${textAt(canary, ...REF, 'kind')} '${named}'` : 'names no autoscaler';
      const message = `${describe(canary)} ${instead}, so this one scales only the canary's pods, and never production.`;
      yield { field: SCALED, message, fix: "Name it as the Canary's autoscaler, or point it at another workload." };
    } else if (ofPrimary && !namesScaler(ofPrimary, scaler, PRIMARY_SUFFIX)) {
      const message = `${describe(ofPrimary)} does not know of this autoscaler, and can reset the pod count at each promotion.`;
      yield { field: SCALED, message, fix, severity: 'warning' };
    }
  },
);

const wrongTarget = canaryRule(
  'flagger/autoscaler-target',
  'error',
  "A Canary's autoscaler does not scale its target.",
  function* (canary, { index }) {
    if (!scalerTypeOf(canary) || !hasPrimary(canary)) return;
    const scaled = textAt(scalerOf(canary, index), ...SCALED);
    if (targetTypeOf(canary) === 'apps/DaemonSet') {
      yield { field: REF, message: 'A DaemonSet runs one pod on each node, and cannot be scaled.', fix: 'Remove it.' };
    } else if (scaled !== undefined && scaled !== targetNameOf(canary) && !scaled.includes('${')) {
      yield {
        field: [...REF, 'name'],
        severity: 'warning',
        message: `This autoscaler scales '${scaled}', so the canary stays at its first size however much traffic it gets.`,
        fix: `Point it at '${targetNameOf(canary)}'.`,
      };
    }
  },
);

const bounds = canaryRule(
  'flagger/autoscaler-bounds',
  'error',
  "The minimum of a Canary's autoscaler, or of the primary's copy, is above its maximum.",
  function* (canary, { index }) {
    const scaler = scalerOf(canary, index);
    const own = (bound: string): number | undefined =>
      numberAt(scaler, 'spec', `${bound}Replicas`) ?? numberAt(scaler, 'spec', `${bound}ReplicaCount`);
    const field = [...REF, 'primaryScalerReplicas'];
    const primary = (bound: string): number | undefined => numberAt(canary, ...field, `${bound}Replicas`) ?? own(bound);
    const cases: [typeof own, FieldPath, string][] = [
      [own, REF, 'The autoscaler'],
      [primary, field, "The primary's autoscaler"],
    ];
    for (const [read, where, who] of cases) {
      const [min = 0, max = Infinity] = [read('min'), read('max')];
      if (min <= max) continue;
      const message = `${who} has a minimum of ${min} and a maximum of ${max}, so it is refused.`;
      yield { field: where, message, fix: 'Raise the maximum or lower the minimum.' };
      return;
    }
  },
);

const queries = canaryRule(
  'flagger/primary-scaler-query',
  'warning',
  'The primary scales on the wrong KEDA query.',
  function* (canary, { index }) {
    const field = [...REF, 'primaryScalerQueries'];
    const given = mapAt(canary, ...field);
    yield* queriesWithoutKeda(canary);
    const triggers = listAt(scalerOf(canary, index), 'spec', 'triggers');
    const known = triggers.map((trigger) => textAt(trigger, 'name'));
    for (const name of triggers.length > 0 ? Object.keys(given ?? {}) : []) {
      if (known.includes(name)) continue;
      const message = `No trigger is named '${name}', so the primary scales on the canary's query.`;
      yield {
        field: [...field, name],
        message,
        fix: 'Give the trigger and its query the same name.',
        severity: 'error',
      };
    }

    const target = targetNameOf(canary) ?? '';
    for (const trigger of given ? [] : triggers) {
      // What is left without the strings is the names of metrics, labels and functions.
      const code = textAt(trigger, 'metadata', 'query')?.replace(/"(\\.|[^"\\])*"|'(\\.|[^'\\])*'/g, '');
      if (textAt(trigger, 'type') !== 'prometheus' || !code?.includes(target)) continue;
      yield {
        field,
        message: `For the primary, Flagger turns every '${target}' in a query into '${primaryOf(target)}', here also within a name.`,
        fix: "Name the trigger, and give the primary's query in 'primaryScalerQueries'.",
      };
    }
  },
);

const PAUSE = ['metadata', 'annotations', 'autoscaling.keda.sh/paused-replicas'];

const kedaFields = objectRule(
  'flagger/scaled-object-field',
  'warning',
  'A ScaledObject under a Canary has a field that Flagger writes, or leaves out of its copy.',
  [SCALED_OBJECT_TYPE],
  function* (scaler, { index }) {
    const canary = canaryOfScaled(scaler, textAt(scaler, ...SCALED) ?? '', index);
    if (!canary || !namesScaler(canary, scaler)) return;
    if (at(scaler, ...PAUSE) !== undefined) {
      const message = `${describe(canary)} sets and removes this. From Git it pauses each release, and can be copied to the primary.`;
      yield { field: PAUSE, message, fix: 'Remove it.', severity: 'error' };
    }
    const dropped = [
      ['spec', 'advanced', 'scalingModifiers'],
      ['spec', 'initialCooldownPeriod'],
      ...listAt(scaler, 'spec', 'triggers').map((_, i) => ['spec', 'triggers', i, 'useCachedMetrics']),
    ];
    for (const field of dropped.filter((path) => isSet(at(scaler, ...path)))) {
      yield {
        field,
        message: "Flagger does not know this field, so the primary's copy lacks it.",
        fix: 'Remove it.',
      };
    }
  },
);

export const autoscalingRules: readonly Rule[] = [notNamed, wrongTarget, bounds, queries, kedaFields];
