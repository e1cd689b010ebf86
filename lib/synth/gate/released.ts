import { ensureMap, mapAt, textAt } from '../../base/json';
import { compareText } from '../../base/names';
import { FLAGGER_GROUP } from '../../kube/api-groups';
import { type KubeObject, typeOf } from '../../kube/object';
import type { ObjectIndex } from '../../kube/object-index';
import { describeRef, refTo } from '../../kube/object-ref';
import { ordinalsOf, STATEFUL_SET } from '../../kube/ordinals';
import { versionOf } from '../../protocol/conditions';
import { VERSION } from '../../protocol/conventions';
import type { Condition, HealthCondition } from '../../protocol/plan';
import { primaryOf } from '../../systems/flagger/names';
import { intervalOf } from '../../systems/flagger/timeline';
import { HELM_RELEASE } from '../../systems/flux/names';
import { KNATIVE_ROUTE, KNATIVE_SERVICE } from '../../systems/knative/names';
import { versionHash } from './config';

/** The types whose health is the health of a release. */
export const AWAITED_TYPES = new Set([
  'apps/Deployment',
  'apps/StatefulSet',
  'apps/DaemonSet',
  KNATIVE_SERVICE,
  KNATIVE_ROUTE,
  HELM_RELEASE,
]);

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

/** How long Flagger may take to notice a change of a Canary's target. */
export function noticeMsOf(canary: KubeObject): number {
  return 2 * intervalOf(canary) + 10_000;
}

/** Groups whose objects have no `Ready` condition, beside those of Kubernetes itself. */
const NO_HEALTH = /(^|\.)(k8s\.io|istio\.io|monitoring\.coreos\.com)$/;

/** What holds once these objects are healthy, as far as Flux's own health check would look. */
export function healthConditions(objects: readonly KubeObject[], index: ObjectIndex): HealthCondition[] {
  const conditions = objects.flatMap((object): HealthCondition[] => {
    const type = typeOf(object);
    const [group = ''] = type.split('/');
    const version = versionOf(object);
    const ordinals = type === STATEFUL_SET ? ordinalsOf(object, index) : undefined;
    if ((type === 'apps/Deployment' || ordinals) && version)
      return [{ is: 'rolled-out', target: refTo(object, index), version, ordinals }];
    if (AWAITED_TYPES.has(type)) return [{ is: 'ready', target: refTo(object, index), ordinals }];
    const mayReport =
      type === 'batch/Job' || (group.includes('.') && group !== FLAGGER_GROUP && !NO_HEALTH.test(group));
    return mayReport ? [{ is: 'healthy', target: refTo(object, index) }] : [];
  });
  return conditions.sort((a, b) => compareText(describeRef(a.target), describeRef(b.target)));
}
