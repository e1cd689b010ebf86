import { isMap, type Json, jsonPointer } from '../../base/json';

export type Operation =
  | { readonly op: 'add' | 'replace'; readonly path: string; readonly value: Json }
  | { readonly op: 'remove'; readonly path: string };

/** The JSON patch that turns one value into another. A list that changes its length is replaced whole. */
export function jsonPatch(from: Json | undefined, to: Json | undefined, path = ''): Operation[] {
  if (to === undefined) return from === undefined ? [] : [{ op: 'remove', path }];
  if (from === undefined) return [{ op: 'add', path, value: to }];
  if (isMap(from) && isMap(to)) {
    const own = (map: typeof from, key: string): Json | undefined => (Object.hasOwn(map, key) ? map[key] : undefined);
    return [...new Set([...Object.keys(from), ...Object.keys(to)])].flatMap((key) =>
      jsonPatch(own(from, key), own(to, key), path + jsonPointer([key])),
    );
  }
  if (Array.isArray(from) && Array.isArray(to) && from.length === to.length) {
    return to.flatMap((item, position) => jsonPatch(from[position], item, `${path}/${position}`));
  }
  return from === to ? [] : [{ op: 'replace', path, value: to }];
}
