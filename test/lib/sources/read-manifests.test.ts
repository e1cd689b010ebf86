import fc from 'fast-check';
import { expect, test } from 'vitest';
import { LIMITS, readManifestFile, readManifests } from '../../../lib/sources/files/read-manifests';
import { readStream } from '../../../lib/sources/files/read-stream';
import { emitYaml } from '../../../lib/yaml/emit';
import { checked } from '../../support/repository';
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
  ['9223372036854775807', 2n ** 63n - 1n, 2n ** 63n - 1n],
  ['-9_223_372_036_854_775_808', -(2n ** 63n), -(2n ** 63n)],
  ['0xffffffffffffffff', 2n ** 64n - 1n, 2n ** 64n - 1n],
  ['18446744073709551617', 2 ** 64, 2 ** 64],
  ['9007199254740993.0', 2 ** 53, 2 ** 53],
  ['!!float 9007199254740993', 2 ** 53, 2 ** 53],
  ['1:30', '1:30', '1:30'],
  ['~', null, null],
  ['TRUE', true, true],
  ['yes', 'yes', true],
  ['Off', 'Off', false],
  ['2020-01-01', '2020-01-01T00:00:00Z', '2020-01-01'],
  ['!!str 1', '1', '1'],
  ['"1"', '1', '1'],
])('%s is %o to Flux and %o to kubectl', (text, flux, kubectl) => {
  expect([x(text), x(text, 'kubectl')]).toEqual([flux, kubectl]);
});

test.each([
  ['"a\nb"', 'a b'],
  ["'it''s\nso'", "it's so"],
  ['[\na, "b]"\n]', ['a', 'b]']],
  ['"a"#note', 'a'],
  ['"a\n\ufeffb"', 'a \ufeffb'],
])('what only Go accepts is read: %j', (text, value) => {
  expect(x(text)).toEqual(value);
});

test('a written key wins over a merged one, and aliases share nothing', () => {
  const value = x('{m: &m {a: 1, b: [1]}, n: {a: 2, <<: *m}, o: {<<: [*m], a: 3}}');
  expect(value).toEqual({ m: { a: 1, b: [1] }, n: { a: 2, b: [1] }, o: { a: 3, b: [1] } });
  expect(value.n.b).not.toBe(value.m.b);
});

test.each([
  ['in an annotation', `${HEAD}  annotations: {p: &p 0x10}\nx: {p: *p}`],
  ['on the annotations', `${HEAD}  annotations: &m {p: 0x10}\nx: *m`],
  ['elsewhere', `x: {p: &p 0x10}\n${HEAD}  annotations: {p: *p}`],
  ['on a map that the annotations merge', `x: &m {p: 0x10}\n${HEAD}  annotations: {<<: [*m]}`],
])('with an anchor %s, a number is text in the annotation alone', (_, text) => {
  expect(read(text).manifests[0].object).toMatchObject({ metadata: { annotations: { p: '0x10' } }, x: { p: 16 } });
});

test('an alias inside an anchored value keeps its meaning when the name is used again', () => {
  expect(x('[&a 1, &b [*a], &a 2, *b, *a]')).toEqual([1, [1], 2, [1], 2]);
});

test("the annotations of a List's items are text, and those deeper in an object are not", () => {
  const metadata = '{name: a, annotations: {prometheus.io/scrape: true}}';
  const text = (kind) =>
    `{apiVersion: v1, kind: ${kind}, metadata: {name: a}, items: [{apiVersion: v1, kind: A, metadata: ${metadata}}]}`;
  expect(read(text('List')).manifests[0].object.metadata.annotations).toEqual({ 'prometheus.io/scrape': 'true' });
  expect(read(text('Thing')).manifests[0].object.items[0].metadata.annotations).toEqual({
    'prometheus.io/scrape': true,
  });
});

test.each(['---\n\ufeff', '--- # next\r\n\ufeff# note\n', '---\n\ufeff---\n'])(
  'a byte-order mark may start a later document: %j',
  (between) => {
    expect(read(HEAD + between + HEAD)).toMatchObject({ manifests: [{}, {}], others: [], faults: [] });
  },
);

test.each(['list', 'List.', ' List '])('a List whose kind is written %j is not passed over in silence', (kind) => {
  const items = [read(HEAD).manifests[0].object];
  expect(checked({ 'a.yaml': { apiVersion: 'v1', kind, items } }).findings).toMatchObject([
    { line: 2, fix: "Write 'kind: List'." },
  ]);
});

test('a stream with no end is refused once it has passed the size limit', async () => {
  const chunk = new Uint8Array(2 ** 24);
  async function* endless() {
    for (;;) yield chunk;
  }
  expect(read(await readStream(endless())).faults[0].message).toContain('64 MiB');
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
  ['a: 1\n\ufeff---\nb: 1', 2, 'byte-order mark'],
  ['```yaml\na: 1\n```', 1, 'Markdown code fence'],
  ['// note\n{"a": 1}', 1, "comments that start with '/'"],
  ['a: 1\nb:\u00a01\nc: 1', 2, 'no-break space'],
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
