import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { readTree } from '../../support/app';
import { commitAll, git } from '../../support/git';
import { project } from '../../support/project';
import { callRollouts } from './call';

const program = (tag: string, upstream = 'staging') => `
const { Chart } = require('cdk8s');
const { GitOpsApp, KnativeRollout, KnativeService, Metric, ReleaseJob } = require('cdk8s-rollouts');
for (const [environment, follows] of [['staging'], ['prod', { environments: ['${upstream}'] }]]) {
  const app = new GitOpsApp({ environment, follows, cluster: { prometheus: 'http://prometheus:9090' } });
  const shop = new Chart(app, 'shop', { namespace: 'shop' });
  const container = { image: 'example.com/web:${tag}' };
  new ReleaseJob(shop, 'migrate', { container });
  const target = new KnativeService(shop, 'web', { container });
  const analysis = { threshold: 1, metrics: [Metric.successRate({ min: 99 })] };
  new KnativeRollout(shop, 'rollout', { target, steps: [{ percent: 10, pause: true }, 50], analysis });
  app.synth();
}`;

/** Production runs version 1, and the output has version 2. */
async function behind() {
  const { folder } = project({ 'cdk8s.yaml': 'app: node main.js\n', '.gitignore': 'node_modules\n' });
  git(folder, 'init');
  const run = async (...args: string[]) => {
    const result = await callRollouts(args, folder);
    expect(result).toMatchObject({ status: 0 });
    commitAll(folder);
    return result;
  };
  const write = (...args: [string, string?]) => writeFileSync(join(folder, 'main.js'), program(...args));
  const release = (tag: string) => {
    write(tag);
    return run('synth');
  };
  await release('1');
  await run('advance', '--force');
  await release('2');
  const applied = (top: string) =>
    Object.entries(readTree(join(folder, top, 'prod'))).filter(([path]) => !/^flux\/(records\/|pipeline)/.test(path));
  return { folder, run, write, release, applied };
}

test('promote and retry change the version in live/, to the bytes that synth gives for that version', async () => {
  const { run, release, applied } = await behind();
  const before = applied('live');

  await run('retry', 'migrate', '--environment', 'prod');
  const { stdout } = await run('promote', 'shop', '--environment', 'prod');

  expect(stdout).toContain('changed  live/prod/flux/kustomization.shop-gate.yaml');
  expect(applied('live')).not.toEqual(before);
  await release('1');
  expect(applied('live')).toEqual(applied('dist'));
});

test('a full promotion reaches the live candidate, and an advance keeps the retry count', async () => {
  const { run, release, applied } = await behind();

  await run('retry', 'rollout', '--environment', 'prod');
  await run('promote', 'shop', '--full', '--environment', 'prod');
  const promoted = applied('live');
  await run('advance', '--force');

  expect(applied('live')).toEqual(applied('dist'));
  await release('1');
  expect(promoted).toEqual(applied('dist'));
});

test('a retry of the version that is live leaves nothing to advance', async () => {
  const { run } = await behind();
  await run('advance', '--force');

  await run('retry', 'migrate', '--environment', 'prod');

  expect((await run('advance')).stdout).toMatch(/^Every chart is up to date/);
  expect((await run('status', '--all-environments')).stdout).not.toContain('1 version');
  await run('synth', '--verify');
});

test('an edit in live/ fails --verify and advance, and is replaced only when asked by name', async () => {
  const { folder, run, applied } = await behind();
  const file = join(folder, 'live/prod/shop/release/service.web.yaml');
  writeFileSync(file, readFileSync(file, 'utf8').replace('web:1', 'web:hotfix'));

  for (const args of [
    ['synth', '--verify'],
    ['advance', '--force'],
  ]) {
    const { status, stderr } = await callRollouts(args, folder);
    expect([status, stderr]).toEqual([1, expect.stringContaining('live/prod/shop was changed by hand or by a merge')]);
  }

  expect(readFileSync(file, 'utf8')).toContain('web:hotfix');
  await run('advance', 'shop', '--force');
  expect(applied('live')).toEqual(applied('dist'));
});

test('synth refuses to follow an environment that the app does not have', async () => {
  const { folder, write } = await behind();
  write('2', 'stagign');

  const { status, stderr } = await callRollouts(['synth'], folder);

  expect([status, git(folder, 'status', '--porcelain')]).toEqual([2, 'M main.js']);
  expect(stderr).toContain("Did you mean 'staging'?");
});
