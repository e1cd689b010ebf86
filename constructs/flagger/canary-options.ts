import type { Duration } from 'cdk8s';
import type { IConstruct } from 'constructs';
import * as z from 'zod';
import { count, httpUrl, port, strict, text, textMap } from '../../lib/base/schema';
import { FLAGGER_PROVIDERS, type FlaggerProvider } from '../../lib/systems/flagger/providers';
import { type Analysis, analysisShape } from '../analysis/analysis';
import { NOT_IN_FLAGGER } from '../analysis/misplaced';
import { type NamespacedReference, namespacedReferenceTo } from '../analysis/reference';
import { positiveSeconds, type Reference, referenceTo } from '../core/values';
import { type Autoscaler, autoscalerSchema } from './autoscaler';
import { type AnyRequestMatch, requestMatchSchema } from './match';
import type { RoutingOptions } from './routing-options';
import { type CanaryServiceOptions, serviceSchema } from './service';
import { type SessionAffinity, sessionAffinitySchema } from './session-affinity';
import { targetSchema, type WorkloadReference } from './target';

/** One destination for a Canary's alerts. */
export interface CanaryAlert {
  /** The `AlertProvider` to send to. */
  readonly provider: NamespacedReference;

  /**
   * The name of this entry.
   *
   * @default - the provider's name
   */
  readonly name?: string;

  /**
   * The lowest severity that is sent.
   *
   * @default 'info'
   */
  readonly severity?: 'info' | 'warn' | 'error';
}

/** The analysis of a Flagger `Canary`. */
export interface CanaryAnalysis extends Analysis {
  /**
   * Where Flagger sends alerts. If you set this, Flagger's global notifier gets none for this Canary.
   *
   * @default - alerts go to Flagger's global notifier
   */
  readonly alerts?: readonly CanaryAlert[];

  /**
   * The percentage of the primary's pods that has to be available for a round to run.
   *
   * @default 100
   */
  readonly primaryReadyThreshold?: number;

  /**
   * The percentage of the canary's pods that has to be available for a round to run.
   *
   * @default 100
   */
  readonly canaryReadyThreshold?: number;
}

/** The canary's percentage of the traffic in each round: listed, or rising by `stepWeight` up to `maxWeight` (100). */
export type CanarySteps = readonly number[] | { readonly stepWeight: number; readonly maxWeight?: number };

/** What every provider takes. */
export interface CanaryOptions {
  /**
   * The workload to release. If you give a construct, its `replicas` is removed, and it gets a selector that Flagger
   * accepts.
   */
  readonly target: IConstruct | WorkloadReference;

  /** What Flagger checks in each round, and how many failed rounds roll the release back. */
  readonly analysis: CanaryAnalysis;

  /**
   * The name of the Canary object.
   *
   * @default - the target's name
   */
  readonly name?: string;

  /**
   * The labels of the Canary object.
   *
   * @default - the chart's labels
   */
  readonly labels?: Readonly<Record<string, string>>;

  /**
   * The annotations of the Canary object. For Kuma, set `kuma.io/mesh` here.
   *
   * @default - none
   */
  readonly annotations?: Readonly<Record<string, string>>;

  /**
   * The address of the Prometheus that `Metric.successRate` and `Metric.latency` query.
   *
   * @default - the app's `cluster.prometheus`, or else Flagger's own setting
   */
  readonly metricsServer?: string;

  /**
   * Stops Flagger from acting on this Canary, even in the middle of a release.
   *
   * @default false
   */
  readonly suspend?: boolean;

  /**
   * Fields to leave out of the output, so that a Canary from existing YAML stays as it was. Without `provider`, Flagger
   * uses its `-mesh-provider` flag, which must match. Without `revertOnDeletion`, deleting the Canary leaves the target
   * with no pods. Without `thresholdRange`, each metric gets the older field `threshold`.
   *
   * @default - all are written
   */
  readonly leaveUnset?: readonly ('provider' | 'revertOnDeletion' | 'thresholdRange')[];
}

/** What every provider but Knative takes. */
export interface WorkloadOptions {
  /**
   * The port of the Services that Flagger creates. Flagger creates them even for a workload that serves no requests.
   */
  readonly port: number;

  /**
   * The autoscaler of the target. Flagger copies it for the primary at each promotion, and at no other time.
   *
   * @default - an HPA that keeps the target's `replicas`, if you set more than 1; otherwise one pod
   */
  readonly autoscaler?: Autoscaler;

  /**
   * Other bounds for the primary's autoscaler.
   *
   * @default - the primary has the bounds of `autoscaler`
   */
  readonly primaryScalerReplicas?: { readonly minReplicas?: number; readonly maxReplicas?: number };

