import { isDns1035Label } from '../../base/names';
import {
  FLAGGER_GROUP,
  GATEWAY_GROUP,
  HELM_GROUP,
  IMAGE_GROUP,
  KNATIVE_SERVING_GROUP,
  KUSTOMIZE_GROUP,
  SOURCE_GROUP,
} from '../../kube/api-groups';
import { typeOf } from '../../kube/object';
import type { Rule } from '../core/rule';

/** Common kinds by group. With the wrong capitals, one of these would be missed by every rule for that kind. */
const COMMON_KINDS: Readonly<Record<string, readonly string[]>> = {
  core: ['ConfigMap', 'Namespace', 'PersistentVolumeClaim', 'Pod', 'Secret', 'Service', 'ServiceAccount'],
  apps: ['DaemonSet', 'Deployment', 'ReplicaSet', 'StatefulSet'],
  autoscaling: ['HorizontalPodAutoscaler'],
  batch: ['CronJob', 'Job'],
  policy: ['PodDisruptionBudget'],
  'networking.k8s.io': ['Ingress', 'NetworkPolicy'],
  'rbac.authorization.k8s.io': ['ClusterRole', 'ClusterRoleBinding', 'Role', 'RoleBinding'],
  [FLAGGER_GROUP]: ['AlertProvider', 'Canary', 'MetricTemplate'],
  [GATEWAY_GROUP]: ['Gateway', 'HTTPRoute', 'ReferenceGrant'],
  [HELM_GROUP]: ['HelmRelease'],
  [IMAGE_GROUP]: ['ImagePolicy', 'ImageRepository', 'ImageUpdateAutomation'],
  'keda.sh': ['ScaledObject'],
  [KUSTOMIZE_GROUP]: ['Kustomization'],
  'networking.istio.io': ['DestinationRule', 'Gateway', 'VirtualService'],
  [KNATIVE_SERVING_GROUP]: ['Configuration', 'DomainMapping', 'Route', 'Service'],
  [SOURCE_GROUP]: ['Bucket', 'GitRepository', 'HelmRepository', 'OCIRepository'],
};

const BY_TYPE: ReadonlyMap<string, string> = new Map(
  Object.entries(COMMON_KINDS).flatMap(([group, kinds]) =>
    kinds.flatMap((kind): [string, string][] => [
      [`${group}/${kind}`, kind],
      [`${group}/${kind.toLowerCase()}`, kind],
    ]),
  ),
);

export const invalidKind: Rule = {
  id: 'kubernetes/invalid-kind',
  severity: 'error',
  summary: 'A kind has the wrong capitals, or a character that no kind can have.',
  types: 'all',
  *check(object) {
    const { kind } = object;
    const type = typeOf(object);
    if (BY_TYPE.get(type) === kind) return;

    const group = type.slice(0, type.indexOf('/'));
    const meant = BY_TYPE.get(`${group}/${kind.toLowerCase().replace(/[^a-z\d]/g, '')}`);
    if (!meant && isDns1035Label(kind.toLowerCase())) return;
    yield {
      field: ['kind'],
      message: `The API server knows no kind '${kind}'.`,
      fix: meant ? `Write '${meant}'.` : 'Write the kind as `kubectl api-resources` shows it.',
    };
  },
};
