import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { ObjectIndex } from '../../../lib/kube/object-index';
import { runRules } from '../../../lib/rules/engine';
import { knativeRules } from '../../../lib/rules/knative';
import type { KnativeCluster } from '../../../lib/systems/knative/settings';
import { synthEveryProp } from '../../constructs/knative/every-prop';
import { findingsIn } from '../../support/rules';

const object = (apiVersion: string, kind: string, name: string, rest = {}, metadata = {}) => ({
  apiVersion,
  kind,
  metadata: { name, namespace: 'shop', ...metadata },
  ...rest,
});
const serving = (kind: string, name: string, spec: object, metadata = {}) =>
  object('serving.knative.dev/v1', kind, name, { spec }, metadata);

const image = { image: 'web:1' };
const spelt = { ...image, name: 'web', readinessProbe: { tcpSocket: {}, successThreshold: 1 } };
const template = (pod = {}, metadata = {}) => ({ template: { metadata, spec: { containers: [image], ...pod } } });
const service = (spec = {}, metadata = {}, name = 'web') =>
  serving('Service', name, { ...template(), ...spec }, metadata);
const named = (name: string, spec = {}, owner = 'web') =>
  service({ ...template({ containers: [spelt] }, { name }), ...spec }, {}, owner);
const traffic = (...targets: object[]) => service({ traffic: targets });
const tagged = (tag: unknown) => traffic({ percent: 100, tag });
const pinned = (revisionName: string) => named('web-b', { traffic: [{ revisionName, percent: 100 }] });
const route = (name: string, ...targets: object[]) => serving('Route', name, { traffic: targets });
const configuration = (name: string, metadata = {}) => serving('Configuration', name, template(), metadata);
const pod = (spec: object) => service(template(spec));
const container = (fields: object, spec = {}) => pod({ containers: [{ ...image, ...fields }], ...spec });
const port = { ports: [{ containerPort: 8080 }] };
const sidecar = (fields: object) =>
  pod({
    containers: [
      { ...image, ...port },
      { ...image, ...fields },
    ],
  });
const mounted = (source: object, mount = {}) =>
  container({ volumeMounts: [{ name: 'v', mountPath: '/v', ...mount }] }, { volumes: [{ name: 'v', ...source }] });
const onTemplate = (annotations: object) => service(template({}, { annotations }));
const prefixed = (values: object) =>
  Object.fromEntries(Object.entries(values).map(([key, value]) => [`autoscaling.knative.dev/${key}`, value]));
const scaling = (values: object) => onTemplate(prefixed(values));
const byHpa = (values: object) => scaling({ class: 'hpa.autoscaling.knative.dev', ...values });
const limited = (values: object) => service(template({ containerConcurrency: 10 }, { annotations: prefixed(values) }));
const annotated = (annotations: object, spec = {}) => service(spec, { annotations });
const gradual = (duration: string) => ({ 'serving.knative.dev/rollout-duration': duration });
const flags = (data: object) => object('v1', 'ConfigMap', 'config-features', { data });
const example = (value: string) =>
  object(
    'v1',
    'ConfigMap',
    'config-autoscaler',
    { data: { _example: `# A comment\n\nenable-scale-to-zero: "${value}"\n` } },
    { annotations: { 'knative.dev/example-checksum': 'bd21d282' } },
  );
const mapping = (name: string, namespace?: string) =>
  object('serving.knative.dev/v1beta1', 'DomainMapping', name, { spec: { ref: { name: 'web', namespace } } });

const virtualService = (rule: object, host = 'knative-local-gateway.istio-system.svc.cluster.local') =>
  object('networking.istio.io/v1', 'VirtualService', 'ab', {
    spec: { hosts: ['shop.example.com'], http: [{ route: [{ destination: { host } }], ...rule }] },
  });
const rewrite = (label: string) => ({ rewrite: { authority: `${label}.shop.svc.cluster.local` } });
const setsTag = (tag: string) =>
  virtualService({ ...rewrite('web'), headers: { request: { set: { 'knative-serving-tag': tag } } } });
