import { execFile } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { appProject } from '../lib/cli/app';
import { ROLLOUTS } from '../support/cli';
import { commitAll, git } from '../support/git';
import { eventually, ref, sharedCluster, startDelivery, startPrometheus } from './harness';

const PATIENCE = { timeout: 180_000, interval: 1000 };
const LONG = { timeout: 600_000 };

/** A Git checkout with one chart, `shop`, whose commits the stand-in Flux applies. `define` has a Deployment, `web`. */
async function checkout(define: string) {
  const delivery = await startDelivery();
  const { namespace } = delivery;
  const project = appProject(`
    const { Canary, ReplicaRollout } = require('cdk8s-rollouts');
    const poll = require('cdk8s').JsonPatch.add('/spec/template/spec/containers/0/env/-', { name: 'ROLLOUTS_POLL_MS', value: '500' });
    const app = new GitOpsApp({ flux: { namespace: '${namespace}' }, runner: { patches: [poll] } });
    const chart = new Chart(app, 'shop', { namespace: '${namespace}' });
    const labels = { app: 'web', track: 'stable' };
    const template = { metadata: { labels }, spec: { containers: [{ name: 'web', image: 'registry.example/web' }] } };
    const spec = { replicas: 1, selector: { matchLabels: labels }, template };
    const web = new ApiObject(chart, 'web', { apiVersion: 'apps/v1', kind: 'Deployment', metadata: { name: 'web' }, spec });
    new ImageAutomation(app, 'web', { repository: 'registry.example/web', initialTag: '1', policy: { numerical: 'asc' } });
    ${define};
    app.synth();`);
  const { folder } = project;
  writeFileSync(join(folder, '.gitignore'), 'node_modules\n');
  git(folder, 'init');

  const { tools, kubeconfig, folder: state } = sharedCluster();
  const env = { ...process.env, PATH: `${tools}${delimiter}${process.env.PATH}`, KUBECACHEDIR: join(state, 'cache') };
  // Not synchronous, since the stand-ins live in this process.
  const run = (...args: string[]) =>
    new Promise<{ status: unknown; stdout: string; stderr: string }>((resolve) => {
      const all = ['status', 'wait'].includes(args[0]) ? [...args, '--kubeconfig', kubeconfig] : args;
      const child = execFile(process.execPath, [ROLLOUTS, ...all], { cwd: folder, env }, (error, stdout, stderr) => {
        resolve({ status: error?.code ?? 0, stdout, stderr });
      });
      onTestFinished(() => void child.kill());
    });
  const edit = async (...args: string[]) => {
    expect(await run(...args)).toMatchObject({ status: 0 });
    return commitAll(folder);
  };
  const push = (revision: string) => delivery.flux.commit(folder, { revision });
  const glance = () => run('wait', '--timeout', '0s');
  return { ...delivery, folder, run, edit, push, glance };
}

test(
  "status shows another commit's canary and a runner that cannot start, until the gate is opened",
  LONG,
  async () => {
    const prometheus = await startPrometheus();
    onTestFinished(() => prometheus.stop());
    const { run, edit, push, glance, kube, namespace, folder, released, ledger, gate } = await checkout(`
    const metrics = [Metric.promql({ name: 'errors', query: 'vector(0)', max: 1 })];
    new ReplicaRollout(chart, 'rollout', { target: web, port: 80, steps: [{ percent: 50, pause: true }],
      analysis: { interval: Duration.seconds(1), threshold: 9, metrics, prometheus: { address: '${prometheus.url}' } } })`);
    await push(await edit('synth'));
    await released();
    await push(await edit('set-image', 'registry.example/web:2'));
    await eventually(
      async () => expect((await ledger()).rollouts.rollout.open).toMatchObject({ paused: true }),
      PATIENCE,
    );

    git(folder, 'revert', '--no-commit', 'HEAD');
    const revert = commitAll(folder);
    const { stdout } = await run('status');
    expect(stdout).toMatch(/^shop +pending.*\n +rollout +pending/);
    expect(stdout).toMatch(/rollout +paused +█{10}░{10} 50% +candidate \w+ of another commit: analysing, step 1 of 1/);

    // Admission reads a quota's status, which no controller fills in here.
    const quota = ref('v1/ResourceQuota', 'none', namespace);
    await kube.apply({ ...quota, spec: { hard: { pods: '0' } } });
    await kube.patchStatus(quota, { hard: { pods: '0' }, used: { pods: '0' } });
    await push(revert);
    await eventually(async () => {
      expect(await glance()).toMatchObject({
        status: 1,
        stdout: expect.stringMatching(/^shop +failed .*FailedCreate: .*exceeded quota.*"Open the gate by hand"/),
      });
    }, PATIENCE);

    const kustomization = ref('kustomize.toolkit.fluxcd.io/v1/Kustomization', 'shop-gate', namespace);
    const mark = { type: 'Gate', status: 'True', reason: 'Succeeded', lastTransitionTime: new Date().toISOString() };
    await eventually(async () => {
      const { conditions } = Object((await kube.get(kustomization)).status);
      const others = conditions.filter(({ type }: { type: string }) => type !== 'Gate');
      await kube.patchStatus(kustomization, { conditions: [...others, { ...mark, message: (await gate()).job }] });
      expect(await gate()).toMatchObject({ reason: 'Succeeded' });
    }, PATIENCE);
    expect(await run('wait')).toMatchObject({ status: 0, stdout: expect.stringMatching(/^shop +promoted .*by hand/) });
  },
);

