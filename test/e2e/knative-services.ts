import fc from 'fast-check';

// Values for fields of a Knative Service, sound and unsound, near each limit that Knative has. None says which it is.

const TEMPLATE = 'spec|template|metadata';
const POD = 'spec|template|spec';
const CONTAINER = `${POD}|containers|0`;
const scaling = (key: string) => `${TEMPLATE}|annotations|autoscaling.knative.dev/${key}`;
const image = 'registry.invalid/app:1';
const latest = (percent: unknown, more = {}) => ({ latestRevision: true, percent, ...more });
const mounted = (source: object, mount = {}) => ({
  volumes: [{ name: 'data', ...source }],
  containers: [{ image, volumeMounts: [{ name: 'data', mountPath: '/data', ...mount }] }],
});
const config = { configMap: { name: 'settings' } };
const beside = (sidecar: object) => [
  { name: 'main', image, ports: [{ containerPort: 8080 }] },
  { name: 'sidecar', image, ...sidecar },
];
const PROBES = [
  ...[{}, { tcpSocket: {} }, { httpGet: { path: '/' } }, { exec: { command: ['true'] } }, { grpc: { port: 8080 } }],
  ...[
    { httpGet: { port: 8080 } },
    { httpGet: { port: 'http' } },
    { httpGet: { port: 'admin' } },
    { tcpSocket: {}, httpGet: {} },
  ],
  ...[{ timeoutSeconds: 2 }, { failureThreshold: 2 }, { periodSeconds: 5, timeoutSeconds: 2 }, { periodSeconds: -1 }]
    .concat([
      { initialDelaySeconds: -1 },
      { initialDelaySeconds: 5 },
      { successThreshold: 2 },
      { periodSeconds: 5, failureThreshold: -1 },
    ])
    .map((settings) => ({ tcpSocket: {}, ...settings })),
];

