import { parseDuration } from '../../base/duration';
import type { Fault } from '../../base/fault';
import { type FieldPath, mapAt, numberAt, textAt } from '../../base/json';
import { suggest } from '../../base/suggest';
import { KNATIVE_DOMAIN } from '../../kube/api-groups';
import type { KubeObject } from '../../kube/object';
import { AUTOSCALING, HPA_CLASS, KPA_CLASS } from '../../systems/knative/names';
import type { Rule } from '../core/rule';
import { beyondLimit } from './cluster-settings';
import { POD, ROUTED, servingRule, TEMPLATE_METADATA, TEMPLATED } from './serving';

const ANNOTATIONS = [...TEMPLATE_METADATA, 'annotations'];
const HOUR = 3_600_000;

type Form = readonly [accepts: (value: string) => boolean, expected: string];

const numberOf = (value: string): number => (/^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i.test(value) ? Number(value) : NaN);
const whole = (min: number): Form => [
  (value) => /^[-+]?\d+$/.test(value) && Number(value) >= min && Number(value) < 2 ** 31,
  `a whole number of at least ${min}`,
];
const between = (min: number, max: number): Form => [
  (value) => numberOf(value) >= min && numberOf(value) <= max,
  max === Infinity ? `a number of at least ${min}` : `a number from ${min} to ${max}`,
];
const upToAnHour = (seconds: number, inWholeSeconds: boolean): Form => [
  (value) => {
    const millis = parseDuration(value) ?? NaN;
    return millis >= seconds * 1000 && millis <= HOUR && (!inWholeSeconds || millis % 1000 === 0);
  },
  `a duration from ${seconds}s to 1h${inWholeSeconds ? ', in whole seconds' : ''}`,
];

const DEPENDS_ON_CLASS: Form = [() => true, ''];

const FORMS: Readonly<Record<string, Form>> = {
  'min-scale': whole(0),
  'max-scale': whole(0),
  'initial-scale': whole(0),
  'activation-scale': whole(2),
  class: [
    (value) => !value.endsWith(`.${KNATIVE_DOMAIN}`) || [KPA_CLASS, HPA_CLASS].includes(value),
    `'${KPA_CLASS}' or '${HPA_CLASS}'`,
  ],
  metric: DEPENDS_ON_CLASS,
  target: between(0.01, Infinity),
  'target-utilization-percentage': between(1, 100),
  'target-burst-capacity': [(value) => numberOf(value) >= 0 || numberOf(value) === -1, 'a number of at least 0, or -1'],
  'panic-window-percentage': between(1, 100),
  'panic-threshold-percentage': between(110, 1000),
  window: upToAnHour(6, true),
  'scale-down-delay': upToAnHour(0, true),
  'scale-to-zero-pod-retention-period': upToAnHour(0, false),
  'metric-aggregation-algorithm': DEPENDS_ON_CLASS,
};

/** Each key also has an older camelCase spelling, except `activation-scale`, which was added later. */
function spellingsOf(key: string): string[] {
  return key === 'activation-scale' ? [key] : [key, key.replace(/-(.)/g, (_, letter: string) => letter.toUpperCase())];
}

const ASCENDING = [
  ['min-scale', 'max-scale'],
  ['min-scale', 'activation-scale'],
  ['activation-scale', 'max-scale'],
] as const;

const KNOWN = Object.keys(FORMS).flatMap(spellingsOf);

interface Setting {
  readonly value: string;
  readonly field: FieldPath;
}

function settingOf(object: KubeObject, key: string): Setting | undefined {
  for (const spelling of spellingsOf(key)) {
    const field = [...ANNOTATIONS, AUTOSCALING + spelling];
    const value = textAt(object, ...field);
    if (value !== undefined) return { value, field };
  }
  return undefined;
}

const misplaced = servingRule({
  id: 'knative/autoscaling-outside-template',
  severity: 'error',
  summary: 'An autoscaling annotation is on the object and not on its template.',
  types: [...new Set([...ROUTED, ...TEMPLATED])],
  *check(object) {
    for (const key of Object.keys(mapAt(object, 'metadata', 'annotations') ?? {})) {
      if (!key.startsWith(AUTOSCALING)) continue;
      yield {
        field: ['metadata', 'annotations', key],
        message: `Knative refuses autoscaling annotations on the ${object.kind} itself.`,
        fix: "Move it to the annotations of the template, as the prop 'autoscaling' does.",
      };
    }
  },
});

const unknownKey = servingRule({
  id: 'knative/unknown-autoscaling-key',
  severity: 'warning',
  summary: 'Knative does not know an autoscaling annotation, and ignores it.',
  types: TEMPLATED,
  *check(object) {
    // Another autoscaler can have keys of its own.
    if (![KPA_CLASS, HPA_CLASS].includes(settingOf(object, 'class')?.value ?? KPA_CLASS)) return;
    for (const key of Object.keys(mapAt(object, ...ANNOTATIONS) ?? {})) {
      const name = key.slice(AUTOSCALING.length);
      if (!key.startsWith(AUTOSCALING) || KNOWN.includes(name)) continue;
      const meant = suggest(name, Object.keys(FORMS));
      yield {
        field: [...ANNOTATIONS, key],
        message: `Knative's autoscalers ignore '${key}'.`,
        fix: meant ? `Did you mean '${AUTOSCALING}${meant}'?` : `Use one of: ${Object.keys(FORMS).join(', ')}.`,
      };
    }
  },
});