test('set-image, a failed rollout, retry and promote, as CI sees them through wait', LONG, async () => {
  const prometheus = await startPrometheus();
  onTestFinished(() => prometheus.stop());
  const errorsAre = async (value: number) => {
    prometheus.expose([{ name: 'errors', value }]);
    await eventually(async () => expect(await prometheus.query('errors')).toMatchObject([{ value }]), PATIENCE);
  };
  const { run, edit, push, glance, kube, namespace } = await checkout(`
    const metrics = [Metric.promql({ name: 'errors', query: 'max(last_over_time(errors[1m]))', max: 1 })];
    new ReplicaRollout(chart, 'rollout', { target: web, port: 80, steps: [{ percent: 50, pause: true }],
      analysis: { interval: Duration.seconds(1), threshold: 2, metrics, prometheus: { address: '${prometheus.url}' } } })`);
  const image = async () => JSON.stringify((await kube.get(ref('apps/v1/Deployment', 'web', namespace))).spec);

  await push(await edit('synth'));
  expect(await run('wait')).toMatchObject({ status: 0 });

  await errorsAre(7);
  const bad = await edit('set-image', 'registry.example/web:2');
  expect(await glance()).toMatchObject({ status: 2, stdout: expect.stringMatching(/^shop +pending/) });
  await push(bad);
  expect(await run('wait')).toMatchObject({
    status: 1,
    stdout: expect.stringMatching(/^shop +failed +rollout.*errors.*7/),
  });
  expect(await image()).toContain('web:1');

  await errorsAre(0);
  await push(await edit('retry', 'rollout'));
  const waiting = run('wait', '--format', 'json');
  await eventually(async () => {
    const { stdout } = await run('status');
    expect(stdout).toMatch(
      /rollout +paused +█{10}░{10} 50% +step 1 of 1.*rollouts promote shop\/rollout.*\n +✓ errors/,
    );
  }, PATIENCE);
  await push(await edit('promote', 'shop'));

  const { status, stdout } = await waiting;
  expect({ status, ...JSON.parse(stdout) }).toMatchObject({ status: 0, ok: true, charts: [{ state: 'promoted' }] });
  expect(await image()).toContain('web:2');
});

test('with no runner, wait passes on this release under a later commit, and not on its revert', LONG, async () => {
  const { run, edit, push, glance, folder, released } = await checkout('');
  await push(await edit('synth'));
  await released();

  await edit('set-image', 'registry.example/web:2');
  expect(await glance()).toMatchObject({ status: 2 });
  writeFileSync(join(folder, 'README.md'), 'Later');
  await push(commitAll(folder));
  git(folder, 'checkout', 'HEAD~');
  expect(await run('wait')).toMatchObject({ status: 0 });

  git(folder, 'checkout', 'main');
  await edit('set-image', 'registry.example/web:3');
  await push(await edit('set-image', 'registry.example/web:2'));
  await released();
  git(folder, 'checkout', 'HEAD~');
  expect(await run('wait')).toMatchObject({ status: 1, stdout: expect.stringMatching(/^shop +superseded/) });
});

test("wait takes neither the pass nor the failure of a Canary's last release for this one's", LONG, async () => {
  const { run, edit, push, glance, kube, namespace, released, flux } = await checkout(
    "new Canary(chart, 'canary', { target: web, provider: 'istio', port: 80, steps: [20], analysis })",
  );
  // A stand-in for Flagger, moved by hand.
  const canary = ref('flagger.app/v1beta1/Canary', 'web', namespace);
  const say = (phase: string, more = {}) =>
    kube.patchStatus(canary, { phase, lastTransitionTime: new Date().toISOString(), ...more });
  const promote = async () => {
    const { template } = Object((await kube.get(ref('apps/v1/Deployment', 'web', namespace))).spec);
    const labels = { ...template.metadata.labels, app: 'web-primary' };
    const spec = { selector: { matchLabels: labels }, template: { ...template, metadata: { labels } } };
    await kube.apply({ ...ref('apps/v1/Deployment', 'web-primary', namespace), spec });
    await say('Succeeded');
  };

  await push(await edit('synth'));
  await eventually(() => kube.get(canary), PATIENCE);
  await eventually(promote, PATIENCE);
  expect(await run('wait')).toMatchObject({ status: 0 });

  await push(await edit('set-image', 'registry.example/web:2'));
  await released();
  expect(await glance()).toMatchObject({ status: 2, stdout: expect.stringContaining('Flagger has not started') });
  await say('Progressing', { canaryWeight: 20, failedChecks: 1 });
  expect((await run('status')).stdout).toMatch(/web +running +█{4}░{16} 20% +Progressing, 1 of 3 checks failed/);
  await eventually(async () => {
    await say('Failed');
    expect(await glance()).toMatchObject({ status: 1 });
  }, PATIENCE);

  await push(await edit('set-image', 'registry.example/web:3'));
  await flux.waitFailed('shop', PATIENCE);
  expect(await glance()).toMatchObject({ status: 2 });
  await promote();
  expect(await run('wait')).toMatchObject({ status: 0 });
});
