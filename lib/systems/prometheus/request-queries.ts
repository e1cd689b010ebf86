import { type QueryText, range } from './promql';
import type { Selector } from './selectors';

/** A label that tells how a request ended. Both patterns are regular expressions, and never user input. */
export interface StatusLabel {
  readonly label: string;
  /** Left out for a label that can only show a failure. */
  readonly succeeded?: string;
  /** Left out where every value but those of `succeeded` is a failure. */
  readonly failed?: string;
  /** The client gave up. That is no failure of the server's, but it is no answer either. */
  readonly abandoned?: string;
}

/** Takes `200` and `2xx` alike. */
export function httpStatus(label: string): StatusLabel {
  return { label, succeeded: '[1-4]..', failed: '5..', abandoned: '499' };
}

/** Istio counts a failed gRPC call as a 200, and gives its status in a label of its own. */
export const ISTIO_STATUS: readonly [StatusLabel, StatusLabel] = [
  httpStatus('response_code'),
  { label: 'grpc_response_status', failed: '2|4|12|13|14|15' },
];

/** The series in which one version's requests are counted and timed. */
export interface RequestSeries {
  readonly count: string;
  readonly bucket: string;
  readonly unit: 'seconds' | 'milliseconds';
  /** Select the version. */
  readonly matchers: readonly string[];
  /** Leave out what users did not send. */
  readonly filter?: readonly string[];
  /** The same filter, but one that lets the kubelet's probes through. Left out if `filter` names no probe. */
  readonly filterWithProbes?: readonly string[];
  /** Apply to the buckets alone. */
  readonly timed?: readonly string[];
  /** A request has succeeded if one of these says so, and none says that it failed. */
  readonly status: readonly StatusLabel[];
  /** Selects the version where its own series do not name it. They are joined to this on `job` and `instance`. */
  readonly info?: { readonly name: string; readonly matchers: readonly string[] };
  /** The label that names a pod, if there is one. */
  readonly podLabel?: string;
}

/** Instant selectors of raw counters, which take a range or an offset. Put `join` after the function around each. */
export interface RequestSelectors {
  readonly all: string;
  /** No series is in two of these. One with no known status is a failure. */
  readonly failed: readonly string[];
  readonly buckets: string;
  readonly join: string;
}

export function requestSelectors(series: RequestSeries): RequestSelectors {
  const { status } = series;
  const failing = status.filter(({ failed }) => failed);
  return {
    all: counted(series),
    failed: [
      ...failing.map((one, i) =>
        counted(series, ...match(failing.slice(0, i), '!~', 'failed'), ...match([one], '=~', 'failed')),
      ),
      withoutStatus(series),
    ],
    buckets: selector(series.bucket, [...userMatchers(series), ...(series.timed ?? [])]),
    join: joinOf(series),
  };
}

function joinOf({ info }: RequestSeries): string {
  return info ? ` and on (job, instance) ${selector(info.name, info.matchers)}` : '';
}

/** The percentage of requests that succeeded. With no requests it is empty or NaN. */
export function successRateOf(series: RequestSeries, window: QueryText): string {
  const rate = (of: string): string => rateOf(series, of, window);
  const { status } = series;
  const [telling, others] = [status.filter(({ succeeded }) => succeeded), status.filter(({ succeeded }) => !succeeded)];
  // A negative matcher alone would also select every series that lacks the label.
  const good =
    telling.length === 1
      ? rate(counted(series, ...match(telling, '=~', 'succeeded'), ...match(others, '!~', 'failed')))
      : `${rate(counted(series, ...match(status, '!~', 'failed')))} unless ${rate(counted(series, ...match(status, '!~', 'succeeded')))}`;
  // Without the zero, a version that has only ever failed would look idle.
  return `100 * (sum(${good}) or vector(0)) / sum(${rate(counted(series))})`;
}

/** A quantile, from 0 to 1, of the requests' duration, in milliseconds. With no requests it is empty or NaN. */
export function latencyOf(series: RequestSeries, window: QueryText, quantile: number): string {
  if (!(quantile >= 0 && quantile <= 1)) throw new RangeError(`${quantile} is not a quantile from 0 to 1`);
  const rate = rateOf(series, requestSelectors(series).buckets, window);
  // Twelve digits drop the noise of a division such as 99.9 / 100.
  const query = `histogram_quantile(${Number(quantile.toPrecision(12))}, sum by (le) (${rate}))`;
  return series.unit === 'seconds' ? `1000 * ${query}` : query;
}

/** Has a value only if some requests are counted with no status at all. */
export function missingStatusOf(series: RequestSeries): string {
  const absent = series.status.flatMap(({ label, succeeded, failed }) => {
    if (!succeeded) return [];
    return failed ? `${label}!~"${succeeded}|${failed}"` : `${label}=""`;
  });
  return `sum(${counted(series, ...absent)}${joinOf(series)}) > 0`;
}

/**
 * Gives up to three series for each scraped target, told apart by the label `part`: `at` is the time of its last
 * scrape, `answered` its total of answers to users, and `probed` that total with the probes that a label shows.
 * The runner fills in `{{ offset }}`.
 */
export function totalsOf(series: RequestSeries): string {
  const { count, matchers, filter = [], filterWithProbes, status, podLabel } = series;
  const join = joinOf(series);
  const by = `by (${[...new Set(['job', 'instance', podLabel ?? 'job'])].join(', ')})`;
  const of = (more: readonly string[]): string => `${selector(count, [...matchers, ...more])}{{ offset }}`;
  const total = (more: readonly string[]): string =>
    `sum ${by} (${of([...more, ...match(status, '!~', 'abandoned')])}${join})`;
  const parts = {
    at: `max ${by} (timestamp(${of([])})${join})`,
    answered: total(filter),
    ...(filterWithProbes && { probed: total(filterWithProbes) }),
  };
  return Object.entries(parts)
    .map(([part, query]) => `label_replace(${query}, "part", "${part}", "part", "")`)
    .join(' or ');
}

/** What a query of the count or of the buckets depends on, with the matchers from the widest to the narrowest. */
export function sourcesOf(series: RequestSeries, part: 'count' | 'bucket', window: string): Selector[] {
  const matchers = [...userMatchers(series), ...((part === 'bucket' && series.timed) || [])];
  return [{ name: series[part], matchers, window }, ...(series.info ? [series.info] : [])];
}

function userMatchers({ matchers, filter = [] }: RequestSeries): string[] {
  return [...matchers, ...filter];
}

function withoutStatus(series: RequestSeries): string {
  return counted(series, ...match(series.status, '!~', 'failed'), ...match(series.status, '!~', 'succeeded'));
}

function match(
  labels: readonly StatusLabel[],
  operator: '=~' | '!~',
  key: Exclude<keyof StatusLabel, 'label'>,
): string[] {
  return labels.flatMap((one) => (one[key] ? `${one.label}${operator}"${one[key]}"` : []));
}

function counted(series: RequestSeries, ...more: readonly string[]): string {
  return selector(series.count, [...userMatchers(series), ...more]);
}

function rateOf(series: RequestSeries, of: string, window: QueryText): string {
  return `rate(${of}${range(window)})${joinOf(series)}`;
}

function selector(name: string, matchers: readonly string[]): string {
  return matchers.length > 0 ? `${name}{${matchers.join(',')}}` : name;
}
