import { execFile } from 'node:child_process';
import {
  chmodSync,
  existsSync,
  lstatSync,
  readdirSync,
  readFileSync,
  statSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { EMPTY_LOCK, editLock, parseLocks, readLock, readLocks } from '../../../lib/lock';
import { checkout } from '../../support/shared';
import { API, DIGEST, faultOf, HEAD, SAMPLE, WEB, withLock } from './sample';

const setImage = (tag, more = {}) => ({ type: 'set-image', repository: API, tag, ...more });
const mark = (policy, repository = API) => ({ type: 'mark-image', repository, policy });
const promote = (candidate, full = false) => ({ type: 'promote', name: 'shop/rollout', candidate, full });
const retry = { type: 'retry', name: 'orders/migrate' };

function edited(content, environment, ...edits) {
  const { folder, text } = withLock(content);
  editLock(folder, environment, edits);
  return text();
}

test('the first edit makes a file in format 1', () => {
  expect(
    edited(undefined, undefined, setImage('1.10'), mark('flux-system:api'), retry, promote('0123456789')),
  ).toBe(`${HEAD}environments:
  default:
    retries:
      orders/migrate: 1
    promotions:
      shop/rollout:
        candidate: "0123456789"
        steps: 1
    images:
      ${API}:
        image: ${API}:1.10 # {"$imagepolicy": "flux-system:api"}
`);
});

test.each([
  ['a new tag', 'staging', setImage('3', { digest: DIGEST }), `${API}:2.2.0`, `${API}:3@${DIGEST}`],
  ['a hold', 'staging', setImage('1', { hold: true }), 'staging-api"}\n', `staging-api"}\n        hold: ${API}:1\n`],
  ['the end of a hold', 'production', setImage('2.2.0'), `        hold: ${API}:2.1.0\n`, ''],
  ['another policy', 'staging', mark('a:b'), 'flux-system:staging-api', 'a:b'],
  ['no policy', 'staging', mark(undefined), / # .*staging-api"}/, ''],
  ['a retry', 'production', retry, 'migrate: 2', 'migrate: 3'],
  ['a promotion', 'production', promote('12e4567890'), 'steps: 1', 'steps: 2'],
])('%s changes its own line and no other byte', (_, environment, edit, from, to) => {
  expect(edited(SAMPLE, environment, edit)).toBe(SAMPLE.replace(from, to));
});

test("a marker moves the user's comment up a line", () => {
  expect(edited(SAMPLE, 'staging', mark('a:b', WEB))).toContain(
    `        # pinned by hand\n        image: ${WEB}:1.10@${DIGEST} # {"$imagepolicy": "a:b"}\n`,
  );
});

test('a hold outlasts what Flux writes on the marked line', () => {
  const held = edited(SAMPLE, 'staging', setImage('1.0', { hold: true }));
  const updated = held.replace(/image: \S+( # .*staging-api)/, `image: ${API}:9@${DIGEST}$1`);

  expect(updated).not.toBe(held);
  expect(readLock(withLock(updated).folder, 'staging').images.get(API)).toEqual({
    tag: '1.0',
    hold: true,
    policy: 'flux-system:staging-api',
  });
});

test('a promotion adds up for one candidate, and never passes to the next', () => {
  const { folder } = withLock();
  const after = (edit) => editLock(folder, undefined, [edit]).after.promotions.get('shop/rollout');

  expect([promote('aa'), promote('aa'), promote('aa', true), promote('bb'), promote('cc', true)].map(after)).toEqual([
    { candidate: 'aa', steps: 1 },
    { candidate: 'aa', steps: 2 },
    { candidate: 'aa', steps: 2, full: true },
    { candidate: 'bb', steps: 1 },
    { candidate: 'cc', steps: 0, full: true },
  ]);
});

test.each(['{}', '', '# none yet', '\n  default: { images: {} }'])('an emptied section, %j, can be filled', (empty) => {
  const text = edited(`${HEAD}environments: ${empty}\n`, undefined, setImage('1'), mark('a:b'));

  expect(text).toContain(`\n        image: ${API}:1 # {"$imagepolicy": "a:b"}\n`);
  expect(text.includes('# none yet')).toBe(empty === '# none yet');
});

test('names that YAML or JavaScript give a meaning stay text, for other readers too', () => {
  const text = edited(
    undefined,
    'on',
    setImage('30', { repository: '12' }),
    setImage('1', { repository: 'constructor' }),
    { type: 'retry', name: 'a/b: #c' },
  );

  expect(parse(text, { version: '1.1' }).environments).toEqual({
    on: { images: { 12: { image: '12:30' }, constructor: { image: 'constructor:1' } }, retries: { 'a/b: #c': 1 } },
  });
  expect([...readLock(withLock(text).folder, 'on').images.keys()]).toEqual(['12', 'constructor']);
});

test('wherever comments stand, edits keep them in order, keep markers on their lines and change the same data', () => {
  const lines = SAMPLE.split('\n');
  const comments = fc.array(fc.tuple(fc.nat(lines.length - 1), fc.nat(12)), { maxLength: 8 });
  const edits = fc.array(
    fc.constantFrom(setImage('7', { hold: true }), setImage('8', { repository: WEB }), retry, promote('ab', true)),
    { minLength: 1, maxLength: 4 },
  );
  const remarks = (text) => text.match(/#.*/g);

  fc.assert(
    fc.property(comments, fc.constantFrom('staging', 'production', 'new'), edits, (places, environment, list) => {
      const above = (i) => places.flatMap(([at, indent], n) => (at === i ? `${' '.repeat(indent)}# remark ${n}` : []));
      const content = lines.flatMap((line, i) => [...above(i), line]).join('\n');
      const { folder, text } = withLock(content);

      const { after } = editLock(folder, environment, list);

      expect(remarks(text())).toEqual(remarks(content));
      expect(text().match(/image: \S+ # \{"\$imagepolicy/g)).toHaveLength(2);
      expect(after).toEqual(editLock(withLock(SAMPLE).folder, environment, list).after);
    }),
    { seed: 7, numRuns: 200 },
  );
});

test('edits that are made together give the same file as one after the other', () => {
  const remove = (section, key) => ({ type: 'remove', section, key });
  const edit = fc.constantFrom(
    ...[setImage('7', { hold: true }), setImage('8'), setImage('9', { repository: WEB })],
    ...[retry, promote('ab'), promote('cd', true), { type: 'follow', environments: ['qa'] }],
    ...[remove('images', API), remove('images', WEB), remove('retries', retry.name)],
  );

  fc.assert(
    fc.property(fc.constantFrom('staging', 'new'), fc.array(edit, { maxLength: 6 }), (environment, edits) => {
      const inTurn = edits.reduce((text, one) => edited(text, environment, one), SAMPLE);

      expect(edited(SAMPLE, environment, ...edits)).toBe(inTurn);
    }),
    { seed: 11, numRuns: 100 },
  );
});

describe('follows', () => {
  const follow = (...environments) => ({ type: 'follow', environments });

  test('is one line, which can be changed and removed with no trace', () => {
    const text = edited(SAMPLE, 'eu', follow('staging', 'no'));

    expect(text).toBe(`${SAMPLE}  eu:\n    follows: [staging, "no"]\n`);
    expect(edited(text, 'eu', follow('production'))).toBe(`${SAMPLE}  eu:\n    follows: [production]\n`);
    expect(edited(text, 'eu', follow())).toBe(SAMPLE);
  });

  test('is read from a folder and from a text alike, in block style too', () => {
    const text = `${SAMPLE}  eu:\n    follows:\n      - staging\n`;
    const { folder } = withLock(text);

    expect(readLock(folder, 'eu').follows).toEqual(['staging']);
    expect(readLock(folder, 'staging').follows).toBeUndefined();
    expect(parseLocks(`\ufeff${text.replaceAll('\n', '\r\n')}`)).toEqual(readLocks(folder));
    expect(editLock(folder, 'eu', [follow('staging')]).written).toBe(false);
  });

  test.each(['staging', '[Pro d]', '[[a]]', '[a: b]'])('is refused as %s', (value) => {
    expect(faultOf(() => parseLocks(`${HEAD}environments:\n  eu:\n    follows: ${value}\n`))).toMatchObject({
      code: 'lock/damaged',
      line: 10,
    });
  });
});

describe('the file', () => {
  test.each([
    ['a tag that is none', 'staging', setImage('1\nhold: x')],
    ['a digest that is none', 'staging', setImage('1', { digest: 'sha256:1' })],
    ['a repository with a tag', 'staging', setImage('1', { repository: 'a:1' })],
    ['a marker for an image that it lacks', 'staging', mark('a:b', 'other')],
    ['a policy with no namespace', 'staging', mark('api')],
    ["another environment's policy", 'staging', mark('flux-system:production-api')],
    ['a name with no chart', 'staging', { type: 'retry', name: 'migrate' }],
    ['no candidate', 'staging', promote('')],
    ['an environment that is no name', 'Pro d', retry],
  ])('gets none of a set of edits when one has %s', (_, environment, edit) => {
    const { folder, text } = withLock(SAMPLE);

    expect(faultOf(() => editLock(folder, environment, [retry, edit]))).toMatchObject({ code: 'lock/invalid-edit' });
    expect(text()).toBe(SAMPLE);
    expect(readdirSync(folder)).toHaveLength(1);
  });

  test('is not touched, or made, by edits that change nothing', () => {
    const content = SAMPLE.replaceAll('\n', '\r\n');
    const [some, none] = [withLock(content), withLock()];

    expect(editLock(some.folder, 'staging', [setImage('2.2.0'), mark('flux-system:staging-api')]).written).toBe(false);
    expect(editLock(none.folder, undefined, [mark(undefined)])).toEqual({
      before: EMPTY_LOCK,
      after: EMPTY_LOCK,
      written: false,
    });
    expect(some.text()).toBe(content);
    expect(readdirSync(none.folder)).toEqual([]);
  });

  test.skipIf(process.platform === 'win32')(
    'is replaced, not written in place, and keeps its mode and a link to it',
    () => {
      const [real, linked] = [withLock(SAMPLE), withLock()];
      chmodSync(real.file, 0o640);
      symlinkSync(real.file, linked.file);
      const { ino } = statSync(real.file);

      editLock(linked.folder, 'production', [retry]);

      expect(real.text()).toContain('migrate: 3');
      expect(statSync(real.file).ino).not.toBe(ino);
      expect(statSync(real.file).mode & 0o777).toBe(0o640);
      expect(lstatSync(linked.file).isSymbolicLink()).toBe(true);
    },
  );

  test('loses no edit when several processes make them at once', async () => {
    const { folder } = withLock();
    const code = `for (let i = 0; i < 10; i++) require('./build/lib/lock').editLock(process.argv[1], undefined, [${JSON.stringify(retry)}])`;

    await Promise.all(
      [1, 2, 3].map(() => promisify(execFile)(process.execPath, ['-e', code, folder], { cwd: checkout })),
    );

    expect(readLock(folder).retries.get(retry.name)).toBe(30);
  });

  test('is still read after an edit was killed, and the next edit names the draft to delete', () => {
    const { folder, file } = withLock(SAMPLE);
    writeFileSync(`${file}.tmp`, 'half');
    utimesSync(`${file}.tmp`, 1, 1);

    expect(readLock(folder, 'production').retries.get(retry.name)).toBe(2);
    expect(faultOf(() => editLock(folder, undefined, [retry]))).toMatchObject({
      code: 'lock/busy',
      fix: expect.stringContaining('.yaml.tmp'),
    });
    expect(readFileSync(`${file}.tmp`, 'utf8')).toBe('half');
  });

  test('is not made in a folder that does not exist', () => {
    const folder = join(withLock().folder, 'missing');

    expect(faultOf(() => editLock(folder, undefined, [retry]))).toMatchObject({ code: 'lock/cannot-write' });
    expect(existsSync(folder)).toBe(false);
  });
});
