import { spawnSync } from 'node:child_process';
import { delimiter } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { PACKAGE_MANAGERS } from '../../../lib/commands/init/package-managers';
import { githubWorkflows, gitlabPipeline } from '../../../lib/commands/init/workflows';
import { findTools } from '../harness/tools';

const CASES = PACKAGE_MANAGERS.flatMap((manager) =>
  ['', "ops/my 'deploy' $HOME ${" + '{ x }}/'].map((prefix) => ({ manager, prefix, hasTests: true })),
);

function lint(program: string, args: string[], input: string) {
  const env = { ...process.env, PATH: `${findTools()}${delimiter}${process.env.PATH}` };
  const { error, status, stdout, stderr } = spawnSync(program, [...args, '-'], { input, env, encoding: 'utf8' });
  if (error)
    throw new Error(`${program} cannot be run: ${error.message}. Put it on the PATH, or unset ROLLOUTS_TOOLS.`);
  return { status, said: stdout + stderr };
}

test.each(CASES)('the CI for $manager.name in the folder $prefix passes actionlint and shellcheck', (options) => {
  for (const workflow of githubWorkflows(options).values())
    expect(lint('actionlint', [], workflow)).toEqual({ status: 0, said: '' });

  const jobs = Object.values(parse(gitlabPipeline(options)));
  const script = jobs.flatMap(({ before_script: before = [], script = [] }) => [...before, ...script]).join('\n');
  expect(lint('shellcheck', ['--shell=sh'], `set -e\n${script}`)).toEqual({ status: 0, said: '' });
});

test('actionlint runs shellcheck, and so would see an unquoted variable', () => {
  const [, update] = githubWorkflows(CASES[0]).values();

  expect(lint('actionlint', [], update.replace('ci update', 'ci update $X')).said).toContain('SC2086');
});
