import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { emitYaml } from '../../../lib/yaml/emit';
import { anyJson, TRAPS } from '../../support/json';

describe.each(['1.1', '1.2'] as const)('under YAML %s', (version) => {
  // As text, so that the order of keys counts and a date differs from a string.
  const expectRoundTrip = (document) => {
    expect(JSON.stringify(parse(emitYaml(document), { version }))).toBe(JSON.stringify(document));
  };

  test('every known trap is read back the same as a value, a list item and a key', () => {
    for (const text of TRAPS) expectRoundTrip({ value: text, list: [text, [text]], map: { [text]: { [text]: [1] } } });
  });

  test('any JSON value is read back the same', () => {
    fc.assert(
      fc.property(anyJson, (value) => expectRoundTrip({ value, after: 1 })),
      { seed: 1, numRuns: 3000 },
    );
  });
});

test('text that is plainly text has no quotes, and lists are indented by two', () => {
  const container = { image: 'ghcr.io/acme/web:1.4.0', args: ['--port=80', './run'], memory: '512Mi', every: '30s' };
  expect(emitYaml({ containers: [container], empty: {}, none: [], gone: undefined })).toBe(`containers:
  - image: ghcr.io/acme/web:1.4.0
    args:
      - --port=80
      - ./run
    memory: 512Mi
    every: 30s
empty: {}
none: []
`);
});

test.each(['0X1F', '0O17', '0B11', '=', '1_0.5'])(
  '%s is quoted, since readers other than `yaml` give it a type',
  (text) => {
    expect(emitYaml({ text })).toBe(`text: "${text}"\n`);
  },
);

test('lines of text are written as a block, and a long line is never folded', () => {
  const long = 'word '.repeat(100).trim();
  expect(emitYaml({ script: 'a\n\n  b\n', long })).toBe(`script: |\n  a\n\n    b\nlong: ${long}\n`);
});

test('an object that is used twice is written twice, with no anchor', () => {
  const labels = { app: 'web' };
  expect(emitYaml({ a: labels, b: labels })).toBe('a:\n  app: web\nb:\n  app: web\n');
});

test('a comment ends the line of its scalar, also in a deep copy, and is no part of the data', () => {
  const document = { image: 'acme/web:1', tag: 'v1', port: 80, args: ['a b', 'c\nd'], map: { a: 1 }, constructor: 'x' };
  const before = JSON.stringify(document);
  const fields = [['image'], ['tag'], ['port'], ['args', 1], ['map'], ['missing', 'too']];
  const comments = [...fields.map((field) => ({ field, comment: 'one\nline' })), { field: ['port'], comment: '' }];

  expect(emitYaml(document, comments)).toBe(emitYaml(structuredClone(document), comments));
  expect(JSON.stringify(document)).toBe(before);
  expect(emitYaml(document, comments)).toBe(`image: acme/web:1 # one line
tag: "v1" # one line
port: 80
args:
  - a b
  - "c\\nd" # one line
map:
  a: 1
constructor: x
`);
});
