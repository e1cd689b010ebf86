import { at, type FieldPath, isMap, type Json, listAt, textAt } from '../../base/json';
import { KNATIVE_SERVING_GROUP } from '../../kube/api-groups';
import { type KubeObject, typeOf } from '../../kube/object';
import { podTemplatePath } from '../../kube/pod-template';
import { PRIMARY_REVISION } from '../../systems/flagger/names';
import { FLUX_OWNER, FLUX_OWNER_NAMESPACE, REQUESTED_AT } from '../../systems/flux/names';

const METADATA = [
  ...['uid', 'resourceVersion', 'generation', 'creationTimestamp', 'managedFields', 'selfLink', 'ownerReferences'],
  ...['finalizers', 'deletionTimestamp', 'deletionGracePeriodSeconds'],
];
const CONTROLLER_ANNOTATIONS = [
  `${KNATIVE_SERVING_GROUP}/creator`,
  `${KNATIVE_SERVING_GROUP}/lastModifier`,
  PRIMARY_REVISION,
  REQUESTED_AT,
];
const KUBERNETES_ANNOTATIONS =
  /^(kubectl\.kubernetes\.io\/last-applied-configuration|deployment\.kubernetes\.io\/revision|deprecated\.daemonset\.template\.generation|pv\.kubernetes\.io\/.*|volume\.(beta\.)?kubernetes\.io\/(storage-provisioner|selected-node))$/;
const KUBERNETES_LABELS = /^(kubernetes\.io\/metadata\.name|(batch\.kubernetes\.io\/)?(controller-uid|job-name))$/;

function isServerAnnotation(key: string): boolean {
  return CONTROLLER_ANNOTATIONS.includes(key) || KUBERNETES_ANNOTATIONS.test(key);
}

function isServerLabel(key: string): boolean {
  return key === FLUX_OWNER || key === FLUX_OWNER_NAMESPACE || KUBERNETES_LABELS.test(key);
}

/** Whether an object was read from a cluster, as by `kubectl get -o yaml`. */
function isDump({ metadata }: KubeObject): boolean {
  return ['uid', 'resourceVersion', 'managedFields', 'creationTimestamp'].some((key) => metadata[key]);
}

/** The kind of the controller that made a dumped object, and would make it again. */
export function makerOf(object: KubeObject): string | undefined {
  if (!isDump(object)) return undefined;
  const owner = listAt(object, 'metadata', 'ownerReferences').find((one) => at(one, 'controller'));
  const isBuiltIn = typeOf(object) === 'core/ConfigMap' && object.metadata.name === 'kube-root-ca.crt';
  return textAt(owner, 'kind') ?? (isBuiltIn || typeOf(object) === 'core/Endpoints' ? 'cluster' : undefined);
}

/** A copy without what the API server and controllers have written. Defaults stay, since they cannot be told from values that the user set. */
export function withoutServerFields(original: KubeObject): KubeObject {
  const object = structuredClone(original);
  const template = podTemplatePath(object) ?? ['spec', 'template'];
  for (const path of [['metadata'], [...template, 'metadata'], ['spec', 'jobTemplate', 'metadata']]) {
    // Go writes this into every manifest that it generates.
    if (at(object, ...path, 'creationTimestamp') === null) drop(object, path, (key) => key === 'creationTimestamp');
  }

  if (isDump(original)) {
    drop(object, [], (key) => key === 'status');
    drop(object, ['metadata'], (key) => METADATA.includes(key));
    drop(object, ['metadata', 'annotations'], isServerAnnotation);
    drop(object, ['metadata', 'labels'], isServerLabel);

    const type = typeOf(object);
    if (type === 'core/Namespace') drop(object, [], (key) => key === 'spec');
    if (type === 'core/Service' && textAt(object, 'spec', 'clusterIP') !== 'None') {
      drop(object, ['spec'], (key) => key === 'clusterIP' || key === 'clusterIPs');
    }
    if (type === 'batch/Job' && !at(object, 'spec', 'manualSelector')) {
      drop(object, ['spec'], (key) => key === 'selector');
      drop(object, [...template, 'metadata', 'labels'], isServerLabel);
    }
  }
  const isEmpty = (value: Json | undefined): boolean => Object.keys(value ?? {}).length === 0;
  drop(object, ['metadata'], (key) => ['labels', 'annotations'].includes(key) && isEmpty(object.metadata[key]));
  return object;
}

function drop(object: KubeObject, path: FieldPath, isDropped: (key: string) => boolean): void {
  const map = at(object, ...path);
  if (isMap(map)) for (const key of Object.keys(map).filter(isDropped)) delete map[key];
}
