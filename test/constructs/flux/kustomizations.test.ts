import { Chart, Duration } from 'cdk8s';
import { GitOpsApp, ReleaseJob } from 'cdk8s-rollouts';
import { Construct } from 'constructs';
import { describe, expect, test } from 'vitest';
import { errorsOf, shop, synth, tempFolder } from '../../support/app';
import { add, running } from '../../support/objects';

const kustomization = (app, name) => synth(app).one('Kustomization', name);
const when = (name, more = {}) => ({ name, ...more, readyExpr: expect.any(String) });
const atThisCommit = (name, more = {}) => [{ name, ...more }, when(name, more), { name, ...more }];

test('the gate only applies, the release waits for it and for health, and both prune and read the bootstrap source', () => {
  const { app } = shop();
  const both = { sourceRef: { kind: 'GitRepository', name: 'flux-system' }, prune: true, interval: '10m' };

  expect(kustomization(app, 'shop-gate').spec).toEqual({
    ...both,
    path: './dist/shop/gate',
    retryInterval: '1m',
    timeout: '2m',
  });
  expect(kustomization(app, 'shop')).toMatchObject({
    metadata: { namespace: 'flux-system' },
    spec: {
      ...both,
      path: './dist/shop/release',
      dependsOn: atThisCommit('shop-gate'),
      wait: true,
      timeout: '5m',
      retryInterval: '10m',
    },
  });
});

test('with a runner the release checks no health, and a verdict over an empty folder watches the gate', () => {
  const { app, chart } = shop({ flux: { decryption: {}, serviceAccount: 'deployer' } });
  new ReleaseJob(chart, 'migrate', { container: { image: 'ghcr.io/acme/migrate:1' } });
  const [release, verdict] = ['shop', 'shop-verdict'].map((name) => kustomization(app, name).spec);

  expect(Object.keys(release).filter((key) => /wait|health/.test(key))).toEqual([]);
  expect(verdict).toMatchObject({
    path: './dist/flux/verdict',
    serviceAccountName: 'deployer',
    dependsOn: atThisCommit('shop-gate'),
    healthChecks: [{ kind: 'Kustomization', name: 'shop-gate', namespace: 'flux-system' }],
  });
  expect(verdict).not.toHaveProperty('decryption');
});

test("a chart's content never changes its Kustomizations", () => {
  const { app, chart } = shop();
  const before = synth(app).all('Kustomization');

  add(chart, 'v1/Secret', 'token');
  add(chart, 'batch/v1/Job', 'once', running({}));
  add(chart, 'serving.knative.dev/v1/Service', 'web', running({}));

  expect(synth(app).all('Kustomization')).toEqual(before);
});

describe.each([
  [{ source: { name: 'apps' } }, { spec: { sourceRef: { kind: 'GitRepository', name: 'apps' } } }],
  [
    { source: { kind: 'OCIRepository', name: 'apps', namespace: 'sources' } },
    { spec: { sourceRef: { kind: 'OCIRepository', name: 'apps', namespace: 'sources' } } },
  ],
  [{ path: 'deploy/out' }, { spec: { path: expect.stringMatching(/^\.\/deploy\/out\/shop\/(gate|release)$/) } }],
  [{ namespace: 'team' }, { metadata: { namespace: 'team' }, spec: { sourceRef: { namespace: 'flux-system' } } }],
  [{ namePrefix: 'eu-' }, { metadata: { name: expect.stringMatching(/^eu-shop(-gate)?$/) } }],
  [{ decryption: {} }, { spec: { decryption: { provider: 'sops' } } }],
  [{ decryption: { secret: 'age' } }, { spec: { decryption: { provider: 'sops', secretRef: { name: 'age' } } } }],
  [{ serviceAccount: 'deployer' }, { spec: { serviceAccountName: 'deployer' } }],
  [{ interval: Duration.hours(1) }, { spec: { interval: '60m' } }],
  [{ shard: 'shard1' }, { metadata: { labels: { 'sharding.fluxcd.io/key': 'shard1' } } }],
])('the setting %j', (flux, expected) => {
  test('of the app reaches both Kustomizations', () => {
    expect(synth(shop({ flux }).app).all('Kustomization')).toMatchObject([expected, expected]);
  });

  test("of a chart reaches both of its Kustomizations, and no other chart's", () => {
    const { app, chart } = shop();
    new Chart(app, 'other');
    const isOwn = ({ metadata }) => metadata.name.includes('shop');
    const others = synth(app)
      .all('Kustomization')
      .filter((object) => !isOwn(object));

    app.configure(chart, flux);

    const after = synth(app).all('Kustomization');
    expect(after.filter(isOwn)).toMatchObject([expected, expected]);
    expect(after.filter((object) => !isOwn(object))).toEqual(others);
  });
});

test("a chart's settings add up over calls and win over the app's, and undefined changes nothing", () => {
  const { app, chart } = shop({ flux: { shard: 'a', serviceAccount: 'deployer' } });
  app.configure(chart, { shard: 'b' });
  app.configure(chart, { name: 'store', gateName: 'store-first', shard: undefined, serviceAccount: undefined });

  expect(kustomization(app, 'store')).toMatchObject({
    metadata: { labels: { 'sharding.fluxcd.io/key': 'b' } },
    spec: { serviceAccountName: 'deployer', dependsOn: atThisCommit('store-first'), path: './dist/shop/release' },
  });
  expect(kustomization(app, 'store-first').spec.path).toBe('./dist/shop/gate');
});

