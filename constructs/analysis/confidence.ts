import type { Duration } from 'cdk8s';
import * as z from 'zod';
import { type Shape, strict, text } from '../../lib/base/schema';
import { duration, positiveSeconds } from '../core/values';

export interface ConfidenceOption {
  /**
   * Uses a statistical test over all requests of the rollout, with this confidence level, such as 0.95. The canary is
   * rolled back once the test shows that it breaks the bound, and promoted once the test shows that it is good. Until
   * then the rollout waits, for up to `analysis.evidence.timeout`. Not supported by a Flagger `Canary`.
   *
   * @default - each round is checked on its own
   */
  readonly confidence?: number;
}

/** Two Prometheus counters of your own. */
export interface FailureCounters {
  /** The metric's name in events and alerts. */
  readonly name: string;

  /**
   * A Prometheus selector for the counters of all attempts, such as `jobs_total{pod=~"{{ pods }}"}`. Write no function
   * and no range. It can use the placeholders of `Metric.promql`.
   */
  readonly total: string;

  /** A selector for the counters of the failed attempts. If it matches no series, no attempt has failed. */
  readonly failed: string;

  /**
   * The highest failure rate that passes, in percent. Required unless `ofStable` is set.
   *
   * @default - only `ofStable` checks the rate
   */
  readonly max?: number;
}

/** How long the metrics with `confidence` wait for enough requests, and how they decide. */
export interface EvidenceOptions {
  /**
   * How long a step may wait for enough requests to decide.
   *
   * @default Duration.hours(1)
   */
  readonly timeout?: Duration;

  /**
   * What happens at the timeout. `fail` rolls the canary back. `pause` waits for `rollouts promote`. `pass` goes on,
   * but still fails a canary that is above its limit so far, or that has had no request.
   *
   * @default 'fail'
   */
  readonly onTimeout?: 'fail' | 'pause' | 'pass';

  /**
   * Errors and slow responses are ignored for this long after the canary's first request, unless nearly all requests
   * fail.
   *
   * @default Duration.minutes(1)
   */
  readonly warmUp?: Duration;

  /**
   * How much a promotion has to prove. The measured error rate must be within the bound, and the test must show that
   * the true rate is below `margin` times the bound. With 1, the bound itself is proven, which takes many times more
   * requests.
   *
   * @default 2
   */
  readonly margin?: number;
}

const LEVEL = 'a number above 0.5 and below 1, such as 0.95';

/** @internal */
export const confidenceShape: Shape<ConfidenceOption> = {
  confidence: z
    .number(LEVEL)
    .refine((level) => level > 0.5 && level < 1, LEVEL)
    .optional(),
};

/** @internal */
export const failureCountersShape: Shape<FailureCounters> = {
  name: text,
  total: text,
  failed: text,
  max: z.number().min(0).max(100).optional(),
};

/** @internal */
export const evidenceSchema = strict<EvidenceOptions>({
  timeout: positiveSeconds.optional(),
  onTimeout: z.enum(['fail', 'pause', 'pass']).optional(),
  warmUp: duration.optional(),
  margin: z.number().min(1).max(10).optional(),
});
