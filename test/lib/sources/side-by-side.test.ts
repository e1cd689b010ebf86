import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, existsSync, readdirSync, readFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { showProgress } from '../../../lib/cli/progress';
import { checkRepository } from '../../../lib/commands/check/check';
import { asJson } from '../../../lib/commands/check/formats';
import { ReadCache } from '../../../lib/sources/folders/read-cache';
import { findKustomize } from '../../../lib/sources/programs/kustomize';
import { readRepository } from '../../../lib/sources/read-repository';
import { tempFolder } from '../../support/app';
import { ROLLOUTS, rollouts } from '../../support/cli';
import { applying, checkoutOf, inShop, withTools } from '../../support/repository';

const overlay = (folder: string, value: string, more = {}) => ({
  [`${folder}/a.yaml`]: inShop('v1/ConfigMap', 'a', { data: { value } }),
  [`${folder}/kustomization.yaml`]: { resources: ['a.yaml'], namePrefix: 'x-', ...more },
});
const broken = { patches: [{ patch: JSON.stringify(inShop('v1/ConfigMap', 'missing')) }] };

describe.skipIf(!findKustomize(withTools))('with kustomize', () => {
  test('builds side by side give what builds in turn give', () => {
    const cwd = checkoutOf({
      'flux.yaml': ['one', 'two', 'three', 'four'].map((name) => applying(name)),
      ...overlay('one', '1'),
      ...overlay('two', '1'),
      ...overlay('three', '3', broken),
      ...overlay('four', '3', broken),
    });
    const report = checkRepository(readRepository(['.'], { cwd, env: withTools }), {});
    expect(report.findings.filter(({ rule }) => rule === 'flux/build-fails')).toHaveLength(2);
    expect(rollouts(['check', '--format', 'json'], { cwd, env: withTools })).toEqual({
      status: 1,
      stdout: asJson(report),
      stderr: '',
    });
  });

  test('two readings share a build only if its files are the same', () => {
    const cache = new ReadCache();
    const [first, same, changed] = ['1', '1', '2'].map((value) => {
      const [view] = readRepository(['.'], { cwd: checkoutOf(overlay('one', value)), env: withTools, cache }).views;
      expect(view.sourceOf(view.objects[0]).file).toBe('one/a.yaml');
      return view.objects[0].data;
    });
    expect(same).toBe(first);
    expect([first, changed]).toEqual([{ value: '1' }, { value: '2' }]);
  });
});

test.skipIf(process.platform === 'win32').each([
  ['check', 'SIGINT'],
  ['plan', 'SIGTERM'],
] as const)('%s ends kustomize and leaves no folder after %s', async (command, signal) => {
  const [cwd, temporary, started] = [checkoutOf(overlay('one', '1')), tempFolder(), join(tempFolder(), 'pid')];
  const bin = checkoutOf({ kustomize: `#!/bin/sh\necho $$ > '${started}'\nexec /bin/sleep 600\n` });
  chmodSync(join(bin, 'kustomize'), 0o755);
  const author = ['-c', 'user.name=test', '-c', 'user.email=test@example.com'];
  for (const args of [['init'], ['add', '.'], [...author, 'commit', '-m', 'Add an overlay']])
    execFileSync('git', args, { cwd, stdio: 'ignore' });

  const env = { PATH: `${bin}${delimiter}${process.env.PATH}`, TMPDIR: temporary };
  const child = spawn(process.execPath, [ROLLOUTS, command], { cwd, env });
  const pid = await vi.waitUntil(() => existsSync(started) && Number(readFileSync(started, 'utf8')), 50_000);
  expect(readdirSync(temporary)).toHaveLength(1);
  child.kill(signal);

  expect(await once(child, 'exit')).toEqual([null, signal]);
  expect(readdirSync(temporary)).toEqual([]);
  expect(() => process.kill(pid, 0)).toThrow('ESRCH');
});

describe('progress', () => {
  afterEach(() => vi.useRealTimers());

  test.each([
    [1900, []],
    [2100, ['\r\x1b[KWorking: 2s, kustomize builds: 3/8', '\r\x1b[K']],
  ])('shows from two seconds on, and is then removed: %i ms', (ms, expected) => {
    vi.useFakeTimers();
    const written: string[] = [];
    const end = showProgress({ requested: 8, finished: 3 }, (text) => written.push(text));
    vi.advanceTimersByTime(ms);
    end();
    vi.advanceTimersByTime(5000);
    expect(written).toEqual(expected);
  });
});