const httpRoute = (name: string, hostname?: string) =>
  object('gateway.networking.k8s.io/v1', 'HTTPRoute', 'ab', {
    spec: {
      hostnames: ['shop.example.com'],
      rules: [{ backendRefs: [{ name }], filters: [{ urlRewrite: { hostname } }] }],
    },
  });
const metricTemplate = (query: string) => object('flagger.app/v1beta1', 'MetricTemplate', 'm', { spec: { query } });
const bounded = (max: number) =>
  object('flagger.app/v1beta1', 'Canary', 'web', {
    spec: {
      targetRef: { apiVersion: 'serving.knative.dev/v1' },
      analysis: { metrics: [{ templateRef: { name: 'm' }, thresholdRange: { max } }] },
    },
  });
const p99 = 'histogram_quantile(0.99, rate(http_server_request_duration_seconds_bucket[1m]))';

const STOCK: KnativeCluster = { version: '1.23', features: {}, limits: {} };
const on = (...features: string[]) => ({
  ...STOCK,
  features: Object.fromEntries(features.map((key) => [key, 'enabled'])),
});

function found(objects: object | object[], knative: KnativeCluster = STOCK) {
  return findingsIn([objects].flat(), { knative }).filter(({ rule }) => rule.startsWith('knative/'));
}
const severities = (objects: object | object[], knative: KnativeCluster) =>
  found(objects, knative).map(({ severity }) => severity);

type Objects = object | object[];
const hpa = { class: 'hpa.autoscaling.knative.dev' };
const kpa = { class: 'kpa.autoscaling.knative.dev' };
const privately = { 'networking.knative.dev/visibility': 'cluster-local' };
const account = object('v1', 'ServiceAccount', 'web');
const secret = { secret: { secretName: 'a' } };
const claim = (readOnly: boolean) => ({ persistentVolumeClaim: { claimName: 'a', readOnly } });
const canClaim = on('kubernetes.podspec-persistent-volume-claim');
const initMount = (readOnly?: boolean) =>
  pod({
    initContainers: [{ ...image, volumeMounts: [{ name: 'v', mountPath: '/v', readOnly }] }],
    volumes: [{ name: 'v', ...secret }],
  });

