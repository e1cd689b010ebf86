import { mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { EMPTY_LOCK, editLock, readLock, readLocks } from '../../../lib/lock';
import { project } from '../../support/project';
import { checkout } from '../../support/shared';
import { API, DIGEST, faultOf, HEAD, SAMPLE, WEB, withLock } from './sample';

test('a lock is read by environment; a hold wins, and nothing that looks like a number becomes one', () => {
  const { folder } = withLock(SAMPLE);

  expect(readLock(folder, 'staging')).toStrictEqual({
    ...EMPTY_LOCK,
    images: new Map([
      [WEB, { tag: '1.10', digest: DIGEST }],
      [API, { tag: '2.2.0', policy: 'flux-system:staging-api' }],
    ]),
  });
  expect(readLock(folder, 'production')).toStrictEqual({
    images: new Map([[API, { tag: '2.1.0', policy: 'flux-system:production-api', hold: true }]]),
    retries: new Map([['orders/migrate', 2]]),
    promotions: new Map([['shop/rollout', { candidate: '12e4567890', steps: 1, full: true }]]),
  });
});

test.each([
  undefined,
  SAMPLE,
  HEAD,
  `${HEAD}environments:\n`,
  `${HEAD}environments:\n  default:\n`,
  `${HEAD}environments:\n  default:\n    images:\n    retries: {}\n`,
])('no file, no such environment or an emptied section is an empty lock (%#)', (content) =>
  expect(readLock(withLock(content).folder)).toEqual(EMPTY_LOCK),
);

test("the manual's example is a valid lock", () => {
  const [, example] = /```yaml\n([^`]*)```/.exec(readFileSync(join(checkout, 'docs/lock.md'), 'utf8'));

  expect(readLock(withLock(example).folder, 'production').images.get(API)).toMatchObject({ tag: '2.1.0', hold: true });
});

const utf16 = (text) => Buffer.from(text, 'utf16le');

test.each([
  ['CRLF', SAMPLE.replaceAll('\n', '\r\n')],
  ['CR', SAMPLE.replaceAll('\n', '\r')],
  ['a byte-order mark', `\ufeff${SAMPLE}`],
  ['UTF-16 as PowerShell writes it', utf16(`\ufeff${SAMPLE.replaceAll('\n', '\r\n')}`)],
  ['big-endian UTF-16', utf16(`\ufeff${SAMPLE}`).swap16()],
  ['UTF-16 with no mark', utf16(SAMPLE)],
  ['big-endian UTF-16 with no mark', utf16(SAMPLE).swap16()],
])('a file with %s is read and edited like a clean one', (_, content) => {
  const [clean, odd] = [withLock(SAMPLE), withLock(content)];
  expect(readLocks(odd.folder)).toEqual(readLocks(clean.folder));

  for (const { folder } of [clean, odd]) editLock(folder, 'staging', [{ type: 'retry', name: 'a/b' }]);
  expect(odd.text()).toBe(clean.text());
});

const spoilt = (from, to) => SAMPLE.replace(from, () => to);
const CONFLICT = '<<<<<<< HEAD\n      orders/migrate: 2\n=======\n      orders/migrate: 3\n>>>>>>> main';

test.each([
  ['a merge conflict', spoilt(/.*migrate.*/, CONFLICT), 'merge-conflict', 24, /merge conflict/],
  ['half a merge conflict', `${SAMPLE}>>>>>>> main\r\n`, 'merge-conflict', 30, /merge conflict/],
  ['a newer format', 'apiVersion: cdk8s-rollouts/v2\nnew: &a [1]\nb: *a\n', 'newer-format', 1, /format 2.*Upgrade/],
  ['nothing in it', '# gone\n', 'damaged', 1, /empty/],
  ['other text', 'hello', 'damaged', 1, /not a lock/],
  ['another kind', spoilt('kind: Lock', 'kind: Secret'), 'damaged', 3, /Give 'Lock'/],
  ['Latin-1', Buffer.from(SAMPLE, 'latin1'), 'damaged', 11, /Save the file as UTF-8/],
  ['zeros from a crash', SAMPLE + '\0'.repeat(9), 'damaged', 30, /not UTF-8/],
  ['half a UTF-16 character', utf16(SAMPLE).subarray(0, -1), 'damaged', 29, /not UTF-8/],
  ['a tab', spoilt('    retries', '\tretries'), 'damaged', 23, /Tabs/],
  ['a no-break space', spoilt('kind: ', 'kind:\u00a0'), 'damaged', 3, /no-break space/],
  ['a key twice', spoilt('production:', 'staging:'), 'damaged', 18, /unique/],
  ['two documents', `${SAMPLE}---\n${SAMPLE}`, 'damaged', 30, /more than one document/],
  ['an alias', `${spoilt('staging:', 'staging: &s')}  dev: *s\n`, 'damaged', 30, /alias/],
  ['a misspelt key', spoilt('steps', 'stepz'), 'damaged', 28, /Did you mean 'steps'/],
  ['a negative count', spoilt('migrate: 2', 'migrate: -2'), 'damaged', 24, /'-2'.*whole number/],
  ['a name with no chart', spoilt('orders/migrate', 'migrate'), 'damaged', 24, /shop\/rollout/],
  ['a promotion for any candidate', spoilt(/.*candidate.*\n/, ''), 'damaged', 26, /candidate: This is required/],
  ['a hold with no image', spoilt(/hold: .*/, 'hold: true'), 'damaged', 22, /an image with its tag/],
  ["another repository's image", spoilt('api:2.1.0', 'web:2.1.0'), 'damaged', 22, /not an image of/],
  ['one policy in two environments', spoilt('production-api', 'staging-api'), 'damaged', 21, /two entries/],
  ['a marker for the tag alone', spoilt('staging-api', 'staging-api:tag'), 'damaged', 15, /marker/],
  ['a marker with a remark', spoilt('staging-api"}', 'staging-api"} ours'), 'damaged', 15, /marker/],
  ['a marker on a hold', spoilt('2.1.0', '2.1.0 # {"$imagepolicy": "a:b"}'), 'damaged', 22, /marker/],
])('a file with %s is refused with its line and cause, and is not overwritten', (_, content, code, line, cause) => {
  const { folder, file } = withLock(content);

  const fault = faultOf(() => readLock(folder));

  expect(fault).toMatchObject({ code: `lock/${code}`, line });
  expect(`${fault.message} ${fault.fix}`).toMatch(cause);
  expect(() => editLock(folder, 'staging', [{ type: 'retry', name: 'a/b' }])).toThrow(`${file}:${line} [lock/${code}]`);
  expect(readFileSync(file)).toEqual(Buffer.from(content));
  expect(readdirSync(folder)).toHaveLength(1);
});

test('a marker that is commented out, or stands below its line, is no marker', () => {
  const { folder } = withLock(
    spoilt(' # {"$imagepolicy": "flux-system:staging', '\n          # {"$imagepolicy": "flux-system:staging'),
  );

  expect(readLock(folder, 'staging').images.get(API)).toEqual({ tag: '2.2.0' });
});

test('no damage gives any error but a LockError', () => {
  const noise = fc.string({ unit: fc.constantFrom(...'\n :-[]{}#&*!|>"?a1'), maxLength: 4 });
  fc.assert(
    fc.property(fc.nat(SAMPLE.length), fc.nat(40), noise, (from, length, text) => {
      const { folder } = withLock(SAMPLE.slice(0, from) + text + SAMPLE.slice(from + length));
      expect(faultOf(() => readLocks(folder))?.code ?? 'lock/damaged').toMatch(/damaged|newer-format/);
    }),
    { seed: 6, numRuns: 500 },
  );
});

test('a lock that cannot be read is not taken for a missing one', () => {
  const { folder, file } = withLock();
  mkdirSync(file);

  expect(faultOf(() => readLock(folder))).toMatchObject({ code: 'lock/cannot-read' });
});

test('`yaml` is loaded only when there is a lock', () => {
  const main = `
    require(${JSON.stringify(join(checkout, 'build/lib/lock'))}).readLock('.');
    console.log(Object.keys(require.cache).some((file) => /node_modules.yaml./.test(file)));`;

  expect(project({ 'main.js': main }).node(['main.js']).stdout).toBe('false\n');
  expect(project({ 'main.js': main, 'rollouts.lock.yaml': HEAD }).node(['main.js']).stdout).toBe('true\n');
});
