import { join } from 'node:path';
import { ApiObject, Chart } from 'cdk8s';
import { CommitStatuses, GitOpsApp, KnativeService } from 'cdk8s-rollouts';
import { expect, onTestFinished, test } from 'vitest';
import { command as advance } from '../../../../lib/cli/advance';
import { viewOf } from '../../../../lib/cli/cluster-view';
import { command as status } from '../../../../lib/cli/status';
import { commitAll, git } from '../../../support/git';
import { startGitHost } from '../../../support/git-host';
import { repository } from '../evidence/repository';

/** `prod` follows `staging`, and sorts before it. */
function pipeline(env = {}) {
  const { folder } = repository();
  const commit = (tag: number, others: string[]) => {
    const cwd = process.cwd();
    process.chdir(folder);
    onTestFinished(() => process.chdir(cwd));
    for (const environment of ['staging', 'prod']) {
      const follows = environment === 'prod' ? { environments: ['staging'] } : undefined;
      const app = new GitOpsApp({ environment, follows, outdir: join(folder, 'dist'), flux: { path: 'dist' } });
      const address = 'https://git.example.com/acme/deploy';
      new CommitStatuses(app, 'statuses', { type: 'github', address, secret: 'git', root: { name: 'apps' } });
      const chart = (name: string) => new Chart(app, name, { namespace: name });
      new KnativeService(chart('shop'), 'web', { container: { image: `ghcr.io/acme/web:${tag}` } });
      for (const name of others) new ApiObject(chart(name), name, { apiVersion: 'v1', kind: 'ConfigMap' });
      app.synth();
    }
    process.chdir(cwd);
    return commitAll(folder).replace(/.*:/, '');
  };
  const output = { out: '', err: '' };
  const write = (key: keyof typeof output) => (text: string) => Object.assign(output, { [key]: output[key] + text });
  const io = { cwd: folder, env: { PATH: process.env.PATH, ...env }, out: write('out'), err: write('err') };
  const callOf = (flags: Record<string, string>, operands: string[] = []) => ({
    operands,
    format: flags.format ?? 'text',
    has: (flag) => flag in flags,
    value: (flag) => flags[flag],
    values: (flag) => (flag in flags ? [flags[flag]] : []),
  });
  const run = async (command: typeof status, flags: Record<string, string>, operands?: string[]) => {
    Object.assign(output, { out: '', err: '' });
    return { code: await command.run(callOf(flags, operands), io as never), ...output };
  };
  const force = async () => {
    await run(advance, { force: '' });
    commitAll(folder);
    return git(folder, 'rev-parse', 'HEAD');
  };
  const table = (flags = {}, operands?: string[]) => run(status, { 'all-environments': '', ...flags }, operands);
  return { commit, force, table, view: () => viewOf(callOf({ environment: 'prod' }), io as never) };
}

test('with no evidence, the table has the versions and how far a follower is behind', async () => {
  const { commit, force, table } = pipeline();
  const first = commit(1, ['old']).slice(0, 7);
  await force();
  commit(2, ['old']);
  const last = commit(3, ['new']).slice(0, 7);

  const { code, out } = await table();
  expect(code).toBe(0);
  expect(out.replace(/, \d+[ms] */g, ', AGE ').split('\n')).toEqual([
    expect.stringMatching(/^CHART {2}ENVIRONMENT {2}VERSION {3}BEHIND +NOTES$/),
    `new    staging      ${last}`,
    '       prod         none yet  1 version, AGE ',
    `old    prod         ${first}   1 version, AGE Deleted from the app.`,
    'shop   staging      web:3',
    '       prod         web:1     2 versions, AGE ',
    '',
  ]);
  await expect(table({}, ['shpo'])).rejects.toMatchObject({ fix: "Did you mean 'shop'?" });
  await expect(table({ watch: '' })).rejects.toThrow('does not go with');
});

test('with evidence it has the states, and its exit code tells a failure from a source that is down', async () => {
  const host = await startGitHost();
  onTestFinished(host.stop);
  const { commit, force, table } = pipeline(host.env);
  commit(1, []);
  const sha = await force();
  const time = Date.parse('2026-01-01T10:00:00Z');
  host.statuses.github.push(
    { sha, name: 'rollouts/staging/shop', state: 'success', description: 'reconciliation succeeded', time },
    { sha, name: 'rollouts/prod/shop', state: 'failure', description: 'health check failed', time },
  );

  const flags = { 'commit-statuses': 'github' };
  const { code, out } = await table({ ...flags, format: 'json' });
  expect(code).toBe(1);
  expect(JSON.parse(out).charts).toMatchObject([
    { environment: 'staging', images: { 'ghcr.io/acme/web': '1' }, state: 'passed', since: '2026-01-01T10:00:00.000Z' },
    { environment: 'prod', state: 'failed' },
  ]);
  host.interruptions.push({ status: 401 });
  expect(await table(flags)).toMatchObject({ code: 2, err: expect.stringMatching(/^error: GitHub answers 401.*\n$/) });
});

test('status and wait are about what is live in a follower', async () => {
  const { commit, force, view } = pipeline();
  commit(1, ['old']);
  expect(view).toThrow('No chart has advanced to prod yet.');
  await force();
  commit(2, ['new']);
  expect(view().tree.root).toMatch(/live.prod$/);
  expect(view().charts.map(({ name }) => name)).toEqual(['old', 'shop']);
});
