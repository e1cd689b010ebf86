import { expect, test } from 'vitest';
import { dispatch } from '../../../lib/cli/dispatch';
import { CLEAR_SCREEN, paint, printable, withoutEscapes } from '../../../lib/commands/shared/terminal';
import { shop, synth } from '../../support/app';
import { add } from '../../support/objects';

test('control characters, line separators and direction marks are escaped, and other text is kept', () => {
  expect(printable('a\n\t\r\x1b\x9b\u2028\u202e\u200fé→')).toBe('a\\n\\t\\u000d\\u001b\\u009b\\u2028\\u202e\\u200fé→');
});

test('text is escaped with and without colour', () => {
  expect([paint('\x1b', 'red', true), paint('\x1b', 'red', false)]).toEqual(['\x1b[31m\\u001b\x1b[0m', '\\u001b']);
});

function terminal() {
  const written: string[] = [];
  const write = (text: string) => void written.push(text);
  return { written, io: { cwd: '.', env: {}, out: write, err: write, isTerminal: true, hasColor: true } };
}

test("only our own escapes leave a command, and not a user's that look like them", () => {
  const { written, io } = terminal();
  const ours = `${CLEAR_SCREEN}${paint('error', 'red', true)}:\tone\r\n`;
  withoutEscapes(io).out(`${ours}\x1b[31mname\x1b[0m\r${CLEAR_SCREEN}`);
  expect(written).toEqual([`${ours}\\u001b[31mname\\u001b[0m\\u000d\\u001b[H\\u001b[2J`]);
});

test('JSON keeps its meaning', () => {
  const { written, io } = terminal();
  const name = 'a\\\x9b\x7f\u202e\x1b';
  withoutEscapes(io).out(JSON.stringify({ name }, null, 2));
  expect(written[0]).toMatch(/^[\n -~]+$/);
  expect(JSON.parse(written[0])).toEqual({ name });
});

test('every command goes through that, with its errors', async () => {
  const { written, io } = terminal();
  await dispatch(['\x1b]0;title\x07'], io);
  expect(written.join('')).toContain("There is no command '\\u001b]0;title\\u0007'.");
});

test('synth prints no escape and no line break from a name', () => {
  const { app, chart } = shop();
  add(chart, 'v1/ConfigMap', 'a\x1b[2J\n::error::b');
  expect(() => synth(app)).toThrow(/^error: [ -~]+\n {2}'a\\u001b\[2J\\n::error::b' is not a valid name/);
});
