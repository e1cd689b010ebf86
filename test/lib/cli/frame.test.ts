import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { commandReference } from '../../../scripts/command-reference';
import { tempFolder } from '../../support/app';
import { rollouts } from '../../support/cli';
import { checkout } from '../../support/shared';

const built = createRequire(join(checkout, 'build/lib/cli/main.js'));
const { COMMANDS } = built('./commands');

async function call(...args: string[]) {
  const said = { out: '', err: '' };
  const io = { cwd: tempFolder(), env: {}, out: (text) => (said.out += text), err: (text) => (said.err += text) };
  return { status: await built('./dispatch').dispatch(args, io), ...said };
}

test.each([...COMMANDS.keys()])('%s has help with an example and the exit codes, and gives JSON', async (name) => {
  const { status, out, err } = await call(name, '--help');

  expect({ status, err }).toEqual({ status: 0, err: '' });
  expect(out).toMatch(new RegExp(`Examples?:\\n {2}.*rollouts ${name}\\b[\\s\\S]*Exit codes: 0`));
  expect(out).toMatch(/--format FORMAT .*json/);
  expect((await call('--help')).out).toContain(`\n  ${name} `);
});

test.each([
  [[], 'Usage: rollouts COMMAND'],
  [['stauts'], "Did you mean 'status'?"],
  [['constructor'], "There is no command 'constructor'"],
  [['synth', '--verfy'], "Did you mean '--verify'?"],
  [['synth', '--verify=no'], 'takes no value'],
  [['synth', '--format', 'jsno'], "Did you mean 'json'?"],
  [['synth', 'extra'], "does not expect 'extra'"],
  [['retry'], "'retry' needs NAME"],
  [['retry', 'a', '--environment', '--format', 'json'], '--environment needs a value'],
  [['retry', 'a', '--environment=a', '--environment=b'], 'given twice'],
  [['wait', '--timeout', '10'], 'not a duration'],
  [['synth'], 'There is no cdk8s.yaml'],
])('%j cannot run, and says on stderr: %s', async (args, message) => {
  expect(await call(...args)).toEqual({ status: 2, out: '', err: expect.stringContaining(message) });
});

test("--version gives the package's", () => {
  const { version } = JSON.parse(readFileSync(join(checkout, 'package.json'), 'utf8'));

  expect(rollouts(['--version'])).toEqual({ status: 0, stdout: `${version}\n`, stderr: '' });
});

test('docs/commands.md describes the commands as they are', () => {
  expect(readFileSync(join(checkout, 'docs/commands.md'), 'utf8'), "Run 'npm run docs'").toBe(commandReference());
});
