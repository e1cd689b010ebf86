import { createHash } from 'node:crypto';
import { isMap } from './json';
import { stringifyJson } from './json-text';

/**
 * Ten hex digits that depend on a value's content alone, not on the order of its keys.
 * They end up in object names, so the method can never change.
 */
export function contentHash(value: unknown): string {
  return createHash('sha256').update(canonical(value)).digest('hex').slice(0, 10);
}

function canonical(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(canonical).join(',')}]`;
  if (!isMap(value)) return stringifyJson(value ?? null);
  const keys = Object.keys(value).filter((key) => value[key] !== undefined);
  const members = keys.sort().map((key) => `${JSON.stringify(key)}:${canonical(value[key])}`);
  return `{${members.join(',')}}`;
}
