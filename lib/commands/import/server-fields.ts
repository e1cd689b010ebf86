import { at, type FieldPath, isMap, type Json, listAt, textAt } from '../../base/json';
import { type KubeObject, typeOf } from '../../kube/object';
import { podTemplatePath } from '../../kube/pod-template';

const METADATA = [
  ...['uid', 'resourceVersion', 'generation', 'creationTimestamp', 'managedFields', 'selfLink', 'ownerReferences'],
  ...['finalizers', 'deletionTimestamp', 'deletionGracePeriodSeconds'],
];
const ANNOTATIONS =
  /^(kubectl\.kubernetes\.io\/last-applied-configuration|deployment\.kubernetes\.io\/revision|deprecated\.daemonset\.template\.generation|serving\.knative\.dev\/(creator|lastModifier)|flagger\.app\/primary-revision|reconcile\.fluxcd\.io\/requestedAt|pv\.kubernetes\.io\/.*|volume\.(beta\.)?kubernetes\.io\/(storage-provisioner|selected-node))$/;
const LABELS =
  /^(kustomize\.toolkit\.fluxcd\.io\/name(space)?|kubernetes\.io\/metadata\.name|(batch\.kubernetes\.io\/)?(controller-uid|job-name))$/;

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

/** A copy without what the API server and controllers have written. Defaults stay: nothing tells them from choices. */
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
    drop(object, ['metadata', 'annotations'], (key) => ANNOTATIONS.test(key));
    drop(object, ['metadata', 'labels'], (key) => LABELS.test(key));

    const type = typeOf(object);
    if (type === 'core/Namespace') drop(object, [], (key) => key === 'spec');
    if (type === 'core/Service' && textAt(object, 'spec', 'clusterIP') !== 'None') {
      drop(object, ['spec'], (key) => key === 'clusterIP' || key === 'clusterIPs');
    }
    if (type === 'batch/Job' && !at(object, 'spec', 'manualSelector')) {
      drop(object, ['spec'], (key) => key === 'selector');
      drop(object, [...template, 'metadata', 'labels'], (key) => LABELS.test(key));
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
