import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { ApiObject, Chart, Duration } from 'cdk8s';
import {
  Canary,
  ImageAutomation,
  KnativeRoute,
  KnativeService,
  Metric,
  ReleaseJob,
  Task,
  Upgrade,
  Webhook,
} from 'cdk8s-rollouts';
import { describe, expect, test } from 'vitest';
import { command as check } from '../../../../lib/cli/check';
import { command as retry } from '../../../../lib/cli/retry';
import { editLock } from '../../../../lib/lock';
import { versionOfChart } from '../../../../lib/synth/stored/own-objects';
import { objectsOf } from '../../../../lib/synth/stored/runner';
import { readTree, writeTree } from '../../../../lib/synth/tree/write';
import { type Define, runIn } from '../../../support/checkout';
import { git } from '../../../support/git';
import { releasedOutput } from '../../../support/released';
import { container, deployment } from '../../runner/workloads';
import { scene, shopAt } from './scene';

const SSA = 'kustomize.toolkit.fluxcd.io/ssa';

const object = (chart: Chart, apiVersion: string, kind: string, name: string, rest: object = {}) =>
  new ApiObject(chart, `${kind}-${name}`, { apiVersion, kind, metadata: { name }, ...rest });

/** Releases two versions and rolls the second back. `check` must pass on that, and the next synth must change nothing. */
async function rolledBack(at: (version: number) => Define) {
  const made = scene();
  for (const version of [1, 2]) made.release(at(version));
  const said = await made.rollBack();
  const checked = await runIn(made.folder, check, ['dist'], { base: 'HEAD' });
  expect(checked.status, checked.out).toBe(0);
  made.commit();
  rmSync(join(made.folder, 'dist'), { recursive: true });
  made.synth(at(2));
  expect(git(made.folder, 'status', '--short')).toBe('');
  return { ...made, said };
}

test('a rollback restores the whole chart, and synth keeps it whatever the app gives, with a warning', async () => {
  const { folder, said, released, plan, synth, warnings } = await rolledBack(shopAt);
  expect(JSON.stringify(released('Deployment'))).toContain('ghcr.io/acme/web:1');
  expect(released('ConfigMap').data).toEqual({ mode: 'm1', only1: 'yes' });
  expect(plan().rollback).toEqual({ to: said.to.sha });
  expect(said.cannotUndo).toEqual([expect.stringContaining('What the release Job migrate has done')]);
  expect(warnings.join('')).toMatch(/warning: shop \[rollback\/held\]\n.*rolled back to commit/);

  await expect(runIn(folder, retry, ['shop/migrate'])).rejects.toThrow('shop is rolled back, so it runs no Job');
  synth(shopAt(3));
  expect(git(folder, 'status', '--short')).toBe('');
});

