import { ensureMap, mapAt, textAt } from '../../base/json';
import { compareText } from '../../base/names';
import { type KubeObject, typeOf } from '../../kube/object';
import type { ObjectIndex } from '../../kube/object-index';
import type { ObjectRef } from '../../kube/object-ref';
import { describeRef, refTo } from '../../kube/object-ref';
import { VERSION } from '../../protocol/conventions';
import type { Condition } from '../../protocol/plan';
import { CANARY, primaryOf } from '../../systems/flagger/names';
import { HELM_RELEASE } from '../../systems/flux/names';
import { KNATIVE_ROUTE, KNATIVE_SERVICE } from '../../systems/knative/names';
import { versionHash } from './config';

const AWAITED_TYPES = new Set([
  'apps/Deployment',
  'apps/StatefulSet',
  'apps/DaemonSet',
  KNATIVE_SERVICE,
  KNATIVE_ROUTE,
  HELM_RELEASE,
]);

/** Flux checks a release in the order of its apply, and stops at the first failure. These come after a Lease. */
const CHECKED_LATE = new Set([CANARY, HELM_RELEASE, KNATIVE_ROUTE]);

/** The objects of a release whose failure the Lease of a running finish Job would hide. */
export function hiddenBySignal(objects: Iterable<KubeObject>, index: ObjectIndex): ObjectRef[] | undefined {
  const refs = [...objects].flatMap((object) => (CHECKED_LATE.has(typeOf(object)) ? refTo(object, index) : []));
  return refs.length > 0 ? refs.sort((a, b) => compareText(describeRef(a), describeRef(b))) : undefined;
}

/** Puts a version on a workload's pod template, so that the cluster shows which one runs. */
export function stampVersion(workload: KubeObject, version: string): void {
  ensureMap(workload, 'spec', 'template', 'metadata', 'annotations')[VERSION] = version;
}

/** The workload of a Flagger Canary, if it is among these objects. */
export function flaggerTargetIn(
  canary: KubeObject,
  objects: ReadonlySet<KubeObject>,
  index: Pick<ObjectIndex, 'get'>,
): KubeObject | undefined {
  const part = (key: string): string => textAt(canary, 'spec', 'targetRef', key) ?? '';
  const type = typeOf({ apiVersion: part('apiVersion'), kind: part('kind') });
  const target = index.get(type, canary.metadata.namespace, part('name'));
  return target && objects.has(target) && AWAITED_TYPES.has(type) ? target : undefined;
}

/**
 * What holds once Flagger has promoted this very version of a target. A Canary's own status does not say which release
 * it is about, so a Deployment or DaemonSet is stamped, and Flagger carries the stamp over to its primary.
 */
export function promotionOf(target: KubeObject, index: ObjectIndex): Condition {
  const { name, namespace } = target.metadata;
  const template = mapAt(target, 'spec', 'template');
  if (target.kind === 'Service') {
    return { is: 'promoted', target: refTo(target, index), version: versionHash(template, namespace, index, []) };
  }
  const version = versionHash(template, namespace, index, ['ConfigMap', 'Secret']);
  stampVersion(target, version);
  return { is: 'rolled-out', target: { ...refTo(target, index), name: primaryOf(name) }, version };
}

/** What holds once each of these workloads serves. */
export function readinessOf(objects: readonly KubeObject[], index: ObjectIndex): Condition[] {
  return objects
    .filter((object) => AWAITED_TYPES.has(typeOf(object)))
    .map((object) => ({ is: 'ready', target: refTo(object, index) }));
}
