import { type Chart, Duration } from 'cdk8s';
import { AlertProvider, Canary, Metric, type MetricProvider, MetricTemplate, Webhook } from 'cdk8s-rollouts';
import { workload } from './fixtures';

const time = Duration.seconds(30);
const map = { a: 'b' };
const metadata = { labels: map, annotations: map };
const changes = { add: map, set: map, remove: ['c'] };
const texts = [{ exact: 'a' }, { prefix: 'a' }, { regex: 'a.*' }] as const;
const secret = 'credentials';
const address = 'https://metrics.example.com';

const METRIC_PROVIDERS: MetricProvider[] = [
  { type: 'prometheus', address, secret, headers: { 'X-Scope-OrgID': 'shop' }, insecureSkipVerify: true },
  { type: 'graphite', address },
  { type: 'influxdb', address, secret },
  { type: 'dynatrace', address, secret },
  { type: 'splunk', address, secret },
  { type: 'datadog', secret },
  { type: 'newrelic', secret },
  { type: 'stackdriver', secret },
  { type: 'cloudwatch', region: 'eu-west-1' },
  { type: 'keptn' },
  { type: 'externalmetrics' },
];

const HOOK_TYPES = [
  'confirm-rollout',
  'pre-rollout',
  'rollout',
  'confirm-traffic-increase',
  'confirm-promotion',
  'post-rollout',
  'rollback',
  'event',
] as const;