  /**
   * The primary's query for each KEDA trigger, by the trigger's name.
   *
   * @default - Flagger replaces the target's name by the primary's wherever it appears in a query
   */
  readonly primaryScalerQueries?: Readonly<Record<string, string>>;

  /**
   * Declares a PodDisruptionBudget for the production pods. Give a number of pods, or a text such as `'25%'`.
   *
   * @default - none
   */
  readonly disruptionBudget?:
    | { readonly minAvailable: number | `${number}%`; readonly maxUnavailable?: never }
    | { readonly maxUnavailable: number | `${number}%`; readonly minAvailable?: never };

  /**
   * A release fails when its pods are unavailable for this long.
   *
   * @default - ten minutes
   */
  readonly progressDeadline?: Duration;

  /**
   * Promotes as soon as the new pods are ready, with no test and no metric.
   *
   * @default false
   */
  readonly skipAnalysis?: boolean;

  /**
   * Scales the target up again when the Canary is deleted. Without this, deleting the Canary leaves no pods.
   *
   * @default - true for a Deployment or a DaemonSet
   */
  readonly revertOnDeletion?: boolean;
}

/**
 * The props of all providers in one. `lib/systems/flagger/support` says which go together.
 *
 * @internal
 */
export interface AnyCanaryProps extends CanaryOptions, Partial<WorkloadOptions> {
  readonly provider: FlaggerProvider;
  readonly service?: CanaryServiceOptions & RoutingOptions;
  readonly ingress?: Reference;
  readonly route?: Reference;
  readonly upstream?: NamespacedReference;
  readonly steps?: CanarySteps;
  readonly stepWeightPromotion?: number;
  readonly sessionAffinity?: SessionAffinity;
  readonly iterations?: number;
  readonly match?: readonly AnyRequestMatch[];
  readonly mirror?: boolean;
  readonly mirrorWeight?: number;
}

const word = text.optional();
const flag = z.boolean().optional();
const positive = count.min(1);
const percent = positive.max(100);
const pods = z.union([count, z.string().regex(/^(100|\d\d?)%$/, "a percentage such as '25%'")]).optional();

const analysis = strict<CanaryAnalysis>(
  {
    ...analysisShape,
    alerts: z
      .array(
        strict<CanaryAlert>({
          provider: namespacedReferenceTo('AlertProvider'),
          name: word,
          severity: z.enum(['info', 'warn', 'error']).optional(),
        }),
      )
      .optional(),
    primaryReadyThreshold: count.max(100).optional(),
    canaryReadyThreshold: count.max(100).optional(),
  },
  NOT_IN_FLAGGER,
);

const budget = strict<{ minAvailable?: unknown; maxUnavailable?: unknown }>({
  minAvailable: pods,
  maxUnavailable: pods,
}).refine(
  ({ minAvailable, maxUnavailable }) => (minAvailable === undefined) !== (maxUnavailable === undefined),
  'exactly one of minAvailable and maxUnavailable',
);

/** @internal */
export const canarySchema = strict<AnyCanaryProps>({
  target: targetSchema,
  provider: z.enum(FLAGGER_PROVIDERS),
  analysis,
  name: word,
  labels: textMap.optional(),
  annotations: textMap.optional(),
  metricsServer: httpUrl.optional(),
  suspend: flag,
  leaveUnset: z.array(z.enum(['provider', 'revertOnDeletion', 'thresholdRange'])).optional(),
  port: port.optional(),
  service: serviceSchema.optional(),
  ingress: referenceTo('Ingress').optional(),
  route: referenceTo('ApisixRoute').optional(),
  upstream: namespacedReferenceTo('Upstream').optional(),
  autoscaler: autoscalerSchema.optional(),
  primaryScalerReplicas: strict<NonNullable<WorkloadOptions['primaryScalerReplicas']>>({
    minReplicas: positive.optional(),
    maxReplicas: positive.optional(),
  }).optional(),
  primaryScalerQueries: textMap.optional(),
  disruptionBudget: budget.optional() as z.ZodType<WorkloadOptions['disruptionBudget']>,
  progressDeadline: positiveSeconds.optional(),
  skipAnalysis: flag,
  revertOnDeletion: flag,
  steps: z
    .union([
      z.array(percent).min(1),
      strict<{ stepWeight: number; maxWeight?: number }>({ stepWeight: percent, maxWeight: percent.optional() }),
    ])
    .optional(),
  stepWeightPromotion: percent.optional(),
  sessionAffinity: sessionAffinitySchema.optional(),
  iterations: positive.optional(),
  match: z.array(requestMatchSchema).min(1).optional(),
  mirror: flag,
  mirrorWeight: percent.optional(),
});
