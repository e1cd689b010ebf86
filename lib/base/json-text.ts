import { randomUUID } from 'node:crypto';

// Kubernetes has 64-bit integers, such as Kafka's 9223372036854775807 for "no limit". `JSON.parse` rounds those, and
// `JSON.stringify` throws on a bigint. So the content of an object goes through the two functions here.

const [MIN_INT64, MAX_UINT64] = [-(2n ** 63n), 2n ** 64n - 1n];

/**
 * The one form of an integer in our data: a bigint only if a number would print other digits. Beyond 64 bits it is
 * rounded, as Go's readers round it.
 */
export function exactInteger(value: bigint): number | bigint {
  const rounded = Number(value);
  return value < MIN_INT64 || value > MAX_UINT64 || String(rounded) === String(value) ? rounded : value;
}

type Visitor = (key: string, value: unknown) => unknown;

/** `JSON.stringify` that writes a bigint as its digits. */
export function stringifyJson(value: unknown, replacer?: Visitor, indent?: number): string {
  try {
    return JSON.stringify(value, replacer, indent);
  } catch {
    const mark = randomUUID();
    const marked: Visitor = (key, given) => {
      const member = replacer ? replacer(key, given) : given;
      return typeof member === 'bigint' ? `${mark}${member}` : member;
    };
    return JSON.stringify(value, marked, indent).replace(new RegExp(`"${mark}(-?\\d+)"`, 'g'), '$1');
  }
}

const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;

/** `JSON.parse` that keeps every digit of an integer. */
export function parseJson(text: string, reviver?: Visitor): ReturnType<typeof JSON.parse> {
  const rounded: unknown = JSON.parse(text, reviver);
  if (!/\d{16}/.test(text)) return rounded;

  const mark = randomUUID();
  const marked = text.replace(STRING_OR_NUMBER, (token) => (/^-?\d{16,20}$/.test(token) ? `"${mark}${token}"` : token));
  return JSON.parse(marked, (key, given: unknown) => {
    const isMarked = typeof given === 'string' && given.startsWith(mark);
    const value = isMarked ? exactInteger(BigInt(given.slice(mark.length))) : given;
    return reviver ? reviver(key, value) : value;
  });
}
