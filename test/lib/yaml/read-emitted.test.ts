import fc from 'fast-check';
import { expect, test } from 'vitest';
import { stringifyJson } from '../../../lib/base/json-text';
import { HEADER } from '../../../lib/protocol/output-layout';
import { emitYaml } from '../../../lib/yaml/emit';
import { readEmitted } from '../../../lib/yaml/read-emitted';
import { parseSyntax } from '../../../lib/yaml/read-syntax';
import { toValue } from '../../../lib/yaml/read-value';
import { anyJson, TRAPS } from '../../support/json';

/** As text, so that the order of keys counts. */
function expectAsTheParser(text: string): void {
  const read = readEmitted(text);
  if (read === undefined) return;
  for (const dialect of ['flux', 'kubectl'] as const) {
    const { value, comments, oddKey } = toValue(parseSyntax(text), { dialect, aliasedValues: 0 });
    expect([stringifyJson(read), [], undefined]).toEqual([stringifyJson(value), comments, oddKey]);
  }
}

const job = {
  apiVersion: 'batch/v1',
  metadata: { annotations: { 'a.b/c': 'true' }, labels: {} },
  spec: { args: [['a: b', 'say "hi"'], { b: -1.5, c: null }, ''], script: 'a\n\n  b\n', text: 'a\nb', '80': false },
};

test('a document that synth wrote is read, below its header or a separator', () => {
  for (const start of ['', HEADER, '---\n']) expect(readEmitted(start + emitYaml(job))).toEqual(job);
});

test.each([
  ['a comment', 'image: web # {"$imagepolicy": "a:b"}\n'],
  ['a duplicate key', 'a: 1\na: 1\n'],
  ['another indent', 'a:\n    b: 1\n'],
  ['an annotation that is a number', 'metadata:\n  annotations:\n    port: 80\n'],
  ['a List', 'items:\n  - metadata:\n      annotations:\n        port: 80\n'],
  ['no last line break', 'a: |\n  b'],
  ['an integer that a number would round', 'a: 9223372036854775807\n'],
  ['nothing', ''],
])('a document with %s is left to the parser', (_, text) => {
  expect(readEmitted(text)).toBeUndefined();
});

test('whatever it reads is what the parser reads', () => {
  for (const text of TRAPS) expectAsTheParser(emitYaml({ value: text, list: [text], map: { [text]: [1] } }));
  fc.assert(
    fc.property(anyJson, (value) => expectAsTheParser(emitYaml({ value, after: 1 }))),
    { seed: 1, numRuns: 500 },
  );
});

test('after any edit by hand, it reads what the parser reads, or nothing', () => {
  const text = HEADER + emitYaml(job);
  const typed = fc.constantFrom('', ' ', '\n', '- ', ': ', '#', '"', "'", '0', 'e', '|', '&a ', '\t', '\r', '---\n');
  fc.assert(
    fc.property(fc.nat(text.length), fc.nat(3), typed, (at, deleted, added) =>
      expectAsTheParser(text.slice(0, at) + added + text.slice(at + deleted)),
    ),
    { seed: 1, numRuns: 1000 },
  );
});
