import { type FieldPath, type Json, listAt, textAt } from '../../base/json';
import { append } from '../../base/maps';
import { identity, identityOf, type KubeObject } from '../../kube/object';
import type { ObjectIndex } from '../../kube/object-index';
import { KNATIVE_API, KNATIVE_SERVICE } from '../knative/names';
import { CANARY, FLAGGER_API } from './names';
import { type FlaggerProvider, isFlaggerProvider } from './providers';
import type { WithFlagger } from './settings';

export const SUCCESS_RATE = 'request-success-rate';
export const LATENCY = 'request-duration';
export const BUILT_IN_METRICS: readonly string[] = [SUCCESS_RATE, LATENCY];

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

/** Whether Flagger makes a primary workload and three Services for this Canary. */
export function hasPrimary(canary: KubeObject): boolean {
  return ['apps/Deployment', 'apps/DaemonSet'].includes(targetTypeOf(canary) ?? '');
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

/** Objects of older versions have other fields, and no rule but the one on the version reads them. */
export function currentCanaries(index: ObjectIndex): KubeObject[] {
  return index.ofType(CANARY).filter((canary) => canary.apiVersion === FLAGGER_API);
}

/** Many rules ask for each workload, and this way they spell out no identity. */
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