test.each([
  [{ flux: { path: '.' } }, './shop/release'],
  [{ flux: { path: './a//b/' } }, './a/b/shop/release'],
  [{ flux: { path: 'a\\b' } }, './a/b/shop/release'],
  [{ outdir: 'deploy/out' }, './deploy/out/shop/release'],
  [{ outdir: '../elsewhere' }, './dist/shop/release'],
  [{ environment: 'eu', flux: { path: 'out' } }, './out/eu/shop/release'],
])('%j puts the release at %s', (props, path) => {
  expect(kustomization(shop(props).app, 'shop').spec.path).toBe(path);
});

test('a temporary output folder does not reach the output', () => {
  expect(shop({ outdir: tempFolder() }).app.synthYaml()).toBe(shop().app.synthYaml());
});

test.each([
  [{ environment: 'Prod' }, 'environment'],
  [{ environment: '../prod' }, 'environment'],
  [{ environment: 'flux' }, 'environment'],
  [{ flux: { path: '../out' } }, 'flux.path'],
  [{ flux: { path: '/srv/out' } }, 'flux.path'],
  [{ flux: { path: 'C:\\out' } }, 'flux.path'],
  [{ flux: { interval: '10m' } }, 'flux.interval'],
  [{ flux: { interval: Duration.seconds(0) } }, 'flux.interval'],
  [{ flux: { interval: Duration.millis(1500) } }, 'flux.interval'],
  [{ flux: { shard: 'a b' } }, 'flux.shard'],
  [{ flux: { source: { kind: 'HelmChart', name: 'a' } } }, 'flux.source.kind'],
  [{ flux: { dependsOn: ['knative'] } }, 'flux.dependsOn[0]'],
  [{ cluster: { prometheus: 'prometheus:9090' } }, 'cluster.prometheus'],
  [{ outdir: 3 }, 'outdir'],
  [null, 'props'],
])('%j is refused with one error, on %s', (props, prop) => {
  expect(errorsOf(shop(props).app)).toMatchObject([{ rule: 'props/invalid', prop }]);
});

test('a name that leaves no room for -gate is refused', () => {
  const named = (length) => {
    const app = new GitOpsApp();
    new Chart(app, 'x'.repeat(length));
    return errorsOf(app).map(({ rule }) => rule);
  };

  expect([named(58), named(59)]).toEqual([[], ['kubernetes/invalid-name']]);
});

test("another app's chart cannot be configured", () => {
  const { app } = shop();
  app.configure(shop().chart, { shard: 'a' });

  expect(errorsOf(app)).toMatchObject([{ prop: 'chart', fix: 'Give a Chart of this app.' }]);
});

describe('dependencies', () => {
  const waitsFor = (app, name = 'shop-gate') => kustomization(app, name).spec.dependsOn;

  test("addDependency makes the gate wait for the other chart's release, under its name and namespace", () => {
    const { app, chart } = shop();
    const [orders, db] = [new Chart(app, 'orders'), new Chart(app, 'db')];
    app.configure(db, { name: 'postgres', namespace: 'data' });
    chart.addDependency(orders, db);

    const data = { namespace: 'data' };
    const upstream = [
      when('postgres', data),
      when('postgres-gate', data),
      when('orders'),
      when('orders-gate'),
      ...atThisCommit('postgres-gate', data),
    ];
    expect(waitsFor(app)).toEqual(upstream);
    expect(waitsFor(app, 'shop')).toEqual([when('shop-gate'), ...upstream]);
    expect(waitsFor(app, 'orders-gate')).toBeUndefined();
  });

  test('a dependency between objects orders their charts, and within one chart it changes nothing', () => {
    const { app, chart } = shop();
    const web = add(chart, 'v1/ConfigMap', 'web');
    web.addDependency(add(chart, 'v1/ConfigMap', 'own'));
    web.addDependency(add(new Chart(app, 'db', { namespace: 'db' }), 'v1/ConfigMap', 'schema'));

    expect(waitsFor(app)).toEqual([when('db'), when('db-gate'), ...atThisCommit('db-gate')]);
  });

  test('a construct that groups charts stands for all of them', () => {
    const { app, chart } = shop();
    const platform = new Construct(app, 'platform');
    for (const id of ['mesh', 'dns']) new Chart(platform, id);
    chart.addDependency(platform);

    expect(waitsFor(app)).toEqual([
      ...['dns', 'dns-gate', 'mesh', 'mesh-gate'].map((name) => when(`platform-${name}`)),
      ...atThisCommit('platform-dns-gate'),
    ]);
  });

  test("a chart's outside dependencies are added to the app's, each once", () => {
    const { app, chart } = shop({ flux: { dependsOn: [{ name: 'knative' }] } });
    app.configure(chart, { dependsOn: [{ name: 'knative', namespace: 'flux-system' }, { name: 'istio' }] });

    expect(waitsFor(app)).toEqual([{ name: 'istio' }, { name: 'knative' }]);
  });

  test('a cycle is one error that names its members', () => {
    const { app, chart } = shop();
    const orders = new Chart(app, 'orders');
    chart.addDependency(orders);
    orders.addDependency(chart);

    expect(errorsOf(app)).toMatchObject([
      { rule: 'flux/dependency-cycle', message: expect.stringMatching(/(?=.*orders-gate)(?=.*shop-gate)/) },
    ]);
  });

  test('a dependency on a chart of another source is a warning', () => {
    const { app, chart } = shop();
    const orders = new Chart(app, 'orders');
    app.configure(orders, { source: { name: 'orders' } });
    chart.addDependency(orders);

    expect(synth(app).warnings).toMatch(/^warning: shop, .*\[flux\/dependency-on-other-source\]/);
  });
});
