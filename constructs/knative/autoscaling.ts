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
   * @default - the cluster's setting, which is 0 unless changed
   */
  readonly minScale?: number;

  /**
   * The maximum number of pods. 0 means no limit.
   *
   * @default - the cluster's setting, which is no limit unless changed
   */
  readonly maxScale?: number;

  /**
   * The number of pods that must become ready before a new revision counts as ready.
   *
   * @default - the cluster's setting, which is 1 unless changed
   */
  readonly initialScale?: number;

  /**
   * The number of pods to start when a request arrives and there are none. It must be at least 2.
   *
   * @default - one pod
   */
  readonly activationScale?: number;

  /**
   * The autoscaler: `kpa` for Knative's own, `hpa` for that of Kubernetes, or the full name of another.
   *
   * @default - the cluster's setting, which is `kpa` unless changed
   */
  readonly class?: 'kpa' | 'hpa' | (string & {});

  /**
   * The metric to scale on: `concurrency` or `rps`. With the class `hpa`: `cpu`, `memory` or a custom metric.
   *
   * @default - `concurrency`, or `cpu` with the class `hpa`
   */
  readonly metric?: 'concurrency' | 'rps' | 'cpu' | 'memory' | (string & {});

  /**
   * The value of the metric to aim for, for each pod.
   *
   * @default - `containerConcurrency`, or else the cluster's setting: 100 concurrent requests or 200 a second unless
   * changed
   */
  readonly target?: number;

  /**
   * The percentage of `target` at which more pods are started.
   *
   * @default - the cluster's setting, which is 70 unless changed
   */
  readonly targetUtilizationPercentage?: number;

  /**
   * The spare capacity, in requests, that the pods need before requests bypass Knative's activator. With -1, requests
   * always go through the activator.
   *
   * @default - the cluster's setting, which is 211 unless changed
   */
  readonly targetBurstCapacity?: number;

  /**
   * The time over which the metric is averaged, from 6 seconds to an hour.
   *
   * @default - the cluster's setting, which is one minute unless changed
   */
  readonly window?: Duration;

  /**
   * The length of the panic window, in which a sudden rise is measured, as a percentage of `window`.
   *
   * @default - the cluster's setting, which is 10 unless changed
   */
  readonly panicWindowPercentage?: number;

  /**
   * The load, as a percentage of the pods' capacity, at which the autoscaler enters panic mode.
   *
   * @default - the cluster's setting, which is 200 unless changed
   */
  readonly panicThresholdPercentage?: number;

  /**
   * How long the load must stay lower before pods are removed.
   *
   * @default - the cluster's setting, which is no delay unless changed
   */
  readonly scaleDownDelay?: Duration;

  /**
   * How long the last pod stays after the decision to scale to zero.
   *
   * @default - the cluster's setting, which is zero unless changed
   */
  readonly scaleToZeroPodRetentionPeriod?: Duration;

  /**
   * How the metric is averaged over the window. `weighted-exponential` gives recent values more weight.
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
