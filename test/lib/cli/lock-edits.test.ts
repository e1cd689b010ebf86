import { copyFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { parse } from 'yaml';
import { readCharts } from '../../../lib/commands/shared/output';
import { readLock } from '../../../lib/lock';
import { candidateOf } from '../../../lib/protocol/rollout-plan';
import { readTree } from '../../support/app';
import { releasedOutput } from '../../support/released';
import { checkout } from '../../support/shared';
import { writeFiles } from '../commands/plan/repository';
import { appProject } from './app';

// Each test starts the command, and with it the app, up to ten times.
vi.setConfig({ testTimeout: 300_000 });

const WEB = 'ghcr.io/acme/web';
const refused = (text: string) => ({ status: 2, stdout: '', stderr: expect.stringContaining(text) });

const ENVIRONMENTS = `
for (const environment of ['staging', 'production']) {
  const app = new GitOpsApp({ environment });
  const chart = new Chart(app, 'shop', { namespace: 'shop' });
  for (const name of environment === 'staging' ? ['web', 'debug'] : ['web']) {
    const repository = 'ghcr.io/acme/' + name;
    new KnativeService(chart, name, { container: { image: repository } });
    new ImageAutomation(app, name, { repository, initialTag: '1.0.0', policy: { semver: '1.x' } });
  }
  app.synth();
}`;

const gated = (port = 8080) => `
const app = new GitOpsApp({ cluster });
for (const name of ['shop', 'docs']) {
  const chart = new Chart(app, name, { namespace: name });
  const target = new KnativeService(chart, 'web', { container: { image: '${WEB}:1', port: ${port} } });
  new KnativeRollout(chart, 'rollout', { target, analysis, steps: [{ percent: 10, pause: name === 'shop' }, 50] });
  if (name === 'shop') new ReleaseJob(chart, 'migrate', { container: { image: '${WEB}:1' } });
}
app.synth();`;

function synthesized(code: string) {
  const made = appProject(code);
  expect(made.run('synth').status).toBe(0);
  return made;
}

test('set-image changes one environment, and --from copies what the other one uses', () => {
  const { run, read, folder } = synthesized(ENVIRONMENTS);
  const service = (environment) => read(`dist/${environment}/shop/release/service.web.yaml`);

  const held = run('set-image', `${WEB}:1.2.0`, '--hold', '--environment', 'staging');
  expect(held.stdout).toContain(`${WEB}: 1.0.0 -> 1.2.0, held\n  changed  rollouts.lock.yaml\n`);
  expect([service('staging'), service('production')]).toEqual([
    expect.stringContaining(`${WEB}:1.2.0\n`),
    expect.stringContaining(`${WEB}:1.0.0 #`),
  ]);

  const copied = run('set-image', '--from', 'staging', '--environment', 'production', '--format', 'json');
  expect(JSON.parse(copied.stdout).images).toEqual([{ repository: WEB, from: '1.0.0', to: '1.2.0', hold: false }]);
  expect(service('production')).toContain(`${WEB}:1.2.0 #`);
  expect([...readLock(folder, 'production').images.keys()]).toEqual([WEB]);
});

test('a set-image that is mistyped, or whose app fails, changes nothing', () => {
  const { run, written, rewrite, folder, read } = synthesized(ENVIRONMENTS);
  const before = written();

  expect(run('set-image', `${WEB}:2`)).toMatchObject(refused('production, staging'));
  expect(run('set-image', `${WEB}:2`, '--environment', 'stagng')).toMatchObject(refused("Did you mean 'staging'?"));
  expect(run('set-image', WEB, '--environment', 'staging')).toMatchObject(refused('not an image with a tag'));
  expect(run('set-image', 'wep:2', '--environment', 'staging')).toMatchObject(refused(`Did you mean '${WEB}'?`));
  rewrite(`${ENVIRONMENTS} process.exit(1);`);
  expect(run('set-image', `${WEB}:2`, '--environment', 'staging').status).toBe(1);
  expect(written()).toEqual(before);

  const conflicted = `${before.lock}<<<<<<< HEAD\n`;
  writeFileSync(join(folder, 'rollouts.lock.yaml'), conflicted);
  expect(run('set-image', `${WEB}:2`, '--environment', 'staging')).toMatchObject(refused('merge conflict'));
  expect(read('rollouts.lock.yaml')).toBe(conflicted);
});

test('a name may be either of its parts where that fits only one', () => {
  const { run, folder } = synthesized(gated());

  expect(run('retry', 'rollout')).toMatchObject(refused('docs/rollout, shop/rollout'));
  expect(run('retry', 'shop/migrat')).toMatchObject(refused("Did you mean 'shop/migrate'?"));
  expect(run('promote', 'migrate')).toMatchObject(refused("There is no rollout 'migrate'"));
  expect(run('retry', 'migrate').stdout).toMatch(
    /^shop\/migrate: .*\n(.*\n)* {2}changed {2}dist\/shop\/gate\/runner\.yaml\n/,
  );
  expect(run('retry', 'docs').status).toBe(0);
  expect(Object.fromEntries(readLock(folder).retries)).toEqual({ 'shop/migrate': 1, 'docs/rollout': 1 });
});

test('a promotion is for the candidate of that moment, a retried one too, and for pauses that exist', () => {
  const { run, read, rewrite, written, folder } = synthesized(gated());
  const promotions = () =>
    JSON.parse(
      parse(read('dist/flux/kustomization.shop-gate.yaml')).metadata.annotations['cdk8s-rollouts/promotions'] ?? '{}',
    );

  run('retry', 'shop/rollout');
  const { candidate, files } = JSON.parse(run('promote', 'shop', '--format', 'json').stdout);
  expect(promotions()).toEqual({ rollout: { candidate, steps: 1 } });
  expect(files.map(({ path }) => path)).toEqual(['rollouts.lock.yaml', 'dist/flux/kustomization.shop-gate.yaml']);
  expect(run('promote', 'shop')).toMatchObject(refused('released already'));
  expect(run('promote', 'docs')).toMatchObject(refused('has no pause'));

  rewrite(gated(3000));
  const before = written();
  expect(run('promote', 'shop', '--full')).toMatchObject(refused('no longer gives the candidate'));
  expect(written()).toEqual(before);

  run('synth');
  const [{ plan }] = readCharts({ environment: 'default', root: join(folder, 'dist') }).flatMap(({ name, jobs }) =>
    name === 'shop' ? jobs : [],
  );
  expect(promotions().rollout.candidate).not.toBe(candidateOf(plan.rollouts[0]));
  const runner = () =>
    parse(read('dist/flux/kustomization.shop-gate.yaml')).metadata.annotations['cdk8s-rollouts/gate'];
  const rejecting = runner();
  expect(run('promote', 'shop', '--full').stdout).toContain('is released even if it was rejected');
  expect(promotions()).toMatchObject({ rollout: { steps: 0, full: true } });
  expect(runner()).not.toBe(rejecting);
});

test.each([
  [['promote', 'prices', '--full'], 'promotions'],
  [['retry', 'prices'], 'retries'],
])('%j works on the output of 0.1.0, and leaves the new layout', (args, section) => {
  const { folder, run, read } = appProject('', 'app: node --import tsx main.ts\n');
  copyFileSync(join(checkout, 'test/fixtures/apps-0.1.0/rollout-replica/main.ts'), join(folder, 'main.ts'));
  writeFiles(join(folder, 'dist'), releasedOutput('rollout-replica'));

  expect(run(...args)).toMatchObject({ status: 0 });

  expect([...readLock(folder)[section].keys()]).toEqual([expect.stringMatching(/^prices\//)]);
  expect(read('dist/prices/gate/runner.yaml')).toContain('kind: Job');
  expect(Object.keys(readTree(join(folder, 'dist'))).filter((path) => path.includes('lease.'))).toEqual([]);
});
