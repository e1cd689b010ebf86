import fc from 'fast-check';
import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { readManifests } from '../../../lib/sources/files/read-manifests';
import { readSimple } from '../../../lib/sources/programs/read-simple';

const WORDS = ['a', 'b c', '1', '0644', '1.5', '1e3', 'true', 'no', 'null', '2024-01-01', 'a:b', '-x', '.inf', '_'];
const SIGNS = [' ', ': ', ' #', '- ', '\n', '\n  ', '"', "'", '\\', '{}', '[]', '&', '*', '|', '...', '\t', 'é'];
const word = fc.constantFrom(...WORDS);
const text = fc.array(fc.oneof(word, word, fc.constantFrom(...SIGNS)), { maxLength: 3 }).map((parts) => parts.join(''));
const key = fc.constantFrom('a', 'b', 'c', 'a.b/c', 'y', 'null');
const { map } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    word,
    text,
    text.map((one) => `${one}\n`),
    fc.integer(),
    fc.array(tie('value'), { maxLength: 2 }),
    tie('map'),
  ),
  map: fc.dictionary(key, tie('value'), { minKeys: 1, maxKeys: 2 }),
}));

test('whatever it reads, the general parser reads the same', () => {
  let read = 0;
  const edit = fc.option(fc.tuple(fc.nat(), text), { freq: 2 });
  const property = fc.property(map, edit, fc.boolean(), (value, change, indentSeq) => {
    const written = stringify(value, { indentSeq, lineWidth: 20, minContentWidth: 5, aliasDuplicateObjects: false });
    const place = (change?.[0] ?? 0) % written.length;
    const document = written.slice(0, place) + (change?.[1] ?? '') + written.slice(place);
    const simple = readSimple(document);
    if (!simple) return;
    read++;
    expect(readManifests(document, '').others.map((one) => one.value)).toEqual([simple]);
  });
  fc.assert(property, { seed: 1, numRuns: 3000 });
  expect(read).toBeGreaterThan(500);
});
