import { Duration, Size } from 'cdk8s';
import {
  KnativeDomainMapping,
  KnativeFrontEnd,
  KnativeRoute,
  KnativeService,
  type KnativeTemplateOptions,
} from 'cdk8s-rollouts';
import { FEATURES } from '../../../lib/systems/knative/features';
import { shop, synth } from '../../support/app';

const timing = {
  initialDelay: Duration.seconds(1),
  period: Duration.seconds(5),
  timeout: Duration.seconds(2),
  successThreshold: 1,
  failureThreshold: 4,
};
const probes = (handler: object) => {
  const probe = { ...timing, ...handler };
  return { readinessProbe: probe, livenessProbe: probe, startupProbe: probe };
};
const files = { items: [{ key: 'a', path: 'a', mode: 0o400 }], optional: true };

const volumes: KnativeTemplateOptions['volumes'] = [
  { name: 'secret', secret: 'keys', defaultMode: 0o440, ...files },
  { name: 'config', configMap: 'settings', defaultMode: 0o440, ...files },
  {
    name: 'projected',
    defaultMode: 0o440,
    projected: [
      { secret: 'keys', ...files },
      { configMap: 'settings', ...files },
      { serviceAccountToken: { path: 'token', audience: 'vault', expirationSeconds: 600 } },
      { downwardAPI: [{ path: 'name', fieldPath: 'metadata.name' }] },
    ],
  },
  { name: 'scratch', emptyDir: { medium: 'Memory', sizeLimit: Size.mebibytes(64) } },
  { name: 'data', persistentVolumeClaim: 'data' },
  { name: 'host', hostPath: { path: '/etc/ssl' } },
  { name: 'model', image: { reference: 'ghcr.io/acme/model:1' } },
  { name: 'vault', csi: { driver: 'secrets-store.csi.k8s.io', readOnly: true } },
];

const template: KnativeTemplateOptions = {
  container: {
    name: 'web',
    image: 'ghcr.io/acme/web:1',
    imagePullPolicy: 'IfNotPresent',
    port: 8081,
    protocol: 'h2c',
    command: ['serve'],
    args: ['--fast'],
    workingDir: '/app',
    env: {
      MODE: 'on',
      KEY: { secret: 'keys', key: 'a', optional: true },
      SETTING: { configMap: 'settings', key: 'a', optional: true },
      POD: { fieldPath: 'metadata.name' },
      CPUS: { resource: 'limits.cpu' },
    },
    envFrom: [
      { secret: 'keys', prefix: 'S_', optional: true },
      { configMap: 'settings', optional: true },
    ],
    resources: { requests: { cpu: 0.25 }, limits: { memory: Size.mebibytes(256) } },
    volumeMounts: volumes.map(({ name }) => ({ name, mountPath: `/mnt/${name}`, subPath: 'a' })),
    securityContext: {
      runAsUser: 1000,
      runAsGroup: 1000,
      runAsNonRoot: true,
      allowPrivilegeEscalation: false,
      readOnlyRootFilesystem: true,
      capabilities: { add: ['NET_BIND_SERVICE'], drop: ['ALL'] },
      seccompProfile: { type: 'Localhost', localhostProfile: 'web.json' },
    },
    ...probes({ httpGet: { path: '/up', port: 'h2c', host: 'localhost', scheme: 'HTTP', headers: { Probe: 'yes' } } }),
  },
  sidecars: [
    { tcpSocket: { port: 7001, host: 'localhost' } },
    { exec: { command: ['true'] } },
    { grpc: { port: 7002 } },
  ].map((handler) => ({ image: 'ghcr.io/acme/helper:1', ...probes(handler) })),
  initContainers: [{ image: 'ghcr.io/acme/warm:1' }],
  volumes,
  autoscaling: {
    minScale: 1,
    maxScale: 9,
    initialScale: 2,
    activationScale: 3,
    class: 'kpa',
    metric: 'rps',
    target: 150,
    targetUtilizationPercentage: 80,
    targetBurstCapacity: -1,
    window: Duration.minutes(2),
    panicWindowPercentage: 20,
    panicThresholdPercentage: 150,
    scaleDownDelay: Duration.hours(1),
    scaleToZeroPodRetentionPeriod: Duration.seconds(65),
    metricAggregationAlgorithm: 'weighted-exponential',
  },
  containerConcurrency: 50,
  timeout: Duration.minutes(2),
  responseStartTimeout: Duration.seconds(30),
  idleTimeout: Duration.seconds(40),
  progressDeadline: Duration.minutes(3),
  enableServiceLinks: false,
  automountServiceAccountToken: false,
  serviceAccount: 'web',
  imagePullSecrets: ['registry'],
  podSecurityContext: { fsGroup: 1000 },
  podLabels: { team: 'shop' },
  podAnnotations: { 'serving.knative.dev/no-gc': 'true' },
  nodeSelector: { pool: 'web' },
  tolerations: [{ key: 'web', operator: 'Exists' }],
  affinity: { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [{ topologyKey: 'zone' }] } },
  topologySpreadConstraints: [{ maxSkew: 1, topologyKey: 'zone', whenUnsatisfiable: 'ScheduleAnyway' }],
  priorityClassName: 'high',
  runtimeClassName: 'gvisor',
  schedulerName: 'packer',
  hostAliases: [{ ip: '10.0.0.1', hostnames: ['db'] }],
  dnsPolicy: 'None',
  dnsConfig: { nameservers: ['10.0.0.2'], searches: ['acme.internal'], options: [{ name: 'ndots', value: '1' }] },
  hostIPC: false,
  hostPID: false,
  hostNetwork: false,
  shareProcessNamespace: true,
};

