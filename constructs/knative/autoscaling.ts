import type { Duration } from 'cdk8s';
import * as z from 'zod';
import { count, strict, text } from '../../lib/base/schema';
import { KNATIVE_DOMAIN } from '../../lib/kube/api-groups';
import { AUTOSCALING } from '../../lib/systems/knative/names';
import { duration, durationText } from '../core/values';

/** How Knative scales each revision. Omitted fields have the value of the cluster's `config-autoscaler`. */
export interface KnativeAutoscaling {
  /**
   * The minimum number of pods while the revision is in a traffic block. 0 lets it scale to zero.
   *
   * @default - the cluster's, which is 0 as installed
   */
  readonly minScale?: number;

  /**
   * The maximum number of pods. 0 means no limit.
   *
   * @default - the cluster's, which is no limit as installed
   */
  readonly maxScale?: number;

  /**
   * The pods that must be ready once before a new revision counts as ready.
   *
   * @default - the cluster's, which is 1 as installed
   */
  readonly initialScale?: number;

  /**
   * The pods to start when a request arrives at zero. At least 2.
   *
   * @default - one pod
   */
  readonly activationScale?: number;

  /**
   * `kpa` is Knative's own autoscaler, `hpa` that of Kubernetes. Give any other by its full name.
   *
   * @default - the cluster's, which is `kpa` as installed
   */
  readonly class?: 'kpa' | 'hpa' | (string & {});

  /**
   * `concurrency` or `rps`; with the class `hpa`, `cpu`, `memory` or a custom metric.
   *
   * @default - `concurrency`, or `cpu` with the class `hpa`
   */
  readonly metric?: 'concurrency' | 'rps' | 'cpu' | 'memory' | (string & {});

  /**
   * The value of the metric to aim for, for each pod.
   *
   * @default - `containerConcurrency`, or else the cluster's: 100 requests at once or 200 a second as installed
   */
  readonly target?: number;

  /**
   * The share of `target` at which more pods are started.
   *
   * @default - the cluster's, which is 70 as installed
   */
  readonly targetUtilizationPercentage?: number;

  /**
   * The burst that the pods must be able to take before the activator leaves the path. -1 keeps it there.
   *
   * @default - the cluster's, which is 211 as installed
   */
  readonly targetBurstCapacity?: number;

  /**
   * The time over which the metric is averaged, from 6 seconds to an hour.
   *
   * @default - the cluster's, which is one minute as installed
   */
  readonly window?: Duration;

  /**
   * The share of `window` over which a sudden rise is measured.
   *
   * @default - the cluster's, which is 10 as installed
   */
  readonly panicWindowPercentage?: number;

  /**
   * The load, as a share of what the pods can take, at which scaling follows the panic window.
   *
   * @default - the cluster's, which is 200 as installed
   */
  readonly panicThresholdPercentage?: number;

  /**
   * How long the load must stay lower before pods are removed.
   *
   * @default - the cluster's, which is no delay as installed
   */
  readonly scaleDownDelay?: Duration;

  /**
   * How long the last pod stays after the decision to scale to zero.
   *
   * @default - the cluster's, which is zero as installed
   */
  readonly scaleToZeroPodRetentionPeriod?: Duration;

  /**
   * `weighted-exponential` makes recent values count for more.
   *
   * @default 'linear'
   */
  readonly metricAggregationAlgorithm?: 'linear' | 'weighted-exponential';
}

const amount = z.number().optional();

/** @internal */
export const autoscalingSchema = strict<KnativeAutoscaling>({
  minScale: count.optional(),
  maxScale: count.optional(),
  initialScale: count.optional(),
  activationScale: count.optional(),
  class: z
    .string()
    .regex(/^(kpa|hpa|.*\..*)$/, "'kpa', 'hpa' or the full name of another class")
    .optional(),
  metric: text.optional(),
  target: amount,
  targetUtilizationPercentage: amount,
  targetBurstCapacity: amount,
  window: duration.optional(),
  panicWindowPercentage: amount,
  panicThresholdPercentage: amount,
  scaleDownDelay: duration.optional(),
  scaleToZeroPodRetentionPeriod: duration.optional(),
  metricAggregationAlgorithm: z.enum(['linear', 'weighted-exponential']).optional(),
});

/** @internal */
export function annotationFor(prop: string): string {
  return AUTOSCALING + prop.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);
}

/** @internal */
export function autoscalingAnnotations(autoscaling: KnativeAutoscaling = {}): Record<string, string> {
  const annotations: Record<string, string> = {};
  for (const [prop, value] of Object.entries(autoscaling)) {
    if (value === undefined) continue;
    const isShortClass = prop === 'class' && !value.includes('.');
    const written = typeof value === 'object' ? durationText(value) : String(value);
    annotations[annotationFor(prop)] = isShortClass ? `${value}.autoscaling.${KNATIVE_DOMAIN}` : written;
  }
  return annotations;
}
