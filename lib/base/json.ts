import { stringifyJson } from './json-text';

/** A bigint is an integer that a number would round: see `exactInteger`. `JSON.stringify` throws on one. */
export type Json = string | number | bigint | boolean | null | Json[] | JsonObject;

export interface JsonObject {
  [key: string]: Json | undefined;
}

export type FieldPath = readonly (string | number)[];

export function isMap(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** The value at a path, or `undefined` when any step is missing or has another shape. */
export function at(root: Json | undefined, ...path: FieldPath): Json | undefined {
  return follow(root, path);
}

export function textAt(root: Json | undefined, ...path: FieldPath): string | undefined {
  const value = follow(root, path);
  return typeof value === 'string' ? value : undefined;
}

/** For arithmetic and comparisons. It rounds a bigint, so use `at` to copy a value. */
export function numberAt(root: Json | undefined, ...path: FieldPath): number | undefined {
  const value = follow(root, path);
  return typeof value === 'number' || typeof value === 'bigint' ? Number(value) : undefined;
}

export function mapAt(root: Json | undefined, ...path: FieldPath): JsonObject | undefined {
  const value = follow(root, path);
  return isMap(value) ? value : undefined;
}

/** The list at a path, or an empty one. */
export function listAt(root: Json | undefined, ...path: FieldPath): Json[] {
  const value = follow(root, path);
  return Array.isArray(value) ? value : [];
}

/** Any value as text. Unlike a template string, it does not throw on a map with a key called `toString`. */
export function toText(value: Json | undefined): string {
  return typeof value === 'string' ? value : (stringifyJson(value) ?? '');
}

function follow(root: Json | undefined, path: FieldPath): Json | undefined {
  let value = root;
  for (let depth = 0; depth < path.length; depth++) {
    const step = path[depth] as string | number;
    if (typeof value !== 'object' || value === null || Array.isArray(value) !== (typeof step === 'number'))
      return undefined;
    value = (value as JsonObject)[step];
    // What a map inherits is a function or, for `__proto__`, its prototype. This is the hot path of the rules.
    if (typeof value === 'function' || value === Object.prototype) return undefined;
  }
  return value;
}

/** Most maps have a few keys, for which this is several times as fast as `sort`. */
export function sortedKeys(map: object): string[] {
  const keys = Object.keys(map);
  if (keys.length > 16) return keys.sort();
  for (let next = 1; next < keys.length; next++) {
    const key = keys[next] as string;
    let place = next;
    for (; place > 0 && (keys[place - 1] as string) > key; place--) keys[place] = keys[place - 1] as string;
    keys[place] = key;
  }
  return keys;
}

/** A deep copy. It is several times as fast as `structuredClone`, and no two places in it share a map or a list. */
export function copyJson<T extends Json | undefined>(value: T): T {
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return value.map(copyJson) as T;
  const copy: JsonObject = { ...value };
  for (const key in copy) if (typeof copy[key] === 'object') copy[key] = copyJson(copy[key]);
  return copy as T;
}

/** The map at a path, created along the way where it is missing. */
export function ensureMap(root: JsonObject, ...path: readonly string[]): JsonObject {
  let map = root;
  for (const key of path) {
    const next = mapAt(map, key) ?? {};
    map[key] = next;
    map = next;
  }
  return map;
}

type Look<T> = (key: string | number, value: Json | undefined) => T | false | undefined;

interface Hit<T> {
  readonly field: FieldPath;
  readonly found: T;
}

/** The first field, at any depth, in which `look` finds something. */
export function findField<T>(root: Json | undefined, look: Look<T>): Hit<T> | undefined {
  if (typeof root !== 'object' || root === null) return undefined;
  if (Array.isArray(root)) {
    for (let position = 0; position < root.length; position++) {
      const hit = findInMember(position, root[position], look);
      if (hit) return hit;
    }
  } else {
    // Several rules walk every object, and `for…in` is the one loop in which V8 reads a member with no lookup.
    for (const key in root) {
      const hit = findInMember(key, root[key], look);
      if (hit) return hit;
    }
  }
  return undefined;
}

function findInMember<T>(key: string | number, value: Json | undefined, look: Look<T>): Hit<T> | undefined {
  const found = look(key, value);
  if (found) return { field: [key], found };
  const inner = typeof value === 'object' && findField(value, look);
  return inner ? { field: [key, ...inner.field], found: inner.found } : undefined;
}

/** A path as it is written in code: `spec.traffic[0].tag`, `annotations["a.b/c"]`. */
export function formatPath(path: FieldPath): string {
  return path
    .map((step, position) => {
      if (typeof step === 'number') return `[${step}]`;
      if (!/^[A-Za-z_$][\w$]*$/.test(step)) return `[${JSON.stringify(step)}]`;
      return position === 0 ? step : `.${step}`;
    })
    .join('');
}

/** A path as a JSON patch has it: `/metadata/annotations/a.b~1c`. */
export function jsonPointer(path: FieldPath): string {
  return path.map((step) => `/${String(step).replaceAll('~', '~0').replaceAll('/', '~1')}`).join('');
}

/** Whether a field says anything: a Go program cannot tell `false`, `0`, `''` or `[]` from a field left out. */
export function isSet(value: Json | undefined): boolean {
  return typeof value === 'object' && value !== null ? Object.keys(value).length > 0 : Boolean(value);
}
