import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { command } from '../../../../lib/cli/rollback';
import type { Evidence } from '../../../../lib/commands/evidence/evidence';
import { rollBack, rollBackFailed } from '../../../../lib/commands/rollback/roll-back';
import { editLock } from '../../../../lib/lock';
import { tempFolder } from '../../../support/app';
import { runIn } from '../../../support/checkout';
import { git } from '../../../support/git';
import { deployment } from '../../runner/workloads';
import { scene, shopAt } from './scene';

const webAt = (version: number) => (chart) => void deployment(chart, 'web', version, 1);

function after(...versions: number[]) {
  const made = scene();
  return { ...made, commits: versions.map((version) => made.release(webAt(version), `Release ${version}`)) };
}

/** Evidence that goes by the subject of the commit which brought a release. */
const evidence = (states: Record<string, string>): Evidence => ({
  outcomeOf: async ({ commits: [{ subject }] }) => {
    const state = states[subject] ?? 'unknown';
    const known = state === 'error' ? { state: 'unknown', isError: true } : { state, since: 0 };
    return { ...known, detail: `${subject} is ${state}.` } as never;
  },
});

describe('the default target', () => {
  test('is the previous version, unverified, and each further rollback goes further back', async () => {
    const { rollBack, commit, commits } = after(1, 2, 3);
    expect(await rollBack()).toMatchObject({
      from: { sha: commits[2] },
      to: { sha: commits[1] },
      verified: false,
      evidence: expect.stringContaining('not verified'),
      images: ['ghcr.io/acme/web 3 → 2'],
    });
    commit();
    expect(await rollBack()).toMatchObject({ to: { sha: commits[0] }, images: ['ghcr.io/acme/web 2 → 1'] });
    commit();
    await expect(rollBack()).rejects.toThrow('shop has no earlier version to go back to');
  });

  test('stays the same until the rollback is committed', async () => {
    const { run } = after(1, 2, 3);
    await run();
    expect(JSON.parse((await run({ format: 'json' })).out).files).toEqual([]);
  });

  test('is never a version that an earlier rollback has replaced', async () => {
    const { folder, rollBack, commit, release, commits } = after(1, 2);
    await rollBack();
    commit();
    rmSync(join(folder, 'rollouts.holds'), { recursive: true });
    release(webAt(3));
    expect((await rollBack()).to.sha).toBe(commits[0]);
  });

  test('is not the same version with another retry count', async () => {
    const { folder, release, rollBack } = scene();
    const [first] = [1, 2].map((version) => release(shopAt(version)));
    editLock(folder, undefined, [{ type: 'retry', name: 'shop/rollout' }]);
    release(shopAt(2));
    expect((await rollBack()).to.sha).toBe(first);
  });

  test('after a revert, is the version that the revert asks for, and then never the reverted one', async () => {
    const { rollBack, commit, commits } = after(1, 2, 3, 2);
    expect(await rollBack()).toMatchObject({ from: { sha: commits[2] }, to: { sha: commits[1] } });
    commit();
    expect((await rollBack()).to.sha).toBe(commits[0]);
  });

  test('after a reverted version was tried again, is the version that the revert went back to', async () => {
    const { rollBack, commits } = after(1, 2, 1, 2);
    expect((await rollBack()).to.sha).toBe(commits[2]);
  });

  test('with evidence, is the newest version that has passed, or else the newest that has not failed', async () => {
    const { outputHistory, commits } = after(1, 2, 3, 4);
    const choose = async (states) =>
      (await rollBack(outputHistory(), { environment: undefined, chart: 'shop' }, evidence(states))).rollbacks[0];
    expect(await choose({ 'Release 3': 'failed', 'Release 1': 'passed' })).toMatchObject({
      to: { sha: commits[0] },
      verified: true,
      evidence: 'Release 1 is passed.',
    });
    expect(await choose({ 'Release 3': 'failed' })).toMatchObject({ to: { sha: commits[1] }, verified: false });
  });
});

test('--to takes a number or any commit that had the version', async () => {
  const { rollBack, release, commit } = scene();
  const first = release(webAt(1));
  const unrelated = commit();
  for (const version of [2, 3]) release(webAt(version));
  for (const to of ['2', unrelated.slice(0, 8), 'HEAD~3']) expect((await rollBack({ to })).to.sha).toBe(first);
  await expect(rollBack({ to: '3' })).rejects.toThrow("shop has no version at '3'.");
  await expect(rollBack({ to: '--all' })).rejects.toThrow("Git knows no commit '--all'.");
});

