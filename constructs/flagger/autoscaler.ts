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
  /** Kubernetes' own autoscaler, or KEDA's. Flagger makes one of the same kind for the primary. */
  readonly kind: 'HorizontalPodAutoscaler' | 'ScaledObject';

  /** @default - the version that Flagger reads, whatever this says */
  readonly apiVersion?: string;

  /** Its name in the Canary's namespace. */
  readonly name: string;
}

/** Declares a HorizontalPodAutoscaler with the target's name. */
export interface HpaOptions {
  /**
   * Also the number of pods that a canary starts with.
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

/** A source of load, as in KEDA's manual. */
export interface KedaTrigger {
  /** Such as `kafka`, `rabbitmq` or `prometheus`. */
  readonly type: string;

  /** The primary gets the same, except for a `query`. */
  readonly metadata: Readonly<Record<string, string>>;

  /**
   * The key of this trigger in `primaryScalerQueries`.
   *
   * @default - no name
   */
  readonly name?: string;

  /** @default 'AverageValue' */
  readonly metricType?: 'AverageValue' | 'Value' | 'Utilization';

  /** @default - no credentials */
  readonly authenticationRef?: {
    readonly name: string;
    readonly kind?: 'TriggerAuthentication' | 'ClusterTriggerAuthentication';
  };
}

/** Declares a KEDA ScaledObject with the target's name. */
export interface KedaOptions {
  /** What KEDA measures. The trigger that asks for the most pods decides. */
  readonly triggers: readonly KedaTrigger[];

  /** @default 0 */
  readonly minReplicas?: number;

  /** @default 100 */
  readonly maxReplicas?: number;

  /** @default - 30 seconds */
  readonly pollingInterval?: Duration;

  /**
   * How long the triggers have to be idle before the last pod goes.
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
