import { type FieldPath, type Json, listAt, textAt } from '../../base/json';
import { append } from '../../base/maps';
import { identity, identityOf, type KubeObject } from '../../kube/object';
import type { ObjectIndex } from '../../kube/object-index';
import { HPA_TYPE, SCALED_OBJECT_TYPE } from '../../kube/scaling';
import { KNATIVE_API, KNATIVE_SERVICE } from '../knative/names';
import { CANARY, FLAGGER_API, METRIC_TEMPLATE } from './names';
import { type FlaggerProvider, isFlaggerProvider } from './providers';
import type { WithFlagger } from './settings';

export const SUCCESS_RATE = 'request-success-rate';
export const LATENCY = 'request-duration';
export const BUILT_IN_METRICS: readonly string[] = [SUCCESS_RATE, LATENCY];

/** Flagger raises a shorter analysis interval to this. */
export const MIN_INTERVAL_MILLIS = 10_000;

/** `undefined` when neither the Canary nor the cluster's settings say. */
export function providerOf(canary: KubeObject, cluster: WithFlagger): FlaggerProvider | undefined {
  const provider = textAt(canary, 'spec', 'provider') || cluster.flagger?.meshProvider;
  return isFlaggerProvider(provider) ? provider : undefined;
}

export function targetNameOf(canary: KubeObject): string | undefined {
  return textAt(canary, 'spec', 'targetRef', 'name');
}

/** As `typeOf` would name the target. Flagger reads `apiVersion` only to tell the two kinds of Service apart. */
export function targetTypeOf(canary: KubeObject): string | undefined {
  const kind = textAt(canary, 'spec', 'targetRef', 'kind');
  if (kind !== 'Service') return kind && `apps/${kind}`;
  const isKnative = textAt(canary, 'spec', 'targetRef', 'apiVersion') === KNATIVE_API;
  return isKnative ? KNATIVE_SERVICE : 'core/Service';
}

/** The targets of which Flagger makes a primary copy. */
export const TYPES_WITH_PRIMARY: readonly string[] = ['apps/Deployment', 'apps/DaemonSet'];

/** Whether Flagger makes a primary workload and three Services for this Canary. */
export function hasPrimary(canary: KubeObject): boolean {
  return TYPES_WITH_PRIMARY.includes(targetTypeOf(canary) ?? '');
}

export function targetOf(canary: KubeObject, index: ObjectIndex): KubeObject | undefined {
  return index.get(targetTypeOf(canary) ?? '', canary.metadata.namespace, targetNameOf(canary) ?? '');
}

/** The name of the Service that clients call. */
export function apexOf(canary: KubeObject): string | undefined {
  return textAt(canary, 'spec', 'service', 'name') || targetNameOf(canary);
}

/** Each entry of a list in the analysis, with its field. */
export function entriesOf(canary: KubeObject, list: 'metrics' | 'webhooks' | 'alerts'): [Json, FieldPath][] {
  return listAt(canary, 'spec', 'analysis', list).map((entry, i) => [entry, ['spec', 'analysis', list, i]]);
}

/** The MetricTemplate that a metric of a Canary refers to, if it is in the index. */
export function templateOf(metric: Json, canary: KubeObject, index: ObjectIndex): KubeObject | undefined {
  const namespace = textAt(metric, 'templateRef', 'namespace') || canary.metadata.namespace;
  return index.get(METRIC_TEMPLATE, namespace, textAt(metric, 'templateRef', 'name') ?? '');
}

/** The type of the autoscaler that a Canary names, if Flagger supports it. */
export function scalerTypeOf(canary: KubeObject): string | undefined {
  const kind = textAt(canary, 'spec', 'autoscalerRef', 'kind');
  return [HPA_TYPE, SCALED_OBJECT_TYPE].find((type) => type.endsWith(`/${kind}`));
}

/** The Canaries that name a workload as their target, whether or not it is in the index. */
export function canariesOf(index: ObjectIndex, workload: KubeObject | string): readonly KubeObject[] {
  const known = typeof workload === 'object' && index.derive(canariesByWorkload).get(workload);
  if (known) return known;
  return index.derive(canariesByTarget).get(typeof workload === 'string' ? workload : identityOf(workload)) ?? [];
}

export function targetIdentityOf(canary: KubeObject): string | undefined {
  const [type, name] = [targetTypeOf(canary), targetNameOf(canary)];
  return type && name && identity(type, canary.metadata.namespace, name);
}

/** The Canaries of the current API version. Older ones have other fields, so only the version rule reads them. */
export function currentCanaries(index: ObjectIndex): KubeObject[] {
  return index.ofType(CANARY).filter((canary) => canary.apiVersion === FLAGGER_API);
}

/** Keyed by the object: many rules look up every workload, and this avoids building an identity each time. */
function canariesByWorkload(index: ObjectIndex): Map<KubeObject | undefined, KubeObject[]> {
  const canaries = new Map<KubeObject | undefined, KubeObject[]>();
  for (const canary of currentCanaries(index)) append(canaries, targetOf(canary, index), canary);
  return canaries;
}

function canariesByTarget(index: ObjectIndex): Map<string, KubeObject[]> {
  const canaries = new Map<string, KubeObject[]>();
  for (const canary of currentCanaries(index)) {
    const target = targetIdentityOf(canary);
    if (target) append(canaries, target, canary);
  }
  return canaries;
}
