import { Duration, JsonPatch, Testing } from 'cdk8s';
import { type KnativeCluster, KnativeService, type KnativeServiceProps } from 'cdk8s-rollouts';
import { describe, expect, test } from 'vitest';
import { errorsOf, shop, synth } from '../../support/app';
import { synthEveryProp } from './every-prop';

const container = { image: 'ghcr.io/acme/web:1' };

function web(props: Partial<KnativeServiceProps> = {}, knative?: KnativeCluster) {
  const { app, chart } = shop({ cluster: { knative } });
  const service = new KnativeService(chart, 'web', { container, ...props });
  return { app, service, object: () => synth(app).one('Service') };
}

test('a container alone gives a Service with nothing else, so that another owner can have the traffic', () => {
  expect(web().object()).toEqual({
    apiVersion: 'serving.knative.dev/v1',
    kind: 'Service',
    metadata: { name: 'web', namespace: 'shop' },
    spec: { template: { spec: { containers: [container] } } },
  });
});

test('it works under a plain App, rules included', () => {
  const [good, bad] = [Testing.chart(), Testing.chart()];
  new KnativeService(good, 'id', { name: 'web', container, traffic: [{ percent: 100 }] });
  new KnativeService(bad, 'web', { container, traffic: [{ percent: 90 }] });

  expect(Testing.synth(good)).toMatchObject([
    { metadata: { name: 'web' }, spec: { traffic: [{ latestRevision: true }] } },
  ]);
  expect(() => Testing.synth(bad)).toThrow(/test\/web, traffic = .*\[knative\/traffic-total\]/);
});

test('every prop together gives no finding', () => {
  expect(synthEveryProp().warnings).toBe('');
});

test('autoscaling, timeouts, visibility and the rollout duration land where Knative reads them', () => {
  const { metadata, spec } = web({
    autoscaling: { class: 'hpa', metric: 'cpu', minScale: 0, scaleToZeroPodRetentionPeriod: Duration.seconds(90) },
    timeout: Duration.minutes(2),
    progressDeadline: Duration.minutes(3),
    visibility: 'cluster-local',
    rolloutDuration: Duration.minutes(5),
  }).object();

  expect(metadata.labels).toEqual({ 'networking.knative.dev/visibility': 'cluster-local' });
  expect(metadata.annotations).toEqual({ 'serving.knative.dev/rollout-duration': '5m' });
  expect(spec.template.spec.timeoutSeconds).toBe(120);
  expect(spec.template.metadata.annotations).toEqual({
    'autoscaling.knative.dev/class': 'hpa.autoscaling.knative.dev',
    'autoscaling.knative.dev/metric': 'cpu',
    'autoscaling.knative.dev/min-scale': '0',
    'autoscaling.knative.dev/scale-to-zero-pod-retention-period': '90s',
    'serving.knative.dev/progress-deadline': '3m',
  });
});

test('beside a sidecar, the serving container declares its port even if that is the default', () => {
  const { containers } = web({ sidecars: [container] }).object().spec.template.spec;

  expect(containers.map(({ ports }) => ports)).toEqual([[{ containerPort: 8080 }], undefined]);
});

describe('traffic', () => {
  test('a target with no revision is the named template, and the latest revision is another thing', () => {
    const { app } = web({
      revision: 'v7',
      traffic: [
        { revision: 'v6', percent: 90, tag: 'stable' },
        { percent: 10, tag: 'candidate' },
        { latestRevision: true, percent: 0, tag: 'latest' },
      ],
    });

    const { one, warnings } = synth(app);

    expect(one('Service').spec.traffic).toEqual([
      { revisionName: 'web-v6', percent: 90, tag: 'stable' },
      { revisionName: 'web-v7', percent: 10, tag: 'candidate' },
      { latestRevision: true, percent: 0, tag: 'latest' },
    ]);
    expect(warnings).toMatch(
      /^warning: shop\/web, traffic\[0\].revision = 'web-v6' \[knative\/revision-not-in-git\]\n.*\n.*KnativeRoute.*\n\n$/,
    );
  });

  test('a revision can be given by its full name', () => {
    const { spec } = web({ revision: 'web-v7', traffic: [{ revision: 'web-v7', percent: 100 }] }).object();

    expect([spec.template.metadata.name, spec.traffic[0].revisionName]).toEqual(['web-v7', 'web-v7']);
  });
});

