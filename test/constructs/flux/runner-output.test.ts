import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { Chart } from 'cdk8s';
import { Canary, GitOpsApp, ImageAutomation, ReleaseJob, Task, Upgrade } from 'cdk8s-rollouts';
import { describe, expect, test } from 'vitest';
import { isLabelValue } from '../../../lib/base/names';
import { errorsOf, readTree, shop, synth, tempFolder } from '../../support/app';
import { synthIn, updateMarkers } from '../../support/image-updates';
import { add, running } from '../../support/objects';
import { CLUSTER, ISTIO, workload } from '../flagger/fixtures';
import { web } from '../rollout/added-rollout';

const container = { image: 'ghcr.io/acme/migrate:1' };
const migrate = (chart) => new ReleaseJob(chart, 'migrate', { container });
const namesOf = (app) =>
  synth(app)
    .all('Kustomization')
    .map(({ metadata }) => metadata.name)
    .sort();

test("a release changes no Kustomization's spec, with a runner and with dependencies", () => {
  const at = (version: number) => {
    const { app, chart } = shop({ cluster: CLUSTER });
    const [db, front] = ['db', 'front'].map((id) => new Chart(app, id, { namespace: id }));
    web('Deployment', { args: [`${version}`], data: { version: `${version}` } }, {})(chart);
    new ReleaseJob(db, 'migrate', { container: { image: `ghcr.io/acme/db:${version}` } });
    for (const one of [chart, db, front]) add(one, 'v1/ServiceAccount', `v${version}`);
    front.addDependency(chart);
    chart.addDependency(db);
    return synth(app).all('Kustomization');
  };
  const [before, after] = [at(1), at(2)];

  expect(after).not.toEqual(before);
  expect(after.map(({ spec }) => spec)).toEqual(before.map(({ spec }) => spec));
});

test.each([
  ['a runner', (chart) => migrate(chart)],
  ['a dependent chart', (chart, other) => other.addDependency(chart)],
  ['a dependency', (chart, other) => chart.addDependency(other)],
  [
    'a runner and a dependency with one',
    (chart, other) => [migrate(chart), migrate(other), chart.addDependency(other)],
  ],
])("a commit by Flux's image automation to a chart with %s is what the next synth writes", (_, define) => {
  const name = 'ghcr.io/acme/web';
  const make = () => {
    const { app, chart } = shop();
    add(chart, 'serving.knative.dev/v1/Service', 'web', running({ image: name }));
    define(chart, new Chart(app, 'other', { namespace: 'other' }));
    new ImageAutomation(app, 'web', { repository: name, initialTag: '1.0.0', policy: { semver: '1.x' } });
    return app;
  };
  const folder = tempFolder();
  synthIn(folder, make);

  expect(updateMarkers(folder, 'flux-system:web', { name, tag: '1.1.0' })).toContain(
    'dist/shop/release/service.web.yaml',
  );
  const committed = readTree(folder);
  expect(synthIn(folder, make)).toEqual(committed);
  // No runner starts for that commit, so Flux has to check its health.
  expect(committed['dist/flux/kustomization.shop.yaml']).toContain('wait: true');
});

test("the script is written once, and goes with the verdict's folder when the last runner goes", () => {
  const outdir = tempFolder();
  const sharedFiles = (runners: number) => {
    const app = new GitOpsApp({ outdir });
    const charts = ['a', 'b'].map((id) => new Chart(app, id, { namespace: id }));
    charts.slice(0, runners).forEach(migrate);
    app.synth();
    return Object.keys(readTree(outdir)).filter((path) => /runner|verdict/.test(path));
  };
  const shared = [
    expect.stringMatching(/^flux\/runner\/configmap\./),
    'flux/runner/kustomization.yaml',
    'flux/verdict/kustomization.yaml',
  ];

  expect(sharedFiles(2)).toEqual([
    ...[
      'a/gate/runner.yaml',
      'b/gate/runner.yaml',
      'flux/kustomization.a-verdict.yaml',
      'flux/kustomization.b-verdict.yaml',
    ],
    ...shared,
  ]);
  expect(sharedFiles(1)).toEqual(['a/gate/runner.yaml', 'flux/kustomization.a-verdict.yaml', ...shared]);
  expect(sharedFiles(0)).toEqual([]);
  expect(['runner', 'verdict'].filter((name) => existsSync(join(outdir, 'flux', name)))).toEqual([]);
});

