import type { Duration } from 'cdk8s';
import type { IConstruct } from 'constructs';
import * as z from 'zod';
import { formatPath } from '../../lib/base/json';
import { count, type Shape, shapeFaults } from '../../lib/base/schema';
import { refuse } from '../core/check';
import { positiveSeconds } from '../core/values';
import { type Metric, metricSchemas } from './metric';
import type { Webhook } from './webhook';
import { webhookSchemas } from './webhook-options';

/**
 * How a new version is checked. The analysis runs in rounds: each round calls the webhooks and then checks the metrics.
 */
export interface Analysis {
  /**
   * The time from one round of checks to the next.
   *
   * @default - one minute
   */
  readonly interval?: Duration;

  /** The number of failed rounds after which the new version is rolled back. They need not be in a row. */
  readonly threshold: number;

  /**
   * The metrics that are checked in each round, such as `Metric.successRate({ min: 99 })`.
   *
   * @default - none
   */
  readonly metrics?: readonly Metric[];

  /**
   * The HTTP calls that are made during the rollout, such as `Webhook.http({ name, url })`.
   *
   * @default - none
   */
  readonly webhooks?: readonly Webhook[];
}

/**
 * The default interval of an analysis and of a metric.
 *
 * @internal
 */
export const DEFAULT_INTERVAL_MILLIS = 60_000;

function member(value: unknown, key: string): unknown {
  return typeof value === 'object' && value !== null ? Reflect.get(value, key) : undefined;
}

const isMetric = (value: unknown): value is Metric => member(value, 'isMetric') === true;
const isWebhook = (value: unknown): value is Webhook => member(value, 'isWebhook') === true;

/**
 * It does not look inside the metrics and hooks: `checkAnalysis` does.
 *
 * @internal
 */
export const analysisShape: Shape<Analysis> = {
  interval: positiveSeconds.optional(),
  threshold: count.min(1),
  metrics: z.array(z.custom<Metric>(isMetric, 'a Metric, such as Metric.successRate({ min: 99 })')).optional(),
  webhooks: z.array(z.custom<Webhook>(isWebhook, 'a Webhook, such as Webhook.http({ name, url })')).optional(),
};

/**
 * Like `checkProps`, for the options of each metric and hook in the prop `analysis`. It takes props of any shape, so
 * that it can run even when `checkProps` has failed.
 *
 * @internal
 */
export function checkAnalysis(scope: IConstruct, props: unknown): boolean {
  let isValid = true;
  for (const key of ['metrics', 'webhooks']) {
    const list = member(member(props, 'analysis'), key);
    for (const [position, item] of (Array.isArray(list) ? list : []).entries()) {
      if (!isMetric(item) && !isWebhook(item)) continue;
      const schema = isMetric(item) ? metricSchemas[item.description.kind] : webhookSchemas[item.description.kind];
      for (const { path, ...problem } of shapeFaults(schema, item.description.options)) {
        refuse(scope, { ...problem, prop: formatPath(['analysis', key, position, ...path]) });
        isValid = false;
      }
    }
  }
  return isValid;
}