describe('revision names', () => {
  const hashed = (props: Partial<KnativeServiceProps> = {}) =>
    web({ revision: { hash: true }, traffic: [{ percent: 100 }], ...props });
  const nameOf = ({ object }) => object().spec.template.metadata.name;

  test('the hash changes with the template, its annotations included, and with nothing else', () => {
    const name = nameOf(hashed());

    expect(name).toMatch(/^web-[0-9a-f]{10}$/);
    expect(nameOf(hashed({ labels: { a: 'b' }, traffic: [{ percent: 100, tag: 'a' }] }))).toBe(name);
    expect(nameOf(hashed({ container: { image: 'ghcr.io/acme/web:2' } }))).not.toBe(name);
    expect(nameOf(hashed({ autoscaling: { minScale: 1 } }))).not.toBe(name);
  });

  test('the hash is taken after JSON patches, and the traffic follows it', () => {
    const patched = hashed();
    patched.service.apiObject.addJsonPatch(JsonPatch.add('/spec/template/spec/containers/0/args', ['-v']));

    expect(nameOf(patched)).toBe(nameOf(hashed({ container: { ...container, args: ['-v'] } })));
    expect(patched.object().spec.traffic).toEqual([{ revisionName: nameOf(patched), percent: 100 }]);
  });

  test("a named revision spells out all of Knative's container defaults", () => {
    const { spec } = web({
      revision: 'v1',
      container: {
        ...container,
        livenessProbe: { grpc: {} },
        readinessProbe: { period: Duration.seconds(5) },
        volumeMounts: [
          { name: 'keys', mountPath: '/keys' },
          { name: 'scratch', mountPath: '/scratch' },
        ],
      },
      sidecars: [container],
      volumes: [
        { name: 'keys', secret: 'keys' },
        { name: 'scratch', emptyDir: {} },
      ],
    }).object();

    expect(spec.template.spec.containers).toEqual([
      {
        ...container,
        name: 'user-container-0',
        ports: [{ containerPort: 8080 }],
        livenessProbe: { grpc: { port: 8080, service: '' } },
        readinessProbe: {
          tcpSocket: {},
          periodSeconds: 5,
          successThreshold: 1,
          failureThreshold: 3,
          timeoutSeconds: 1,
        },
        volumeMounts: [
          { name: 'keys', mountPath: '/keys', readOnly: true },
          { name: 'scratch', mountPath: '/scratch' },
        ],
      },
      { ...container, name: 'user-container-1' },
    ]);
  });

  test('so does one that a patch names, and the traffic follows that name', () => {
    const { service, object } = web({ traffic: [{ percent: 100 }] });
    service.apiObject.addJsonPatch(JsonPatch.add('/spec/template/metadata', { name: 'web-patched' }));

    expect(object().spec.template.spec.containers[0]).toMatchObject({
      name: 'user-container',
      readinessProbe: { successThreshold: 1 },
    });
    expect(object().spec.traffic[0].revisionName).toBe('web-patched');
  });

  test("it spells out the cluster's default resources and secure defaults too", () => {
    const { object } = web(
      { revision: 'v1', container: { ...container, port: 80, resources: { requests: { cpu: 1 } } } },
      {
        features: { 'secure-pod-defaults': 'enabled' },
        defaultResources: { requests: { cpu: '100m', memory: '64Mi' } },
      },
    );

    expect(object().spec.template.spec.containers[0]).toMatchObject({
      resources: { requests: { cpu: '1', memory: '64Mi' } },
      securityContext: {
        allowPrivilegeEscalation: false,
        capabilities: { add: ['NET_BIND_SERVICE'], drop: ['ALL'] },
        runAsNonRoot: true,
        seccompProfile: { type: 'RuntimeDefault' },
      },
    });
  });
});