test('a held chart waits for its dependencies only in a new cluster, and its dependents wait for it', async () => {
  const { folder, chart } = await rolledBack((version) => (shop, app) => {
    shopAt(version)(shop, app);
    const [base, db, front] = ['base', 'db', 'front'].map((name) => new Chart(app, name, { namespace: 'shop' }));
    db.addDependency(base);
    shop.addDependency(db);
    front.addDependency(shop);
    app.configure(shop, { dependsOn: [{ name: 'infrastructure' }] });
  });
  const gate = readFileSync(join(folder, 'dist/flux/kustomization.shop-gate.yaml'), 'utf8');
  expect(gate.match(/- name: /g)).toHaveLength(5);
  expect(gate.match(/readyExpr: "?has\(self.status\) && has\(self.status.lastAppliedRevision\) \|\|/g)).toHaveLength(5);
  expect(chart('dist', 'front').dependencies).toEqual(['shop', 'db', 'base']);
});

test('a held chart has no image markers, so Flux cannot bring the bad tag back', async () => {
  const { folder, release, rollBack, synth } = scene();
  const define = (chart, app) => {
    new ImageAutomation(app, 'web', { repository: 'ghcr.io/acme/web', initialTag: '1.0.0', policy: { semver: '1.x' } });
    new KnativeService(chart, 'web', { container: { image: 'ghcr.io/acme/web' } });
  };
  const file = () => readFileSync(join(folder, 'dist/shop/release/service.web.yaml'), 'utf8');
  release(define);
  editLock(folder, undefined, [{ type: 'set-image', repository: 'ghcr.io/acme/web', tag: '1.1.0' }]);
  release(define);
  expect(file()).toMatch(/web:1\.1\.0.*\$imagepolicy/);

  await rollBack();
  synth(define);
  expect(file()).toMatch(/web:1\.0\.0"?\n/);
  expect(readFileSync(join(folder, 'rollouts.holds/default/shop.yaml'), 'utf8')).not.toContain('$imagepolicy');
});

describe('a Flagger Canary', () => {
  const analysis = {
    interval: Duration.minutes(1),
    threshold: 2,
    metrics: [Metric.successRate({ min: 99 })],
    webhooks: [Webhook.manualGate({ tester: 'http://tester.test' })],
  };

  test('skips its analysis and its gates', async () => {
    const { released } = await rolledBack((version) => (chart) => {
      const target = deployment(chart, 'web', version, undefined);
      new Canary(chart, 'canary', { target, provider: 'istio', port: 8080, steps: [10], analysis });
    });
    expect(released('Canary').spec).toMatchObject({ skipAnalysis: true, analysis: { interval: '10s' } });
    expect(released('Canary').spec).not.toHaveProperty('analysis.webhooks');
  });

  test('on Knative, where skipping moves no traffic, takes one full step with no metric', async () => {
    const { released } = await rolledBack((version) => (chart) => {
      const target = new KnativeService(chart, 'web', { container: { image: `ghcr.io/acme/web:${version}` } });
      new Canary(chart, 'canary', { target, provider: 'knative', steps: [10], analysis });
    });
    expect(released('Canary').spec).not.toHaveProperty('skipAnalysis');
    expect(Object(released('Canary').spec).analysis).toEqual({ interval: '10s', threshold: 2, stepWeights: [100] });
  });
});

test('Flux is told to leave alone what would run again, be refused or drop requests, and the command says so', async () => {
  const { chart, said } = await rolledBack((version) => (chart) => {
    const resources = { requests: { storage: `${version}Gi` } };
    object(chart, 'v1', 'PersistentVolumeClaim', 'data', { spec: { accessModes: ['ReadWriteOnce'], resources } });
    const pod = { restartPolicy: 'Never', containers: [{ name: 'seed', image: 'ghcr.io/acme/seed:1' }] };
    object(chart, 'batch/v1', 'Job', `seed-${version}`, { spec: { template: { spec: pod } } });
    object(chart, 'v1', 'Secret', 'key', { stringData: { key: `k${version}` } });
    const served = { tag: 'stable', percent: 100, container: { image: `ghcr.io/acme/docs:${version}` } };
    new KnativeRoute(chart, 'docs', { traffic: [served] });
    const versions = ['1', '2'].slice(0, version).map((one) => ({ version: one, upgrade: Task.job(container(one)) }));
    new Upgrade(chart, 'schema', { to: String(version), onInstall: 'run', versions });
  });
  const policies = objectsOf(chart(), 'release').flatMap(({ kind, metadata }) =>
    metadata.annotations?.[SSA] ? `${kind} ${metadata.annotations[SSA]}` : [],
  );
  expect(policies.sort()).toEqual(['Configuration Ignore', 'Job Ignore', 'PersistentVolumeClaim IfNotPresent']);
  expect(said.cannotUndo.map((line) => line.replace(/-[0-9a-f]{10}/, '').slice(0, 52)).sort()).toEqual([
    'Configuration shop/docs stays until the hold ends, s',
    'Flux deletes what the earlier version lacks: Job sho',
    'Job shop/seed-1 is not created again, so that it doe',
    'PersistentVolumeClaim shop/data stays as the cluster',
    'Secrets go back too, so check that no credential in ',
    'The Upgrade schema is not undone: the cluster stays ',
  ]);
});

test('an object that has moved to another chart stays there, and the runner does not wait for it', async () => {
  const { chart, plan, said } = await rolledBack((version) => (shop, app) => {
    const other = new Chart(app, 'other', { namespace: 'shop' });
    new ReleaseJob(shop, 'migrate', { container: container('migrate') });
    deployment(shop, 'web', version, 1);
    deployment(version === 1 ? shop : other, 'worker', version, 1);
  });
  expect(objectsOf(chart(), 'release').map(({ metadata }) => metadata.name)).toEqual(['web']);
  expect(plan().health.map(({ target }) => target.name)).toEqual(['web']);
  expect(said.cannotUndo).toEqual(['Deployment shop/worker is not rolled back, since it is in the chart other now.']);
});

test('an immutable field that differs is named', async () => {
  const { release, rollBack } = scene();
  for (const mode of ['a', 'b'])
    release((chart) => object(chart, 'v1', 'ConfigMap', 'fixed', { immutable: true, data: { mode } }));
  expect((await rollBack()).cannotUndo).toEqual([expect.stringMatching(/^ConfigMap shop\/fixed: .*data/)]);
});

test('a chart that was deleted comes back', async () => {
  const { folder, synth, commit, release, rollBack, released } = scene();
  release(shopAt(1));
  const without = (chart, app) => {
    app.node.tryRemoveChild(chart.node.id);
    new Chart(app, 'other', { namespace: 'other' });
  };
  release(without);
  await rollBack();
  commit();
  synth(without);
  expect([released('Deployment').metadata.name, git(folder, 'status', '--short')]).toEqual(['web', '']);
});

test.each([
  ['rollout-replica', 'prices'],
  ['rollout-knative', 'shop'],
  ['rollout-worker', 'mail'],
  ['shop', 'orders'],
  ['upgrade-database', 'orders'],
])("a version of %s that 0.1.0 wrote gets today's runner", async (example, name) => {
  const { folder, commit, run, chart, synth } = scene();
  const old = releasedOutput(example);
  writeTree(join(folder, 'dist'), Object.entries(old));
  const before = chart('dist', name);
  commit();
  await expect(run({ to: '0' }, [name])).rejects.toThrow('dist is as cdk8s-rollouts 0.1.0 wrote it');

  const define = (shop, app) => {
    const own = name === 'shop' ? shop : new Chart(app, name, { namespace: name });
    new ReleaseJob(own, 'other', { container: container('other') });
  };
  synth(define);
  commit();
  await run({}, [name]);

  const restored = chart('dist', name);
  expect([...restored.files.keys()].filter((path) => /\/lease|finish|-plan-|-runner-/.test(path))).toEqual([]);
  expect(restored.script.file).toContain('runner.js');
  expect(restored.kustomizations.verdict.metadata.name).toBe(`${name}-verdict`);
  const checked = await runIn(folder, check, ['dist']);
  expect(checked.status, checked.out).toBe(0);
  if (example !== 'shop') expect(versionOfChart(restored)).toBe(versionOfChart(before));
  expect(Object.fromEntries(readTree(join(folder, 'dist')))).toEqual(Object.fromEntries(synth(define)));
});

describe('the file of a hold', () => {
  const FILE = 'rollouts.holds/default/shop.yaml';

  test.each([
    ['CRLF', (text: string) => text.replaceAll('\n', '\r\n')],
    ['a byte-order mark', (text: string) => `\ufeff${text}`],
    ['a document marker', (text: string) => `---\n${text}`],
    ['no last line end', (text: string) => text.trimEnd()],
  ])('reads the same with %s', async (_, saved) => {
    const { folder, release, rollBack, synth } = scene();
    for (const version of [1, 2]) release(shopAt(version));
    await rollBack();
    const held = readTree(join(folder, 'dist'));
    writeFileSync(join(folder, FILE), saved(readFileSync(join(folder, FILE), 'utf8')));
    expect(synth(shopAt(2))).toEqual(held);
  });

  test('stops synth if it was edited, cut short or written by a newer version', async () => {
    const { folder, release, rollBack, synth } = scene();
    for (const version of [1, 2]) release(shopAt(version));
    await rollBack();
    const text = readFileSync(join(folder, FILE), 'utf8');
    const damages = [
      [text.replace('web:1', 'web:9'), "was changed after 'rollouts rollback' wrote it"],
      [text.slice(0, 900), "was changed after 'rollouts rollback' wrote it"],
      ['', "was changed after 'rollouts rollback' wrote it"],
      [text.replace('cdk8s-rollouts/v1', 'cdk8s-rollouts/v2'), 'was written by a newer cdk8s-rollouts'],
    ];
    for (const [damaged, message] of damages) {
      writeFileSync(join(folder, FILE), damaged);
      expect(() => synth(shopAt(2))).toThrow(`${FILE} ${message}`);
    }
  });

  test('of format 1 is still read', () => {
    const { folder, synth, released } = scene();
    mkdirSync(dirname(join(folder, FILE)), { recursive: true });
    writeFileSync(join(folder, FILE), readFileSync(join(__dirname, '../../../fixtures/hold-v1.yaml')));
    synth(shopAt(2));
    expect(released('ConfigMap').data).toEqual({ mode: 'a' });
  });
});