/** By path, with `|` between keys. A map is merged over the pod's spec, and any other value replaces its field. */
const VALUES: Record<string, readonly unknown[]> = {
  'metadata|name': ['a', 'web-2', '2web', 'web.shop', 'w'.repeat(63), 'w'.repeat(64)],
  'metadata|labels|networking.knative.dev/visibility': ['cluster-local', 'private', ''],
  'metadata|labels|team': ['shop', 'a b'],
  'metadata|annotations|serving.knative.dev/rollout-duration': ['90s', '0s', '90', '1.5s', '-5s', '1h'],
  'metadata|annotations|autoscaling.knative.dev/min-scale': ['1'],
  'metadata|annotations|networking.knative.dev/ingress-class': ['kourier.ingress.networking.knative.dev'],
  'metadata|annotations|networking.knative.dev/unknown': ['true'],
  'metadata|annotations|serving.knative.dev/unknown': ['true'],
  [`${TEMPLATE}|name`]: ['web-v1', 'v1', 'web-V1', 'web-v1.2', `web-${'v'.repeat(59)}`, `web-${'v'.repeat(60)}`],
  [`${TEMPLATE}|labels|team`]: ['shop', 'a b'],
  [`${TEMPLATE}|annotations|serving.knative.dev/progress-deadline`]: ['60s', '60', '0.5s', '-1s'],
  [`${TEMPLATE}|annotations|serving.knative.dev/no-gc`]: ['true'],
  [`${TEMPLATE}|annotations|networking.knative.dev/visibility`]: ['cluster-local'],
  [`${TEMPLATE}|annotations|queue.sidecar.serving.knative.dev/cpu-resource-request`]: ['100m', 'much'],
  [scaling('min-scale')]: ['0', '3', '-1', '1.5', 'one', 1],
  [scaling('max-scale')]: ['0', '2', '10', '-1', '2147483648'],
  [scaling('initial-scale')]: ['0', '1', '-1'],
  [scaling('activation-scale')]: ['1', '2', '20'],
  [scaling('class')]: ['hpa.autoscaling.knative.dev', 'kpa.autoscaling.knative.dev', 'x.knative.dev', 'acme.example'],
  [scaling('metric')]: ['rps', 'concurrency', 'cpu', ''],
  [scaling('target')]: ['0.01', '0.001', '100', 'many'],
  [scaling('target-utilization-percentage')]: ['0', '1', '100', '101'],
  [scaling('target-burst-capacity')]: ['-1', '-2', '0', '200'],
  [scaling('panic-window-percentage')]: ['0.5', '1', '100', '101'],
  [scaling('panic-threshold-percentage')]: ['109', '110', '1000', '1001'],
  [scaling('window')]: ['5s', '6s', '1h', '61m', '6500ms', '60'],
  [scaling('scale-down-delay')]: ['0s', '15m', '2h', '1.5s'],
  [scaling('scale-to-zero-pod-retention-period')]: ['1.5s', '1h', '2h', '-1s'],
  [scaling('metric-aggregation-algorithm')]: ['linear', 'cubic'],
  'spec|traffic': [
    ...[[], [latest(100)], [latest(99)], [latest(101)], [latest('100')], [{ percent: 100 }], [latest(50), latest(50)]],
    ...['stable', 'v1.2', '1a', 'Canary', 't'.repeat(59), 't'.repeat(60), 't'.repeat(64)].map((tag) => [
      latest(100, { tag }),
    ]),
    [latest(50, { tag: 'a' }), latest(50, { tag: 'a' })],
    [latest(100), { tag: 'old', revisionName: 'web-v0' }],
    [latest(110), latest(-10, { tag: 'a' })],
    [latest(100, { revisionName: 'web-v0' })],
    [latest(100, { url: 'http://web.invalid' })],
    ...[
      { latestRevision: false },
      { configurationName: 'web' },
      { revisionName: 'web-v0' },
      { revisionName: 'other-v0' },
      { revisionName: 'a b' },
    ].map((target) => [{ percent: 100, ...target }]),
  ],
  [`${POD}|timeoutSeconds`]: [0, 30, 600, 601, -1],
  [`${POD}|responseStartTimeoutSeconds`]: [0, 30, 400, 601, -1],
  [`${POD}|idleTimeoutSeconds`]: [0, 30, 601, -1],
  [`${POD}|containerConcurrency`]: [0, 1, 1000, 1001, -1],
  [`${POD}|serviceAccountName`]: ['web', 'Web', 'shop/web'],
  [`${POD}|containers`]: [
    ...[
      [],
      [{}],
      [{ image }, { image }],
      beside({}),
      beside({ name: 'main' }),
      beside({ ports: [{ containerPort: 81 }] }),
    ],
    ...[beside({ readinessProbe: { tcpSocket: { port: 81 } } }), beside({ env: [{ name: 'PORT', value: '81' }] })],
  ],
  [POD]: [
    ...[{ restartPolicy: 'Always' }, { terminationGracePeriodSeconds: 5 }, { hostname: 'web' }, { hostNetwork: true }],
    ...[{ automountServiceAccountToken: true }, { automountServiceAccountToken: false }, { enableServiceLinks: true }],
    ...[{ nodeSelector: { disk: 'ssd' } }, { tolerations: [{ operator: 'Exists' }] }, { priorityClassName: 'high' }],
    ...[
      { securityContext: {} },
      { securityContext: { runAsNonRoot: true } },
      { dnsPolicy: 'Default' },
      { affinity: {} },
    ],
    ...[{ initContainers: [{ name: 'first', image }] }, { imagePullSecrets: [{ name: 'registry' }] }],
    ...[config, { secret: { secretName: 'key' } }, { emptyDir: {} }, { emptyDir: { medium: 'Memory' } }, {}]
      .concat([
        { persistentVolumeClaim: { claimName: 'data' } },
        { hostPath: { path: '/data' } },
        { ...config, emptyDir: {} },
      ])
      .concat([
        { projected: { sources: [config] } },
        { projected: { sources: [{ serviceAccountToken: { path: 'token' } }] } },
      ])
      .map((source) => mounted(source)),
    ...['/', '/dev', '/dev/log/', '/tmp', 'data'].map((mountPath) => mounted(config, { mountPath })),
    ...[{ readOnly: false }, { name: 'other' }, { subPath: 'a' }, { subPathExpr: 'a' }].map((mount) =>
      mounted(config, mount),
    ),
    { volumes: [{ name: 'data', ...config }] },
  ],
  [`${CONTAINER}|name`]: ['main', 'queue-proxy', 'Main', 'a_b'],
  [`${CONTAINER}|image`]: [
    '',
    'registry.invalid/App:1',
    'registry.invalid/app:a b',
    `registry.invalid/app@sha256:${'a'.repeat(64)}`,
    'registry.invalid/app@sha256:abc',
  ],
  [`${CONTAINER}|imagePullPolicy`]: ['Always', 'Sometimes'],
  [`${CONTAINER}|terminationMessagePolicy`]: ['FallbackToLogsOnError', 'Never'],
  [`${CONTAINER}|ports`]: [
    ...[80, 8012, 8022, 8112, 9090, 9091, 65535, 65536].map((containerPort) => [{ containerPort }]),
    ...[{ name: 'h2c' }, { name: 'http1' }, { name: 'http' }, { protocol: 'UDP' }, { hostPort: 80 }].map((more) => [
      { containerPort: 80, ...more },
    ]),
    [{ containerPort: 80 }, { containerPort: 81 }],
  ],
  [`${CONTAINER}|env`]: [
    ...['COLOUR', 'PORT', 'K_SERVICE', 'K_REVISION', 'K_SINK', ''].map((name) => [{ name, value: '1' }]),
    [{ name: 'A', value: 1 }],
    [{ name: 'A', valueFrom: { fieldRef: { fieldPath: 'metadata.name' } } }],
    [{ name: 'A', valueFrom: { secretKeyRef: { name: 'key', key: 'a' } } }],
  ],
  [`${CONTAINER}|envFrom`]: [[{ configMapRef: { name: 'settings' } }], [{ prefix: 'A_' }]],
  [`${CONTAINER}|resources`]: [
    { requests: { cpu: '100m' } },
    { limits: { memory: '1GB' } },
    { requests: { cpu: '2' }, limits: { cpu: '1' } },
  ],
  [`${CONTAINER}|securityContext`]: [
    ...[{ privileged: true }, { privileged: false }, { runAsUser: 1000 }, { runAsUser: -1 }, { procMount: 'Default' }],
    ...[
      { capabilities: { drop: ['ALL'] } },
      { capabilities: { add: ['NET_ADMIN'] } },
      { readOnlyRootFilesystem: true },
    ],
  ],
  [`${CONTAINER}|lifecycle`]: [{ preStop: { sleep: { seconds: 5 } } }],
  [`${CONTAINER}|tty`]: [true],
  [`${CONTAINER}|readinessProbe`]: PROBES,
  [`${CONTAINER}|livenessProbe`]: PROBES,
  [`${CONTAINER}|startupProbe`]: PROBES,
};

const CHANGES = Object.entries(VALUES).flatMap(([path, values]) => values.map((value) => ({ path, value })));

/** The smallest Service with one or two changes, which `changes` names. */
export function anyService(namespace: string) {
  return fc.array(fc.noBias(fc.constantFrom(...CHANGES)), { minLength: 1, maxLength: 2 }).map((changes) => {
    const service = {
      apiVersion: 'serving.knative.dev/v1',
      kind: 'Service',
      metadata: { name: 'web', namespace },
      spec: { template: { spec: { containers: [{ image }] } } },
    };
    for (const { path, value } of structuredClone(changes)) {
      const keys = path.split('|');
      const parent = keys.slice(0, -1).reduce((holder, key) => (holder[key] ??= {}), service);
      const last = String(keys.at(-1));
      parent[last] = path === POD ? { ...parent[last], ...Object(value) } : value;
    }
    return {
      service,
      changes: changes.map(({ path, value }) => `${path.split('|').at(-1)}=${JSON.stringify(value)}`).join(' with '),
    };
  });
}
