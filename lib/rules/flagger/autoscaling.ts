import { at, type FieldPath, listAt, mapAt, numberAt, textAt } from '../../base/json';
import { describe } from '../../kube/object';
import { HPA_TYPE, SCALED_OBJECT_TYPE } from '../../kube/scaling';
import { hasPrimary, scalerTypeOf, targetNameOf, targetTypeOf } from '../../systems/flagger/canary';
import { originalOf, PRIMARY_SUFFIX, primaryOf } from '../../systems/flagger/names';
import { AUTOSCALER_REF, canaryOfScaled, namesScaler, scalerOf } from '../../systems/flagger/primary-scaler';
import { queriesWithoutKeda } from '../../systems/flagger/support';
import { DEFAULT_MAX_REPLICAS } from '../../systems/keda/scaled-object';
import { objectRule } from '../core/object-rule';
import type { Rule } from '../core/rule';
import { canaryRule } from './canary-rule';

const SCALED = ['spec', 'scaleTargetRef', 'name'];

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
      const named = textAt(canary, ...AUTOSCALER_REF, 'name');
      if (named?.includes('${')) return;
      const instead = named
        ? `names the ${textAt(canary, ...AUTOSCALER_REF, 'kind')} '${named}'`
        : 'names no autoscaler';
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
  "The autoscaler that a Canary names scales a different workload than the Canary's target.",
  function* (canary, { index }) {
    if (!scalerTypeOf(canary) || !hasPrimary(canary)) return;
    const scaled = textAt(scalerOf(canary, index), ...SCALED);
    if (targetTypeOf(canary) === 'apps/DaemonSet') {
      yield {
        field: AUTOSCALER_REF,
        message: 'A DaemonSet runs one pod on each node, and cannot be scaled.',
        fix: 'Remove it.',
      };
    } else if (scaled !== undefined && scaled !== targetNameOf(canary) && !scaled.includes('${')) {
      yield {
        field: [...AUTOSCALER_REF, 'name'],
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
    const field = [...AUTOSCALER_REF, 'primaryScalerReplicas'];
    const primary = (bound: string): number | undefined => numberAt(canary, ...field, `${bound}Replicas`) ?? own(bound);
    const hasDefaultMax = scaler?.kind === 'ScaledObject' && at(scaler, 'spec', 'maxReplicaCount') === undefined;
    const defaultMax = hasDefaultMax ? DEFAULT_MAX_REPLICAS : Infinity;
    const cases: [typeof own, FieldPath, string][] = [
      [own, AUTOSCALER_REF, 'The autoscaler'],
      [primary, field, "The primary's autoscaler"],
    ];
    for (const [read, where, who] of cases) {
      const [min = 0, max = defaultMax] = [read('min'), read('max')];
      if (min <= max) continue;
      const message = `${who} has a minimum of ${min} and a maximum of ${max}, so it is refused.`;
      yield { field: where, message, fix: 'Raise the maximum or lower the minimum.' };
      return;
    }
    const [idle = 0, min = Infinity] = [
      numberAt(scaler, 'spec', 'idleReplicaCount'),
      numberAt(canary, ...field, 'minReplicas'),
    ];
    if (idle < min) return;
    const message = `KEDA refuses the primary's copy, since its idle count of ${idle} is not below this minimum.`;
    yield { field: [...field, 'minReplicas'], message, fix: "Set 'idleReplicaCount' to 0, or remove it." };
  },
);

/** How Flagger's replacement of the target's name spoils a PromQL query, if it does. */
function spoiledBy(target: string, query: string): string | undefined {
  // What is left without the strings is the names of metrics, labels and functions.
  if (query.replace(/"(\\.|[^"\\])*"|'(\\.|[^'\\])*'/g, '').includes(target)) return 'within a name';
  const namespaces = [...query.matchAll(/namespace\w*\s*=~?\s*["']([^"']*)/g)];
  if (namespaces.some(([, value]) => value?.includes(target))) return 'in the namespace';
  return ['"', "'"].some((quote) => query.includes(quote + primaryOf(target)))
    ? `in '${primaryOf(target)}'`
    : undefined;
}

const queries = canaryRule(
  'flagger/primary-scaler-query',
  'warning',
  'The primary scales on the wrong KEDA query.',
  function* (canary, { index }) {
    const field = [...AUTOSCALER_REF, 'primaryScalerQueries'];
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
      const where =
        textAt(trigger, 'type') === 'prometheus' && spoiledBy(target, textAt(trigger, 'metadata', 'query') ?? '');
      if (!where) continue;
      yield {
        field,
        message: `For the primary, Flagger turns every '${target}' in a query into '${primaryOf(target)}', here also ${where}.`,
        fix: "Name the trigger, and give the primary's query in 'primaryScalerQueries'.",
      };
    }
  },
);

export const autoscalingRules: readonly Rule[] = [notNamed, wrongTarget, bounds, queries];
