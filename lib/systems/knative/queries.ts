import { type QueryText, quote, quoteRegex, range } from '../prometheus/promql';
import type { KnativeCluster } from './settings';
import { isAtLeast } from './version';

/**
 * The component whose series describe a revision. queue-proxy moved from OpenCensus to OpenTelemetry in 1.19, and
 * renamed all.
 */
export type KnativeMetricsSource = 'kourier' | 'contour' | 'istio' | 'queue-proxy-opencensus' | 'queue-proxy-otel';

/** The requests that a query looks at. */
export interface RevisionScope {
  readonly namespace: QueryText;
  /** The full name of the Revision, such as `web-00002`. */
  readonly revision: QueryText;
  /** How far back to look, such as `1m`. */
  readonly window: QueryText;
}

interface Series {
  readonly count: string;
  readonly statusLabel: string;
  readonly bucket: string;
  readonly unit: 'ms' | 's';
  matchers(scope: RevisionScope): string;
  /** The matchers apply to `target_info`, and not to the series themselves. */
  readonly viaTargetInfo?: true;
}

const ENVOY = {
  count: 'envoy_cluster_upstream_rq',
  statusLabel: 'envoy_response_code',
  bucket: 'envoy_cluster_upstream_rq_time_bucket',
  unit: 'ms',
} as const;

const SERIES: Readonly<Record<KnativeMetricsSource, Series>> = {
  kourier: { ...ENVOY, matchers: ({ namespace, revision }) => `envoy_cluster_name=${quote(namespace, '/', revision)}` },
  contour: {
    ...ENVOY,
    matchers: ({ namespace, revision }) =>
      `envoy_cluster_name=~${quoteRegex(namespace, '_', revision, { pattern: '_[0-9]+' })}`,
  },
  istio: {
    count: 'istio_requests_total',
    statusLabel: 'response_code',
    bucket: 'istio_request_duration_milliseconds_bucket',
    unit: 'ms',
    // Not `destination_workload`, which is the activator whenever that is in the path.
    matchers: ({ namespace, revision }) =>
      `reporter="source",destination_service_namespace=${quote(namespace)},destination_service_name=${quote(revision)}`,
  },
  'queue-proxy-opencensus': {
    count: 'revision_request_count',
    statusLabel: 'response_code',
    bucket: 'revision_request_latencies_bucket',
    unit: 'ms',
    matchers: ({ namespace, revision }) => `namespace_name=${quote(namespace)},revision_name=${quote(revision)}`,
  },
  'queue-proxy-otel': {
    count: 'http_server_request_duration_seconds_count',
    statusLabel: 'http_response_status_code',
    bucket: 'http_server_request_duration_seconds_bucket',
    unit: 's',
    matchers: ({ namespace, revision }) => `k8s_namespace_name=${quote(namespace)},kn_revision_name=${quote(revision)}`,
    // This needs no relabelling, and leaves out the activator, which counts the same requests under the same name.
    viaTargetInfo: true,
  },
};

/** The source that a cluster's settings name. With none it is Kourier, as for Flagger's built-in metrics. */
export function metricsSourceOf({ ingress = 'kourier', metrics, version }: KnativeCluster = {}): KnativeMetricsSource {
  if (metrics !== 'queue-proxy' && ingress !== 'gateway-api') return ingress;
  return isAtLeast(version, 19) === false ? 'queue-proxy-opencensus' : 'queue-proxy-otel';
}

/** The percentage of a revision's requests that get no 5xx answer. With no requests it is empty or NaN. */
export function successRateQuery(source: KnativeMetricsSource, scope: RevisionScope): string {
  const series = SERIES[source];
  const good = rate(series, series.count, scope, `${series.statusLabel}!~"5.."`);
  // Without the zero, a revision that has only ever failed would look idle.
  return `100 * (sum(${good}) or vector(0)) / sum(${rate(series, series.count, scope)})`;
}

/** A quantile, from 0 to 1, of a revision's request duration, in milliseconds. With no requests it is empty or NaN. */
export function latencyQuery(source: KnativeMetricsSource, scope: RevisionScope, quantile: number): string {
  if (!(quantile >= 0 && quantile <= 1)) throw new RangeError(`${quantile} is not a quantile from 0 to 1`);
  const series = SERIES[source];
  // Twelve digits drop the noise of a division such as 99.9 / 100.
  const query = `histogram_quantile(${Number(quantile.toPrecision(12))}, sum by (le) (${rate(series, series.bucket, scope)}))`;
  return series.unit === 's' ? `1000 * ${query}` : query;
}

function rate(series: Series, metric: string, scope: RevisionScope, ...more: readonly string[]): string {
  const matchers = series.matchers(scope);
  const over = (all: readonly string[]): string =>
    `rate(${metric}${all.length > 0 ? `{${all.join(',')}}` : ''}${range(scope.window)})`;
  return series.viaTargetInfo
    ? `${over(more)} and on (job, instance) target_info{${matchers}}`
    : over([matchers, ...more]);
}
