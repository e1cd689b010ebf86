import * as cdk8s from 'cdk8s';
import * as rollouts from 'cdk8s-rollouts';
import { transformSync } from 'esbuild';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { chartsByWorkload } from '../../../../lib/commands/import/charts';
import { lockableImages } from '../../../../lib/commands/import/lockable';
import { programFor } from '../../../../lib/commands/import/program';
import { asChartFiles } from '../../../../lib/commands/import/source-files';
import { identityOf } from '../../../../lib/kube/object';
import { EMPTY_LOCK } from '../../../../lib/lock';
import { binding, clusterRole, configMap, deployment, mounts, object, route, service } from './objects';

const split = (...objects) =>
  Object.fromEntries(
    chartsByWorkload(objects).map(({ name, dependency, objects: own }) => [
      dependency ? `${name} after ${dependency.name}` : name,
      own.map(({ kind, metadata }) => `${kind} ${metadata.name}`).join(', '),
    ]),
  );
const inputsOf = (objects) => objects.map((one) => ({ object: one, markers: [] }));

test('a workload takes what selects it, what it uses and what points at those', () => {
  const target = { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' };
  const selector = { matchLabels: { app: 'web' } };
  const backend = { service: { name: 'web' } };
  const own = [
    deployment('web', { ...mounts('page'), serviceAccountName: 'reader', imagePullSecrets: [{ name: 'pull' }] }),
    { ...service('web'), metadata: { name: 'web', namespace: 'shop', labels: { app: 'web' } } },
    configMap('page'),
    object('v1', 'ServiceAccount', 'reader'),
    binding('reads', 'read', ['reader']),
    clusterRole('read'),
    object('external-secrets.io/v1', 'ExternalSecret', 'vault', { spec: { target: { name: 'pull' } } }),
    object('autoscaling/v2', 'HorizontalPodAutoscaler', 'pods', { spec: { scaleTargetRef: target } }),
    object('policy/v1', 'PodDisruptionBudget', 'budget', { spec: { selector } }),
    object('networking.k8s.io/v1', 'NetworkPolicy', 'allow', { spec: { podSelector: selector } }),
    object('monitoring.coreos.com/v1', 'ServiceMonitor', 'scrape', { spec: { selector } }),
    route('www', ['web']),
    object('networking.k8s.io/v1', 'Ingress', 'old', {
      spec: { defaultBackend: backend, tls: [{ secretName: 'tls' }] },
    }),
    object('cert-manager.io/v1', 'Certificate', 'www', { spec: { secretName: 'tls' } }),
    object('networking.istio.io/v1', 'DestinationRule', 'mesh', { spec: { host: 'web.shop.svc.cluster.local' } }),
  ];

  expect(chartsByWorkload([deployment('db'), ...own])).toMatchObject([{ name: 'db' }, { name: 'web', objects: own }]);
});

test('a Canary goes with its target, and so does a route to the Services that Flagger creates', () => {
  const canary = object('flagger.app/v1beta1', 'Canary', 'c', {
    spec: { targetRef: { kind: 'Deployment', name: 'web' } },
  });

  expect(split(deployment('web'), canary, route('www', ['web-primary']))).toEqual({
    web: 'Deployment web, Canary c, HTTPRoute www',
  });
});

test('workloads wait for what they share, and never for what may need them to become ready', () => {
  const objects = [
    object('v1', 'Namespace', 'shop', {}, ''),
    ...['a', 'b'].flatMap((name) => [deployment(name, mounts('common')), service(name)]),
    configMap('common'),
    service('all', { tier: 'all' }),
    route('www', ['a', 'b']),
    object('acme.io/v1', 'Database', 'main'),
  ];

  expect(split(...objects)).toEqual({
    'shop-shared': 'Namespace shop, ConfigMap common, Service all',
    'a after shop-shared': 'Deployment a, Service a',
    'b after shop-shared': 'Deployment b, Service b',
    'shop-extras after shop-shared': 'HTTPRoute www, Database main',
  });
});

test('what something else uses too is shared, and so is the default ServiceAccount', () => {
  const release = object('acme.io/v1', 'Release', 'cache', {
    spec: { valuesFrom: [{ kind: 'ConfigMap', name: 'page' }] },
  });
  const web = deployment('web', { ...mounts('page'), serviceAccountName: 'default' });

  expect(split(web, configMap('page'), object('v1', 'ServiceAccount', 'default'), release)['shop-shared']).toBe(
    'ConfigMap page, ServiceAccount default',
  );
});

test('a claim of two workloads goes with the first, since it may stay pending until a pod mounts it', () => {
  const pod = { volumes: [{ name: 'files', persistentVolumeClaim: { claimName: 'files' } }] };

  expect(split(deployment('a', pod), deployment('b', pod), object('v1', 'PersistentVolumeClaim', 'files'))).toEqual({
    a: 'Deployment a, PersistentVolumeClaim files',
    b: 'Deployment b',
  });
});

test('only an image with one version everywhere, the lock included, is put under the lock', () => {
  const images = ['acme/web:1', 'acme/web:1', 'redis:6', 'redis:7', 'mongo', 'mongo:8', 'acme/api:1', 'nginx'];
  const inputs = inputsOf(images.map((image, position) => deployment(`w${position}`, {}, 'shop', image)));
  const locks = new Map([['default', { ...EMPTY_LOCK, images: new Map([['acme/api', { tag: '2' }]]) }]]);

  expect(lockableImages(inputs, locks)).toEqual({
    locked: new Set(['acme/web']),
    mixed: ['redis', 'mongo', 'acme/api'],
  });
});

/** Runs the printed files, and gives their app. */
function appOf({ main, charts }: ReturnType<typeof asChartFiles>) {
  const load = (source: string) => {
    const module = { exports: {} };
    const find = (name: string) =>
      ({ cdk8s, 'cdk8s-rollouts': rollouts })[name] ?? load(charts.get(name.replace('./charts/', '')));
    const { code } = transformSync(source, { loader: 'ts', format: 'cjs' });
    new Function('module', 'require', 'process', code)(module, find, { argv: ['node', 'main.test.ts'] });
    return module.exports;
  };
  return load(main).app;
}

test('whatever the input, the printed charts ship each of its objects once and unchanged', () => {
  // Names that collide as those of charts, Kustomizations, functions or variables.
  const name = fc.constantFrom(
    'web',
    'web-gate',
    'web-verdict',
    'a-1',
    'a1',
    'default',
    'shop-shared',
    'flux',
    'chart',
  );
  const names = fc.uniqueArray(name, { minLength: 1, maxLength: 2 });
  const namespace = fc.constantFrom('shop', 'shop', 'cluster');
  const image = fc.constantFrom(
    'acme/web:1',
    'acme/web:1',
    'redis:6',
    'redis:7',
    `acme/log:1@sha256:${'a'.repeat(64)}`,
  );
  const one = fc.oneof(
    fc
      .tuple(name, names, name, namespace, image)
      .map(([own, used, account, where, runs]) =>
        deployment(own, { ...mounts(...used), serviceAccountName: account }, where, runs),
      ),
    fc.tuple(name, name, namespace).map(([own, app, where]) => service(own, { app }, where)),
    fc.tuple(name, namespace).map((args) => configMap(...args)),
    fc.tuple(name, namespace).map(([own, where]) => object('v1', 'ServiceAccount', own, {}, where)),
    fc.tuple(name, names, namespace).map((args) => route(...args)),
    fc.tuple(name, name, names, namespace).map((args) => binding(...args)),
    name.map(clusterRole),
  );
  const sorted = (objects) => objects.toSorted((a, b) => identityOf(a).localeCompare(identityOf(b)));

  fc.assert(
    fc.property(fc.uniqueArray(one, { selector: identityOf, minLength: 1, maxLength: 20, size: 'max' }), (objects) => {
      const options = { title: 'main', split: { locks: new Map() } };
      const program = programFor(inputsOf(structuredClone(objects)), options, { ...cdk8s, ...rollouts });
      // A cycle of dependencies, or two Kustomizations of one name, would be an error here.
      const shipped = rollouts.dryRun(appOf(asChartFiles(program, { extension: '', folder: '' }))).objects;

      for (const { input } of program.carried)
        delete shipped.find((made) => identityOf(made) === identityOf(input.object)).metadata.annotations;
      expect(sorted(shipped)).toEqual(sorted(objects));
      const workloads = objects.filter(({ kind }) => kind === 'Deployment');
      expect(program.charts.flatMap(({ plan }) => plan.workload ?? [])).toEqual(workloads);
    }),
    { seed: 21, numRuns: 40 },
  );
});
