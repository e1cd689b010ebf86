import fc from 'fast-check';
import { expect, test } from 'vitest';
import * as z from 'zod';
import { accepts } from '../../../lib/base/accepts';

/** A schema, and values that are often valid for it. */
interface Case {
  readonly schema: z.ZodType;
  readonly values: fc.Arbitrary<unknown>;
}

const anyValue = fc.constantFrom<unknown>(undefined, null, '', 'a', 0, 1.5, [], Array(1), {}, { a: 'a' }, { other: 1 });

function caseOf(schema: z.ZodType, fitting: fc.Arbitrary<unknown>): Case {
  return { schema, values: fc.oneof({ weight: 6, arbitrary: fitting }, anyValue) };
}

const leaves = [
  caseOf(z.string().min(1), fc.constant('a')),
  caseOf(z.int().min(0), fc.nat(3)),
  caseOf(z.literal('a'), fc.constant('a')),
  caseOf(z.unknown(), anyValue),
  caseOf(z.custom(Array.isArray), fc.constant([])),
];

function casesAround(a: Case, b: Case): Case[] {
  const shape = { a: a.schema, b: b.schema.optional() };
  const own = fc.record({ a: a.values, b: b.values }, { requiredKeys: [], noNullPrototype: true });
  const maps = fc.oneof(
    { weight: 4, arbitrary: own },
    own.map((map) => Object.create(map)),
    own.map((map) => ({ ...map, other: 1 })),
    own.map((map) => Object.defineProperty(map, 'b', { value: 1.5, enumerable: false })),
  );
  const [lists, either] = [fc.array(a.values, { maxLength: 2 }), fc.oneof(a.values, b.values)];
  return [
    caseOf(a.schema.optional(), a.values),
    caseOf(a.schema.optional().refine(Boolean), a.values),
    caseOf(z.array(a.schema), lists),
    caseOf(z.array(a.schema).min(1), lists),
    caseOf(z.union([a.schema, b.schema]), either),
    caseOf(z.xor([a.schema, b.schema]), either),
    caseOf(z.custom((value) => value !== 'a').pipe(a.schema), a.values),
    caseOf(z.object(shape), maps),
    caseOf(z.strictObject(shape), maps),
    caseOf(
      z.strictObject(shape).refine((map) => map.b === undefined),
      maps,
    ),
  ];
}

function cases(depth: number): fc.Arbitrary<Case> {
  if (depth === 0) return fc.constantFrom(...leaves);
  return fc.tuple(cases(depth - 1), cases(depth - 1)).chain(([a, b]) => fc.constantFrom(a, ...casesAround(a, b)));
}

test('a value is accepted only if zod accepts it, and most of those are', () => {
  const counts = { valid: 0, accepted: 0, invalid: 0 };
  const samples = cases(2).chain(({ schema, values }) =>
    fc.tuple(fc.constant(schema), fc.array(values, { minLength: 10, maxLength: 10 })),
  );
  fc.assert(
    fc.property(samples, ([schema, values]) => {
      for (const value of values) {
        const isValid = schema.safeParse(value).success;
        counts[isValid ? 'valid' : 'invalid']++;
        if (!accepts(schema, value)) continue;
        counts.accepted++;
        expect(isValid).toBe(true);
      }
    }),
    { seed: 1, numRuns: 600 },
  );

  expect(counts.invalid).toBeGreaterThan(1000);
  expect(counts.accepted).toBeGreaterThan(counts.valid * 0.8);
});
