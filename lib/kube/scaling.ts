import { mapAt, numberAt, textAt } from '../base/json';
import { type KubeObject, typeOf } from './object';
import type { ObjectIndex } from './object-index';

export const HPA_TYPE = 'autoscaling/HorizontalPodAutoscaler';
export const SCALED_OBJECT_TYPE = 'keda.sh/ScaledObject';

/** What scales a Deployment, and between which numbers of pods. */
export interface Scaling {
  /** Missing when the app declares none. A Deployment with no `replicas` may still have one elsewhere. */
  readonly autoscaler?: KubeObject;
  readonly min: number;
  readonly max: number;
  /** A number is a variable for Flux to substitute, so `min` and `max` say nothing. */
  readonly isVariable?: true;
}

function autoscalersByTarget(index: ObjectIndex): Map<string, KubeObject> {
  const all = [...index.ofType(HPA_TYPE), ...index.ofType(SCALED_OBJECT_TYPE)];
  const keyOf = (scaler: KubeObject): string => {
    const target = mapAt(scaler, 'spec', 'scaleTargetRef');
    return `${target?.kind ?? 'Deployment'} ${scaler.metadata.namespace}/${target?.name}`;
  };
  return new Map(all.map((scaler) => [keyOf(scaler), scaler]));
}

/** The HPA or the KEDA ScaledObject that targets a workload. */
export function autoscalerOf({ kind, metadata }: KubeObject, index: ObjectIndex): KubeObject | undefined {
  return index.derive(autoscalersByTarget).get(`${kind} ${metadata.namespace}/${metadata.name}`);
}

const COUNTS = ['replicas', 'minReplicas', 'maxReplicas', 'minReplicaCount', 'maxReplicaCount'];

export function scalingOf(deployment: KubeObject, index: ObjectIndex): Scaling {
  const autoscaler = autoscalerOf(deployment, index);
  const bounds = boundsOf(deployment, autoscaler);
  const isVariable = COUNTS.some((key) => textAt(autoscaler ?? deployment, 'spec', key)?.includes('${'));
  return isVariable ? { ...bounds, isVariable } : bounds;
}

function boundsOf(deployment: KubeObject, autoscaler: KubeObject | undefined): Scaling {
  const number = (object: KubeObject, key: string, otherwise: number): number =>
    numberAt(object, 'spec', key) ?? otherwise;
  if (!autoscaler) return { min: number(deployment, 'replicas', 1), max: number(deployment, 'replicas', 1) };
  return typeOf(autoscaler) === SCALED_OBJECT_TYPE
    ? { autoscaler, min: number(autoscaler, 'minReplicaCount', 0), max: number(autoscaler, 'maxReplicaCount', 100) }
    : { autoscaler, min: number(autoscaler, 'minReplicas', 1), max: number(autoscaler, 'maxReplicas', 1) };
}

/** The pods that a live workload asks for. */
export function replicasOf(workload: KubeObject | undefined): number {
  return numberAt(workload, 'spec', 'replicas') ?? 0;
}
