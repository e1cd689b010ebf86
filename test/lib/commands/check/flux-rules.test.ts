import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { CATALOG } from '../../../../lib/commands/check/catalog';
import { manifest, running } from '../../../support/objects';
import { releasedPlan } from '../../../support/released';
import { applying, checked, inShop } from '../../../support/repository';

const config = (data = {}, metadata = {}) => inShop('v1/ConfigMap', 'c', { data, metadata });
const deployment = (container = {}, spec = {}) => inShop('apps/v1/Deployment', 'web', running(container, spec));
const job = (container = {}, spec = {}, metadata = {}) =>
  inShop('batch/v1/Job', 'j', { metadata, ...running(container, spec) });
const flux = (key, value) => ({ annotations: { [`kustomize.toolkit.fluxcd.io/${key}`]: value } });
const inFlux = (type, name, spec) => manifest(type, name, { metadata: { namespace: 'flux-system' }, spec });

/** One Kustomization and what it applies. */
const app = (spec, ...objects) => ({ 'flux/app.yaml': applying('app', spec), 'app/a.yaml': objects });
/** The same, with another that depends on it. */
const gate = (spec, object, entry = {}) => ({
  ...app(spec, object),
  'flux/next.yaml': applying('next', { dependsOn: [{ name: 'app', ...entry }] }),
  'next/a.yaml': '',
});
const vars = { postBuild: { substitute: { REGION: 'north' } } };
const hpa = inShop('autoscaling/v2/HorizontalPodAutoscaler', 'web', {
  spec: { scaleTargetRef: { kind: 'Deployment', name: 'web' } },
});
const release = inShop('helm.toolkit.fluxcd.io/v2/HelmRelease', 'cm', {
  spec: { interval: '1h', chart: { spec: { chart: 'cert-manager' } } },
});
const kubectl = (line) => job({ command: ['sh', '-c', `kubectl ${line}`] });

const policy = (spec = {}) =>
  inFlux('image.toolkit.fluxcd.io/v1/ImagePolicy', 'web', {
    imageRepositoryRef: { name: 'web' },
    policy: { semver: { range: '1.x' } },
    ...spec,
  });
const automation = (path) =>
  inFlux('image.toolkit.fluxcd.io/v1/ImageUpdateAutomation', 'all', {
    interval: '5m',
    sourceRef: applying('a').spec.sourceRef,
    update: { path },
  });
const marked = (object, reference = 'flux-system:web', { path = './app', spec = {} } = {}) => ({
  'flux/app.yaml': [applying('app'), policy(spec), automation(path)],
  'app/a.yaml': stringify(object).replace('app:1', `$& # {"$$imagepolicy": "${reference}"}`),
});
const sorted = (pattern, extract, by) => ({ 'a.yaml': policy({ filterTags: { pattern, extract }, policy: by }) });
const knative = (metadata) =>
  inShop('serving.knative.dev/v1/Service', 'web', {
    spec: { template: { metadata, spec: { containers: [{ image: 'app:1' }] } } },
  });
const serving = (spec, ...more) => ({
  'a.yaml': [inShop('operator.knative.dev/v1beta1/KnativeServing', 'k', { spec }), ...more],
});
const operator = inShop('helm.toolkit.fluxcd.io/v2/HelmRelease', 'o', {
  spec: { interval: '1h', chart: { spec: { chart: 'knative-operator', version: 'v1.22.3' } } },
});
const kourier = { version: '1.22', ingress: { kourier: { enabled: true } } };
const metric = (query, type = 'prometheus') => ({
  'a.yaml': inShop('flagger.app/v1beta1/MetricTemplate', 'm', {
    spec: { provider: { type, address: 'http://p' }, query },
  }),
});
const planned = (query, ...more) => {
  const plan = JSON.parse(releasedPlan('rollout-replica'));
  Object.assign(plan, { chart: 'shop', namespace: 'shop' });
  Object.assign(plan.rollouts[0], {
    name: 'web',
    metrics: [{ name: 'm', query, prometheus: { address: 'http://p' } }],
  });
  const template = { spec: { volumes: [{ name: 'plan', configMap: { name: 'c' } }] } };
  return {
    'a.yaml': [
      config({ 'plan.json': JSON.stringify(plan) }),
      job({}, { template }, { labels: { 'cdk8s-rollouts/role': 'gate' } }),
      ...more,
    ],
  };
};
const nested = (wait) => ({
  'flux/app.yaml': applying('app', { wait }),
  'app/child.yaml': applying('child', { dependsOn: [{ name: 'app' }] }),
  'child/a.yaml': '',
});
const checking = (check, object = job()) =>
  app({ healthChecks: [{ apiVersion: 'batch/v1', kind: 'Job', name: 'j', namespace: 'shop', ...check }] }, object);
