import { mapAt, numberAt } from '../base/json';
import { type KubeObject, typeOf } from './object';
import type { ObjectIndex } from './object-index';

/** What scales a Deployment, and between which numbers of pods. */
export interface Scaling {
  /** Missing when the app declares none. A Deployment with no `replicas` may still have one elsewhere. */
  readonly autoscaler?: KubeObject;
  readonly min: number;
  readonly max: number;
}

function autoscalersByTarget(index: ObjectIndex): Map<string, KubeObject> {
  const all = [...index.ofType('autoscaling/HorizontalPodAutoscaler'), ...index.ofType('keda.sh/ScaledObject')];
  const keyOf = (scaler: KubeObject): string => {
    const target = mapAt(scaler, 'spec', 'scaleTargetRef');
    return `${target?.kind ?? 'Deployment'} ${scaler.metadata.namespace}/${target?.name}`;
  };
  return new Map(all.map((scaler) => [keyOf(scaler), scaler]));
}

export function scalingOf(deployment: KubeObject, index: ObjectIndex): Scaling {
  const { name, namespace } = deployment.metadata;
  const autoscaler = index.derive(autoscalersByTarget).get(`Deployment ${namespace}/${name}`);
  const number = (object: KubeObject, key: string, otherwise: number): number =>
    numberAt(object, 'spec', key) ?? otherwise;
  if (!autoscaler) return { min: number(deployment, 'replicas', 1), max: number(deployment, 'replicas', 1) };
  return typeOf(autoscaler) === 'keda.sh/ScaledObject'
    ? { autoscaler, min: number(autoscaler, 'minReplicaCount', 0), max: number(autoscaler, 'maxReplicaCount', 100) }
    : { autoscaler, min: number(autoscaler, 'minReplicas', 1), max: number(autoscaler, 'maxReplicas', 1) };
}

/** The pods that a live workload asks for. */
export function replicasOf(workload: KubeObject | undefined): number {
  return numberAt(workload, 'spec', 'replicas') ?? 0;
}