test.each(['labels', 'annotations', 'neither'])(
  'the copy of a ConfigMap that opts out of substitution in %s does as it does',
  (section) => {
    const optOut = { 'kustomize.toolkit.fluxcd.io/substitute': 'disabled' };
    const { app, chart } = shop();
    const configMap = add(chart, 'v1/ConfigMap', 'script', {
      metadata: section === 'neither' ? {} : { [section]: optOut },
    });
    new ReleaseJob(chart, 'migrate', { container, volumes: [{ name: 'script', configMap }] });

    const copy = synth(app)
      .all('ConfigMap')
      .find(({ metadata }) => metadata.name.startsWith('script-'));

    expect(copy.metadata.annotations).toEqual(section === 'neither' ? undefined : optOut);
  },
);

describe("a verdict's name", () => {
  function named(...names: string[]) {
    const app = new GitOpsApp();
    for (const [position, name] of names.entries()) {
      const chart = new Chart(app, `c${position}`, { namespace: 'shop' });
      app.configure(chart, { name, gateName: `gate-${position}` });
      migrate(chart);
    }
    return namesOf(app).filter((name) => name.endsWith('-verdict'));
  }

  test('is that of the release and -verdict, as long as that fits a label value', () => {
    expect(named('x'.repeat(55))).toEqual([`${'x'.repeat(55)}-verdict`]);
  });

  test('is shortened behind a longer release, and stays its own', () => {
    const names = named('x'.repeat(56), `${'x'.repeat(62)}a`, `${'x'.repeat(62)}b`);

    expect(new Set(names.filter(isLabelValue)).size).toBe(3);
  });

  test('can be set where a chart has it, and no other Kustomization is renamed', () => {
    const { app, chart } = shop();
    new Chart(app, 'shop-verdict');
    expect(errorsOf(app)).toEqual([]);

    migrate(chart);
    expect(errorsOf(app)).toContainEqual(
      expect.objectContaining({ rule: 'gate/name-taken', prop: 'verdictName', path: 'shop' }),
    );

    app.configure(chart, { verdictName: 'shop-result' });
    expect(namesOf(app)).toEqual(['shop', 'shop-gate', 'shop-result', 'shop-verdict', 'shop-verdict-gate']);
  });
});

describe('a stated Flux below 2.7', () => {
  const on = (version: string) => shop({ cluster: { ...CLUSTER, flux: { version } } });

  test('gets no readyExpr, and orders charts by revision', () => {
    const { app, chart } = on('2.6');
    chart.addDependency(new Chart(app, 'db', { namespace: 'db' }));
    const { all, one } = synth(app);

    expect(one('Kustomization', 'shop-gate').spec.dependsOn).toEqual([{ name: 'db' }]);
    expect(one('Kustomization', 'shop').spec.dependsOn).toEqual([{ name: 'shop-gate' }]);
    expect(JSON.stringify(all('Kustomization'))).not.toContain('readyExpr');
    expect(all('ConfigMap')).toEqual([]);
  });

  test.each([
    ['a ReleaseJob', 'gate/unavailable', migrate],
    [
      'an Upgrade',
      'gate/unavailable',
      (chart) =>
        new Upgrade(chart, 'schema', {
          to: '1',
          onInstall: 'run',
          versions: [{ version: '1', pre: Task.job(container) }],
        }),
    ],
    ['a ReplicaRollout', 'gate/unavailable', web('Deployment', {}, {})],
    ['a KnativeRollout', 'gate/unavailable', web('Service', {}, {})],
    [
      'a Canary that a chart waits for',
      'gate/unavailable',
      (chart) => {
        new Canary(chart, 'canary', { ...ISTIO, target: workload(chart) });
        new Chart(chart.node.root, 'front').addDependency(chart);
      },
    ],
    [
      'an ImageAutomation',
      'images/unavailable',
      (chart) =>
        new ImageAutomation(chart, 'web', {
          repository: 'ghcr.io/acme/web',
          initialTag: '1.0.0',
          policy: { semver: '1.x' },
        }),
    ],
  ])('refuses %s, which 2.7 takes', (_, rule, define) => {
    const errorsOn = (version: string) => {
      const { app, chart } = on(version);
      define(chart);
      return errorsOf(app);
    };

    expect(errorsOn('2.6.4')).toMatchObject([{ rule, message: expect.stringContaining('needs Flux 2.7 or later') }]);
    expect([...errorsOn('2.7'), ...errorsOn('2.10')]).toEqual([]);
  });
});
