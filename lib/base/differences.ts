import { isDeepStrictEqual } from 'node:util';
import { type FieldPath, formatPath, isMap, type Json, textAt } from './json';

/** One field that two manifests give differently. A side that lacks it is `undefined`. */
export interface Difference {
  readonly field: FieldPath;
  /** The same for people, with the entries of a list by their names: `spec.containers[api].image`. */
  readonly label: string;
  readonly before?: Json;
  readonly after?: Json;
}

/** The smallest fields in which two values differ. The order of keys means nothing, and `null` counts as absent. */
export function differences(before: Json | undefined, after: Json | undefined, field: FieldPath = []): Difference[] {
  return [...walk(before, after, field, formatPath(field))];
}

function* walk(
  before: Json | undefined,
  after: Json | undefined,
  field: FieldPath,
  label: string,
): Iterable<Difference> {
  if (isDeepStrictEqual(before ?? null, after ?? null)) return;
  const [left, right] = [before ?? {}, after ?? {}];
  if (isMap(left) && isMap(right) && Object.keys(left).length + Object.keys(right).length > 0) {
    for (const key of new Set([...Object.keys(right), ...Object.keys(left)])) {
      const [step, own] = [formatPath([key]), (map: typeof left) => (Object.hasOwn(map, key) ? map[key] : undefined)];
      yield* walk(own(left), own(right), [...field, key], label && step === key ? `${label}.${key}` : label + step);
    }
    return;
  }

  const pairs = pairUp(before ?? [], after ?? []);
  if (!pairs) yield { field, label, before: before ?? undefined, after: after ?? undefined };
  for (const { position, key, old, now } of pairs ?? []) {
    const [path, text] = [[...field, position], `${label}[${key}]`];
    if (old !== undefined && now !== undefined) yield* walk(old, now, path, text);
    else yield { field: path, label: text, before: old, after: now };
  }
}

interface Pair {
  readonly position: number;
  readonly key: string | number;
  readonly old?: Json;
  readonly now?: Json;
}

/** Matches the entries of two lists of maps: by name where those keep their order, and otherwise by position. */
function pairUp(before: Json, after: Json): Pair[] | undefined {
  if (!Array.isArray(before) || !Array.isArray(after)) return undefined;
  if (before.length + after.length === 0 || ![...before, ...after].every(isMap)) return undefined;

  const [olds, nows] = [positionsByName(before), positionsByName(after)];
  const shared = (own: typeof olds, other: typeof olds): string[] => [...own.keys()].filter((name) => other.has(name));
  const isNamed = olds.size === before.length && nows.size === after.length;
  if (isNamed && isDeepStrictEqual(shared(olds, nows), shared(nows, olds))) {
    return [...new Map([...olds, ...nows])].map(([key, position]) => ({
      position,
      key,
      old: before[olds.get(key) ?? -1],
      now: after[nows.get(key) ?? -1],
    }));
  }
  return Array.from({ length: Math.max(before.length, after.length) }, (_, position) => ({
    position,
    key: position,
    old: before[position],
    now: after[position],
  }));
}

function positionsByName(entries: readonly Json[]): Map<string, number> {
  return new Map(
    entries.flatMap((entry, position) => {
      const name = textAt(entry, 'name');
      return name === undefined ? [] : [[name, position] as const];
    }),
  );
}
