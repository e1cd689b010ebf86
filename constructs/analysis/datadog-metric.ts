import type { Duration } from 'cdk8s';
import * as z from 'zod';
import { httpUrl, type Shape, text } from '../../lib/base/schema';
import { DATADOG_SITES } from '../../lib/systems/datadog/names';
import { millisOf, type Reference, wholeSeconds } from '../core/values';
import { configReference } from '../pod/env';

/** A Datadog query, and the site to send it to. */
export interface DatadogQuery {
  /** The metric's name in events and alerts. */
  readonly name: string;

  /**
   * A metric query that returns one series. `{{ namespace }}`, `{{ target }}` and `{{ interval }}` are filled in, and
   * for Knative also `{{ revision }}`.
   */
  readonly query: string;

  /** A Secret in the same namespace, with the keys `datadog_api_key` and `datadog_application_key`. */
  readonly secret: Reference;

  /**
   * The Datadog site of your organization.
   *
   * @default 'datadoghq.com'
   */
  readonly site?: (typeof DATADOG_SITES)[number];

  /**
   * The URL of the API. Use it instead of `site`.
   *
   * @default - the API of `site`
   */
  readonly address?: string;

  /**
   * How the points of one `interval` are combined into one number. Use `sum` for a query with `.as_count()`. Not
   * supported by a Flagger `Canary`.
   *
   * @default 'avg'
   */
  readonly aggregator?: 'avg' | 'sum' | 'min' | 'max' | 'last';

  /**
   * How long Datadog takes to receive all data. The query's window ends this long before the present. Not supported by
   * a Flagger `Canary`.
   *
   * @default Duration.minutes(1)
   */
  readonly delay?: Duration;
}

/** @internal */
export const datadogQueryShape: Shape<DatadogQuery> = {
  name: text,
  query: text,
  secret: configReference.secret,
  site: z.enum(DATADOG_SITES).optional(),
  address: httpUrl.optional(),
  aggregator: z.enum(['avg', 'sum', 'min', 'max', 'last']).optional(),
  delay: wholeSeconds.refine((delay) => millisOf(delay) >= 0, 'a Duration of zero or more').optional(),
};
