import type { Duration } from 'cdk8s';
import { Construct } from 'constructs';
import * as z from 'zod';
import { count, strict, text, textMap } from '../../lib/base/schema';
import { plain } from '../analysis/reference';
import { declareObject } from '../core/declare';
import {
  apiObjectOf,
  nameOf,
  positiveSeconds,
  type Reference,
  referenceTo,
  secondsOf,
  wholeSeconds,
} from '../core/values';
import type { Target } from './target';

/** An autoscaler that is declared elsewhere. */
export interface AutoscalerReference {
  /** The kind of autoscaler. Flagger creates another of the same kind for the primary. */
  readonly kind: 'HorizontalPodAutoscaler' | 'ScaledObject';

  /**
   * The API version to write in the reference. Flagger ignores it.
   *
   * @default - the version that Flagger reads
   */
  readonly apiVersion?: string;

  /** Its name in the Canary's namespace. */
  readonly name: string;
}

/** Declares a HorizontalPodAutoscaler with the target's name. */
export interface HpaOptions {
  /**
   * The minimum number of pods. A canary also starts with this many.
   *
   * @default 1
   */
  readonly minReplicas?: number;

  /** The maximum number of pods. */
  readonly maxReplicas: number;

  /**
   * The CPU use to aim for, in percent of what the pods request.
   *
   * @default - 80, unless `memory` is given
   */
  readonly cpu?: number;

  /**
   * The memory use to aim for, in percent of what the pods request.
   *
   * @default - memory is ignored
   */
  readonly memory?: number;
}

/** One trigger of a KEDA ScaledObject, with the fields of KEDA's manual. */
export interface KedaTrigger {
  /** The scaler, such as `kafka`, `rabbitmq` or `prometheus`. */
  readonly type: string;

  /** The scaler's settings. The primary gets the same settings, except for `query`. */
  readonly metadata: Readonly<Record<string, string>>;

  /**
   * The key of this trigger in `primaryScalerQueries`.
   *
   * @default - no name
   */
  readonly name?: string;

  /**
   * How the metric is compared with its target.
   *
   * @default 'AverageValue'
   */
  readonly metricType?: 'AverageValue' | 'Value' | 'Utilization';

  /**
   * The object that has the scaler's credentials.
   *
   * @default - no credentials
   */
  readonly authenticationRef?: {
    readonly name: string;
    readonly kind?: 'TriggerAuthentication' | 'ClusterTriggerAuthentication';
  };
}

/** Declares a KEDA ScaledObject with the target's name. */
export interface KedaOptions {
  /** What KEDA measures. The trigger that asks for the most pods decides. */
  readonly triggers: readonly KedaTrigger[];

  /**
   * The minimum number of pods.
   *
   * @default 0
   */
  readonly minReplicas?: number;

  /**
   * The maximum number of pods.
   *
   * @default 100
   */
  readonly maxReplicas?: number;

  /**
   * How often KEDA checks the triggers.
   *
   * @default - 30 seconds
   */
  readonly pollingInterval?: Duration;

  /**
   * How long all triggers must be idle before KEDA scales to zero.
   *
   * @default - five minutes
   */
  readonly cooldownPeriod?: Duration;
}

/** The construct of an HPA or a ScaledObject, the name of an HPA, a reference, or the options for a new one. */
export type Autoscaler = Reference | AutoscalerReference | HpaOptions | KedaOptions;

const API_VERSIONS = { HorizontalPodAutoscaler: 'autoscaling/v2', ScaledObject: 'keda.sh/v1alpha1' } as const;
const positive = count.min(1);

const trigger = strict<KedaTrigger>({
  type: text,
  metadata: textMap,
  name: text.optional(),
  metricType: z.enum(['AverageValue', 'Value', 'Utilization']).optional(),
  authenticationRef: strict<NonNullable<KedaTrigger['authenticationRef']>>({
    name: text,
    kind: z.enum(['TriggerAuthentication', 'ClusterTriggerAuthentication']).optional(),
  }).optional(),
});

