import { ApiObject, Chart, Duration, JsonPatch } from 'cdk8s';
import {
  Canary,
  GitOpsApp,
  ImageAutomation,
  KnativeRollout,
  KnativeRoute,
  KnativeService,
  Manifests,
  Metric,
  ReleaseJob,
  Task,
  Upgrade,
} from 'cdk8s-rollouts';
import { Construct } from 'constructs';
import { describe, expect, test } from 'vitest';
import { adapt } from '../../../constructs/core/declare';
import { enlist } from '../../../constructs/gate/work';
import { contentHash } from '../../../lib/base/hash';
import { editLock, readLock } from '../../../lib/lock';
import { readTree, tempFolder } from '../../support/app';
import { synthIn, updateMarkers } from '../../support/image-updates';

const name = 'registry.example:5000/acme/web';
const POLICY = 'flux-system:web';
const digest = `sha256:${'ab'.repeat(32)}`;
const analysis = { interval: Duration.minutes(1), threshold: 3, metrics: [Metric.successRate({ min: 99 })] };

const object = (chart, apiVersion, kind, rest, id = 'web') =>
  new ApiObject(chart, id, { apiVersion, kind, metadata: { name: id }, ...rest });
const pod = (image = name) => ({
  metadata: { labels: { app: 'web' } },
  spec: { containers: [{ name: 'web', image }] },
});
const deployment = (chart, image = name, id = 'web') =>
  object(
    chart,
    'apps/v1',
    'Deployment',
    { spec: { selector: { matchLabels: { app: 'web' } }, template: pod(image) } },
    id,
  );
const helm = (chart, values) =>
  object(chart, 'helm.toolkit.fluxcd.io/v2', 'HelmRelease', {
    spec: { interval: '10m', chartRef: { kind: 'OCIRepository', name: 'web' }, values },
  });

/** The automation is made last, and outside the chart. */
const appWith =
  (define, props = {}) =>
  () => {
    const app = new GitOpsApp({ cluster: { prometheus: 'http://prometheus:9090' } });
    define(new Chart(app, 'shop', { namespace: 'shop' }), app);
    new ImageAutomation(app, 'web', { repository: name, initialTag: 'v1', policy: { semver: '1.x' }, ...props });
    return app;
  };
const ofChart = (tree) => Object.fromEntries(Object.entries(tree).filter(([path]) => path.startsWith('dist/shop/')));

