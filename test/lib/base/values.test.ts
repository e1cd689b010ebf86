import { createHash } from 'node:crypto';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { formatDuration, parseDuration } from '../../../lib/base/duration';
import { contentHash } from '../../../lib/base/hash';
import { at, copyJson, formatPath, sortedKeys } from '../../../lib/base/json';
import {
  isDns1035Label,
  isDnsLabel,
  isDnsSubdomain,
  isLabelValue,
  isQualifiedName,
  toKebabCase,
  withSuffix,
} from '../../../lib/base/names';
import { parseImage } from '../../../lib/kube/image';
import { configReferences } from '../../../lib/kube/pod-template';
import { parseQuantity } from '../../../lib/kube/quantity';

const seeded = { seed: 5, numRuns: 500 };

describe('durations', () => {
  test.each([
    [0, '0s'],
    [250, '250ms'],
    [1500, '1500ms'],
    [90_000, '90s'],
    [3_600_000, '60m'],
  ])('%d ms is written as %s', (millis, text) => {
    expect(formatDuration(millis)).toBe(text);
  });

  test.each([
    ['0', 0],
    ['1h30m', 5_400_000],
    ['1.5s', 1500],
    ['.5m', 30_000],
    ['-2s', -2000],
    ['+2ms', 2],
    ['2000\u00b5s', 2],
    ['2000\u03bcs', 2],
  ])('%s is read as %d ms', (text, millis) => expect(parseDuration(text)).toBe(millis));

  test.each(['', '-', '5', '1d', '1 m', '1M', 's', '1..5s', '1m-1s', '1e3s'])('%j is refused, as by Go', (text) => {
    expect(parseDuration(text)).toBeUndefined();
  });

  test('what is written is read back the same', () => {
    const millis = fc.tuple(fc.nat(100_000), fc.constantFrom(1, 1000, 60_000)).map(([amount, unit]) => amount * unit);
    fc.assert(
      fc.property(millis, (value) => parseDuration(formatDuration(value)) === value),
      seeded,
    );
  });
});

describe('quantities', () => {
  test.each([
    ['250m', 0.25],
    ['1.5Gi', 1.5 * 2 ** 30],
    ['1Ki', 1024],
    ['1k', 1000],
    ['2M', 2e6],
    ['1E', 1e18],
    ['1E3', 1000],
    ['5n', 5e-9],
    ['.5', 0.5],
    [2, 2],
  ])('%s is %d', (text, amount) => expect(parseQuantity(text)).toBe(amount));

  test.each(['', '1K', '1GB', '1gi', '1 Gi', '1e3m', '1,5', null, true])('%j is refused', (text) => {
    expect(parseQuantity(text)).toBeUndefined();
  });

  test('one amount is equal in any unit, so a request is never above an equal limit', () => {
    fc.assert(
      fc.property(fc.nat(1e7), (n) => {
        expect(parseQuantity(`${n}m`)).toBe(parseQuantity((n / 1000).toFixed(3)));
        expect(parseQuantity(`${n * 1024}Mi`)).toBe(parseQuantity(`${n}Gi`));
      }),
      seeded,
    );
  });
});

describe('images', () => {
  const digest = `sha256:${'a'.repeat(64)}`;

  test.each([
    ['nginx', { repository: 'nginx' }],
    ['localhost:5000', { repository: 'localhost', tag: '5000' }],
    ['localhost:5000/app', { repository: 'localhost:5000/app' }],
    ['[::1]:5000/a__b/c--d:V1_2.3-rc', { repository: '[::1]:5000/a__b/c--d', tag: 'V1_2.3-rc' }],
    [`ghcr.io/acme/web@${digest}`, { repository: 'ghcr.io/acme/web', digest }],
    [`ghcr.io:443/acme/web:1@${digest}`, { repository: 'ghcr.io:443/acme/web', tag: '1', digest }],
  ])('%s is split into its parts', (image, parts) => expect(parseImage(image)).toEqual(parts));

  test.each([
    '',
    'Nginx',
    'a:',
    'a:1 ',
    'a:1\n',
    'a:1+b',
    'a:-1',
    'a//b',
    'https://ghcr.io/a',
    `a:${'1'.repeat(129)}`,
    `a@${digest.slice(0, -1)}`,
    `a@sha256:${'A'.repeat(64)}`,
  ])('%j is refused', (image) => expect(parseImage(image)).toBeUndefined());
});

