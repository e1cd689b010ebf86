import { textAt } from '../base/json';
import { entryIn } from '../base/maps';
import {
  FLAGGER_GROUP,
  GATEWAY_GROUP,
  HELM_GROUP,
  IMAGE_GROUP,
  KNATIVE_INTERNAL_NETWORKING_GROUP,
  KNATIVE_OPERATOR_GROUP,
  KNATIVE_SERVING_GROUP,
  KUSTOMIZE_GROUP,
  NOTIFICATION_GROUP,
  SOURCE_GROUP,
} from './api-groups';
import type { KubeObject } from './object';

const CLUSTER_SCOPED: Readonly<Record<string, readonly string[]>> = {
  core: ['Namespace', 'Node', 'PersistentVolume'],
  'admissionregistration.k8s.io': [
    'MutatingAdmissionPolicy',
    'MutatingAdmissionPolicyBinding',
    'MutatingWebhookConfiguration',
    'ValidatingAdmissionPolicy',
    'ValidatingAdmissionPolicyBinding',
    'ValidatingWebhookConfiguration',
  ],
  'apiextensions.k8s.io': ['CustomResourceDefinition'],
  'apiregistration.k8s.io': ['APIService'],
  'flowcontrol.apiserver.k8s.io': ['FlowSchema', 'PriorityLevelConfiguration'],
  [GATEWAY_GROUP]: ['GatewayClass'],
  [KNATIVE_INTERNAL_NETWORKING_GROUP]: ['ClusterDomainClaim'],
  'networking.k8s.io': ['IngressClass', 'ServiceCIDR'],
  'node.k8s.io': ['RuntimeClass'],
  'rbac.authorization.k8s.io': ['ClusterRole', 'ClusterRoleBinding'],
  'scheduling.k8s.io': ['PriorityClass'],
  'storage.k8s.io': ['CSIDriver', 'CSINode', 'StorageClass', 'VolumeAttachment', 'VolumeAttributesClass'],
  'cert-manager.io': ['ClusterIssuer'],
  'external-secrets.io': ['ClusterExternalSecret', 'ClusterSecretStore'],
  'keda.sh': ['ClusterTriggerAuthentication'],
};

/** Groups in which every kind that is not listed above lives in a namespace. */
const KNOWN_GROUPS = new Set([
  'core',
  'apps',
  'autoscaling',
  'batch',
  'policy',
  'networking.k8s.io',
  'rbac.authorization.k8s.io',
  FLAGGER_GROUP,
  GATEWAY_GROUP,
  HELM_GROUP,
  IMAGE_GROUP,
  'keda.sh',
  KUSTOMIZE_GROUP,
  'networking.istio.io',
  NOTIFICATION_GROUP,
  KNATIVE_OPERATOR_GROUP,
  KNATIVE_SERVING_GROUP,
  SOURCE_GROUP,
]);

/** Namespaces that every cluster with Flux has. */
export const BUILT_IN_NAMESPACES: readonly string[] = [
  'default',
  'flux-system',
  'kube-node-lease',
  'kube-public',
  'kube-system',
];

/** Where objects of a type live, or `undefined` for a type that only the cluster knows. */
export function scopeOf(type: string): 'cluster' | 'namespace' | undefined {
  return entryIn(scopes, type, findScope) ?? undefined;
}

const scopes = new Map<string, 'cluster' | 'namespace' | null>();

function findScope(type: string): 'cluster' | 'namespace' | null {
  const [group = '', kind = ''] = type.split('/');
  if (Object.hasOwn(CLUSTER_SCOPED, group) && CLUSTER_SCOPED[group]?.includes(kind)) return 'cluster';
  return KNOWN_GROUPS.has(group) ? 'namespace' : null;
}

export function clusterScopedCustomTypes(objects: readonly KubeObject[]): Set<string> {
  const definitions = objects.filter(
    (object) => object.kind === 'CustomResourceDefinition' && textAt(object, 'spec', 'scope') === 'Cluster',
  );
  return new Set(definitions.map((crd) => `${textAt(crd, 'spec', 'group')}/${textAt(crd, 'spec', 'names', 'kind')}`));
}