const exprs = { healthCheckExprs: [{ apiVersion: 'v1', kind: 'A', current: 'true' }] };
const overlay = (resources, more = {}) => ({
  'app/kustomization.yaml': { resources },
  'app/a.yaml': config(),
  ...more,
});
const waived = (rule, reason) => ({
  'a.yaml': config({}, { annotations: { [`waive.cdk8s-rollouts/${rule}`]: reason } }),
});

const late = (namespace) => ({
  ...gate({}, config({}, { namespace })),
  'next/a.yaml': manifest('v1/Namespace', namespace),
});

/** A rule, a repository on which it fires, and a near miss. */
const CASES = [
  [
    'flux/removed-api-version',
    { 'a.yaml': { ...policy(), apiVersion: 'image.toolkit.fluxcd.io/v1beta2' } },
    { 'a.yaml': policy() },
  ],
  ['flux/invalid-spec', app({ interval: '1d' }), app({ interval: '1h30m' })],
  ['flux/invalid-spec', app({ prune: undefined }), app({ prune: false })],
  ['flux/invalid-spec', app({ dependOn: [] }), app({ dependsOn: [] })],
  ['flux/invalid-spec', app({ wait: 'true' }), app({ wait: true })],
  ['flux/selector-on-knative-service', { 'a.yaml': { ...knative(), spec: { selector: {} } } }, { 'a.yaml': knative() }],
  ['flux/dependency-not-found', gate({}, config(), { name: 'ap' }), gate({}, config())],
  ['flux/dependency-not-found', gate({}, config(), { namespace: 'shop' }), gate({}, config(), { name: 'flux-system' })],
  ['flux/namespace-comes-later', late('shop'), late('default')],
  ['flux/dependency-on-waiting-parent', nested(true), nested(false)],
  [
    'flux/ready-expr-ignores-revision',
    gate({}, config(), { readyExpr: 'has(dep.status)' }),
    gate({}, config(), { readyExpr: 'dep.metadata.labels.v == self.metadata.labels.v' }),
  ],
  ['flux/crd-comes-with-it', app({}, release, inShop('cert-manager.io/v1/Issuer', 'i')), app({}, release, config())],
  [
    'flux/health-checks-ignored',
    app({ wait: true, healthChecks: [{ kind: 'Deployment', name: 'x' }] }),
    app({ wait: true }),
  ],
  ['flux/health-check-target', checking({ apiVersion: undefined }), checking({})],
  ['flux/health-check-target', checking({ namespace: undefined }), checking({ name: 'made-by-a-chart' })],
  ['flux/health-check-target', checking({ name: 'jj' }), checking({})],
  ['flux/health-expressions-unused', app(exprs), app({ ...exprs, wait: true })],
  ['flux/job-not-awaited', gate({}, job()), gate({ wait: true }, job())],
  [
    'flux/job-passes-unfinished',
    gate({ wait: true }, job({}, { suspend: true })),
    app({ wait: true }, job({}, { suspend: true })),
  ],
  [
    'flux/job-passes-unfinished',
    gate({ wait: true }, job({}, {}, flux('ssa', 'IfNotPresent'))),
    gate({ wait: true }, job()),
  ],
  ['flux/job-not-pruned', gate({ wait: true, prune: false }, job()), gate({ wait: true }, job())],
  [
    'flux/migration-beside-workload',
    app({}, job({ args: ['migrate'] }), deployment()),
    app({}, job({ args: ['report'] }), deployment()),
  ],
  [
    'flux/job-writes-field-in-git',
    app({}, config({ step: '1' }), kubectl(`patch cm c -p '{"data":{"step":"2"}}'`)),
    app({}, config(), kubectl(`patch cm c -p '{"data":{"step":"2"}}'`)),
  ],
  [
    'flux/job-writes-field-in-git',
    app({}, deployment({}, { replicas: 2 }), kubectl('scale deploy/web --replicas=3')),
    app({}, deployment(), kubectl('scale deploy/web --replicas=3')),
  ],
  [
    'flux/kubectl-without-field-manager',
    app({}, deployment(), kubectl('annotate deploy web a=b')),
    app({}, deployment(), kubectl('annotate deploy web a=b --field-manager=me')),
  ],
  [
    'flux/ledger-in-git',
    planned('up', inShop('v1/ConfigMap', 'shop-ledger')),
    planned('up', inShop('v1/ConfigMap', 'bank-ledger')),
  ],
  [
    'flux/replicas-under-autoscaler',
    app({}, deployment({}, { replicas: 2 }), hpa),
    app(
      { ignore: [{ paths: ['/spec/replicas'], target: { kind: 'Deployment' } }] },
      deployment({}, { replicas: 2 }),
      hpa,
    ),
  ],
  ['flux/force-deletes', app({ force: true }, deployment()), app({ force: true }, job())],
  [
    'flux/annotation-value-ignored',
    app({}, config({}, flux('prune', 'false'))),
    app({}, config({}, flux('prune', 'Disabled'))),
  ],
  [
    'flux/ignore-misses',
    app({ ignore: [{ paths: ['/metadata/labels/a.io/b'], target: {} }] }),
    app({ ignore: [{ paths: ['/metadata/labels/a.io~1b'], target: {} }] }),
  ],
  [
    'flux/substitution-breaks-text',
    app(vars, config({ a: `\${ZONE}` })),
    app(vars, config({ a: `\${REGION} $\${ZONE} $ZONE \${ZONE:=a}` })),
  ],
  [
    'flux/substitution-breaks-text',
    app(vars, config({ a: `\${a[@]}` })),
    app(vars, config({ a: `\${a[@]}` }, flux('substitute', 'disabled'))),
  ],
  [
    'flux/substitution-breaks-text',
    app(vars, config({ a: 'a; kill $$' })),
    app({ postBuild: { substituteFrom: [{ kind: 'Secret', name: 'unseen' }] } }, config({ a: `\${ZONE}` })),
  ],
  [
    'flux/variable-not-substituted',
    app({}, deployment({ image: `app:\${REGION}` })),
    app(vars, deployment({ image: `app:\${REGION}` })),
  ],
  ['flux/malformed-marker', marked(deployment(), 'web'), marked(deployment())],
  ['flux/marker-not-served', marked(deployment(), 'shop:web'), marked(deployment())],
  [
    'flux/marker-not-served',
    marked(deployment(), undefined, { path: './ap' }),
    marked(deployment(), undefined, { path: './' }),
  ],
  ['flux/policy-without-marker', marked(config()), marked(deployment())],
  ['flux/marker-writes-wrong-part', marked(deployment(), 'flux-system:web:tag'), marked(deployment())],
  [
    'flux/marker-without-digest',
    marked(config({ d: 'app:1' }), 'flux-system:web:digest'),
    marked(config({ d: 'app:1' }), 'flux-system:web:digest', { spec: { digestReflectionPolicy: 'IfNotPresent' } }),
  ],
  ['flux/marker-in-job', marked(job()), marked(job({}, {}, flux('force', 'enabled')))],
  ['flux/marker-in-named-revision', marked(knative({ name: 'web-a' })), marked(knative())],
  [
    'flux/policy-cannot-sort',
    sorted('^(?P<ts>\\d+)$', '$ts_x', { numerical: {} }),
    sorted('^(?P<ts>\\d+)$', '$ts', { numerical: {} }),
  ],
  [
    'flux/policy-cannot-sort',
    sorted('^m-(.*)', '$1', { numerical: {} }),
    sorted('^m-[a-f0-9]+-([0-9]{10})', '$1', { numerical: {} }),
  ],
  [
    'flux/policy-picks-old-image',
    sorted('.', undefined, { numerical: { order: 'desc' } }),
    sorted('.', undefined, { numerical: { order: 'asc' } }),
  ],
  [
    'flux/policy-picks-old-image',
    sorted('^m-[a-f0-9]+$', undefined, { alphabetical: {} }),
    sorted('^m-\\d+-[a-f0-9]+$', undefined, { alphabetical: {} }),
  ],
  ['knative/version-not-available', serving({ version: 'v1.22' }), serving({ version: '1.22' })],
  ['knative/version-not-available', serving({ version: 1.22 }), serving({ version: '1.22.1' })],
  ['knative/version-not-available', serving({ version: '1.18' }, operator), serving({ version: '1.19' }, operator)],
  ['knative/version-not-pinned', serving({ version: 'latest' }), serving({ version: '1.22' })],
  [
    'knative/ingress-class',
    serving(kourier),
    serving({ ...kourier, config: { network: { 'ingress-class': 'kourier.ingress.networking.knative.dev' } } }),
  ],
  [
    'flagger/invalid-promql',
    metric('sum(rate(a{b="{{ name }}"}[{{ interval }}])'),
    metric('sum(rate(a{b="{{ name }}"}[{{ interval }}]))'),
  ],
  ['flagger/invalid-promql', metric('rate(a)'), metric('rate(a[{{ variables.window }}])')],
  ['flagger/invalid-promql', metric('a{b=~"\\d"}'), metric('a{b=~"\\\\d"}')],
  ['flagger/invalid-promql', metric('sum:a{*}.as_count()'), metric('sum:a{*}.as_count()', 'datadog')],
  ['gate/invalid-promql', planned('sum(up{pod=~"{{ pods }}"}'), planned('sum(up{pod=~"{{ pods }}"})')],
  ['kubernetes/unreadable-file', { 'a.yaml': 'kind: [' }, { 'a.yaml': 'kind: {{ .kind }}' }],
  ['kubernetes/incomplete-object', app({}, { ...job(), metadata: { generateName: 'j-' } }), app({}, job())],
  [
    'kubernetes/alternative-manifests',
    { 'a.yaml': config(), 'b.yaml': config() },
    { 'a/a.yaml': config(), 'b/a.yaml': config() },
  ],
  ['kubernetes/invalid-waiver', waived('flux.job-with-tll', 'why'), waived('flux.job-with-ttl', 'why')],
  ['kubernetes/invalid-waiver', waived('flux.job-with-ttl', ''), waived('rollout.step-not-met', 'why')],
  ['kubernetes/invalid-waiver', waived('image.untagged', 'why'), waived('images.untagged', 'why')],
  ['flux/stray-yaml', app({}, { replicas: 1 }), { ...app({}, { replicas: 1 }), '.sourceignore': '/app/*.yaml' }],
  ['flux/unquoted-key', app({}, config(new Map([[80, 'web']]))), app({}, config({ 80: 'web' }))],
  [
    'flux/path-not-found',
    app({ path: './ap' }),
    app({ path: './ap', sourceRef: { kind: 'GitRepository', name: 'other' } }),
  ],
  ['flux/path-not-found', overlay(['a.yaml', 'b.yaml']), overlay(['a.yaml', 'github.com/acme/base?ref=v1'])],
  ['kubernetes/incomplete-object', { 'a.yaml': { ...job(), kind: null } }, { 'a.yaml': { metadata: { name: 'a' } } }],
  ['flux/file-not-listed', overlay([]), overlay(['a.yaml'])],
  ['flux/build-fails', { 'app/kustomization.yaml': applying('x') }, { 'app/sync.yaml': applying('x') }],
] as const;

test.each(CASES)('%s fires, and not on a near miss (%#)', (rule, wrong, right) => {
  expect(checked(wrong).rules).toContain(rule);
  expect(checked(right).rules).not.toContain(rule);
});

test('rule ids are unique and well formed', () => {
  const ids = CATALOG.map(({ id }) => id);
  expect(ids.filter((id, i) => ids.indexOf(id) !== i || !/^[a-z]+\/[a-z0-9-]+$/.test(id))).toEqual([]);
});

test.each([
  [undefined, ['warning']],
  ['2.8', []],
  ['2.9', ['error']],
])('an API version that 2.9 removed, on Flux %s, gives %j', (version, severities) => {
  const { findings } = checked(CASES[0][1], { cluster: { flux: { version } } });
  expect(findings.map(({ severity }) => severity)).toEqual(severities);
});
