import type { Json } from '../base/json';
import { exactInteger } from '../base/json-text';

/**
 * Which tool's YAML rules to follow. They differ in three things: `kubectl` takes `yes`, `no`, `on` and `off` for
 * booleans, while `flux` (which is kustomize) respells dates and takes every annotation for text.
 */
export type Dialect = 'flux' | 'kubectl';

const WORDS: ReadonlyMap<string, Json> = new Map<string, Json>([
  ...['', '~', 'null', 'Null', 'NULL'].map((word) => [word, null] as const),
  ...['true', 'True', 'TRUE'].map((word) => [word, true] as const),
  ...['false', 'False', 'FALSE'].map((word) => [word, false] as const),
]);
const OLD_TRUE = /^(?:[yY]|[yY]es|YES|[oO]n|ON)$/;
const OLD_FALSE = /^(?:[nN]|[nN]o|NO|[oO]ff|OFF)$/;
const RADIX = /^([-+]?)(0[xX][\da-fA-F]+|0[oO]?[0-7]+|0[bB][01]+)$/;
const LONG = /^([-+]?)([1-9]\d{15,19})$/;
const DECIMAL = /^[-+]?(?:\.\d+|\d+(?:\.\d*)?)(?:[eE][-+]?\d+)?$/;

/** What an unquoted scalar means to Go's readers: `0644` is 420, `1_000` is 1000, and `1:30` is text. */
export function resolvePlain(text: string, dialect: Dialect = 'flux'): Json {
  const word = WORDS.get(text);
  if (word !== undefined) return word;
  if (dialect === 'kubectl' && (OLD_TRUE.test(text) || OLD_FALSE.test(text))) return OLD_TRUE.test(text);
  if (!/^[-+.\d]/.test(text)) return text;
  if (dialect === 'flux' && isDate(text)) return `${text}T00:00:00Z`;

  const digits = text.replaceAll('_', '');
  const [, sign, radix] = RADIX.exec(digits) ?? [];
  if (radix) return integer(sign, radix.replace(/^0(?=\d)/, '0o'));
  const [, longSign, long] = LONG.exec(digits) ?? [];
  if (long) return integer(longSign, long);
  return DECIMAL.test(digits) && Number.isFinite(Number(digits)) ? Number(digits) + 0 : text;
}

function integer(sign: string | undefined, digits: string): Json {
  const rounded = (sign === '-' ? -1 : 1) * Number(digits) + 0;
  if (Number.isSafeInteger(rounded) || !Number.isFinite(rounded)) return rounded;
  return exactInteger(sign === '-' ? -BigInt(digits) : BigInt(digits));
}

function isDate(text: string): boolean {
  return /^\d{4}-\d\d-\d\d$/.test(text) && new Date(text).toJSON()?.startsWith(text) === true;
}