/** Uses every prop of every Flagger construct. */
export function declareEverything(chart: Chart) {
  const metrics = METRIC_PROVIDERS.map((provider) => {
    const template = new MetricTemplate(chart, provider.type, { provider, query: '{{ variables.a }}' });
    return Metric.fromTemplate({ template, min: 0.5, max: 1, interval: time, variables: map });
  });
  const providers = [
    ...(['slack', 'discord', 'rocket'] as const).map(
      (type) => new AlertProvider(chart, type, { type, secret, channel: 'releases', username: 'bot', proxy: address }),
    ),
    ...(['msteams', 'gchat'] as const).map((type) => new AlertProvider(chart, type, { type, address })),
  ];
  const hook = { url: address, timeout: time, retries: 2, metadata: map, insecureSkipVerify: true, muteAlert: true };
  const base = (name: string) => ({ target: workload(chart, name), port: 8080, analysis: { threshold: 3 } });

  new Canary(chart, 'weighted-canary', {
    ...base('weighted'),
    ...metadata,
    provider: 'istio',
    steps: { stepWeight: 10, maxWeight: 50 },
    stepWeightPromotion: 25,
    mirror: true,
    mirrorWeight: 50,
    sessionAffinity: {
      cookieName: 'canary',
      primaryCookieName: 'primary',
      maxAge: time,
      domain: 'example.com',
      path: '/',
      secure: true,
      httpOnly: true,
      partitioned: true,
      sameSite: 'Lax',
    },
    metricsServer: address,
    progressDeadline: time,
    suspend: true,
    autoscaler: {
      triggers: [
        {
          type: 'prometheus',
          name: 'a',
          metadata: { serverAddress: address, query: 'up', threshold: '1' },
          metricType: 'Value',
          authenticationRef: { name: 'a' },
        },
      ],
      minReplicas: 1,
      maxReplicas: 2,
      pollingInterval: time,
      cooldownPeriod: time,
    },
    primaryScalerQueries: map,
    primaryScalerReplicas: { minReplicas: 2, maxReplicas: 9 },
    disruptionBudget: { minAvailable: '50%' },
    analysis: {
      interval: time,
      threshold: 3,
      primaryReadyThreshold: 75,
      canaryReadyThreshold: 75,
      metrics: [...metrics, Metric.promql({ name: 'up', query: 'sum(up)', min: 1, prometheus: { address } })],
      webhooks: HOOK_TYPES.map((type) => Webhook.http({ name: type, type, ...hook })),
      alerts: providers.map((provider) => ({ provider, severity: 'warn' })),
    },
    service: {
      name: 'orders',
      portName: 'grpc',
      targetPort: 8080,
      appProtocol: 'grpc',
      portDiscovery: true,
      headless: true,
      trafficDistribution: 'PreferClose',
      apex: metadata,
      primary: metadata,
      canary: metadata,
      unmanagedMetadata: { labels: ['c'], annotations: ['c'] },
      hosts: ['shop.example.com'],
      gateways: ['mesh'],
      timeout: time,
      retries: { attempts: 3, perTryTimeout: Duration.millis(250), retryOn: '5xx' },
      headers: { request: changes, response: changes },
      match: texts.map((test) => ({
        name: 'route',
        uri: test,
        ignoreUriCase: true,
        method: test,
        scheme: test,
        authority: test,
        port: 80,
        gateways: ['mesh'],
        headers: { a: test },
        withoutHeaders: { b: test },
        queryParams: { a: test },
        sourceLabels: map,
        sourceNamespace: 'web',
      })),
      corsPolicy: {
        allowOrigin: ['*'],
        allowOrigins: texts,
        allowMethods: ['GET'],
        allowHeaders: ['a'],
        exposeHeaders: ['a'],
        allowCredentials: true,
        maxAge: time,
      },
      trafficPolicy: {
        connectionPool: {
          http: {
            h2UpgradePolicy: 'UPGRADE',
            http1MaxPendingRequests: 1,
            http2MaxRequests: 1,
            idleTimeout: time,
            maxRequestsPerConnection: 1,
            maxRetries: 1,
          },
        },
        loadBalancer: {
          consistentHash: {
            httpCookie: { name: 'a', path: '/', ttl: time },
            minimumRingSize: 1,
          },
          localityLbSetting: {
            enabled: true,
            distribute: [{ from: 'a', to: { b: 100 } }],
            failover: [{ from: 'a', to: 'b' }],
          },
          warmupDurationSecs: time,
        },
        outlierDetection: {
          baseEjectionTime: time,
          consecutive5xxErrors: 1,
          consecutiveErrors: 1,
          consecutiveGatewayErrors: 1,
          consecutiveLocalOriginFailures: 1,
          interval: time,
          maxEjectionPercent: 1,
          minHealthPercent: 1,
          splitExternalLocalOriginErrors: true,
        },
        tls: {
          mode: 'MUTUAL',
          caCertificates: '/a',
          clientCertificate: '/b',
          privateKey: '/c',
          sni: 'a',
          subjectAltNames: ['a'],
        },
      },
    },
  });
  new Canary(chart, 'matched-canary', {
    ...base('matched'),
    provider: 'istio',
    iterations: 5,
    match: texts.map((test) => ({ headers: { a: test }, queryParams: { a: test }, sourceLabels: map })),
    autoscaler: { minReplicas: 2, maxReplicas: 4, cpu: 70, memory: 80 },
    service: { delegation: true, trafficPolicy: { loadBalancer: { simple: 'LEAST_REQUEST' } } },
  });
  for (const [i, consistentHash] of [
    { httpHeaderName: 'a' },
    { httpQueryParameterName: 'a' },
    { useSourceIp: true },
  ].entries()) {
    const service = { trafficPolicy: { loadBalancer: { consistentHash } } };
    new Canary(chart, `hashed-${i}-canary`, { ...base(`hashed-${i}`), provider: 'istio', steps: [50], service });
  }

  const reference = { name: 'public', namespace: 'gateways', port: 443 };
  new Canary(chart, 'gateway-canary', {
    ...base('gateway'),
    provider: 'gatewayapi:v1',
    steps: [10, 50],
    skipAnalysis: true,
    service: {
      gatewayRefs: [{ ...reference, group: 'gateway.networking.k8s.io', kind: 'Gateway', sectionName: 'https' }],
      mirror: [{ backendRef: { ...reference, group: '', kind: 'Service' } }],
      rewrite: { uri: '/', authority: 'a', type: 'ReplaceFullPath' },
      backendTimeout: time,
    },
  });
  new Canary(chart, 'mesh-canary', {
    ...base('mesh'),
    provider: 'appmesh',
    iterations: 5,
    match: [{ headers: { a: { suffix: 'a' } } }],
    service: { meshName: 'global', backends: ['db'] },
  });
  new Canary(chart, 'nginx-canary', { ...base('nginx'), provider: 'nginx', steps: [50], ingress: 'shop' });
  new Canary(chart, 'apisix-canary', { ...base('apisix'), provider: 'apisix', steps: [50], route: 'shop' });
  const upstream = { name: 'shop', namespace: 'gloo-system' };
  new Canary(chart, 'gloo-canary', { ...base('gloo'), provider: 'gloo', steps: [50], upstream });
  new Canary(chart, 'agent-canary', {
    ...base('unused'),
    target: workload(chart, 'agent', {}, 'DaemonSet'),
    provider: 'kubernetes',
    iterations: 3,
  });
  new Canary(chart, 'plain-canary', {
    ...base('plain'),
    target: { kind: 'Service', name: 'plain' },
    provider: 'istio',
    steps: [50],
  });
}
