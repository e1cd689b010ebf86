import { ApiObject, Chart, Duration, JsonPatch } from 'cdk8s';
import { Canary, ReleaseJob, Task, Upgrade } from 'cdk8s-rollouts';
import { expect, test, vi } from 'vitest';
import { shop, synth } from '../../support/app';
import { CLUSTER, faultsOf, ISTIO, workload } from '../flagger/fixtures';
import { configMap, planOf } from './fixtures';

const container = { image: 'ghcr.io/acme/api:1' };
const roleOf = ({ metadata }) => metadata.labels['cdk8s-rollouts/role'];

function appWith(options = {}, appProps = {}) {
  const { app, chart } = shop(appProps);
  new ReleaseJob(chart, 'migrate', { container, ...(typeof options === 'function' ? options(chart) : options) });
  return app;
}

test("a new runner changes the runner's own objects, and no template, plan, workload or Kustomization's spec", async () => {
  const objectsWith = async (script) => {
    vi.resetModules();
    vi.doMock('../../../lib/synth/gate/bundle', () => ({ runnerBundle: () => script }));
    const library = await import('cdk8s-rollouts');
    const app = new library.GitOpsApp({ cluster: CLUSTER });
    const chart = new Chart(app, 'shop', { namespace: 'shop' });
    new library.Canary(chart, 'canary', { ...ISTIO, target: workload(chart) });
    new library.ReleaseJob(chart, 'migrate', { container });
    new library.ReleaseJob(chart, 'smoke', { container, when: 'after' });
    const versions = [{ version: '1', pre: library.Task.job(container) }];
    new library.Upgrade(chart, 'schema', { to: '1', onInstall: 'run', versions });
    vi.doUnmock('../../../lib/synth/gate/bundle');
    return synth(app).objects.map((object) =>
      object.kind === 'Kustomization' ? { ...object, metadata: { name: object.metadata.name } } : object,
    );
  };

  const old = (await objectsWith('// old')).map((object) => JSON.stringify(object));
  const changed = (await objectsWith('// new')).filter((object) => !old.includes(JSON.stringify(object)));

  expect(changed.map(({ kind, metadata }) => `${kind} ${metadata.name.replace(/-[0-9a-f]{10}$/, '')}`).sort()).toEqual([
    'ConfigMap cdk8s-rollouts-runner',
    'Job shop-gate',
    'Role shop-gate',
  ]);
});

test('a chart gets one runner for work before or after its release, or for a Canary that a chart waits for', () => {
  const roles = (app) => synth(app).all('Job').map(roleOf).sort();
  const { app, chart } = shop({ cluster: CLUSTER });
  new Canary(chart, 'canary', { ...ISTIO, target: workload(chart) });

  expect(roles(appWith())).toEqual(['gate', 'template']);
  expect(roles(appWith({ when: 'after' }))).toEqual(['gate', 'template']);
  expect(roles(app)).toEqual([]);
  new Chart(app, 'front', { namespace: 'shop' }).addDependency(chart);
  expect(roles(app)).toEqual(['gate']);
});

test("a Job's options reach its suspended template", () => {
  const options = { retries: 2, timeout: Duration.minutes(5), serviceAccount: 'migrator' };

  const { spec } = synth(appWith(options))
    .all('Job')
    .find((job) => roleOf(job) === 'template');

  expect(spec).toMatchObject({ suspend: true, backoffLimit: 2, activeDeadlineSeconds: 300 });
  expect(spec.template.spec.serviceAccountName).toBe('migrator');
  expect(spec.template.spec).not.toHaveProperty('automountServiceAccountToken');
});

test.for([
  ['a longer timeout', false, { timeout: Duration.hours(1) }],
  ['more replicas of a trigger', false, { replicas: 3 }],
  ['a new tag', true, { container: { image: 'ghcr.io/acme/api:2' } }],
  ['new content of its ConfigMap', true, { level: 'debug' }],
  ['a new image of a trigger', true, { image: 'ghcr.io/acme/api:2' }],
])('%s runs a release Job again: %s', ([, runs, change]) => {
  const checksumWith = ({ replicas = 1, level = 'info', image = container.image, ...options }) => {
    const app = appWith((chart) => {
      const api = workload(chart, 'api', { replicas });
      api.addJsonPatch(JsonPatch.replace('/spec/template/spec/containers/0/image', image));
      return { triggers: [api], volumes: [{ name: 'a', configMap: configMap(chart, 'a', { level }) }], ...options };
    });
    return planOf(app).steps[0].task.checksum;
  };

  expect(checksumWith(change) !== checksumWith({})).toBe(runs);
});

test("the runner's options and patches reach its pod", () => {
  const patches = [JsonPatch.add('/spec/template/spec/dnsPolicy', 'Default')];
  const runner = { image: 'registry.acme.dev/node:22', nodeSelector: { pool: 'system' }, patches };

  const gate = synth(appWith({}, { runner }))
    .all('Job')
    .find((job) => roleOf(job) === 'gate');

  expect(gate.spec.template.spec).toMatchObject({
    ...{ dnsPolicy: 'Default', nodeSelector: { pool: 'system' } },
    containers: [{ image: 'registry.acme.dev/node:22' }],
  });
});

test('a target in another namespace, or in none, gets a Role or a ClusterRole for that one name', () => {
  const { app, chart } = shop();
  const pre = [
    Task.waitFor({ apiVersion: 'postgresql.cnpg.io/v1', kind: 'Cluster', name: 'main', namespace: 'data' }),
    Task.patch({ apiVersion: 'v1', kind: 'Namespace', name: 'data' }, { metadata: { labels: { frozen: 'yes' } } }),
  ];
  new Upgrade(chart, 'schema', { to: '1', onInstall: 'run', versions: [{ version: '1', pre }] });

  const { all, one } = synth(app);

  expect(all('Role').find(({ metadata }) => metadata.namespace === 'data').rules).toEqual([
    { apiGroups: ['postgresql.cnpg.io'], resources: ['clusters'], resourceNames: ['main'], verbs: ['get'] },
  ]);
  expect(one('ClusterRole').rules).toEqual([
    { apiGroups: [''], resources: ['namespaces'], resourceNames: ['data'], verbs: ['get', 'patch'] },
  ]);
});

test.for([
  ['flux/ledger-in-git', (chart) => configMap(chart, 'shop-ledger')],
  [
    'gate/name-taken',
    (chart) => new ApiObject(chart, 'job', { apiVersion: 'batch/v1', kind: 'Job', metadata: { name: 'shop-task' } }),
  ],
  ['gate/duplicate-name', (chart) => new ReleaseJob(chart, 'Migrate', { container, when: 'after' })],
  ['gate/unavailable', (chart) => new ReleaseJob(new Chart(chart.node.root, 'bare'), 'job', { container })],
  [
    'synth/cannot-render',
    (chart) => chart.node.root.configure(chart, { runner: { patches: [JsonPatch.add('/no/such', 1)] } }),
  ],
])('synth refuses with %s', ([rule, declare]) => {
  const app = appWith((chart) => void declare(chart));

  expect(faultsOf(app).map((fault) => fault.split(' ')[0])).toEqual([rule]);
});