/** Synthesizes each Knative construct with every prop, for a cluster that has every feature on. */
export function synthEveryProp() {
  const features = Object.fromEntries(FEATURES.map((feature) => [feature, 'enabled']));
  const { app, chart } = shop({ cluster: { knative: { version: '1.23', ingress: 'kourier', features } } });
  const routing = {
    labels: { team: 'shop' },
    annotations: { owner: 'shop' },
    visibility: 'cluster-local',
    rolloutDuration: Duration.minutes(5),
    tagHeaderRouting: true,
  } as const;

  const target = new KnativeService(chart, 'web', {
    ...template,
    ...routing,
    revision: { hash: true },
    traffic: [
      { percent: 10, tag: 'candidate' },
      { percent: 90, latestRevision: true },
    ],
  });
  const docs = new KnativeRoute(chart, 'docs', {
    ...routing,
    traffic: [{ ...template, percent: 100, tag: 'stable' }],
    drained: [{ version: 'v1', container: { image: 'ghcr.io/acme/docs:1' } }],
  });
  // The ClusterDomainClaim is not among the CRDs that tests have.
  new KnativeDomainMapping(chart, 'host', { host: 'docs.example.com', target: docs, tlsSecret: 'tls', claim: false });

  const headers = { 'X-Beta': { exact: 'yes' }, 'X-Plan': { prefix: 'pro' }, 'User-Agent': { regex: '.*Firefox.*' } };
  const match = [{ tag: 'candidate', headers, cookie: { name: 'beta', value: '1' } }];
  for (const selectBy of ['host', 'header'] as const) {
    const common = { target, hosts: ['shop.example.com', '*.example.org'], match, selectBy };
    new KnativeFrontEnd(chart, `istio-${selectBy}`, {
      ...common,
      provider: 'istio',
      gateways: ['istio-system/public'],
    });
    const gatewayRefs = [{ name: 'public', namespace: 'gateways', sectionName: 'https' }];
    new KnativeFrontEnd(chart, `gateway-${selectBy}`, { ...common, provider: 'gatewayapi:v1', gatewayRefs });
  }
  return synth(app);
}
