import { type FieldPath, type Json, listAt, textAt } from '../../base/json';
import { identity, type KubeObject } from '../../kube/object';
import type { ObjectIndex } from '../../kube/object-index';

export const SCALED_JOB_TYPE = 'keda.sh/ScaledJob';
export const TRIGGER_AUTHENTICATION = 'keda.sh/TriggerAuthentication';
export const CLUSTER_TRIGGER_AUTHENTICATION = 'keda.sh/ClusterTriggerAuthentication';

/** Holds the workload at this number of pods. */
export const PAUSED_REPLICAS = 'autoscaling.keda.sh/paused-replicas';
/** Holds the workload at the pods that it has. */
export const PAUSED = 'autoscaling.keda.sh/paused';
/** `"true"` lets a ScaledObject take over the HPA that it names. */
export const TRANSFER_HPA = 'scaledobject.keda.sh/transfer-hpa-ownership';
/** On an HPA: `"false"` hides it from KEDA's webhook. */
export const HPA_OWNERSHIP = 'validations.keda.sh/hpa-ownership';

export const DEFAULT_MAX_REPLICAS = 100;
export const SCALE_TARGET = ['spec', 'scaleTargetRef'];
export const HPA_NAME = ['spec', 'advanced', 'horizontalPodAutoscalerConfig', 'name'];

export interface Trigger {
  readonly entry: Json;
  readonly path: FieldPath;
  readonly type: string;
  /** A `cpu` or `memory` trigger, which the HPA measures by itself. */
  readonly isResource: boolean;
}

export function triggersOf(scaler: KubeObject | undefined): Trigger[] {
  return listAt(scaler, 'spec', 'triggers').map((entry, position) => {
    const type = textAt(entry, 'type') ?? '';
    return { entry, path: ['spec', 'triggers', position], type, isResource: type === 'cpu' || type === 'memory' };
  });
}

/** The name of the HPA that KEDA makes. */
export function hpaNameOf(scaler: KubeObject): string {
  return textAt(scaler, ...HPA_NAME) || `keda-hpa-${scaler.metadata.name}`;
}

/** Whether a ScaledObject may take over an HPA of this name, which its webhook otherwise refuses. */
export function takesOver(scaler: KubeObject, hpaName: string): boolean {
  return textAt(scaler, 'metadata', 'annotations', TRANSFER_HPA) === 'true' && textAt(scaler, ...HPA_NAME) === hpaName;
}

function scaledParts(scaler: KubeObject): [type: string, namespace: string | undefined, name: string] {
  const part = (key: string): string | undefined => textAt(scaler, ...SCALE_TARGET, key);
  const group = /^(.*)\//.exec(part('apiVersion') ?? '')?.[1] ?? 'apps';
  return [`${group}/${part('kind') || 'Deployment'}`, scaler.metadata.namespace, part('name') ?? ''];
}

/** The identity of the workload that a ScaledObject or an HPA scales. */
export function scaledIdentityOf(scaler: KubeObject): string {
  return identity(...scaledParts(scaler));
}

export function scaledWorkloadOf(scaler: KubeObject, index: ObjectIndex): KubeObject | undefined {
  return index.get(...scaledParts(scaler));
}