const CASES: [rule: string, what: string, fires: Objects, nearMiss: Objects, cluster?: KnativeCluster][] = [
  ['traffic-total', 'a missing share', traffic({ percent: 90 }, { tag: 'a' }), traffic({ percent: 100 }, { tag: 'a' })],
  ['traffic-total', 'a Route with no traffic', route('web'), traffic()],
  ['invalid-percent', 'a quoted share', traffic({ percent: '100' }), traffic({ percent: 100 })],
  ['invalid-percent', 'a share above 100', traffic({ percent: 101 }), traffic({ percent: 100 })],
  ['invalid-tag', 'a dot', tagged('v1.2'), tagged('v1-2')],
  ['invalid-tag', 'a number', tagged(1), tagged('')],
  [
    'duplicate-tag',
    'one tag twice',
    traffic({ percent: 100, tag: 'a' }, { tag: 'a' }),
    traffic({ percent: 100, tag: 'a' }, { tag: 'b' }),
  ],
  [
    'invalid-target',
    'latest and pinned',
    ...([true, false].map((latestRevision) =>
      named('web-b', { traffic: [{ revisionName: 'web-b', latestRevision, percent: 100 }] }),
    ) as [object, object]),
  ],
  [
    'invalid-target',
    'neither latest nor pinned',
    traffic({ latestRevision: false, percent: 100 }),
    traffic({ latestRevision: true, percent: 100 }),
  ],
  [
    'invalid-target',
    'a Configuration in a Service',
    traffic({ configurationName: 'a', percent: 100 }),
    [configuration('a'), route('web', { configurationName: 'a', percent: 100 })],
  ],
  ['invalid-target', 'a Route target with no name', route('web', { percent: 100 }), traffic({ percent: 100 })],
  ['invalid-target', 'a URL', traffic({ percent: 100, tag: 'a', url: 'http://a' }), tagged('a')],
  [
    'repeated-target',
    'the latest twice',
    traffic({ percent: 50 }, { percent: 50 }),
    named('web-b', { traffic: [{ percent: 50 }, { revisionName: 'web-b', percent: 50 }] }),
  ],
  ['invalid-revision-name', 'no prefix', named('web-a', {}, 'prod-web'), named('web-a')],
  ['invalid-revision-name', '64 characters', named('web-'.padEnd(64, 'a')), named('web-'.padEnd(63, 'a'))],
  ['named-revision-lacks-defaults', 'a bare container', service(template({}, { name: 'web-a' })), service()],
  ['named-revision-lacks-defaults', 'secure defaults', named('web-a'), service(), on('secure-pod-defaults')],
  ['revision-not-in-git', 'an earlier revision', pinned('web-a'), pinned('web-b')],
  [
    'revision-not-in-git',
    "a Route's revision",
    route('r', { revisionName: 'web-a', percent: 100 }),
    [named('web-a'), route('r', { revisionName: 'web-a', percent: 100 })],
  ],
  [
    'numbered-revision',
    'a generated name',
    pinned('web-00007'),
    named('web-00007', { traffic: [{ revisionName: 'web-00007', percent: 100 }] }),
  ],
  [
    'revision-not-owned',
    "another Service's",
    [pinned('web-old-a'), named('web-old-a', {}, 'web-old')],
    [pinned('web-b'), named('web-old-a', {}, 'web-old')],
  ],
  [
    'configuration-not-in-git',
    'a missing one',
    route('r', { configurationName: 'web', percent: 100 }),
    [service(), route('r', { configurationName: 'web', percent: 100 })],
  ],
  ['tag-host-too-long', '64 characters', tagged('a'.repeat(60)), tagged('a'.repeat(59))],
  [
    'tag-host-too-long',
    'a tag that comes at run time',
    annotated({ 'cdk8s-rollouts/tags': `a,${'b'.repeat(60)}` }),
    annotated({ 'cdk8s-rollouts/tags': 'a,b' }),
  ],
  [
    'name-clash',
    'a core Service',
    [service(), object('v1', 'Service', 'web')],
    [service(), object('v1', 'Service', 'web', {}, { namespace: 'other' })],
  ],
  [
    'name-clash',
    'a tag and a Service',
    [tagged('beta'), service({}, {}, 'beta-web')],
    [tagged('beta'), service({}, {}, 'web-beta')],
  ],
  [
    'name-clash',
    'a revision and a Service',
    [named('web-a'), service({}, {}, 'web-a')],
    [named('web-a'), configuration('web-a')],
  ],
  [
    'name-clash',
    'a Configuration and a Service',
    [service(), configuration('web')],
    [route('web', { configurationName: 'web', percent: 100 }), configuration('web')],
  ],
  [
    'visibility-ignored',
    'an annotation',
    annotated(privately),
    service({}, { labels: privately, annotations: privately }),
  ],
  [
    'visibility-ignored',
    'the old label',
    service({}, { labels: { 'serving.knative.dev/visibility': 'cluster-local' } }),
    service({}, { labels: privately }),
  ],
  ['invalid-domain-mapping', "the cluster's domain", mapping('a.svc.cluster.local'), mapping('a.example.local')],
  ['invalid-domain-mapping', 'another namespace', mapping('a.example.com', 'other'), mapping('a.example.com', 'shop')],
  [
    'no-image',
    'no container',
    pod({ containers: [] }),
    { ...pod({ containers: [] }), apiVersion: 'serving.knative.dev/v1alpha1' },
  ],
  ['no-image', 'no image', container({ image: '' }), container({})],
  ['invalid-port', 'a second port', sidecar({ ports: [{ containerPort: 81 }] }), sidecar({})],
  ['invalid-port', 'no port among two containers', pod({ containers: [image, image] }), pod({ containers: [image] })],
  [
    'invalid-port',
    'the name http',
    container({ ports: [{ name: 'http' }] }),
    container({ ports: [{ name: 'http1' }] }),
  ],
  [
    'invalid-port',
    'a reserved port',
    container({ ports: [{ containerPort: 9090 }] }),
    container({ ports: [{ containerPort: 8112 }] }),
  ],
  ['invalid-port', 'UDP', container({ ports: [{ protocol: 'UDP' }] }), container({ ports: [{ protocol: 'TCP' }] })],
  ['reserved-name', 'PORT', container({ env: [{ name: 'PORT' }] }), sidecar({ env: [{ name: 'PORT' }] })],
  ['reserved-name', 'K_REVISION', sidecar({ env: [{ name: 'K_REVISION' }] }), container({ env: [{ name: 'K_SINK' }] })],
  ['reserved-name', 'queue-proxy', container({ name: 'queue-proxy' }), container({ name: 'proxy' })],
  ['invalid-mount', 'an unmounted volume', pod({ volumes: [{ name: 'v', ...secret }] }), mounted(secret)],
  ['invalid-mount', 'a reserved path', mounted(secret, { mountPath: '/dev/' }), mounted(secret, { mountPath: '/tmp' })],
  [
    'invalid-mount',
    'a writable Secret',
    mounted(secret, { readOnly: false }),
    mounted({ emptyDir: {} }, { readOnly: false }),
  ],
  ['invalid-mount', 'a read-only claim', mounted(claim(true)), mounted(claim(true), { readOnly: true }), canClaim],
  [
    'invalid-mount',
    "an init container's Secret",
    initMount(),
    initMount(true),
    on('kubernetes.podspec-init-containers'),
  ],
  [
    'invalid-probe',
    'a threshold with no period',
    container({ readinessProbe: { failureThreshold: 2 } }),
    container({ readinessProbe: { failureThreshold: 2, periodSeconds: 1 } }),
  ],
  [
    'invalid-probe',
    'a startup probe with no port',
    container({ startupProbe: { httpGet: { path: '/' } } }),
    container({ startupProbe: { httpGet: { path: '/', port: 8080 } } }),
  ],
  ['invalid-mount', 'a volume with no source', mounted({}), mounted({ emptyDir: {} })],
  [
    'invalid-sidecar-resources',
    'not an amount',
    onTemplate({ 'queue.sidecar.serving.knative.dev/cpu-resource-request': 'much' }),
    onTemplate({ 'queue.sidecar.serving.knative.dev/cpu-resource-request': '25m' }),
  ],
  ['invalid-probe', 'no handler', container({ livenessProbe: {} }), container({ readinessProbe: {} })],
  [
    'invalid-probe',
    'another port name',
    container({ livenessProbe: { httpGet: { port: 'web' } } }),
    container({ livenessProbe: { httpGet: { port: 'http' } } }),
  ],
  [
    'invalid-probe',
    'a sidecar with no port',
    sidecar({ livenessProbe: { tcpSocket: {} } }),
    sidecar({ livenessProbe: { tcpSocket: { port: 81 } } }),
    on('multi-container-probing'),
  ],
  [
    'forbidden-field',
    'a pod field',
    pod({ automountServiceAccountToken: true }),
    pod({ automountServiceAccountToken: false }),
  ],
  [
    'forbidden-field',
    'a host port',
    container({ ports: [{ hostPort: 80 }] }),
    container({ securityContext: { privileged: false } }),
  ],
  ['feature-off', 'a host namespace', pod({ hostNetwork: true }), pod({ hostNetwork: false })],
  [
    'feature-off',
    'a probe of a sidecar',
    sidecar({ livenessProbe: { exec: {} } }),
    container({ livenessProbe: { exec: {} } }),
  ],
  ['feature-off', 'writing to a claim', mounted(claim(false)), mounted(claim(true), { readOnly: true }), canClaim],
  [
    'feature-off',
    "'allowed' for a volume",
    mounted({ hostPath: {} }),
    pod({ affinity: {} }),
    { features: { 'kubernetes.podspec-volumes-hostpath': 'allowed', 'kubernetes.podspec-affinity': 'allowed' } },
  ],
  [
    'feature-off',
    'a capability',
    ...(['SYS_ADMIN', 'NET_BIND_SERVICE'].map((add) =>
      container({ securityContext: { capabilities: { add: [add] } } }),
    ) as [object, object]),
    on('secure-pod-defaults'),
  ],
  [
    'feature-off',
    'a flag that Git does not set',
    pod({ affinity: {} }),
    [pod({ affinity: {} }), flags({ 'kubernetes.podspec-affinity': 'Enabled' })],
    {},
  ],
  [
    'over-limit',
    'a timeout',
    pod({ timeoutSeconds: 901 }),
    pod({ timeoutSeconds: 900 }),
    { limits: { timeoutSeconds: 900 } },
  ],
  ['over-limit', 'concurrency', pod({ containerConcurrency: 1001 }), pod({ containerConcurrency: 1000 })],
  [
    'invalid-account',
    'a namespace in the name',
    pod({ serviceAccountName: 'shop/web' }),
    pod({ serviceAccountName: 'shop.web' }),
  ],
  [
    'autoscaling-outside-template',
    'on the Service',
    annotated(prefixed({ 'min-scale': '1' })),
    scaling({ 'min-scale': '1' }),
  ],
  [
    'autoscaling-ignored',
    'memory with no target',
    byHpa({ metric: 'memory' }),
    byHpa({ metric: 'memory', target: '200' }),
  ],
  ['autoscaling-ignored', 'requests under an HPA', byHpa({ metric: 'rps', target: '9' }), scaling({ metric: 'rps' })],
  ['autoscaling-ignored', 'zero under an HPA', byHpa({ minScale: '0' }), scaling({ minScale: '0' })],
  ['autoscaling-ignored', 'a delay under an HPA', byHpa({ 'scale-down-delay': '1m' }), byHpa({ window: '1m' })],
  [
    'autoscaling-ignored',
    'a label',
    service(template({}, { labels: prefixed({ 'min-scale': '1' }) })),
    scaling({ 'min-scale': '1' }),
  ],
  [
    'autoscaling-ignored',
    'a target above the limit',
    limited({ target: '11' }),
    limited({ target: '11', metric: 'rps' }),
  ],
  ['example-edited', 'a setting changed in place', example('false'), example('true')],
  ['unknown-autoscaling-key', 'a misspelling', scaling({ minscale: '1' }), scaling({ minScale: '1' })],
  [
    'unknown-autoscaling-key',
    "another autoscaler's key",
    scaling({ trigger: 'a' }),
    scaling({ trigger: 'a', class: 'keda.example.com' }),
  ],
  [
    'invalid-autoscaling',
    'min above max',
    scaling({ minScale: '2', 'max-scale': '1' }),
    scaling({ minScale: '2', 'max-scale': '0' }),
  ],
  ['invalid-autoscaling', 'a short window', scaling({ window: '5s' }), scaling({ window: '6s' })],
  [
    'invalid-autoscaling',
    'a negative burst',
    scaling({ 'target-burst-capacity': '-2' }),
    scaling({ 'target-burst-capacity': '-1' }),
  ],
  [
    'invalid-autoscaling',
    'CPU without the HPA',
    scaling({ metric: 'cpu', ...kpa }),
    scaling({ metric: 'cpu', ...hpa }),
  ],
  [
    'invalid-autoscaling',
    'an algorithm',
    scaling({ 'metric-aggregation-algorithm': 'x', ...kpa }),
    scaling({ 'metric-aggregation-algorithm': 'x', ...hpa }),
  ],
  ['invalid-autoscaling', 'starting at zero', scaling({ 'initial-scale': '0' }), scaling({ 'initial-scale': '1' })],
  [
    'invalid-autoscaling',
    'no limit under a limit',
    scaling({ 'max-scale': '0' }),
    scaling({ 'max-scale': '10' }),
    { limits: { maxScale: 10 } },
  ],
  ['invalid-duration', 'no unit', annotated(gradual('300')), annotated(gradual('300s'))],
  [
    'invalid-duration',
    'a part of a second',
    onTemplate({ 'serving.knative.dev/progress-deadline': '1.5s' }),
    onTemplate({ 'serving.knative.dev/progress-deadline': '1.5m' }),
  ],
  ['rollout-duration-ignored', 'on the template', onTemplate(gradual('5m')), annotated(gradual('5m'))],
  [
    'rollout-duration-ignored',
    'pinned traffic',
    annotated(gradual('5m'), pinned('web-b').spec),
    annotated(gradual('0s'), pinned('web-b').spec),
  ],
  [
    'reserved-metadata',
    'the creator',
    annotated({ 'serving.knative.dev/creator': 'ann' }),
    annotated({ 'acme.io/creator': 'ann' }),
  ],
  [
    'reserved-metadata',
    "a Service's label",
    configuration('a', { labels: { 'serving.knative.dev/service': 'a' } }),
    configuration('a'),
  ],
  [
    'networking-on-template',
    'an unknown key',
    onTemplate({ 'networking.knative.dev/a': 'b' }),
    onTemplate({ 'networking.knative.dev/ingress.class': 'b' }),
  ],
  [
    'account-applied-together',
    'one Kustomization',
    [account, pod({ serviceAccountName: 'web' })],
    pod({ serviceAccountName: 'web' }),
  ],
  ['host-not-rewritten', "Istio's gateway", virtualService({}), virtualService({}, 'envoy.shop.svc.cluster.local')],
  [
    'host-not-rewritten',
    "a tag's core Service",
    [tagged('beta'), httpRoute('beta-web')],
    [tagged('beta'), httpRoute('beta-web', 'beta-web.shop')],
  ],
  [
    'route-to-unknown-tag',
    'by host',
    [tagged('beta'), virtualService(rewrite('alpha-web'))],
    [tagged('beta'), virtualService(rewrite('alpha-elsewhere'))],
  ],
  [
    'route-to-unknown-tag',
    'by header',
    [tagged('beta'), setsTag('alpha')],
    [tagged('beta'), setsTag('beta')],
    on('tag-header-based-routing'),
  ],
  [
    'tag-header-off',
    'a front end',
    setsTag('beta'),
    [setsTag('beta'), flags({ 'tag-header-based-routing': 'enabled' })],
  ],
  [
    'metric-of-other-version',
    'an old series',
    metricTemplate('revision_request_count'),
    metricTemplate('revision_request_count or kn_serving_invocation_duration_seconds_count'),
  ],
  [
    'metric-of-other-version',
    'a new series',
    metricTemplate('up{kn_revision_name="a"}'),
    metricTemplate('revision_request_count'),
    { version: '1.18.2' },
  ],
  ['bound-in-wrong-unit', '500 seconds', [metricTemplate(p99), bounded(500)], [metricTemplate(p99), bounded(0.5)]],
  [
    'bound-in-wrong-unit',
    'an unscaled query',
    [metricTemplate(p99), bounded(500)],
    [metricTemplate(`${p99} * 1000`), bounded(500)],
  ],
  [
    'flag-value-ignored',
    'true',
    flags({ 'multi-container-probing': 'true' }),
    flags({ 'multi-container-probing': 'Enabled', _example: 'true' }),
  ],
  [
    'flag-value-ignored',
    "the Operator's config",
    ...(['allowed', 'AllowRootBounded'].map((value) =>
      object('operator.knative.dev/v1beta1', 'KnativeServing', 'a', {
        spec: { version: '1.22', config: { features: { 'secure-pod-defaults': value } } },
      }),
    ) as [object, object]),
  ],
];

