import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { Chart, Testing } from 'cdk8s';
import { dryRun, ReleaseJob, ReplicaRollout, SynthError } from 'cdk8s-rollouts';
import { expect, onTestFinished, test, vi } from 'vitest';
import { planAgainst } from '../../../lib/commands/plan/plan-against';
import { editLock } from '../../../lib/lock';
import { shop, synth, tempFolder } from '../../support/app';
import { add } from '../../support/objects';

function version(image: string, { app: label = 'web', ...props } = {}) {
  const { app, chart } = shop(props);
  const base = new Chart(app, 'base', { namespace: 'base' });
  add(base, 'v1/ConfigMap', 'settings');
  chart.addDependency(base);
  add(chart, 'v1/ConfigMap', 'settings', { data: { color: 'red' } });
  const containers = [{ name: 'main', image, envFrom: [{ configMapRef: { name: 'settings' } }] }];
  const labels = { app: label };
  const spec = {
    replicas: 4,
    selector: { matchLabels: labels },
    template: { metadata: { labels }, spec: { containers } },
  };
  const target = add(chart, 'apps/v1/Deployment', 'web', { spec });
  new ReleaseJob(chart, 'migrate', { container: { image } });
  new ReplicaRollout(chart, 'rollout', { target, port: 80, steps: [20, 50], analysis: { threshold: 2 } });
  return app;
}

function inFolder(folder: string) {
  const before = process.cwd();
  process.chdir(folder);
  onTestFinished(() => process.chdir(before));
}

function captureStderr() {
  const stderr = vi.spyOn(process.stderr, 'write').mockReturnValue(true);
  onTestFinished(() => stderr.mockRestore());
  return stderr;
}

test("the objects are the user's, exactly as they are shipped", () => {
  const app = version('app:1');
  const { objects } = dryRun(app);
  expect(
    objects
      .map(({ kind }) => kind)
      .sort()
      .join(),
  ).toBe('ConfigMap,ConfigMap,Deployment,Job,Namespace,Namespace,Service');
  const shipped = synth(app).objects;
  for (const object of objects) expect(shipped).toContainEqual(object);
});

test('get finds one object, or says what there is', () => {
  const { get } = dryRun(version('app:1'));
  expect(get('Job', 'migrate').metadata.name).toMatch(/^migrate-[0-9a-f]{10}$/);
  expect(get('ConfigMap', 'settings', 'shop').data).toEqual({ color: 'red' });
  expect(() => get('ConfigMap', 'settings')).toThrow(/More than one .* base\/settings/);
  expect(() => get('Deployment', 'api')).toThrow("The app has no Deployment 'api'. It has: Deployment shop/web.");
});

const withVariable = (value) => ({ flux: { postBuild: { substitute: { TAG: value } } } });

test.each([
  ['a new image', ['app:1'], ['app:2'], ['job', 'canary']],
  ['a new value of a variable', ['app:${TAG}', withVariable('v1')], ['app:${TAG}', withVariable('v2')], []],
])('the steps of %s are those that plan finds in the files', (_, before, after, work) => {
  captureStderr();
  const [old, now] = [before, after].map(([image, props]) => {
    const folder = tempFolder();
    const app = version(image, { ...props, outdir: join(folder, 'dist') });
    app.synth();
    return { folder, app };
  });
  const report = planAgainst(join(old.folder, 'dist'), 'dist', { cwd: now.folder, env: {} }, { cluster: {} });
  const planned = report.clusters[0].stages.flatMap(({ kustomization, consequences }) =>
    consequences.map((one) => ({ ...one, kustomization: kustomization?.split('/')[1] })),
  );

  const { steps } = dryRun(now.app, { base: old.app });
  expect(steps).toEqual(planned);
  expect(steps.map(({ kind }) => kind).filter((kind) => ['job', 'canary', 'recreates'].includes(kind))).toEqual(work);
  expect(steps.at(-1)).toMatchObject({ kustomization: 'shop', object: { name: 'web' } });
});

test('with no base the steps are those of a first install, and with the same base there are none', () => {
  expect(dryRun(version('app:1')).steps.map(({ kind }) => kind)).toContain('creates');
  expect(dryRun(version('app:1'), { base: version('app:1') }).steps).toEqual([]);
});

test('warnings and the faults of a change are data: nothing is printed, written or read', () => {
  const [folder, stderr] = [tempFolder(), captureStderr()];
  editLock(folder, undefined, [{ type: 'retry', name: 'shop/migrate' }]);
  inFolder(folder);
  const { findings } = dryRun(version('app:1', { app: 'new', environment: 'staging' }), {
    base: version('app:1', { environment: 'staging' }),
  });

  expect(findings).toContainEqual(
    expect.objectContaining({ rule: 'rollout/no-pre-stop', path: 'shop/rollout', environment: 'staging' }),
  );
  expect(findings).toContainEqual(
    expect.objectContaining({ severity: 'error', path: 'shop/web', rule: 'history/immutable-field' }),
  );
  expect([stderr.mock.calls, readdirSync(folder)]).toEqual([[], ['rollouts.lock.yaml']]);
});

test('the lock counts only where it is given', () => {
  const folder = tempFolder();
  editLock(folder, undefined, [{ type: 'retry', name: 'shop/migrate' }]);
  inFolder(folder);
  const app = version('app:1');
  expect(dryRun(app, { lockFolder: '.', base: dryRun(app) }).steps).toMatchObject([{ kind: 'job' }]);
  expect(dryRun(app, { lockFolder: '.', base: app }).steps).toEqual([]);
});

test('an app that synth would refuse throws, and so do wrong arguments', () => {
  expect(() => dryRun(version('Not An Image'))).toThrow(SynthError);
  expect(() => dryRun(Testing.chart())).toThrow(/dryRun, app = [\s\S]*Give a GitOpsApp/);
  expect(() => dryRun(version('app:1'), { lockFolder: tempFolder() })).toThrow(/a folder with a rollouts\.lock\.yaml/);
  expect(() => dryRun(version('app:1'), { base: {} })).toThrow(/the result of dryRun/);
});

test('Testing.synth points to dryRun, with and without GitOpsApp', () => {
  const stderr = captureStderr();
  const charts = [Testing.chart(), shop().chart];
  for (const chart of charts) new ReleaseJob(chart, 'migrate', { container: { image: 'app:1' } });
  expect(() => Testing.synth(charts[0])).toThrow(/dryRun\(app\)/);
  expect(Testing.synth(charts[1])).toHaveLength(1);
  expect(stderr.mock.calls.join()).toMatch(/synth\/not-as-shipped[\s\S]*dryRun\(app\)/);
});
