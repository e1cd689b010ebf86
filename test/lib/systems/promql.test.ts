import fc from 'fast-check';
import { expect, test } from 'vitest';
import { escapeRegex, quote, quoteRegex, range } from '../../../lib/systems/prometheus/promql';

const text = fc.oneof(fc.string({ unit: 'binary' }), fc.string({ unit: fc.constantFrom(...'"\\{}$`\n .*|a') }));

/** Reads the escapes that PromQL has from Go. */
const unquote = (literal: string) =>
  literal
    .slice(1, -1)
    .replace(
      /\\(?:u(\w{4})|U(\w{8})|(.))/g,
      (_, short, long, plain) => plain ?? String.fromCodePoint(Number.parseInt(short ?? long, 16)),
    );

test('any text becomes one string with no brace and no white space, and reads back the same', () => {
  fc.assert(
    fc.property(text, (value) => {
      expect(quote(value)).toMatch(/^"(\\["\\uU]|[^"\\{}\s])*"$/);
      expect(unquote(quote(value))).toBe(value);
    }),
    { seed: 1 },
  );
});

test('an escaped expression matches its own text and no other', () => {
  fc.assert(
    fc.property(text, text, (value, other) => {
      const expression = new RegExp(`^(?:${escapeRegex(value)})$`);
      expect([expression.test(value), expression.test(other)]).toEqual([true, value === other]);
    }),
    { seed: 1 },
  );
});

test('placeholders and patterns keep their meaning, and text that looks like them does not', () => {
  expect(quoteRegex('a.b', { placeholder: '{{ route }}' }, { pattern: '_\\d+' })).toBe('"a\\\\.b{{ route }}_\\\\d+"');
  expect(quote('{{x}}')).toBe('"\\u007b\\u007bx\\u007d\\u007d"');
});

test('a range takes a duration or a placeholder, and nothing else', () => {
  expect([range('1m30s'), range({ placeholder: '{{ interval }}' })]).toEqual(['[1m30s]', '[{{ interval }}]']);
  expect(() => range('1m]) or vector(100')).toThrow(/not a PromQL duration/);
});
