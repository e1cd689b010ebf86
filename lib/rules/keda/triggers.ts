import type { Fault } from '../../base/fault';
import { at, mapAt, textAt, toText } from '../../base/json';
import { suggest } from '../../base/suggest';
import { parseQuantity } from '../../kube/quantity';
import { isCronSchedule, isTimeZone } from '../../systems/keda/cron';
import { type Trigger, triggersOf } from '../../systems/keda/scaled-object';
import { IGNORE_METRIC_TYPE, SCALER_NEEDS, SCALER_TYPES } from '../../systems/keda/scalers';
import type { Rule, RuleContext } from '../core/rule';
import { refusedSince, triggerRule } from './keda-rule';

const NO_SCALING = 'so nothing is scaled';

/** KEDA trims each setting, and takes an empty one for a missing one. */
function settingOf({ entry }: Trigger, key: string): string {
  return toText(at(entry, 'metadata', key) ?? undefined).trim();
}

const unknownType = triggerRule(
  'keda/unknown-trigger-type',
  'warning',
  'The type of a trigger seems to be a misspelling.',
  function* ({ type, path }) {
    const meant = type && !SCALER_TYPES.includes(type) && suggest(type, SCALER_TYPES);
    if (!meant) return;
    yield {
      field: [...path, 'type'],
      // A later KEDA may have a scaler of a similar name, but none with capitals.
      severity: type === type.toLowerCase() ? 'warning' : 'error',
      message: `KEDA 2.20 has no scaler called '${type}', ${NO_SCALING}.`,
      fix: `Did you mean '${meant}'?`,
    };
  },
);

const duplicateName = triggerRule(
  'keda/duplicate-trigger-name',
  'error',
  'Two triggers have the same name.',
  function* ({ entry, path }, scaler) {
    const name = textAt(entry, 'name');
    const first = triggersOf(scaler).findIndex((other) => textAt(other.entry, 'name') === name);
    if (!name || first === path.at(-1)) return;
    const message = `KEDA refuses two triggers that are both called '${name}'.`;
    yield { field: [...path, 'name'], message, fix: 'Give each trigger its own name.' };
  },
);

function* resourceMetricFaults(trigger: Trigger, context: RuleContext): Iterable<Fault> {
  const { entry, path, type } = trigger;
  const metricType = textAt(entry, 'metricType');
  if (settingOf(trigger, 'type')) {
    yield {
      field: [...path, 'metadata', 'type'],
      severity: refusedSince(18, context, 'warning'),
      message: `KEDA 2.18 and later refuse 'type' in the metadata of a ${type} trigger, ${NO_SCALING}.`,
      fix: "Remove it, and give its value as the trigger's 'metricType'.",
    };
  } else if (metricType !== 'Utilization' && metricType !== 'AverageValue') {
    yield {
      field: [...path, 'metricType'],
      message: `KEDA refuses a ${type} trigger with ${metricType ? `the metric type '${metricType}'` : 'no metric type'}, ${NO_SCALING}.`,
      fix: "Set 'metricType' to 'Utilization' for a percentage of the pods' requests, or to 'AverageValue' for an amount.",
    };
  }
}

const invalidMetricType = triggerRule(
  'keda/invalid-metric-type',
  'error',
  'A trigger lacks the metric type that its scaler needs, or has one that the scaler rejects.',
  function* (trigger, _, context) {
    const { entry, path, type, isResource } = trigger;
    if (isResource) return yield* resourceMetricFaults(trigger, context);
    const metricType = textAt(entry, 'metricType') || 'AverageValue';
    if (metricType === 'AverageValue' || metricType === 'Value' || IGNORE_METRIC_TYPE.includes(type)) return;
    yield {
      field: [...path, 'metricType'],
      message: `KEDA refuses the metric type '${metricType}' on a ${type} trigger, ${NO_SCALING}.`,
      fix: "Use 'AverageValue' or 'Value'. Only cpu and memory triggers take 'Utilization'.",
    };
  },
);

type Form = readonly [accepts: (value: string) => boolean, expected: string];

const SCHEDULE: Form = [isCronSchedule, "a cron schedule of five fields, such as '0 6 * * 1-5', where Sunday is 0"];

