import { join } from 'node:path';
import { Chart, Duration } from 'cdk8s';
import { KnativeRollout, KnativeService, Metric, ReleaseJob } from 'cdk8s-rollouts';
import { expect, test } from 'vitest';
import { readCharts } from '../../../lib/commands/shared/output';
import { editLock, type LockEdit, readLock } from '../../../lib/lock';
import { HEADER } from '../../../lib/protocol/output-layout';
import { candidateOf } from '../../../lib/protocol/rollout-plan';
import { synthIn } from '../../support/checkout';
import { repository } from '../commands/plan/repository';
import { appProject } from './app';

const WEB = 'ghcr.io/acme/web';
const analysis = { interval: Duration.minutes(1), threshold: 3, metrics: [Metric.successRate({ min: 99 })] };

/** A repository with a chart that waits for one and is waited for by another, so that it has every annotation. */
function released() {
  const { folder, git, commit } = repository();
  const synth = () =>
    synthIn(folder, (chart, app) => {
      const target = new KnativeService(chart, 'web', { container: { image: WEB } });
      const steps = [10, 50].map((percent) => ({ percent, pause: true }));
      new KnativeRollout(chart, 'rollout', { target, analysis, steps });
      new ReleaseJob(chart, 'migrate', { container: { image: WEB } });
      const [before, after] = ['orders', 'docs'].map((name) => new Chart(app, name, { namespace: name }));
      for (const other of [before, after]) new KnativeService(other, 'web', { container: { image: `${WEB}:0` } });
      chart.addDependency(before);
      after.addDependency(chart);
    });
  const edit = (one: LockEdit) => {
    editLock(folder, undefined, [one]);
    synth();
    commit();
    return git('rev-parse', 'HEAD').trim();
  };
  const shop = () => readCharts({ environment: 'default', root: join(folder, 'dist') }).find((one) => one.runner);
  const promote = (full = false) =>
    edit({ type: 'promote', name: 'shop/rollout', candidate: candidateOf(shop().runner.plan.rollouts[0]), full });
  const release = (tag: string) => edit({ type: 'set-image', repository: WEB, tag });
  release('1');
  return { folder, git, synth, edit, promote, release, shop };
}

test.each([
  ['the first promotion', 0, 1],
  ['two promotions, where the version before had one', 1, 2],
])('a release is reverted with no conflict after %s, and synth agrees with the result', (_, earlier, later) => {
  const { git, synth, promote, release, shop } = released();
  for (let i = 0; i < earlier; i++) promote();
  const stable = shop().runner;
  const bad = release('2');
  for (let i = 0; i < later; i++) promote();

  git('revert', '--no-edit', bad);

  expect(shop().runner).toEqual(stable);
  synth();
  expect(git('status', '--porcelain')).toBe('');
});

test.each(['retry', 'promote --full'])('after %s, which makes a new runner, the lock has no conflict', (command) => {
  const { folder, git, edit, promote, release } = released();
  const bad = release('2');
  if (command === 'retry') edit({ type: 'retry', name: 'shop/migrate' });
  else promote(true);

  expect(() => git('revert', '--no-edit', bad)).toThrow();

  expect(git('diff', '--name-only', '--diff-filter=U')).toMatch(/^(dist\/.*\n)+$/);
  expect(readLock(folder).images.get(WEB)).toEqual({ tag: '1' });
});

test("'synth --resolve' ends the conflicts in the output, and names those that are left", async () => {
  const { folder, call, read } = appProject(`
    const app = new GitOpsApp();
    new ReleaseJob(new Chart(app, 'shop', { namespace: 'shop' }), 'migrate', { container: { image: '${WEB}' } });
    app.synth();`);
  expect(await call('synth', '--resolve')).toMatchObject({ status: 2, stderr: expect.stringContaining('Git repos') });
  const { git, commit } = repository(folder);
  editLock(folder, undefined, [{ type: 'set-image', repository: WEB, tag: '1' }]);
  await call('synth');
  commit({ '.gitignore': 'node_modules\n', 'notes.txt': '1' });
  await call('set-image', 'web:2');
  commit({ 'notes.txt': '2' });
  await call('retry', 'migrate');
  // Git puts a marker above the header of a file that both sides have added.
  commit({ 'notes.txt': '3', 'dist/shop/release/gone.yaml': `<<<<<<< HEAD\n${HEADER}` });
  expect(() => git('revert', '--no-edit', 'HEAD^')).toThrow();
  expect(read('dist/shop/gate/runner.yaml')).toContain('<<<<<<<');

  const { status, stderr } = await call('synth', '--resolve');

  expect({ status, stderr }).toEqual({ status: 0, stderr: expect.stringContaining('still have conflicts: notes.txt') });
  git('checkout', '--theirs', 'notes.txt');
  commit();
  expect(git('grep', '--files-with-matches', `${WEB}:1`, 'HEAD', '--', 'dist')).not.toBe('');
  expect(read('dist/shop/release/gone.yaml')).toBeUndefined();
  expect((await call('synth', '--verify')).status).toBe(0);
});
