import { spawnSync } from 'node:child_process';
import { appendFileSync, existsSync, mkdirSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { tempFolder } from '../../support/app';
import { ROLLOUTS } from '../../support/cli';
import { git } from '../../support/git';
import { PipelineRepository, settled, THREE } from '../../support/pipeline';
import { callRollouts as call } from './call';

const TWO = { staging: undefined, eu: THREE.eu };
const charts = () => ({ db: { version: 'v1', hasJob: true }, web: { version: 'v1', dependsOn: ['db'] } });

async function behind(environments = TWO) {
  const repo = await settled(charts(), environments);
  repo.release({ db: { version: 'v2' }, web: { version: 'v2' } });
  return repo;
}

test('with no source of evidence nothing moves, and it exits with 1', async () => {
  const repo = await behind();

  const { status, stdout, stderr } = await call(['advance'], repo.folder);

  expect([status, repo.live('eu').web]).toEqual([1, 'v1']);
  expect(stdout).toMatch(/^No chart can advance yet\n/);
  expect(stderr).toContain('Add --context staging=CONTEXT, or --commit-statuses.');
});

test('--dry-run says what would move, and writes nothing', async () => {
  const repo = await behind();

  const { status, stdout } = await call(['advance', '--force', '--dry-run', '--format', 'json'], repo.folder);

  expect([status, git(repo.folder, 'status', '--porcelain')]).toEqual([0, '']);
  const moved = ['db', 'web'].map((chart) => ({ chart, change: 'changed', forced: true }));
  expect(JSON.parse(stdout)).toMatchObject({ ok: true, changed: true, environments: [{ environment: 'eu', moved }] });
});

test('wrong input is refused with a way out', async () => {
  const repo = await behind(THREE);
  const errorOf = async (...args: string[]) => {
    const { status, stderr } = await call(['advance', ...args], repo.folder);
    expect([status, git(repo.folder, 'status', '--porcelain')]).toEqual([2, '']);
    return stderr;
  };

  expect(await errorOf('--force')).toContain('Add --environment with one of: eu, us.');
  expect(await errorOf('--environment', 'staging')).toContain('The environment staging follows no other');
  expect(await errorOf('wbe')).toContain("Did you mean 'web'?");
  appendFileSync(join(repo.folder, 'live/eu/flux/kustomization.web.yaml'), '<<<<<<< HEAD\n');
  repo.commit();
  expect(await errorOf()).toContain('In live/eu: flux/kustomization.web.yaml was changed after it was generated');
});

test('a shallow clone is told how to get the history', async () => {
  const repo = await behind();
  const clone = tempFolder();
  git(clone, 'clone', '--depth=1', pathToFileURL(repo.folder).href, '.');

  const { status, stderr } = await call(['advance'], clone);

  expect(status).toBe(2);
  expect(stderr).toMatch(/This is a shallow clone.*\n.*git fetch --unshallow.*fetch-depth: 0/);
});

test('an app in which no environment follows has nothing to advance, and gets no lock and no live/', async () => {
  const repo = new PipelineRepository(charts(), { staging: undefined, eu: undefined });
  repo.release();

  expect(await call(['advance'], repo.folder)).toMatchObject({ status: 0, stdout: '' });
  expect(['live', 'rollouts.lock.yaml'].filter((name) => existsSync(join(repo.folder, name)))).toEqual([]);
});

test('a new follower passes check before anything has advanced, and uncommitted output is pointed out', async () => {
  const repo = new PipelineRepository(charts(), TWO);
  repo.release();
  expect(await call(['check', 'dist'], repo.folder)).toMatchObject({ status: 0 });

  repo.charts.web.version = 'v2';
  repo.synth();

  expect((await call(['advance', '--force'], repo.folder)).stderr).toContain('Only what is committed can advance.');
  expect(repo.live('eu').web).toBe('v1');
});

test('a live/ that Git ignores is not written', async () => {
  const repo = new PipelineRepository(charts(), TWO);
  writeFileSync(join(repo.folder, '.gitignore'), 'live\n');
  repo.release();

  const { status, stderr } = await call(['advance', '--force'], repo.folder);

  expect([status, repo.live('eu')]).toEqual([2, {}]);
  expect(stderr).toContain("because of the pattern 'live'");
});

test('check wants the cluster pointed at live/, and plan says what comes only later', async () => {
  const repo = await behind();
  const pointAt = (path: string, cluster = 'eu') => {
    const spec = { sourceRef: { kind: 'GitRepository', name: 'flux-system' }, path, interval: '10m', prune: true };
    const metadata = { name: 'apps', namespace: 'flux-system' };
    const root = { apiVersion: 'kustomize.toolkit.fluxcd.io/v1', kind: 'Kustomization', metadata, spec };
    mkdirSync(join(repo.folder, 'clusters', cluster), { recursive: true });
    writeFileSync(join(repo.folder, 'clusters', cluster, 'apps.yaml'), JSON.stringify(root));
  };
  const headline = async (...args: string[]) => (await call(['plan', ...args], repo.folder)).stdout;

  expect(await headline('--base', 'HEAD~1')).toMatch(/1 Job in dist\/staging; later, 1 Job in dist\/eu\b/);
  await call(['advance', '--force'], repo.folder);
  expect(await headline('--base', 'HEAD')).toMatch(/1 Job in live\/eu\.\n/);

  pointAt('./dist/staging/flux', 'staging');
  pointAt('./live/eu/flux');
  expect(JSON.parse((await call(['check', '--format', 'json'], repo.folder)).stdout).findings).toEqual([]);
  pointAt('./dist/eu/flux');
  expect(JSON.parse((await call(['check', '--format', 'json'], repo.folder)).stdout).findings).toMatchObject([
    { rule: 'pipeline/output-applied', fix: expect.stringContaining('./live/eu/flux') },
  ]);
});

test('killed at any write, it leaves live/ as it was or as it should be, and the next run completes it', {
  timeout: 300_000,
}, async () => {
  const repo = await behind();
  const before = repo.tree('live/eu');
  const killer = join(tempFolder(), 'kill.cjs');
  // It counts each change under live/, and the start of the process that renames. At the given one it kills its process.
  writeFileSync(
    killer,
    `let count = 0;
    const step = (name) => [String(++count), name].includes(process.env.KILL_AT) && process.kill(process.pid, 'SIGKILL');
    for (const [module, names] of [[require('fs'), 'mkdirSync writeFileSync linkSync renameSync rmSync'], [require('child_process'), 'spawn']])
      for (const name of names.split(' ')) {
        const real = module[name];
        module[name] = (...args) => {
          const result = real(...args);
          if (String(args).includes('.eu.draft')) step(name);
          return result;
        };
      }
    process.on('exit', () => console.log('writes', count));`,
  );
  const run = (killAt: number | string) =>
    spawnSync(process.execPath, ['-r', killer, ROLLOUTS, 'advance', '--force'], {
      cwd: repo.folder,
      env: { ...process.env, KILL_AT: String(killAt) },
      encoding: 'utf8',
    });
  const restore = () => {
    git(repo.folder, 'checkout', '.');
    git(repo.folder, 'clean', '-fd');
  };
  const writes = Number(/writes (\d+)/.exec(run(0).stdout)[1]);
  const after = repo.tree('live/eu');
  expect(after).not.toEqual(before);
  const seen = new Set<boolean>();

  const anywhere = fc.sample(fc.integer({ min: 2, max: writes - 5 }), { seed: 18, numRuns: 3 });
  for (const killAt of [1, ...anywhere, 'spawn']) {
    restore();
    expect(run(killAt).signal).toBe('SIGKILL');
    // The process that renames outlives the command.
    if (killAt === 'spawn') await vi.waitFor(() => expect(repo.tree('live/eu')).toEqual(after), 30_000);
    expect([before, after]).toContainEqual(repo.tree('live/eu'));
    expect(git(repo.folder, 'status', '--porcelain', '--untracked-files=all')).not.toContain('.draft');
    seen.add(repo.live('eu').web === 'v2');
  }
  restore();
  await call(['advance', '--force'], repo.folder);

  expect([...seen]).toEqual([false, true]);
  expect(repo.tree('live/eu')).toEqual(after);
});

test('a machine that stopped between the two renames gets its live/ back', async () => {
  const repo = await behind();
  mkdirSync(join(repo.folder, 'live/.eu.draft'));
  renameSync(join(repo.folder, 'live/eu'), join(repo.folder, 'live/.eu.draft/old'));

  await call(['advance'], repo.folder);

  expect(git(repo.folder, 'status', '--porcelain')).toBe('');
});