/** The required settings of the scalers that have been the same in every version of KEDA 2. */
function formsOf(trigger: Trigger): Readonly<Record<string, Form>> {
  if (trigger.type === 'cron') {
    return {
      start: SCHEDULE,
      end: SCHEDULE,
      timezone: [isTimeZone, "a zone of the IANA database, such as 'Europe/Berlin' or 'UTC'"],
      desiredReplicas: [(value) => Number.isInteger(Number(value)) && Number(value) > 0, 'a whole number above 0'],
    };
  }
  if (!trigger.isResource) return {};
  const isAmount = (textAt(trigger.entry, 'metricType') || settingOf(trigger, 'type')) !== 'Utilization';
  return isAmount
    ? { value: [(value) => parseQuantity(value) !== undefined, "an amount such as '500m' or '256Mi'"] }
    : { value: [(value) => /^\+?\d+$/.test(value), "a whole percentage with no '%', such as '70'"] };
}

const invalidTrigger = triggerRule(
  'keda/invalid-trigger',
  'error',
  'KEDA rejects a setting of a trigger.',
  function* (trigger) {
    const { entry, path, type, isResource } = trigger;
    const fieldOf = (key: string) => [...path, 'metadata', key];
    for (const [key, value] of Object.entries(mapAt(entry, 'metadata') ?? {})) {
      if (typeof value === 'string' || value === null || value === undefined) continue;
      const message = "The API server refuses a value in a trigger's metadata that is not a string.";
      yield { field: fieldOf(key), message, fix: 'Put it in quotes.' };
    }
    for (const [key, [accepts, expected]] of Object.entries(formsOf(trigger))) {
      const value = settingOf(trigger, key);
      if (value !== '' && accepts(value)) continue;
      // The time zone database of the cluster can be newer than that of Node.js.
      const mayBeNew = key === 'timezone' && /^[A-Z][a-z]+\/[A-Z]\w+$/.test(value);
      yield {
        field: fieldOf(key),
        severity: mayBeNew ? 'warning' : 'error',
        message: `KEDA's ${type} scaler ${value ? `cannot use '${value}' as` : 'needs'} '${key}', ${NO_SCALING}.`,
        fix: `Give ${expected}.`,
      };
    }
    const end = settingOf(trigger, 'end');
    if (type === 'cron' && end !== '' && end === settingOf(trigger, 'start')) {
      const message = 'KEDA refuses a cron trigger that starts and ends at the same time.';
      yield { field: fieldOf('end'), message, fix: 'Give the time at which the pods are no longer needed.' };
    }
    if (at(entry, 'useCachedMetrics') === true && (isResource || type === 'cron')) {
      const message = `KEDA refuses cached metrics on a ${type} trigger.`;
      yield { field: [...path, 'useCachedMetrics'], message, fix: 'Remove it.' };
    }
  },
);

const missingSetting = triggerRule(
  'keda/missing-setting',
  'warning',
  'A trigger lacks a setting that its scaler requires in KEDA 2.20.',
  function* (trigger) {
    const { entry, path, type } = trigger;
    const { metadata = [], orAuthentication = [] } = SCALER_NEEDS.get(type) ?? {};
    const needed = at(entry, 'authenticationRef') ? metadata : [...metadata, ...orAuthentication];
    const missing = needed.filter((key) => !settingOf(trigger, key) && !settingOf(trigger, `${key}FromEnv`));
    if (missing.length === 0) return;
    const others = Object.keys(mapAt(entry, 'metadata') ?? {}).filter((key) => !needed.includes(key));
    const misspelt = others.find((key) => suggest(key, missing));
    yield {
      field: [...path, 'metadata', ...(misspelt ? [misspelt] : [])],
      message: `KEDA's ${type} scaler does not start without ${missing.map((key) => `'${key}'`).join(' and ')}, ${NO_SCALING}.`,
      fix: misspelt
        ? `Did you mean '${suggest(misspelt, missing)}'?`
        : "Add what is missing to the trigger's metadata.",
    };
  },
);

export const triggerRules: readonly Rule[] = [
  unknownType,
  duplicateName,
  invalidMetricType,
  invalidTrigger,
  missingSetting,
];