test.each(CASES)('knative/%s: %s', (rule, _, fires, nearMiss, cluster) => {
  expect(found(fires, cluster).map((finding) => finding.rule)).toEqual([`knative/${rule}`]);
  expect(found(nearMiss, cluster)).toEqual([]);
});

test.each([
  [{ wait: true, timeout: '2m' }, true],
  [{ healthChecks: [{ kind: 'Service', name: 'web' }], interval: '5m' }, true],
  [{ wait: true, timeout: '6m' }, false],
  [{ wait: true, timeout: '30s', retryInterval: '15s' }, false],
  [{ timeout: '2m' }, false],
])('knative/rollout-outlasts-timeout: five minutes under the Kustomization %j: %s', (spec, fires) => {
  const owner = object('kustomize.toolkit.fluxcd.io/v1', 'Kustomization', 'apps', { spec });

  const findings = runRules({
    index: new ObjectIndex([annotated(gradual('5m'))]),
    cluster: {},
    appliedBy: () => owner,
  });

  expect(findings.map(({ rule }) => rule)).toEqual(fires ? ['knative/rollout-outlasts-timeout'] : []);
});

test('every rule has a case', () => {
  const tested = new Set([...CASES.map(([rule]) => `knative/${rule}`), 'knative/rollout-outlasts-timeout']);

  expect(knativeRules.map(({ id }) => id).filter((id) => !tested.has(id))).toEqual([]);
});

