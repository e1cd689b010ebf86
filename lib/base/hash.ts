import { createHash } from 'node:crypto';
import { isMap, sortedKeys } from './json';
import { stringifyJson } from './json-text';

/**
 * Ten hex digits that depend on a value's content alone, not on the order of its keys.
 * They end up in object names, so the method can never change.
 */
export function contentHash(value: unknown): string {
  return createHash('sha256').update(canonical(value)).digest('hex').slice(0, 10);
}

/** JSON with sorted keys. */
function canonical(value: unknown): string {
  if (typeof value === 'string') return quoted(value);
  if (Array.isArray(value)) return `[${value.map(canonical).join(',')}]`;
  if (!isMap(value)) return stringifyJson(value ?? null);
  let members = '';
  for (const key of sortedKeys(value)) {
    if (value[key] !== undefined) members += `${members && ','}${quoted(key)}:${canonical(value[key])}`;
  }
  return `{${members}}`;
}

/** Most text needs no escape, and then this is far cheaper than `JSON.stringify`. */
function quoted(text: string): string {
  return /[^ !#-[\]-~]/.test(text) ? JSON.stringify(text) : `"${text}"`;
}
