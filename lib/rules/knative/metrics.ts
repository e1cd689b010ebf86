import { type FieldPath, listAt, numberAt, textAt } from '../../base/json';
import { KNATIVE_SERVING_GROUP } from '../../kube/api-groups';
import type { KubeObject } from '../../kube/object';
import { templateOf } from '../../systems/flagger/canary';
import { CANARY, METRIC_TEMPLATE } from '../../systems/flagger/names';
import { isAtLeast } from '../../systems/knative/version';
import type { Rule } from '../core/rule';

const METRICS = ['spec', 'analysis', 'metrics'];

const UP_TO_1_18 = /\brevision_(app_)?request_(count|latencies)\w*/;
const FROM_1_19 = /\bkn_(serving_invocation_duration\w*|revision_name\b)/;
const IN_SECONDS = /\b(http_server_request|kn_serving_invocation)_duration_seconds_bucket\b/;

function queryFields(object: KubeObject): FieldPath[] {
  return [['spec', 'query'], ...listAt(object, ...METRICS).map((_, position) => [...METRICS, position, 'query'])];
}

const metricOfOtherVersion: Rule = {
  id: 'knative/metric-of-other-version',
  severity: 'error',
  summary: "A query reads series that this version of Knative's queue-proxy does not have.",
  types: [METRIC_TEMPLATE, CANARY],
  *check(object, { cluster }) {
    const isNew = isAtLeast(cluster.knative?.version, 19);
    for (const field of queryFields(object)) {
      const query = textAt(object, ...field) ?? '';
      const [old, recent] = [UP_TO_1_18.exec(query)?.[0], FROM_1_19.exec(query)?.[0]];
      // A query that reads both spans an upgrade.
      if (old && recent) continue;
      const gone = isNew === false ? recent : old;
      if (!gone) continue;
      yield {
        field,
        severity: isNew === undefined ? 'warning' : 'error',
        message: `Knative has '${gone}' only ${old ? 'up to 1.18' : 'from 1.19'}. On any other version this query finds no data.`,
        fix: "State 'cluster.knative.version', and use Metric.successRate or Metric.latency, which follow it.",
      };
    }
  },
};

/** queue-proxy's highest bucket, above which no quantile can come out. */
const TOP_BUCKET_SECONDS = 10;

const millisecondsOnSeconds: Rule = {
  id: 'knative/bound-in-wrong-unit',
  severity: 'warning',
  summary: 'A latency in seconds has a bound that was meant as milliseconds, so the check always passes.',
  types: [CANARY],
  *check(canary, { index }) {
    if (!textAt(canary, 'spec', 'targetRef', 'apiVersion')?.startsWith(`${KNATIVE_SERVING_GROUP}/`)) return;
    for (const [position, metric] of listAt(canary, ...METRICS).entries()) {
      const template = templateOf(metric, canary, index);
      const query = textAt(template, 'spec', 'query') ?? textAt(metric, 'query') ?? '';
      const isScaled = /\b(1000|1e\+?0?3|0\.001)\b/.test(query);
      const max = numberAt(metric, 'thresholdRange', 'max') ?? 0;
      if (!query.includes('histogram_quantile') || !IN_SECONDS.test(query) || isScaled || max <= TOP_BUCKET_SECONDS)
        continue;
      yield {
        field: [...METRICS, position, 'thresholdRange', 'max'],
        message: `This query gives seconds, and never more than ${TOP_BUCKET_SECONDS}, so a bound of ${max} always passes.`,
        fix: `Multiply the query by 1000, or set the bound to ${max / 1000}.`,
      };
    }
  },
};

export const metricRules: readonly Rule[] = [metricOfOtherVersion, millisecondsOnSeconds];