/** @internal */
export const autoscalerSchema: z.ZodType<Autoscaler> = z.union([
  referenceTo('HorizontalPodAutoscaler', 'ScaledObject'),
  plain(
    '{ maxReplicas }',
    strict<HpaOptions>({
      minReplicas: positive.optional(),
      maxReplicas: positive,
      cpu: positive.optional(),
      memory: positive.optional(),
    }),
  ),
  plain(
    '{ triggers }',
    strict<KedaOptions>({
      triggers: z.array(trigger).min(1),
      minReplicas: count.optional(),
      maxReplicas: positive.optional(),
      pollingInterval: positiveSeconds.optional(),
      cooldownPeriod: wholeSeconds.optional(),
    }),
  ),
  plain(
    '{ kind, name }',
    strict<AutoscalerReference>({
      kind: z.enum(['HorizontalPodAutoscaler', 'ScaledObject']),
      apiVersion: text.optional(),
      name: text,
    }),
  ),
]);

function isNew(autoscaler: Autoscaler): autoscaler is HpaOptions | KedaOptions {
  return typeof autoscaler === 'object' && !Construct.isConstruct(autoscaler) && !('kind' in autoscaler);
}

/** @internal */
export function autoscalerRef(autoscaler: Autoscaler, target: Target): AutoscalerReference & { apiVersion: string } {
  const refer = (kind: AutoscalerReference['kind'], name: string) => ({ apiVersion: API_VERSIONS[kind], kind, name });
  if (isNew(autoscaler))
    return refer('triggers' in autoscaler ? 'ScaledObject' : 'HorizontalPodAutoscaler', target.name);
  if (typeof autoscaler === 'string' || Construct.isConstruct(autoscaler)) {
    const isKeda = apiObjectOf(autoscaler)?.kind === 'ScaledObject';
    return refer(isKeda ? 'ScaledObject' : 'HorizontalPodAutoscaler', nameOf(autoscaler));
  }
  const { kind, name, apiVersion = API_VERSIONS[kind] } = autoscaler as AutoscalerReference;
  return { apiVersion, kind, name };
}

/**
 * Declares the autoscaler, if these are the options for a new one.
 *
 * @internal
 */
export function declareAutoscaler(scope: Construct, autoscaler: Autoscaler, target: Target): void {
  if (!isNew(autoscaler)) return;
  const { apiVersion, kind, name } = autoscalerRef(autoscaler, target);
  const scaleTargetRef = { apiVersion: target.apiVersion, kind: target.kind, name: target.name };
  const spec = { scaleTargetRef, ...('triggers' in autoscaler ? kedaSpec(autoscaler) : hpaSpec(autoscaler)) };
  const props = {
    'metadata.name': 'target',
    spec: 'autoscaler',
    'spec.minReplicaCount': 'autoscaler.minReplicas',
    'spec.maxReplicaCount': 'autoscaler.maxReplicas',
  };
  declareObject(
    scope,
    'Autoscaler',
    { apiVersion, kind, metadata: { name, namespace: target.namespace }, spec },
    { props },
  );
}

function hpaSpec({ minReplicas, maxReplicas, cpu, memory }: HpaOptions): object {
  const metrics = Object.entries({ cpu, memory })
    .filter(([, percent]) => percent !== undefined)
    .map(([name, averageUtilization]) => ({
      type: 'Resource',
      resource: { name, target: { type: 'Utilization', averageUtilization } },
    }));
  return { minReplicas, maxReplicas, metrics: metrics.length > 0 ? metrics : undefined };
}

function kedaSpec({ triggers, minReplicas, maxReplicas, pollingInterval, cooldownPeriod }: KedaOptions): object {
  return {
    triggers,
    minReplicaCount: minReplicas,
    maxReplicaCount: maxReplicas,
    pollingInterval: secondsOf(pollingInterval),
    cooldownPeriod: secondsOf(cooldownPeriod),
  };
}
