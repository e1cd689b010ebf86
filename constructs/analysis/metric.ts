import type { Duration } from 'cdk8s';
import * as z from 'zod';
import { httpUrl, type Shape, strict, text, textMap } from '../../lib/base/schema';
import { duration, millisOf, positiveSeconds, type Reference, referenceTo } from '../core/values';
import { type ConfidenceOption, confidenceShape, type FailureCounters, failureCountersShape } from './confidence';
import { type DatadogQuery, datadogQueryShape } from './datadog-metric';
import { type HttpQuery, httpQueryShape } from './http-metric';
import { NOT_COUNTED } from './misplaced';
import { type NamespacedReference, namespacedReferenceTo } from './reference';
import { headerName, headerText } from './server-options';

export interface MetricOptions {
  /**
   * The time window that each check looks at. It must be long enough for two scrapes.
   *
   * @default - one minute
   */
  readonly interval?: Duration;

  /**
   * Bounds relative to the stable version's value: `{ max: 1.2 }` allows 20% more than the stable version has. They are
   * checked in addition to `min` and `max`. Not supported by a Flagger `Canary`.
   *
   * @default - the stable version is not measured
   */
  readonly ofStable?: MetricBounds;

  /**
   * What happens to a round when the query returns nothing or NaN. `wait` stays at the step and counts no failure, also
   * while the metric source is down. A Flagger `Canary` supports only `fail`.
   *
   * @default 'fail'
   */
  readonly noData?: 'fail' | 'wait' | 'pass';
}

/** The options of `Metric.successRate`. */
export interface SuccessRateOptions extends MetricOptions, ConfidenceOption {
  /**
   * The lowest success rate that passes, in percent. A 5xx status is a failure. Required unless `ofStable` is set.
   *
   * @default - only `ofStable` checks the rate
   */
  readonly min?: number;
}

/** The options of `Metric.latency`. */
export interface LatencyOptions extends MetricOptions, ConfidenceOption {
  /**
   * The highest 99th percentile that passes. Required unless `ofStable` is set. With `confidence` it is always
   * required, and must be the bound of one of the histogram's buckets.
   *
   * @default - only `ofStable` checks the latency
   */
  readonly max?: Duration;
}

/** The options of `Metric.failureRate`. */
export interface FailureRateOptions extends MetricOptions, ConfidenceOption, FailureCounters {
  /**
   * The Prometheus server to query.
   *
   * @default - the server of the analysis
   */
  readonly prometheus?: PrometheusServer;
}

/** The range of values that pass, including the bounds. Give at least one bound. */
export interface MetricBounds {
  /**
   * The lowest value that passes.
   *
   * @default - no lower bound
   */
  readonly min?: number;

  /**
   * The highest value that passes.
   *
   * @default - no upper bound
   */
  readonly max?: number;
}

/** A Prometheus server, and how to sign in to it. */
export interface PrometheusServer {
  /**
   * The server's URL, such as `http://prometheus.monitoring:9090`.
   *
   * @default - the app's `cluster.prometheus`
   */
  readonly address?: string;

  /**
   * A Secret with the key `token`, or with `username` and `password`.
   *
   * @default - no credentials
   */
  readonly secret?: Reference;

  /**
   * Headers to send with each query, such as a tenant's `X-Scope-OrgID`.
   *
   * @default - none
   */
  readonly headers?: Readonly<Record<string, string>>;

  /**
   * Accepts any TLS certificate from the server.
   *
   * @default false
   */
  readonly insecureSkipVerify?: boolean;
}

/** The options of `Metric.promql`. */
export interface PromqlOptions extends MetricOptions, MetricBounds {
  /** The metric's name in events and alerts. */
  readonly name: string;

  /**
   * A PromQL query that returns one number. `{{ namespace }}`, `{{ target }}` and `{{ interval }}` are filled in. This
   * package's rollouts also fill in `{{ pods }}`, a regular expression for the names of the canary's pods, and for
   * Knative or a StatefulSet `{{ revision }}`.
   */
  readonly query: string;

  /**
   * The Prometheus server to query.
   *
   * @default - the app's `cluster.prometheus`, with no credentials
   */
  readonly prometheus?: PrometheusServer;
}

/** The options of `Metric.datadog`. */
export interface DatadogMetricOptions extends DatadogQuery, MetricOptions, MetricBounds {}

/** The options of `Metric.http`. */
export interface HttpMetricOptions extends HttpQuery, MetricOptions, MetricBounds {}

/** The options of `Metric.fromTemplate`. */
export interface TemplateMetricOptions extends MetricOptions, MetricBounds {
  /** The `MetricTemplate` that contains the query. */
  readonly template: NamespacedReference;

  /**
   * The metric's name in events and alerts.
   *
   * @default - the template's name
   */
  readonly name?: string;

  /**
   * The values for `{{ variables.key }}` in the query. They are not escaped.
   *
   * @default - none
   */
  readonly variables?: Readonly<Record<string, string>>;
}

/**
 * What a metric asks for, as the user gave it. `checkAnalysis` has to pass before the options can be trusted.
 *
 * @internal
 */
