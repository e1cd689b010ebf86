import fc from 'fast-check';
import { expect, test } from 'vitest';
import { findField, type Json } from '../../../lib/base/json';
import type { KubeObject } from '../../../lib/kube/object';
import { ObjectIndex } from '../../../lib/kube/object-index';
import { hasOnlyPlainText } from '../../../lib/systems/flux/plain-text';

const SPECIAL = ['a${B}', '\x7f', 'a\x9f', '\uffff'];
const SPECIAL_KEYS = [...SPECIAL, '<<', 'k'.repeat(1023)];

const text = fc.oneof(
  { weight: 12, arbitrary: fc.constantFrom('', 'a', '$a', '{a}', '<', '\xa0', 'k'.repeat(1022)) },
  fc.constantFrom(...SPECIAL_KEYS),
);
const { json } = fc.letrec<{ json: Json }>((tie) => ({
  json: fc.oneof(
    { maxDepth: 3 },
    text,
    fc.constantFrom(1, null, true),
    fc.array(tie('json'), { maxLength: 3 }),
    fc.dictionary(text, tie('json'), { maxKeys: 3 }),
  ),
}));

test('an object has only plain text exactly when a search of all its fields finds no other', () => {
  const seen = new Set<boolean>();
  fc.assert(
    fc.property(fc.array(json, { maxLength: 4 }), (specs) => {
      const objects = specs.map((spec): KubeObject => ({ apiVersion: 'v1', kind: 'A', metadata: { name: 'a' }, spec }));
      const index = new ObjectIndex(objects);
      for (const object of objects) {
        const hit = findField(
          object,
          (key, value) => SPECIAL_KEYS.includes(String(key)) || SPECIAL.some((one) => one === value),
        );
        seen.add(hit === undefined);
        expect(hasOnlyPlainText(object, index)).toBe(hit === undefined);
      }
    }),
    { seed: 1, numRuns: 500 },
  );

  expect(seen.size).toBe(2);
});
