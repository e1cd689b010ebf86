import { isDns1035Label } from '../../manifest/names';
import { typeOf } from '../../manifest/object';
import type { Rule } from '../rule';

/** Common kinds by group. One of these in other capitals would slip past every rule that is about it. */
const COMMON_KINDS: Readonly<Record<string, readonly string[]>> = {
  core: ['ConfigMap', 'Namespace', 'PersistentVolumeClaim', 'Pod', 'Secret', 'Service', 'ServiceAccount'],
  apps: ['DaemonSet', 'Deployment', 'ReplicaSet', 'StatefulSet'],
  autoscaling: ['HorizontalPodAutoscaler'],
  batch: ['CronJob', 'Job'],
  policy: ['PodDisruptionBudget'],
  'networking.k8s.io': ['Ingress', 'NetworkPolicy'],
  'rbac.authorization.k8s.io': ['ClusterRole', 'ClusterRoleBinding', 'Role', 'RoleBinding'],
  'flagger.app': ['AlertProvider', 'Canary', 'MetricTemplate'],
  'gateway.networking.k8s.io': ['Gateway', 'HTTPRoute', 'ReferenceGrant'],
  'helm.toolkit.fluxcd.io': ['HelmRelease'],
  'image.toolkit.fluxcd.io': ['ImagePolicy', 'ImageRepository', 'ImageUpdateAutomation'],
  'keda.sh': ['ScaledObject'],
  'kustomize.toolkit.fluxcd.io': ['Kustomization'],
  'networking.istio.io': ['DestinationRule', 'Gateway', 'VirtualService'],
  'serving.knative.dev': ['Configuration', 'DomainMapping', 'Route', 'Service'],
  'source.toolkit.fluxcd.io': ['Bucket', 'GitRepository', 'HelmRepository', 'OCIRepository'],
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
