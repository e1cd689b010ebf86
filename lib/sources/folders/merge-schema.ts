import { at, isMap, isSet, type Json, type JsonObject, textAt } from '../../base/json';
import type { Patch } from '../files/item';
import type { Inputs } from './inputs';

// For its first strategic merge patch, kustomize loads the schema of all of Kubernetes, which takes most of a small
// build. All it needs from it is which lists are merged, and by what key. So it is given that for the common kinds.

const map = (properties: JsonObject): JsonObject => ({ type: 'object', properties });
const mergedBy = (keys: string[], items: JsonObject = {}): JsonObject => ({
  type: 'array',
  items,
  'x-kubernetes-patch-strategy': 'merge',
  'x-kubernetes-patch-merge-key': keys[0],
  'x-kubernetes-list-map-keys': keys.length > 1 ? keys : undefined,
});

const metadata = map({ finalizers: mergedBy([]), ownerReferences: mergedBy(['uid']) });
const status = map({ conditions: mergedBy(['type']) });
const ofContainer = {
  env: mergedBy(['name']),
  volumeMounts: mergedBy(['mountPath']),
  volumeDevices: mergedBy(['devicePath']),
};
const containers = mergedBy(['name'], map({ ...ofContainer, ports: mergedBy(['containerPort', 'protocol']) }));
const pod = map({
  containers,
  initContainers: containers,
  ephemeralContainers: mergedBy(['name'], map(ofContainer)),
  volumes: mergedBy(['name'], map({ ephemeral: map({ volumeClaimTemplate: map({ metadata }) }) })),
  imagePullSecrets: mergedBy(['name']),
  hostAliases: mergedBy(['ip']),
  topologySpreadConstraints: mergedBy(['topologyKey', 'whenUnsatisfiable']),
});
const spec = map({ template: map({ metadata, spec: pod }) });

/** The merged lists of each type beside those of `metadata`, as in kustomize's own schema. */
export const MERGED_LISTS: Readonly<Record<string, JsonObject>> = {
  'v1/ConfigMap': {},
  'v1/Namespace': { status },
  'v1/PersistentVolumeClaim': { status },
  'v1/Secret': {},
  'v1/Service': { spec: map({ ports: mergedBy(['port', 'protocol']) }), status },
  'v1/ServiceAccount': { secrets: mergedBy(['name']) },
  'apps/v1/DaemonSet': { spec, status },
  'apps/v1/Deployment': { spec, status },
  'apps/v1/StatefulSet': { spec, status },
  'batch/v1/CronJob': { spec: map({ jobTemplate: map({ metadata, spec }) }) },
  'batch/v1/Job': { spec, status },
  'networking.k8s.io/v1/Ingress': {},
  'networking.k8s.io/v1/NetworkPolicy': {},
  'rbac.authorization.k8s.io/v1/ClusterRole': {},
  'rbac.authorization.k8s.io/v1/ClusterRoleBinding': {},
  'rbac.authorization.k8s.io/v1/Role': {},
  'rbac.authorization.k8s.io/v1/RoleBinding': {},
};

/** A file for the `openapi` field of a `kustomization.yaml`. */
export const MERGE_SCHEMA = JSON.stringify({
  definitions: Object.fromEntries(
    Object.entries(MERGED_LISTS).map(([type, fields]) => {
      const [kind, version, group = ''] = type.split('/').reverse();
      return [kind, { ...map({ metadata, ...fields }), 'x-kubernetes-group-version-kind': [{ group, version, kind }] }];
    }),
  ),
});

/** Whether `MERGE_SCHEMA` gives a build the same result as kustomize's own. In doubt, it does not. */
export function fitsMergeSchema(overlay: JsonObject, inputs: Inputs, patches: readonly Patch[]): boolean {
  const hasMore = (one: Json): boolean =>
    isMap(one) && Object.keys(one).some((key) => /^(?:openapi|crds|transformers|generators)$/i.test(key));
  if (hasMore(overlay) || inputs.overlays.some(({ value }) => hasMore(value))) return false;

  const others = inputs.items.flatMap(({ object }) => (holdsOtherType(object) ? object.kind : []));
  return patches.every(({ target, documents }) =>
    documents().every(({ value }) => {
      if (Array.isArray(value)) return !value.some((one) => /^\/?(?:kind|apiVersion)?$/.test(`${at(one, 'path')}`));
      const kind = textAt(isSet(target) ? target : value, 'kind') ?? '';
      return !holdsOtherType(value) && (/^\w+$/.test(kind) ? !others.includes(kind) : others.length === 0);
    }),
  );
}

/** Whether this is, or has in it, an object of a type that only kustomize's own schema may know. */
function holdsOtherType(value: Json | undefined): boolean {
  if (!isMap(value)) return false;
  const { apiVersion, kind } = value;
  const isBuiltIn = typeof apiVersion === 'string' && /^[^.]+$|\.k8s\.io\//.test(apiVersion);
  // A reference to an object has only text in it.
  const isOther = isBuiltIn && !Object.hasOwn(MERGED_LISTS, `${apiVersion}/${kind}`);
  return Object.values(value).some((field) => (isOther ? typeof field === 'object' : holdsOtherType(field)));
}
