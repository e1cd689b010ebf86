import type { Duration } from 'cdk8s';
import { z } from 'zod';
import { AUTOSCALING } from '../../lib/knative/names';
import { count, strict, text } from '../../lib/props/schema';
import { duration, durationText } from '../core/values';

/** How Knative scales each revision. What is left out has the value of the cluster's `config-autoscaler`. */
export interface KnativeAutoscaling {
  /** The fewest pods while the revision is in a traffic block. 0 lets it scale to zero. */
  readonly minScale?: number;
  /** The most pods. 0 is no limit. */
  readonly maxScale?: number;
  /** The pods that must be ready once before a new revision counts as ready. */
  readonly initialScale?: number;
  /** The pods to start when a request arrives at zero. At least 2. */
  readonly activationScale?: number;
  /** `kpa` is Knative's own autoscaler, `hpa` that of Kubernetes. Give any other by its full name. */
  readonly class?: 'kpa' | 'hpa' | (string & {});
  /** `concurrency` or `rps`; with the class `hpa`, `cpu`, `memory` or a custom metric. */
  readonly metric?: 'concurrency' | 'rps' | 'cpu' | 'memory' | (string & {});
  /** The value of the metric to aim for, for each pod. */
  readonly target?: number;
  /** The share of `target` at which more pods are started. */
  readonly targetUtilizationPercentage?: number;
  /** The burst that the pods must be able to take before the activator leaves the path. -1 keeps it there. */
  readonly targetBurstCapacity?: number;
  /** The time over which the metric is averaged, from 6 seconds to an hour. */
  readonly window?: Duration;
  /** The share of `window` over which a sudden rise is measured. */
  readonly panicWindowPercentage?: number;
  /** The load, as a share of what the pods can take, at which scaling follows the panic window. */
  readonly panicThresholdPercentage?: number;
  /** How long the load must stay lower before pods are removed. */
  readonly scaleDownDelay?: Duration;
  /** How long the last pod stays after the decision to scale to zero. */
  readonly scaleToZeroPodRetentionPeriod?: Duration;
  /** `weighted-exponential` makes recent values count for more. */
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
    annotations[annotationFor(prop)] = isShortClass ? `${value}.autoscaling.knative.dev` : written;
  }
  return annotations;
}