const invalidValue = servingRule({
  id: 'knative/invalid-autoscaling',
  severity: 'error',
  summary: 'Knative rejects the value of an autoscaling annotation, or two of them together.',
  types: TEMPLATED,
  *check(object, context) {
    const valid = new Map<string, Setting>();
    for (const [key, [accepts, expected]] of Object.entries(FORMS)) {
      const setting = settingOf(object, key);
      if (!setting) continue;
      if (accepts(setting.value)) valid.set(key, setting);
      else
        yield {
          field: setting.field,
          message: `Knative refuses '${setting.value}' as ${key}.`,
          fix: `Give ${expected}.`,
        };
    }

    for (const [lowKey, highKey] of ASCENDING) {
      const [low, high] = [valid.get(lowKey), valid.get(highKey)];
      if (!low || !high || Number(high.value) === 0 || Number(low.value) <= Number(high.value)) continue;
      const message = `Knative refuses a ${lowKey} (${low.value}) above the ${highKey} (${high.value}).`;
      yield { field: low.field, message, fix: 'Lower the first, or raise the second.' };
    }

    const [metric, given] = [valid.get('metric'), valid.get('class')?.value];
    if (metric && (given ?? KPA_CLASS) === KPA_CLASS && !['concurrency', 'rps'].includes(metric.value)) {
      yield {
        field: metric.field,
        // `pod-autoscaler-class` can make another class the cluster's default.
        severity: given || metric.value === '' ? 'error' : 'warning',
        message: `Knative's own autoscaler, which is the default, refuses the metric '${metric.value}'.`,
        fix: `Use 'concurrency' or 'rps', or set the class to '${HPA_CLASS}'.`,
      };
    }

    if (metric?.value === '' && given === HPA_CLASS) {
      yield { field: metric.field, message: 'Knative refuses a metric with no name.', fix: "Give one, such as 'cpu'." };
    }

    const algorithm = valid.get('metric-aggregation-algorithm');
    if (
      algorithm &&
      given === KPA_CLASS &&
      !['', 'linear', 'weighted-exponential', 'weightedExponential'].includes(algorithm.value)
    ) {
      const message = `Knative refuses '${algorithm.value}' as an algorithm.`;
      yield { field: algorithm.field, message, fix: "Give 'linear' or 'weighted-exponential'." };
    }

    const { maxScale = 0, allowZeroInitialScale } = context.cluster.knative?.limits ?? {};
    const [max, initial] = [valid.get('max-scale'), valid.get('initial-scale')];
    if (max && maxScale > 0 && (Number(max.value) || Infinity) > maxScale) {
      yield beyondLimit(context, max.field, `a max-scale that is not from 1 to ${maxScale}`, 'maxScale');
    }
    if (initial && Number(initial.value) === 0 && !allowZeroInitialScale) {
      yield beyondLimit(context, initial.field, 'an initial-scale of 0', 'allowZeroInitialScale');
    }
  },
});

const KPA_ONLY = [
  'activation-scale',
  'target-utilization-percentage',
  'panic-window-percentage',
  'panic-threshold-percentage',
  'scale-down-delay',
  'scale-to-zero-pod-retention-period',
];

// https://github.com/knative/serving/issues/13906 and https://github.com/knative/serving/issues/8357
function* ignoredByHpa(object: KubeObject): Iterable<Fault> {
  const [metric, target, min] = ['metric', 'target', 'min-scale'].map((key) => settingOf(object, key));
  if (metric && ['concurrency', 'rps'].includes(metric.value)) {
    const message = `Knative does not give '${metric.value}' to an HPA, so the revision does not scale on it.`;
    yield { field: metric.field, message, fix: `Use the class '${KPA_CLASS}', or the metric 'cpu' or 'memory'.` };
  } else if (metric?.value && metric.value !== 'cpu' && !target) {
    const message = `With no target, Knative leaves '${metric.value}' out of the HPA, which then scales on 80% of the CPU.`;
    yield { field: metric.field, message, fix: 'Give a target. For memory it is in Mi.' };
  }
  if (min?.value === '0') {
    const message = 'An HPA does not scale to zero, so one pod always runs.';
    yield { field: min.field, message, fix: `Give 1, or use the class '${KPA_CLASS}'.` };
  }
  for (const key of KPA_ONLY) {
    const { field } = settingOf(object, key) ?? {};
    if (field) yield { field, message: `An HPA ignores ${key}.`, fix: `Remove it, or use the class '${KPA_CLASS}'.` };
  }
}

const ignoredValue = servingRule({
  id: 'knative/autoscaling-ignored',
  severity: 'warning',
  summary: 'Knative accepts an autoscaling setting, and then does not act on it.',
  types: TEMPLATED,
  *check(object) {
    for (const key of Object.keys(mapAt(object, ...TEMPLATE_METADATA, 'labels') ?? {})) {
      if (!key.startsWith(AUTOSCALING) || !KNOWN.includes(key.slice(AUTOSCALING.length))) continue;
      const message = 'Knative reads autoscaling settings only from annotations.';
      yield {
        field: [...TEMPLATE_METADATA, 'labels', key],
        message,
        fix: 'Move it to the annotations of the template.',
      };
    }
    const scaler = settingOf(object, 'class')?.value ?? KPA_CLASS;
    if (scaler === HPA_CLASS) yield* ignoredByHpa(object);

    const [target, limit] = [settingOf(object, 'target'), numberAt(object, ...POD, 'containerConcurrency')];
    const isByConcurrency =
      scaler === KPA_CLASS && (settingOf(object, 'metric')?.value ?? 'concurrency') === 'concurrency';
    if (!isByConcurrency || !target || !limit || !(numberOf(target.value) > limit)) return;
    const message = `Knative lowers this target to the container concurrency, which is ${limit}.`;
    yield { field: target.field, message, fix: `Give ${limit} or less, or raise 'containerConcurrency'.` };
  },
});

export const autoscalingRules: readonly Rule[] = [misplaced, unknownKey, invalidValue, ignoredValue];