describe('addresses', () => {
  const traffic = [{ percent: 100, tag: 'stable' }];

  test("they follow Knative's default templates", () => {
    const { service } = web({ traffic }, { domain: 'example.com' });

    expect([service.url, service.tagUrl('stable'), service.publicHost('stable')]).toEqual([
      'http://web.shop.svc.cluster.local',
      'http://stable-web.shop.svc.cluster.local',
      'stable-web.shop.example.com',
    ]);
  });

  test("they follow the cluster's templates, of which the domain template shapes only public hosts", () => {
    const { service } = web(
      { traffic },
      {
        domain: 'example.com',
        clusterDomain: 'k8s.acme',
        tagTemplate: '{{.Name}}-{{ .Tag }}',
        domainTemplate: '{{.Name}}-{{.Namespace}}.{{.Domain}}',
      },
    );

    expect([service.tagUrl('stable'), service.publicHost('stable')]).toEqual([
      'http://web-stable.shop.svc.k8s.acme',
      'web-stable-shop.example.com',
    ]);
  });

  test('the URL of a tag that does not exist, and a public host with no domain, are errors', () => {
    const { app, service } = web({ traffic });
    service.tagUrl('stabel');
    service.publicHost();

    expect(errorsOf(app).map(({ rule }) => rule)).toEqual(['knative/domain-unknown', 'knative/unknown-tag']);
  });

  test('a tag that comes at run time counts, even if it is announced after its URL was asked for', () => {
    const { app, service } = web();
    service.tagUrl('candidate');
    service.apiObject.metadata.addAnnotation('cdk8s-rollouts/tags', 'stable, candidate');

    expect(errorsOf(app)).toEqual([]);
  });
});

describe('faults', () => {
  test.each([
    [{ name: 'Web' }, 'name', 'kubernetes/invalid-name'],
    [{ revision: 'v1.2' }, 'revision', 'knative/invalid-revision-name'],
    [{ traffic: [{ percent: 99.5 }] }, 'traffic[0].percent', 'knative/invalid-percent'],
    [
      { traffic: [{ percent: 100, revision: 'a', latestRevision: true }] },
      'traffic[0].latestRevision',
      'knative/invalid-target',
    ],
    [{ container: { ...container, port: 8012 } }, 'container.port', 'knative/invalid-port'],
    [{ container: { ...container, env: { PORT: '80' } } }, 'container.env', 'knative/reserved-name'],
    [
      { container: { ...container, readinessProbe: { timeout: Duration.seconds(1) } } },
      'container.readinessProbe.timeout',
      'knative/invalid-probe',
    ],
    [{ sidecars: [container, { ...container, name: 'queue-proxy' }] }, 'sidecars[1].name', 'knative/reserved-name'],
    [{ autoscaling: { minScale: 3, maxScale: 2 } }, 'autoscaling.minScale', 'knative/invalid-autoscaling'],
    [{ timeout: Duration.hours(1) }, 'timeout', 'knative/over-limit'],
    [{ nodeSelector: { pool: 'a' } }, 'nodeSelector', 'knative/feature-off'],
    [{ tagHeaderRouting: true }, 'tagHeaderRouting', 'knative/tag-header-off'],
    [{ trafic: [] }, 'trafic', 'props/unknown'],
    [{ timeout: 30 }, 'timeout', 'props/invalid'],
  ])('%j names the prop %s', (props, prop, rule) => {
    const { app } = web(props as object, { features: {}, limits: {} });

    expect(errorsOf(app)).toMatchObject([{ path: 'shop/web', prop, rule }]);
  });

  test.each([undefined, null, {}, { name: 7, container }])(
    'after the props %j, later code runs on and adds no fault',
    (props) => {
      const { app, chart } = shop();
      const service = new KnativeService(chart, 'web', props as never);

      expect(service.tagUrl('stable')).toBe('http://stable-web.shop.svc.cluster.local');
      expect(errorsOf(app).map(({ rule }) => rule)).toEqual([expect.stringMatching(/^props\//)]);
    },
  );

  test('a misspelt feature flag of the cluster is refused', () => {
    const { app } = web({}, { features: { 'tag-header-routing': 'enabled', 'multi-container': 'true' } as never });

    expect(
      errorsOf(app)
        .map(({ rule }) => rule)
        .sort(),
    ).toEqual(['props/invalid', 'props/unknown']);
  });
});
