import { manifest, web } from '../commands/plan/commits';

type Manifest = ReturnType<typeof manifest>;

const pod = (container: object = {}, spec: object = {}, labels: object = { app: 'web' }) => ({
  metadata: { labels },
  spec: { containers: [{ name: 'main', image: 'app:1', ...container }], ...spec },
});
export const job = (container: object = {}, spec: object = {}, metadata: object = {}) =>
  manifest(
    'batch/v1/Job',
    'migrate',
    { spec: { template: pod(container, { restartPolicy: 'Never' }), ...spec } },
    metadata,
  );
const claim = (storage: string, spec: object = {}) => ({
  accessModes: ['ReadWriteOnce'],
  resources: { requests: { storage } },
  ...spec,
});
const set = (spec: object = {}, storage = '1Gi', inClaim: object = {}) =>
  manifest('apps/v1/StatefulSet', 'db', {
    spec: {
      ...{ serviceName: 'db', selector: { matchLabels: { app: 'web' } }, template: pod() },
      volumeClaimTemplates: [{ metadata: { name: 'data' }, spec: claim(storage, inClaim) }],
      ...spec,
    },
  });
const service = (spec: object = {}) => manifest('v1/Service', 'web', { spec: { ports: [{ port: 80 }], ...spec } });
const binding = (role: string, user = 'ann') =>
  manifest('rbac.authorization.k8s.io/v1/RoleBinding', 'read', {
    roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'ClusterRole', name: role },
    subjects: [{ kind: 'User', name: user }],
  });
const config = (value: string, immutable?: boolean) =>
  manifest('v1/ConfigMap', 'settings', { data: { value }, immutable });
const secret = (rest: object) => manifest('v1/Secret', 'token', rest);
const volume = (storage: string, spec?: object) =>
  manifest('v1/PersistentVolumeClaim', 'data', { spec: claim(storage, spec) });
const clusterWide = (type: string) => (rest: object) => manifest(type, 'fast', rest, { namespace: undefined });
const [storageClass, priority] = ['storage.k8s.io/v1/StorageClass', 'scheduling.k8s.io/v1/PriorityClass'].map(
  clusterWide,
);
const tiered = { app: 'web', tier: 'front' };

/** Updates that the API server refuses. A cluster test holds both lists against the real one. */
export const REFUSED: Record<string, [Manifest, Manifest]> = {
  "a Deployment's selector": [web(), web({ labels: tiered, spec: { selector: { matchLabels: tiered } } })],
  "a Job's image": [job(), job({ image: 'app:2' })],
  "a Job's pod labels": [job(), job({}, { template: pod({}, { restartPolicy: 'Never' }, tiered) })],
  "a Job's completions": [job({}, { completions: 1 }), job({}, { completions: 2 })],
  "a Job's pull policy": [job(), job({ imagePullPolicy: 'Always' })],
  "a StatefulSet's claim size": [set(), set({}, '2Gi')],
  "a StatefulSet's Service": [set(), set({ serviceName: 'other' })],
  "a StatefulSet's pod management": [set(), set({ podManagementPolicy: 'Parallel' })],
  'a Service that turns headless': [service(), service({ clusterIP: 'None' })],
  "a binding's role": [binding('view'), binding('edit')],
  "an immutable ConfigMap's data": [config('a', true), config('b', true)],
  'a ConfigMap that is no longer immutable': [config('a', true), config('a', false)],
  "an immutable Secret's data": [
    secret({ immutable: true, stringData: { a: '1' } }),
    secret({ immutable: true, stringData: { a: '2' } }),
  ],
  "a Secret's type": [
    secret({ stringData: { username: 'a' } }),
    secret({ type: 'kubernetes.io/basic-auth', stringData: { username: 'a' } }),
  ],
  "a claim's class": [volume('1Gi', { storageClassName: 'a' }), volume('1Gi', { storageClassName: 'b' })],
  "a claim's access modes": [volume('1Gi'), volume('1Gi', { accessModes: ['ReadWriteMany'] })],
  'a claim that shrinks': [volume('2Gi'), volume('1Gi')],
  "a StorageClass's parameters": [
    storageClass({ provisioner: 'a.io/b' }),
    storageClass({ provisioner: 'a.io/b', parameters: { type: 'ssd' } }),
  ],
  "a PriorityClass's value": [priority({ value: 1 }), priority({ value: 2 })],
};

/** Near misses, which it accepts. */
export const ACCEPTED: Record<string, [Manifest, Manifest]> = {
  "a Deployment's pod labels": [web(), web({ labels: tiered, image: 'web:2' })],
  "a Job's limits on time and tries": [job(), job({}, { backoffLimit: 1, activeDeadlineSeconds: 60 })],
  "a Job's defaults, written out": [
    job({ ports: [{ containerPort: 80 }] }),
    job(
      { imagePullPolicy: 'IfNotPresent', ports: [{ containerPort: 80, protocol: 'TCP' }], resources: {}, args: [] },
      { completions: 1, completionMode: 'NonIndexed' },
    ),
  ],
  "a Job's amounts, respelt": [
    job({ resources: { limits: { cpu: '1', memory: '1Gi' } } }),
    job({ resources: { limits: { cpu: '1000m', memory: '1024Mi' } } }),
  ],
  "a StatefulSet's image and defaults": [
    set(),
    set({ template: pod({ image: 'app:2' }), podManagementPolicy: 'OrderedReady' }, '1Gi', {
      volumeMode: 'Filesystem',
    }),
  ],
  "a Service's type": [service(), service({ type: 'NodePort' })],
  "a headless Service's address, left out": [service({ clusterIP: 'None' }), service()],
  "a binding's subjects": [binding('view'), binding('view', 'bob')],
  'a ConfigMap that changes as it turns immutable': [config('a'), config('b', true)],
  "an immutable Secret's value, in base64": [
    secret({ immutable: true, stringData: { a: '1' } }),
    secret({ immutable: true, type: 'Opaque', data: { a: 'MQ==' } }),
  ],
  "a claim's first class": [volume('1Gi'), volume('1Gi', { storageClassName: 'a' })],
  "a StorageClass's expansion and defaults": [
    storageClass({ provisioner: 'a.io/b' }),
    storageClass({ provisioner: 'a.io/b', allowVolumeExpansion: true, reclaimPolicy: 'Delete' }),
  ],
};
