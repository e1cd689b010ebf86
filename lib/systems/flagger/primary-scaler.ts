import { textAt } from '../../base/json';
import { identity, type KubeObject, typeOf } from '../../kube/object';
import type { ObjectIndex } from '../../kube/object-index';
import { canariesOf, scalerTypeOf } from './canary';

export const AUTOSCALER_REF = ['spec', 'autoscalerRef'];

/** The autoscaler that a Canary names, if it is in the index. */
export function scalerOf(canary: KubeObject, index: ObjectIndex): KubeObject | undefined {
  const name = textAt(canary, ...AUTOSCALER_REF, 'name') ?? '';
  return index.get(scalerTypeOf(canary) ?? '', canary.metadata.namespace, name);
}

/** The Canary of the workload of this name, and of the kind that an autoscaler scales. */
export function canaryOfScaled(scaler: KubeObject, name: string, index: ObjectIndex): KubeObject | undefined {
  const kind = textAt(scaler, 'spec', 'scaleTargetRef', 'kind') ?? 'Deployment';
  return canariesOf(index, identity(`apps/${kind}`, scaler.metadata.namespace, name))[0];
}

export function namesScaler(canary: KubeObject, scaler: KubeObject, suffix = ''): boolean {
  const name = `${textAt(canary, ...AUTOSCALER_REF, 'name')}${suffix}`;
  return scalerTypeOf(canary) === typeOf(scaler) && name === scaler.metadata.name;
}

/** The Canary that copies an autoscaler for its primary. */
export function canaryOfScaler(scaler: KubeObject, index: ObjectIndex): KubeObject | undefined {
  const canary = canaryOfScaled(scaler, textAt(scaler, 'spec', 'scaleTargetRef', 'name') ?? '', index);
  return canary && namesScaler(canary, scaler) ? canary : undefined;
}