describe('what depends on the cluster is an error only where that is known', () => {
  test.each([
    ['a flag', pod({ affinity: {} }), on('kubernetes.podspec-affinity')],
    ['the tag header', setsTag('beta'), on('tag-header-based-routing')],
    ['a limit', pod({ timeoutSeconds: 601 }), { limits: { timeoutSeconds: 601 } }],
    ['a foreign revision', [pinned('old-a'), named('old-a', {}, 'old')], { version: '1.20' }],
    ['a networking annotation', onTemplate({ 'networking.knative.dev/a': 'b' }), { version: '1.20' }],
    ['an old series', metricTemplate('revision_request_count'), { version: '1.18' }],
  ])('%s', (_, objects, allowing) => {
    expect([STOCK, {}, allowing].map((cluster) => severities(objects, cluster))).toEqual([['error'], ['warning'], []]);
  });
});

test('no rule throws, whatever stands in any one field of a sound object', () => {
  const objects = synthEveryProp().objects.filter(({ apiVersion }) => /knative|istio|gateway/.test(apiVersion));
  const places = (value, path: string[] = []): string[][] =>
    typeof value === 'object'
      ? Object.keys(value).flatMap((key) => [[...path, key], ...places(value[key], [...path, key])])
      : [];
  const fields = places(objects).filter((path) => path[1] === 'spec' || path.length > 3);
  const odd = fc.oneof(
    fc.jsonValue({ maxDepth: 2 }),
    fc.constantFrom(null, [null], [[]], { toString: 1 }, [{ toString: 1 }], 2n ** 63n - 1n),
  );

  fc.assert(
    fc.property(fc.constantFrom(...fields), odd, (path, value) => {
      const changed = structuredClone(objects);
      path.slice(0, -1).reduce((parent, key) => parent[key], changed)[path[path.length - 1]] = value;
      const context = { index: new ObjectIndex(changed), cluster: {}, appliedBy: () => undefined };

      const faults = knativeRules.flatMap((rule) =>
        [...rule.types].flatMap((type) => context.index.ofType(type)).flatMap((one) => [...rule.check(one, context)]),
      );

      expect(faults.filter(({ message, fix }) => !message || !fix)).toEqual([]);
    }),
    { seed: 1, numRuns: 600 },
  );
});