describe('--failed', () => {
  test('rolls back what has failed, and does not go on from a rollback that has failed too', async () => {
    const { folder, outputHistory, commit, commits } = after(1, 2, 3);
    const failed = (states) => rollBackFailed(outputHistory(), [undefined], evidence(states));
    expect(await failed({ 'Release 3': 'running' })).toEqual({ rollbacks: [], errors: [], files: [] });
    expect(await failed({ 'Release 3': 'error' })).toMatchObject({ errors: ['Release 3 is error.'], files: [] });
    expect(git(folder, 'status', '--short')).toBe('');

    const { rollbacks } = await failed({ 'Release 3': 'failed', 'Release 2': 'passed' });
    expect(rollbacks).toMatchObject([{ to: { sha: commits[1] }, failure: 'Release 3 is failed.' }]);
    commit('Roll back');
    expect(await failed({ 'Roll back': 'failed' })).toMatchObject({
      errors: [expect.stringContaining('shop has failed. It is rolled back already.')],
      files: [],
    });
  });
});

test('history lists each version with what it changed, and marks rollbacks', async () => {
  const { release, commit, run, history } = scene();
  const [first] = [1, 2].map((version) => release(shopAt(version), `Release ${version}`));
  commit('Unrelated');
  await run();
  commit('Roll back');

  const { out } = await history();
  expect(out.replace(/\b[0-9a-f]{7} {2}\S+ \S+ UTC/g, 'COMMIT').split('\n')).toEqual([
    '0  COMMIT  Test  Roll back  [held]',
    `   rollback to ${first.slice(0, 7)}`,
    '   ghcr.io/acme/tool 2 → 1',
    '   ghcr.io/acme/web 2 → 1',
    '   changed ConfigMap shop/flags',
    '1  COMMIT  Test  Release 2  [rolled back]',
    '   ghcr.io/acme/tool 1 → 2',
    '   ghcr.io/acme/web 1 → 2',
    '   changed ConfigMap shop/flags',
    '2  COMMIT  Test  Release 1',
    '   the chart is added',
    '   ghcr.io/acme/tool 1',
    '   ghcr.io/acme/web 1',
    '',
  ]);
  const limited = JSON.parse((await history({ limit: '1', format: 'json' })).out);
  expect(limited).toMatchObject({ versions: [{ number: 0, kind: 'rollback', restores: first }], hasMore: true });
});

test('a version that a bad merge has damaged is passed over', async () => {
  const { folder, commit, release, rollBack, history, commits } = after(1);
  writeFileSync(join(folder, 'dist/shop/release/deployment.web.yaml'), '<<<<<<< HEAD\na: [\n');
  commit();
  release(webAt(3));
  expect((await history()).out).toContain('its files cannot be read');
  expect((await rollBack()).to.sha).toBe(commits[0]);
});

test("a commit's subject stays text in markdown", async () => {
  const { release, run } = scene();
  release(webAt(1), 'Ping @all <img> [a](b)');
  release(webAt(2));
  expect((await run({ format: 'markdown' })).out).toContain('Ping `@all` \\<img\\> \\[a\\](b)');
});

test('bad input gets a clear error, and changes nothing', async () => {
  const { folder, run } = after(1, 2);
  const refusals: [object, string[], string][] = [
    [{}, [], "'rollback' needs CHART, or --failed."],
    [{}, ['shpo'], "No commit has a chart 'shpo'."],
    [{ failed: true }, [], '--failed needs evidence'],
    [{ failed: true }, ['shop'], '--failed takes no chart.'],
    [{ force: true }, ['shop'], '--force is only for --end-hold.'],
    [{ 'end-hold': true, to: '1' }, ['shop'], '--end-hold and --to do not go together.'],
    [{ 'end-hold': true }, ['shop'], 'shop is not held.'],
    [{ environment: 'prod' }, ['shop'], "The output has no environment 'prod'."],
  ];
  for (const [flags, operands, message] of refusals) await expect(run(flags, operands)).rejects.toThrow(message);
  expect(git(folder, 'status', '--short')).toBe('');

  const shallow = join(tempFolder(), 'clone');
  git(folder, 'clone', '--depth=1', `file://${folder}`, shallow);
  rmSync(join(folder, 'dist'), { recursive: true });
  mkdirSync(join(folder, 'dist'));
  await expect(run()).rejects.toMatchObject({ fix: expect.stringContaining("Run 'git restore dist'.") });
  await expect(runIn(shallow, command, ['shop'])).rejects.toThrow('This is a shallow clone');
});