export type MetricDescription =
  | { readonly kind: 'successRate'; readonly options: SuccessRateOptions }
  | { readonly kind: 'latency'; readonly options: LatencyOptions }
  | { readonly kind: 'failureRate'; readonly options: FailureRateOptions }
  | { readonly kind: 'promql'; readonly options: PromqlOptions }
  | { readonly kind: 'datadog'; readonly options: DatadogMetricOptions }
  | { readonly kind: 'http'; readonly options: HttpMetricOptions }
  | { readonly kind: 'template'; readonly options: TemplateMetricOptions };

/** A measurement of the new version that must stay within bounds. Several rollouts can share one metric. */
export class Metric {
  /** Checks the percentage of requests that succeed. A 5xx status is a failure. */
  static successRate(options: SuccessRateOptions): Metric {
    return new Metric({ kind: 'successRate', options });
  }

  /** Checks the 99th percentile of the request duration. For nginx and Skipper, Flagger measures the mean instead. */
  static latency(options: LatencyOptions): Metric {
    return new Metric({ kind: 'latency', options });
  }

  /** Checks a percentage of failures, from two Prometheus counters of your own. Not supported by a Flagger `Canary`. */
  static failureRate(options: FailureRateOptions): Metric {
    return new Metric({ kind: 'failureRate', options });
  }

  /** Checks the result of your own Prometheus query. */
  static promql(options: PromqlOptions): Metric {
    return new Metric({ kind: 'promql', options });
  }

  /**
   * Checks the result of a Datadog query, over the newest data that is complete. A Flagger `Canary` reads older data.
   */
  static datadog(options: DatadogMetricOptions): Metric {
    return new Metric({ kind: 'datadog', options });
  }

  /** Checks a number in the JSON response of any HTTP API. Not supported by a Flagger `Canary`. */
  static http(options: HttpMetricOptions): Metric {
    return new Metric({ kind: 'http', options });
  }

  /**
   * Checks the query of a Flagger `MetricTemplate`, which can use other systems than Prometheus. Only for a `Canary`.
   */
  static fromTemplate(options: TemplateMetricOptions): Metric {
    return new Metric({ kind: 'template', options });
  }

  /** Distinguishes a metric from other values, even when two copies of this package are installed. */
  readonly isMetric = true;

  /** @internal */
  readonly description: MetricDescription;

  private constructor(description: MetricDescription) {
    this.description = description;
  }
}

/** @internal */
export const prometheusServerShape: Shape<PrometheusServer> = {
  address: httpUrl.optional(),
  secret: referenceTo('Secret').optional(),
  headers: z.record(headerName, headerText).optional(),
  insecureSkipVerify: z.boolean().optional(),
};

const bounds: Shape<MetricBounds> = { min: z.number().optional(), max: z.number().optional() };
const isBounded = ({ min, max, ofStable }: { min?: unknown; max?: unknown; ofStable?: unknown }): boolean =>
  (min ?? max ?? ofStable) !== undefined;
const BOUNDS = "'min', 'max' or both, or the check could never fail";
const common: Shape<MetricOptions> = {
  interval: positiveSeconds.optional(),
  ofStable: strict<MetricBounds>(bounds).refine(isBounded, BOUNDS).optional(),
  noData: z.enum(['fail', 'wait', 'pass']).optional(),
};

/** @internal */
export const metricSchemas: Readonly<Record<MetricDescription['kind'], z.ZodType>> = {
  successRate: strict<SuccessRateOptions>({
    min: z.number().min(0).max(100).optional(),
    ...common,
    ...confidenceShape,
  }).refine(isBounded, {
    path: ['min'],
    error: 'a number from 0 to 100',
  }),
  latency: strict<LatencyOptions>({
    max: duration.refine((max) => millisOf(max) >= 1, 'a millisecond or more').optional(),
    ...common,
    ...confidenceShape,
  }).refine(isBounded, { path: ['max'], error: "cdk8s's Duration, such as Duration.millis(500)" }),
  failureRate: strict<FailureRateOptions>({
    ...failureCountersShape,
    ...common,
    ...confidenceShape,
    prometheus: strict<PrometheusServer>(prometheusServerShape).optional(),
  }).refine(isBounded, { path: ['max'], error: 'a number from 0 to 100' }),
  promql: strict<PromqlOptions>(
    {
      name: text,
      query: text,
      ...bounds,
      ...common,
      prometheus: strict<PrometheusServer>(prometheusServerShape).optional(),
    },
    NOT_COUNTED,
  ).refine(isBounded, BOUNDS),
  datadog: strict<DatadogMetricOptions>({ ...datadogQueryShape, ...bounds, ...common }, NOT_COUNTED)
    .refine(isBounded, BOUNDS)
    .refine(({ site, address }) => !(site && address), { path: ['address'], error: "'site' or 'address', not both" }),
  http: strict<HttpMetricOptions>({ ...httpQueryShape, ...bounds, ...common }, NOT_COUNTED)
    .refine(isBounded, BOUNDS)
    .refine(({ method, body }) => !(method === 'GET' && body), { path: ['method'], error: "'POST', or no 'body'" }),
  template: strict<TemplateMetricOptions>({
    template: namespacedReferenceTo('MetricTemplate'),
    name: text.optional(),
    ...bounds,
    ...common,
    variables: textMap.optional(),
  }).refine(isBounded, BOUNDS),
};
