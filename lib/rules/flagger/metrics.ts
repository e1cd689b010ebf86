import type { Fault, Severity } from '../../base/fault';
import { at, type FieldPath, isSet, type Json, mapAt, numberAt, textAt } from '../../base/json';
import { suggest } from '../../base/suggest';
import type { KubeObject } from '../../kube/object';
import { readsApplicationSeries } from '../../systems/flagger/application-series';
import {
  BUILT_IN_METRICS,
  entriesOf,
  LATENCY,
  providerOf,
  SUCCESS_RATE,
  templateOf,
} from '../../systems/flagger/canary';
import { PROVIDERS_NEEDING_INTERVAL } from '../../systems/flagger/metric-providers';
import { CANARY, METRIC_TEMPLATE } from '../../systems/flagger/names';
import { QUERY_FUNCTIONS, readQueryTemplate } from '../../systems/flagger/query-template';
import { shortWindow } from '../../systems/prometheus/scrapes';
import { selectorsIn } from '../../systems/prometheus/selectors';
import { objectRule } from '../core/object-rule';
import type { Rule, RuleContext } from '../core/rule';
import { ANALYSIS, canaryRule } from './canary-rule';

interface Metric {
  readonly entry: Json;
  readonly name: string;
  readonly path: FieldPath;
  readonly canary: KubeObject;
  /** Its MetricTemplate, where that is in the index. */
  readonly template: KubeObject | undefined;
}

function metricRule(
  id: string,
  severity: Severity,
  summary: string,
  check: (metric: Metric, context: RuleContext) => Iterable<Fault>,
): Rule {
  return canaryRule(id, severity, summary, function* (canary, context) {
    for (const [entry, path] of entriesOf(canary, 'metrics')) {
      const template = templateOf(entry, canary, context.index);
      yield* check({ entry, name: textAt(entry, 'name') ?? '', path, canary, template }, context);
    }
  });
}

const withoutQuery = metricRule(
  'flagger/metric-without-query',
  'error',
  'A metric is not built in and has no template.',
  function* ({ entry, name, path }) {
    if (BUILT_IN_METRICS.includes(name) || at(entry, 'templateRef') || at(entry, 'query')) return;
    const meant = suggest(name, BUILT_IN_METRICS);
    yield {
      field: [...path, 'name'],
      message: `'${name}' is not built in and has no template, so every release rolls back.`,
      fix: meant ? `Did you mean '${meant}'?` : `Give it a 'templateRef', or use ${BUILT_IN_METRICS.join(' or ')}.`,
    };
  },
);

const builtInName = metricRule(
  'flagger/built-in-metric-name',
  'warning',
  'A metric with its own query has the name of a built-in one.',
  function* ({ entry, name, path }) {
    if (!BUILT_IN_METRICS.includes(name) || !(at(entry, 'templateRef') || at(entry, 'query'))) return;
    const message = 'Under this name Flagger runs its built-in query first, and fails the round if that has no data.';
    yield { field: [...path, 'name'], message, fix: 'Give the metric another name.' };
  },
);

const withoutInterval = metricRule(
  'flagger/metric-without-interval',
  'error',
  'A metric uses a template, but sets no interval for it.',
  function* ({ entry, path, template }) {
    if (!at(entry, 'templateRef') || at(entry, 'interval')) return;
    const isNeeded =
      PROVIDERS_NEEDING_INTERVAL.includes(textAt(template, 'spec', 'provider', 'type') ?? '') ||
      readQueryTemplate(textAt(template, 'spec', 'query') ?? '').functions.has('interval');
    if (template && !isNeeded) return;
    yield {
      field: [...path, 'interval'],
      severity: template ? 'error' : 'warning',
      message: `Flagger gives a template no default interval, so every check fails${template ? '' : ' if it needs one'}.`,
      fix: "Give an interval, such as '1m'.",
    };
  },
);

const queryTemplate = objectRule(
  'flagger/query-template',
  'error',
  'A query has a placeholder that Flagger cannot fill in.',
  [METRIC_TEMPLATE, CANARY],
  function* (object) {
    const holders = object.kind === 'Canary' ? entriesOf(object, 'metrics').map(([, path]) => path) : [['spec']];
    for (const field of holders.map((path) => [...path, 'query'])) {
      for (const word of readQueryTemplate(textAt(object, ...field) ?? '').faults) {
        const meant = suggest(word.replace(/^\./, ''), QUERY_FUNCTIONS);
        const fix = meant ? `Write {{ ${meant} }}.` : `Use one of: ${QUERY_FUNCTIONS.join(', ')}.`;
        yield word === '{{'
          ? { field, message: "A '{{' is never closed, so every check fails.", fix: "Close it with '}}'." }
          : { field, message: `Flagger cannot fill in '${word}', so every check fails.`, fix };
      }
    }
  },
);

