import { expect, test } from 'vitest';
import { paint, printable } from '../../../lib/commands/shared/terminal';

test('control characters, line separators and direction marks are escaped, and other text is kept', () => {
  expect(printable('a\n\t\r\x1b\x9b\u2028\u202e\u200fé→')).toBe('a\\n\\t\\u000d\\u001b\\u009b\\u2028\\u202e\\u200fé→');
});

test('text is escaped with and without colour', () => {
  expect([paint('\x1b', 'red', true), paint('\x1b', 'red', false)]).toEqual(['\x1b[31m\\u001b\x1b[0m', '\\u001b']);
});