describe('an image from which nothing derives', () => {
  test.each([
    ['a Deployment', (chart) => deployment(chart)],
    ['a Knative Service', (chart) => new KnativeService(chart, 'web', { container: { image: name } })],
    [
      'a CronJob',
      (chart) => object(chart, 'batch/v1', 'CronJob', { spec: { jobTemplate: { spec: { template: pod() } } } }),
    ],
    [
      'an unknown kind',
      (chart) => object(chart, 'acme.example/v1', 'Pool', { spec: { a: [{ b: [{ workerImage: name }] }] } }),
    ],
    ['a repository and a tag', (chart) => helm(chart, { image: { repository: name, tag: '' } })],
    ['a repository alone', (chart) => helm(chart, { redis: { repository: name } })],
    ['an image and a tag', (chart) => helm(chart, { image: name, imageTag: '' })],
    [
      'a registry of its own',
      (chart) => helm(chart, { image: { registry: 'registry.example:5000', repository: 'acme/web' } }),
    ],
    [
      'a JSON patch',
      (chart) =>
        deployment(chart, 'acme/other:1').addJsonPatch(
          JsonPatch.add('/spec/template/spec/containers/-', { name: 'late', image: name }),
        ),
    ],
    [
      'a Deployment that a task waits for',
      (chart) => {
        const post = [deployment(chart), { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' }].map((target) =>
          Task.waitFor(target),
        );
        new Upgrade(chart, 'data', { to: '1', onInstall: 'skip', versions: [{ version: '1', post }] });
      },
    ],
    [
      "a Canary's target that nothing waits for",
      (chart) =>
        new Canary(chart, 'canary', { target: deployment(chart), provider: 'istio', port: 80, steps: [10], analysis }),
    ],
    [
      'an object whose adaptation replaces its spec with a copy',
      (chart) => adapt(deployment(chart), (web) => Object.assign(web, structuredClone(web)), { ignoresImages: true }),
    ],
    [
      'a Deployment beside a Job that names its own tag',
      (chart) => [deployment(chart), new ReleaseJob(chart, 'migrate', { container: { image: `${name}:v1` } })],
    ],
  ])('in %s is updated by Flux to the very bytes of the next synth', (_, define) => {
    const folder = tempFolder();
    synthIn(folder, appWith(define));

    for (const tag of ['1.10', 'v2', '20260101', 'true']) {
      expect(updateMarkers(folder, POLICY, { name, tag })).toEqual([
        'rollouts.lock.yaml',
        expect.stringMatching(/^dist\/shop\/release\//),
      ]);
      const committed = readTree(folder);
      expect(synthIn(folder, appWith(define))).toEqual(committed);
    }
  });

  test('follows a digest, in a whole image and in a field of its own', () => {
    const folder = tempFolder();
    const define = (chart) => [
      deployment(chart, name, 'api'),
      helm(chart, { image: { repository: name, digest: '' } }),
    ];
    const app = appWith(define, { digestReflectionPolicy: 'IfNotPresent' });
    synthIn(folder, app);

    updateMarkers(folder, POLICY, { name, tag: 'v2', digest });

    const committed = readTree(folder);
    expect(synthIn(folder, app)).toEqual(committed);
    expect(committed['dist/shop/release/deployment.api.yaml']).toContain(`image: ${name}:v2@${digest} #`);
    expect(committed['dist/shop/release/helmrelease.web.yaml']).toContain(`digest: "${digest}" #`);
  });

  test('loses its marker while it is held, so Flux cannot bring the bad tag back', () => {
    const folder = tempFolder();
    synthIn(folder, appWith(plainDeployment));
    editLock(folder, undefined, [{ type: 'set-image', repository: name, tag: 'good', hold: true }]);
    synthIn(folder, appWith(plainDeployment));

    expect(updateMarkers(folder, POLICY, { name, tag: 'bad' })).toEqual(['rollouts.lock.yaml']);
    expect(synthIn(folder, appWith(plainDeployment))['dist/shop/release/deployment.web.yaml']).toContain(
      `${name}:good\n`,
    );
  });
});

function plainDeployment(chart) {
  deployment(chart);
}

/** A construct that knows nothing of markers, and names an object after a copy of a pod template. */
function hashInGate(chart, find) {
  const construct = new Construct(chart, 'custom');
  enlist(construct, (gate) => {
    const hash = contentHash(JSON.parse(JSON.stringify(find(gate).spec.template)));
    gate.add({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: `v-${hash}`, namespace: 'shop' } }, construct);
  });
}

describe('an image from which something derives', () => {
  const service = (chart, props = {}, image = name) =>
    new KnativeService(chart, 'ksvc', { container: { image }, ...props });
  const cases: [string, (chart, app, image: string) => unknown][] = [
    ['a hashed revision name', (chart, _, image) => service(chart, { revision: { hash: true } }, image)],
    ['a fixed revision name', (chart, _, image) => service(chart, { revision: 'v7' }, image)],
    [
      "a route's Configuration",
      (chart, _, image) => new KnativeRoute(chart, 'docs', { traffic: [{ percent: 100, container: { image } }] }),
    ],
    ['a plain Job', (chart, _, image) => object(chart, 'batch/v1', 'Job', { spec: { template: pod(image) } }, 'once')],
    [
      'a release Job in another chart',
      (_, app, image) => new ReleaseJob(new Chart(app, 'db', { namespace: 'db' }), 'migrate', { container: { image } }),
    ],
    [
      "a release Job's trigger",
      (chart, _, image) =>
        new ReleaseJob(chart, 'migrate', {
          container: { image: 'acme/tool:1' },
          triggers: [deployment(chart, image, 'api')],
        }),
    ],
    [
      'a ConfigMap that a release Job reads',
      (chart, _, image) => [
        object(chart, 'v1', 'ConfigMap', { data: { image } }, 'settings'),
        new ReleaseJob(chart, 'migrate', { container: { image: 'acme/tool:1', envFrom: [{ configMap: 'settings' }] } }),
      ],
    ],
    [
      'an adaptation that hashes a copy of a pod template',
      (chart, _, image) =>
        adapt(deployment(chart, image, 'api'), (api) => {
          api.metadata.name = `api-${contentHash(structuredClone(api.spec.template))}`;
        }),
    ],
    [
      'gate work that hashes a copy of a pod template',
      (chart, _, image) => {
        const api = deployment(chart, image, 'api');
        hashInGate(chart, (gate) => gate.app.objectOf(api));
      },
    ],
    [
      'gate work that finds its object by name',
      (chart, _, image) => {
        deployment(chart, image, 'api');
        hashInGate(chart, (gate) => gate.app.index.get('apps/Deployment', 'shop', 'api'));
      },
    ],
    [
      'an adaptation that moves the image',
      (chart, _, image) =>
        adapt(
          deployment(chart, image, 'api'),
          (api) => api.spec.template.spec.containers.unshift({ name: 'proxy', image: 'acme/proxy:1' }),
          { ignoresImages: true },
        ),
    ],
    [
      'a rollout',
      (chart, _, image) =>
        new KnativeRollout(chart, 'rollout', { target: service(chart, {}, image), steps: [10], analysis }),
    ],
    [
      'a Canary that a chart waits for',
      (chart, app, image) => {
        const own = new Chart(app, 'orders', { namespace: 'orders' });
        new Canary(own, 'canary', {
          target: deployment(own, image),
          provider: 'istio',
          port: 80,
          steps: [10],
          analysis,
        });
        chart.addDependency(own);
      },
    ],
  ];

  test.each(cases)('by %s is marked in the lock alone, and synthesizes as if its tag were written out', (_, define) => {
    const [folder, byHand] = [tempFolder(), tempFolder()];
    const app = appWith((chart, root) => [deployment(chart), define(chart, root, name)]);
    synthIn(folder, app);

    expect(updateMarkers(folder, POLICY, { name, tag: 'v2' })).toEqual(['rollouts.lock.yaml']);

    const written = synthIn(byHand, () => {
      const root = new GitOpsApp({ cluster: { prometheus: 'http://prometheus:9090' } });
      const chart = new Chart(root, 'shop', { namespace: 'shop' });
      deployment(chart, `${name}:v2`);
      define(chart, root, `${name}:v2`);
      return root;
    });
    const { 'dist/flux/kustomization.yaml': _listing, ...expected } = written;
    expect(synthIn(folder, app)).toMatchObject(expected);
  });

  test('a loaded marker of the same policy is removed with the others', () => {
    const folder = tempFolder();
    const yaml = `apiVersion: acme.example/v1\nkind: Pool\nmetadata: {name: old}\nimage: ${name}:v1 # {"$imagepolicy": "${POLICY}"}\n`;
    const define = (chart) => [deployment(chart), new Manifests(chart, 'old', { yaml })];
    expect(synthIn(folder, appWith(define))['dist/shop/release/pool.old.yaml']).toContain('$imagepolicy');

    synthIn(
      folder,
      appWith((chart) => [define(chart), service(chart, { revision: 'v7' })]),
    );

    expect(updateMarkers(folder, POLICY, { name, tag: 'v2' })).toEqual(['rollouts.lock.yaml']);
  });

  test('a tag field that must hold a digest too is left to synth', () => {
    const folder = tempFolder();
    const app = appWith((chart) => helm(chart, { image: { repository: name } }), { digestReflectionPolicy: 'Always' });
    synthIn(folder, app);

    expect(updateMarkers(folder, POLICY, { name, tag: 'v2', digest })).toEqual(['rollouts.lock.yaml']);
    expect(synthIn(folder, app)['dist/shop/release/helmrelease.web.yaml']).toContain(`tag: v2@${digest}\n`);
  });

  test("a route's candidate that has caught up with its stable version shares that Configuration", () => {
    const traffic = [
      { percent: 90, tag: 'stable', container: { image: `${name}:v1` } },
      { percent: 10, tag: 'candidate', container: { image: name } },
    ];
    const tree = synthIn(
      tempFolder(),
      appWith((chart) => new KnativeRoute(chart, 'docs', { traffic })),
    );

    expect(Object.keys(tree).filter((path) => path.includes('/configuration.'))).toHaveLength(1);
  });
});

test('labels, a tagged image, a Git repository and the runner are left alone', () => {
  const tree = synthIn(tempFolder(), () => {
    const app = new GitOpsApp();
    const chart = new Chart(app, 'shop', { namespace: 'shop' });
    const spec = {
      image: 'node',
      selector: { image: 'node' },
      git: { repository: 'node' },
      old: { image: 'node', tag: 18 },
    };
    object(chart, 'acme.example/v1', 'Pool', { spec });
    new ReleaseJob(chart, 'migrate', { container: { image: 'node:20' } });
    new ImageAutomation(chart, 'node', { repository: 'node', initialTag: '25', policy: { numerical: 'asc' } });
    return app;
  });

  const lines = Object.values(ofChart(tree)).join('').split('\n');
  expect(lines.filter((line) => /node:25|\$imagepolicy/.test(line))).toEqual([
    '  image: node:25 # {"$imagepolicy": "flux-system:shop-node"}',
  ]);
});

describe('the lock', () => {
  test("gets an entry at the first synth, which 'initialTag' never changes again", () => {
    const folder = tempFolder();
    const first = synthIn(folder, appWith(plainDeployment));

    expect(readLock(folder).images.get(name)).toEqual({ tag: 'v1', policy: POLICY });
    expect(synthIn(folder, appWith(plainDeployment, { initialTag: 'v9' }))).toEqual(first);
  });

  test('keeps the tag but not the marker of an automation that is gone', () => {
    const folder = tempFolder();
    synthIn(folder, appWith(plainDeployment));

    const tree = synthIn(folder, () => {
      const app = new GitOpsApp();
      deployment(new Chart(app, 'shop', { namespace: 'shop' }));
      return app;
    });

    expect(JSON.stringify(tree)).not.toMatch(/imagepolicy|flux\/images/);
    expect(tree['dist/shop/release/deployment.web.yaml']).toContain(`${name}:v1\n`);
  });

  test("of one environment is out of reach of another's policy", () => {
    const folder = tempFolder();
    for (const environment of ['staging', 'production']) {
      synthIn(folder, () => {
        const app = new GitOpsApp({ environment });
        deployment(new Chart(app, 'shop', { namespace: 'shop' }));
        new ImageAutomation(app, 'web', { repository: name, initialTag: 'v1', policy: { semver: '*' } });
        return app;
      });
    }

    expect(updateMarkers(folder, 'flux-system:staging-web', { name, tag: 'v2' })).toEqual([
      'rollouts.lock.yaml',
      'dist/staging/shop/release/deployment.web.yaml',
    ]);
    expect(readLock(folder, 'production').images.get(name)?.tag).toBe('v1');
  });
});