const missingVariable = metricRule(
  'flagger/missing-variable',
  'error',
  'A metric does not supply a variable that its query reads.',
  function* ({ entry, path, template }) {
    const query = textAt(template, 'spec', 'query') ?? textAt(entry, 'query') ?? '';
    for (const key of readQueryTemplate(query).variables) {
      if (at(entry, 'templateVariables', key) !== undefined) continue;
      const message = `The query reads {{ variables.${key} }}, which has no value, so every check fails.`;
      yield {
        field: [...path, 'templateVariables', key],
        message,
        fix: 'Give it a value, or write it into the query.',
      };
    }
  },
);

const bounds = metricRule(
  'flagger/metric-bounds',
  'error',
  "A metric's bounds let every value pass, or let no value pass.",
  function* ({ entry, name, path }) {
    const range = mapAt(entry, 'thresholdRange');
    const field = [...path, 'thresholdRange'];
    const [min = -Infinity, max = Infinity] = [numberAt(range, 'min'), numberAt(range, 'max')];
    const fix = "Give 'thresholdRange' a 'min', a 'max' or both.";
    if (min > max) {
      yield {
        field,
        message: `No value is at least ${min} and at most ${max}, so every release rolls back.`,
        fix: 'Swap the two.',
      };
    } else if (range ? !isSet(range) : at(entry, 'threshold') === undefined) {
      const effect = range || name === SUCCESS_RATE ? 'any value passes' : 'any value above 0 fails';
      yield { field, message: `With no bound, ${effect}.`, fix, severity: 'warning' };
    }
  },
);

const unit = metricRule(
  'flagger/metric-unit',
  'warning',
  'The bound of a built-in metric seems to be in another unit.',
  function* ({ entry, name, path }) {
    const bound = at(entry, 'thresholdRange')
      ? ['thresholdRange', name === SUCCESS_RATE ? 'min' : 'max']
      : ['threshold'];
    const [field, value = 0] = [[...path, ...bound], numberAt(entry, ...bound)];
    if (value <= 0) return;
    if (name === SUCCESS_RATE && value <= 1) {
      const message = `The success rate is a percentage, so a release passes when ${value}% of its requests succeed.`;
      yield { field, message, fix: `Give ${Number((value * 100).toPrecision(12))}.` };
    } else if (name === LATENCY && value < 1) {
      const message = 'The duration is in whole milliseconds, so this is read as 0.';
      yield { field, message, fix: `Give ${Math.round(value * 1000)}.` };
    }
  },
);

const noData = canaryRule(
  'flagger/no-metric-data',
  'warning',
  'A built-in metric is likely to have no data, which fails the round.',
  function* (canary, { cluster }) {
    const [, path] =
      entriesOf(canary, 'metrics').find(([entry]) => BUILT_IN_METRICS.includes(textAt(entry, 'name') ?? '')) ?? [];
    if (!path) return;
    const provider = providerOf(canary, cluster) ?? '';
    const has = (key: string): boolean => isSet(at(canary, ...ANALYSIS, key));
    if (readsApplicationSeries(provider) && cluster.flagger?.meshProvider !== 'linkerd') {
      yield {
        field: path,
        message:
          `Under '${provider}' this has data only if the application itself exports http_request_duration_seconds, ` +
          'labelled kubernetes_namespace and kubernetes_pod_name. Otherwise every release rolls back. ' +
          "If it has no label 'status', Flagger's built-in query counts every request as a success.",
        fix: 'Query the series of your gateway or application with a metric of your own.',
      };
    }
    if (has('iterations') && !has('match') && !has('mirror') && !has('webhooks')) {
      const message =
        'In a blue/green release nothing calls the canary, so this has no data and every release rolls back.';
      yield { field: path, message, fix: 'Add a load test.' };
    }
  },
);

const shortInterval = metricRule(
  'flagger/metric-window',
  'warning',
  "A query's window is too short for two scrapes at the cluster's scrape interval.",
  function* ({ entry, name, path, template }, { cluster }) {
    const isPrometheus = textAt(template, 'spec', 'provider', 'type') === 'prometheus';
    const query = (isPrometheus ? textAt(template, 'spec', 'query') : textAt(entry, 'query')) ?? '';
    const usesInterval = BUILT_IN_METRICS.includes(name) || readQueryTemplate(query).functions.has('interval');
    const asked = usesInterval && shortWindow(cluster, textAt(entry, 'interval') ?? '1m');
    if (asked) yield { field: [...path, 'interval'], message: asked.message, fix: `Give ${asked.least} or more.` };

    const [written] = selectorsIn(query).flatMap(({ window = '' }) => shortWindow(cluster, window) ?? []);
    if (written) yield { field: path, message: written.message, fix: `In its query, give ${written.least} or more.` };
  },
);

export const metricRules: readonly Rule[] = [
  withoutQuery,
  builtInName,
  withoutInterval,
  queryTemplate,
  missingVariable,
  bounds,
  unit,
  noData,
  shortInterval,
];
