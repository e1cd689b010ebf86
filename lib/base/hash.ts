import { createHash } from 'node:crypto';
import { isMap } from './json';

let watcher: ((value: unknown) => void) | undefined;

/**
 * Ten hex digits that depend on a value's content alone, not on the order of its keys.
 * They end up in object names, so the method can never change.
 */
export function contentHash(value: unknown): string {
  watcher?.(value);
  return createHash('sha256').update(canonical(value)).digest('hex').slice(0, 10);
}

/** Shows `watch` each value that is hashed during `work`. That is how synth knows what derives from an image. */
export function watchingHashes<T>(watch: (value: unknown) => void, work: () => T): T {
  const before = watcher;
  watcher = watch;
  try {
    return work();
  } finally {
    watcher = before;
  }
}

function canonical(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(canonical).join(',')}]`;
  if (!isMap(value)) return JSON.stringify(value ?? null);
  const keys = Object.keys(value).filter((key) => value[key] !== undefined);
  const members = keys.sort().map((key) => `${JSON.stringify(key)}:${canonical(value[key])}`);
  return `{${members.join(',')}}`;
}
