import fc from 'fast-check';
import { expect, test } from 'vitest';
import { LIMITS, readManifestFile, readManifests } from '../../../lib/sources/files/read-manifests';
import { emitYaml } from '../../../lib/yaml/emit';
import { crdPath, hasCrds } from '../../support/shared';

const HEAD = 'apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\n';
const read = (text, dialect?) => readManifests(text, 'a.yaml', dialect);
const x = (text, dialect?) => read(`${HEAD}x: ${text}\n`, dialect).manifests[0]?.object.x;

test.each([
  ['0644', 420, 420],
  ['089', 89, 89],
  ['0x1F', 31, 31],
  ['1_000', 1000, 1000],
  ['1e3', 1000, 1000],
  ['1:30', '1:30', '1:30'],
  ['~', null, null],
  ['TRUE', true, true],
  ['yes', 'yes', true],
  ['Off', 'Off', false],
  ['2020-01-01', '2020-01-01T00:00:00Z', '2020-01-01'],
  ['!!str 1', '1', '1'],
  ['"1"', '1', '1'],
])('%s is %j to Flux and %j to kubectl', (text, flux, kubectl) => {
  expect([x(text), x(text, 'kubectl')]).toEqual([flux, kubectl]);
});

test.each([
  ['"a\nb"', 'a b'],
  ["'it''s\nso'", "it's so"],
  ['[\na, "b]"\n]', ['a', 'b]']],
  ['"a"#note', 'a'],
])('what only Go accepts is read: %j', (text, value) => {
  expect(x(text)).toEqual(value);
});

test('a written key wins over a merged one, and aliases share nothing', () => {
  const value = x('{m: &m {a: 1, b: [1]}, n: {a: 2, <<: *m}, o: {<<: [*m], a: 3}}');
  expect(value).toEqual({ m: { a: 1, b: [1] }, n: { a: 2, b: [1] }, o: { a: 3, b: [1] } });
  expect(value.n.b).not.toBe(value.m.b);
});

test('a key called __proto__ is a key like any other', () => {
  expect(JSON.stringify(x('{__proto__: {a: 1}}'))).toBe('{"__proto__":{"a":1}}');
});

test.each([
  ['CRLF', Buffer.from(HEAD.replaceAll('\n', '\r\n'))],
  ['a byte-order mark', Buffer.from(`\ufeff${HEAD}`)],
  ['UTF-16', Buffer.from(`\ufeff${HEAD}`, 'utf16le')],
  ['empty documents', `%YAML 1.1\n---\n# none\n---\n${HEAD}...\n---\n`],
  ['JSON with tabs', JSON.stringify({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'a' } }, null, '\t')],
  ['a List', 'kind: List\nitems:\n- {apiVersion: v1, kind: ConfigMap, metadata: {name: a}}'],
])('%s gives the same object', (_, input) => {
  const { manifests, others, faults } = read(input);
  expect([manifests.map(({ object }) => object), others, faults]).toEqual([[read(HEAD).manifests[0].object], [], []]);
});

test('lines and markers are those of the file, also in a List of a later document', () => {
  const item =
    '- apiVersion: v1\n  kind: A\n  metadata: {name: b}\n  l:\n  - 1\n  - app:1 # {"$imagepolicy": "n:p:tag"}\n';
  const [, { lineOf, markers }] = read(`${HEAD}---\nkind: List\nitems:\n${item}`).manifests;
  expect([lineOf(), lineOf(['l', 1]), lineOf(['l', 7, 'none'])]).toEqual([8, 13, 11]);
  expect(markers).toMatchObject([{ field: ['l', 1], policy: { namespace: 'n', name: 'p', part: 'tag' } }]);
});

const bomb = Array.from({ length: 12 }, (_, i) => `&a${i + 1} [${`*a${i},`.repeat(9)}]`).join(', ');

test.each([
  ['a: 1\na: 2', 2, "Duplicate key 'a'."],
  ['a:\n\tb: 1', 2, 'Tabs'],
  ['a: 1\nb: *none', 2, 'refers to an anchor that is not defined before it'],
  ['a: &a [*a]', 1, 'refers to an anchor that is not defined before it'],
  ['a: "open', 1, 'closing'],
  ['['.repeat(100_000), 1, `${LIMITS.depth} levels`],
  [`[&a0 x, ${bomb}]`, 1, `${LIMITS.aliasedValues} values`],
])('a broken document gets its line and cause, and the one before is read (%#)', (text, line, cause) => {
  expect(read(`${HEAD}---\n${text}\n`)).toMatchObject({
    manifests: [{ object: { kind: 'ConfigMap' } }],
    faults: [{ line: line + 5, message: expect.stringContaining(cause) }],
  });
});

test('a file beyond the size limit is refused', () => {
  expect(read(new Uint8Array(LIMITS.bytes + 1)).faults[0].message).toContain('64 MiB');
});

test('what we write is read back the same by both dialects', () => {
  const values = fc.jsonValue({ maxDepth: 3 }).map((value) => JSON.parse(JSON.stringify(value)));
  fc.assert(
    fc.property(values, fc.constantFrom('flux', 'kubectl'), (value, dialect) => {
      expect(read(emitYaml({ x: value }), dialect).others[0].value).toEqual({ x: value });
    }),
    { seed: 7, numRuns: 200 },
  );
});

test.skipIf(!hasCrds)("Flagger's CRDs, which only Go's reader takes, are read", () => {
  const { manifests, faults } = readManifestFile(crdPath('flagger.yaml'));
  expect([manifests.length, faults]).toEqual([3, []]);
});
