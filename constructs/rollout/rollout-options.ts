import type { Duration } from 'cdk8s';
import { Construct, type IConstruct } from 'constructs';
import * as z from 'zod';
import { count, type Shape, strict, text } from '../../lib/base/schema';
import { hasPathLabel, REQUEST_PRESETS, type RequestMetrics } from '../../lib/systems/prometheus/pod-queries';
import { type Analysis, analysisShape } from '../analysis/analysis';
import { type EvidenceOptions, evidenceSchema } from '../analysis/confidence';
import { type PrometheusServer, prometheusServerShape } from '../analysis/metric';
import { NOT_IN_ANALYSIS } from '../analysis/misplaced';
import { type CertificateAuthority, caSchema } from '../analysis/server-options';
import { positiveSeconds } from '../core/values';
import { type Tasks, tasksSchema } from '../gate/task';

export type { RequestMetrics };

/** The Prometheus server of a rollout. */
export interface RolloutPrometheus extends PrometheusServer {
  /**
   * The certificate authority that signed the server's certificate.
   *
   * @default - the public authorities
   */
  readonly ca?: CertificateAuthority;

  /**
   * Signs in to this cloud's managed Prometheus with the identity of the runner's pod. Assign that identity to the
   * ServiceAccount `<chart>-gate`. If the cloud needs an annotation for that, set `runner.serviceAccountAnnotations`.
   *
   * @default - no sign-in
   */
  readonly signIn?: 'aws' | 'google' | 'azure';
}

/** The analysis of this package's rollouts, which the runner carries out. */
export interface RolloutAnalysis extends Analysis {
  /**
   * How long the checks must pass at each step before the next step starts.
   *
   * @default - one round
   */
  readonly hold?: Duration;

  /**
   * How often each pod of the new version may restart. A pod that has restarted more often fails every round.
   *
   * @default 0
   */
  readonly allowedRestarts?: number;

  /**
   * Keeps checking the metrics and the pods after the promotion, until they have passed for this long. If they fail, or
   * the release stalls, the runner restores the previous pods and ConfigMaps with no commit. The verdict and the charts
   * that depend on this one wait until the watch ends.
   *
   * @default - nothing is checked after the promotion
   */
  readonly watch?: Duration;

  /**
   * How long the metrics with `confidence` wait for enough requests, and what happens at the timeout.
   *
   * @default - a step fails after waiting for an hour
   */
  readonly evidence?: EvidenceOptions;

  /**
   * Tasks that run once the new version is ready, before it gets any traffic. One failure rejects the version. A Job
   * gets the canary's address in `CANARY_URL`. In a `WorkerRollout` there is no address, and the tests run before the
   * first canary pod starts.
   *
   * @default - none
   */
  readonly smokeTests?: Tasks;

  /**
   * Jobs that send requests during the analysis, so that the metrics have data. They get the canary's address in
   * `CANARY_URL`. A Job that ends is started again, and a Job that fails also fails the round.
   *
   * @default - none
   */
  readonly loadTests?: Tasks;

  /**
   * The Prometheus server for each metric that has none of its own.
   *
   * @default - the app's `cluster.prometheus`, with no credentials
   */
  readonly prometheus?: RolloutPrometheus;

  /**
   * The names of your application's Prometheus series, which `Metric.successRate` and `Metric.latency` read.
   *
   * @default - the defaults of `RequestMetrics`; for Knative, the series that `cluster.knative` selects
   */
  readonly requestMetrics?: RequestMetrics;

  /**
   * Fails a canary that answers far fewer requests than the stable version does for its size, which shows that it
   * hangs. It needs `Metric.successRate` or `Metric.latency`. Turn it off if clients keep their connections open, and
   * so stay with the stable pods.
   *
   * @default - true, except in a `WorkerRollout`
   */
  readonly compareRequests?: boolean;
}

/** The settings of one step. */
export interface StepOptions {
  /**
   * How long the checks must pass at this step.
   *
   * @default - the `hold` of the analysis
   */
  readonly hold?: Duration;

  /**
   * Stays at this step until you run `rollouts promote` and commit the result. The analysis goes on meanwhile.
   *
   * @default false
   */
  readonly pause?: boolean;
}

/** One step of a rollout: the canary's percentage of the traffic, as a number or as `{ percent, hold, pause }`. */
export type TrafficStep = number | (StepOptions & { readonly percent: number });

export interface RolloutOptions {
  /**
   * The workload to roll out, which must be in the same chart. Flux applies its new version once the canary has passed.
   */
  readonly target: IConstruct;

  /** What is checked at each step, and how many failures roll the canary back. */
  readonly analysis: RolloutAnalysis;

  /**
   * Rejects the new version if its pods are not ready, or its step's traffic does not take effect, within this time.
   *
   * @default Duration.minutes(10)
   */
  readonly progressDeadline?: Duration;
}

const promName = z
  .string()
  .regex(/^[A-Za-z_][\w:]*$/, "a Prometheus name of letters, digits and '_'")
  .optional();

/** @internal */
export const stepShape: Shape<StepOptions> = { hold: positiveSeconds.optional(), pause: z.boolean().optional() };

/** @internal */
export function trafficSteps(lowest: number, highest: number): z.ZodType<readonly TrafficStep[]> {
  const percent = z.int().min(lowest).max(highest);
  return z.array(z.union([percent, strict<Exclude<TrafficStep, number>>({ ...stepShape, percent })])).min(1);
}

/** @internal */
export function rolloutShape(): Shape<RolloutOptions> {
  return {
    // `checkRollout` judges its kind, and says what to use for one that does not fit.
    target: z.custom<IConstruct>(Construct.isConstruct, 'the construct that declares the workload'),
    analysis: strict<RolloutAnalysis>(
      {
        ...analysisShape,
        hold: positiveSeconds.optional(),
        allowedRestarts: count.optional(),
        watch: positiveSeconds.optional(),
        evidence: evidenceSchema.optional(),
        smokeTests: tasksSchema.optional(),
        loadTests: tasksSchema.optional(),
        prometheus: strict<RolloutPrometheus>({
          ...prometheusServerShape,
          ca: caSchema.optional(),
          signIn: z.enum(['aws', 'google', 'azure']).optional(),
        })
          .refine(({ signIn, secret }) => !(signIn && secret), {
            path: ['secret'],
            error: "'signIn' or 'secret', not both",
          })
          .optional(),
        requestMetrics: strict<RequestMetrics>({
          preset: z.enum(REQUEST_PRESETS).optional(),
          histogram: promName,
          counter: promName,
          unit: z.enum(['seconds', 'milliseconds']).optional(),
          statusLabel: promName,
          pathLabel: promName,
          ignorePaths: z.array(text).optional(),
          podLabel: promName,
          namespaceLabel: promName,
        })
          .refine((options) => !options.ignorePaths?.length || hasPathLabel(options), {
            path: ['pathLabel'],
            error: "the label in which to look for 'ignorePaths', since this preset has none",
          })
          .optional(),
        compareRequests: z.boolean().optional(),
      },
      NOT_IN_ANALYSIS,
    ),
    progressDeadline: positiveSeconds.optional(),
  };
}
