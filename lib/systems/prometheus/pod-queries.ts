import { quote, range } from './promql';

/** The histogram in which an application times its requests. */
export interface RequestSeries {
  /** Without `_count` or `_bucket`. */
  readonly histogram: string;
  readonly unit: 'seconds' | 'milliseconds';
  readonly statusLabel: string;
  readonly podLabel: string;
  readonly namespaceLabel: string;
}

export const DEFAULT_REQUEST_SERIES: RequestSeries = {
  histogram: 'http_request_duration_seconds',
  unit: 'seconds',
  statusLabel: 'status',
  podLabel: 'pod',
  namespaceLabel: 'namespace',
};

/** The percentage of requests with no 5xx status, for the pods that the runner puts in `{{ pods }}`. */
export function podSuccessRateQuery(series: RequestSeries, namespace: string, window: string): string {
  const rate = (...more: string[]): string => `sum(${rateOf(series, 'count', namespace, window, more)})`;
  // Without the zero, pods that have only ever failed would look idle.
  return `100 * (${rate(`${series.statusLabel}!~"5.."`)} or vector(0)) / ${rate()}`;
}

/** Their 99th percentile, in milliseconds. */
export function podLatencyQuery(series: RequestSeries, namespace: string, window: string): string {
  const query = `histogram_quantile(0.99, sum by (le) (${rateOf(series, 'bucket', namespace, window, [])}))`;
  return series.unit === 'seconds' ? `1000 * ${query}` : query;
}

function rateOf(series: RequestSeries, suffix: string, namespace: string, window: string, more: string[]): string {
  const matchers = [`${series.namespaceLabel}=${quote(namespace)}`, `${series.podLabel}=~"{{ pods }}"`, ...more];
  return `rate(${series.histogram}_${suffix}{${matchers.join(',')}}${range(window)})`;
}