describe('names', () => {
  test.each([
    [isDnsLabel, ['a', '1a', 'a'.repeat(63)], ['', 'A', 'a.b', '-a', 'a-', 'a\n', 'a'.repeat(64)]],
    [isDns1035Label, ['a1'], ['1a']],
    [isDnsSubdomain, ['a.b-c', 'a'.repeat(253)], ['', 'a..b', 'a.-b', 'a'.repeat(254)]],
    [isLabelValue, ['', 'A_b.c-1'], ['_a', 'a b', 'a'.repeat(64)]],
    [isQualifiedName, ['A', 'acme.io/A_b'], ['', '/a', 'a/', 'a/b/c', 'Acme.io/a']],
  ])('%o draws the line where Kubernetes does', (isValid, valid, invalid) => {
    expect([...valid, ...invalid].filter((name) => isValid(name))).toEqual(valid);
  });

  test('any text in kebab case is empty or a label, and stays as it is a second time', () => {
    expect(toKebabCase('MyShop_v1.2')).toBe('my-shop-v1-2');
    fc.assert(
      fc.property(fc.string({ unit: fc.constantFrom(...'aZ1-_. /éİ'), maxLength: 20 }), (text) => {
        const name = toKebabCase(text);
        return (name === '' || isDnsLabel(name)) && toKebabCase(name) === name;
      }),
      seeded,
    );
  });

  test('a name of any length with a suffix is a label that ends in the suffix', () => {
    expect(withSuffix('web', 'gate')).toBe('web-gate');
    fc.assert(
      fc.property(fc.string({ unit: fc.constantFrom(...'a-'), maxLength: 90, size: 'max' }), (rest) => {
        const name = withSuffix(`a${rest}a`, '0123456789');
        return isDnsLabel(name) && name.endsWith('a-0123456789');
      }),
      seeded,
    );
  });
});

test('a content hash is the start of the SHA-256 of sorted JSON, for good: it stands in object names', () => {
  const expected = createHash('sha256').update('{"10":1,"9":[null,"é"],"a":{}}').digest('hex').slice(0, 10);

  expect(contentHash({ a: { gone: undefined }, 9: [null, 'é'], 10: 1 })).toBe(expected);
});

test('any text is hashed as its JSON', () => {
  fc.assert(
    fc.property(fc.oneof(fc.string(), fc.string({ unit: 'binary' })), (text) => {
      const json = JSON.stringify({ [text]: text });
      expect(contentHash({ [text]: text })).toBe(createHash('sha256').update(json).digest('hex').slice(0, 10));
    }),
    { seed: 1 },
  );
});

test('keys are sorted as `sort` sorts them', () => {
  fc.assert(
    fc.property(fc.dictionary(fc.string(), fc.nat(), { maxKeys: 20 }), (map) => {
      expect(sortedKeys(map)).toEqual(Object.keys(map).sort());
    }),
    { seed: 1 },
  );
});

test('a copy has every key in its order, and shares nothing', () => {
  const text = '{"b":[{"c":null}],"__proto__":{"d":1},"a":""}';
  const original = JSON.parse(text);
  const copy = copyJson(original);
  expect(JSON.stringify(copy)).toBe(text);

  copy.b[0].c = 1;
  Object.values(copy)[1].d = 2;
  expect(JSON.stringify(original)).toBe(text);
});

test('a path reads own fields of the right shape only, and is written as in code', () => {
  expect([at({ a: [1] }, 'a', 0), at({ a: [1] }, 'a', 'length'), at({}, 'constructor'), at('text', 0)]).toEqual([
    1,
    undefined,
    undefined,
    undefined,
  ]);
  expect(formatPath(['spec', 'traffic', 0, 'a.b/c'])).toBe('spec.traffic[0]["a.b/c"]');
});

test('each place where a pod names a ConfigMap or a Secret is found', () => {
  const pod = {
    volumes: [
      { configMap: { name: 'c1' } },
      { secret: { secretName: 's1' } },
      { projected: { sources: [{ configMap: { name: 'c2' } }, { secret: { name: 's2' } }] } },
    ],
    initContainers: [{ envFrom: [{ configMapRef: { name: 'c3' } }, { secretRef: { name: 's3' } }] }],
    containers: [
      { env: [{ valueFrom: { configMapKeyRef: { name: 'c4' } } }, { valueFrom: { secretKeyRef: { name: 's4' } } }] },
    ],
  };

  expect(configReferences(pod).map(({ kind, path }) => `${kind} ${at(pod, ...path)}`)).toEqual(
    [1, 2, 3, 4].flatMap((n) => [`ConfigMap c${n}`, `Secret s${n}`]),
  );
});
