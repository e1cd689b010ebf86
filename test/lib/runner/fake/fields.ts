import { isMap } from '../../../../lib/base/json';

// Field ownership, as far as server-side apply needs it here. Every list is atomic.

const SEPARATOR = '\n';
const UNOWNED = /^(apiVersion|kind|metadata\n(name|namespace|uid|resourceVersion))$/;

/** The values in a manifest, by path. */
export function leavesOf(value, path = '', leaves = new Map<string, unknown>()) {
  if (isMap(value) && Object.keys(value).length > 0) {
    for (const key in value) leavesOf(value[key], path ? path + SEPARATOR + key : key, leaves);
  } else if (path && !UNOWNED.test(path)) leaves.set(path, value);
  return leaves;
}

export function leafAt(object, path: string) {
  return path.split(SEPARATOR).reduce((parent, key) => parent?.[key], object);
}

/** A JSON merge patch, which leaves its inputs as they are. */
export function merged(target, patch) {
  if (!isMap(patch)) return patch;
  const result = isMap(target) ? { ...target } : {};
  for (const key in patch) {
    if (patch[key] === null) delete result[key];
    else result[key] = merged(result[key], patch[key]);
  }
  return result;
}

export function without(object, path: string) {
  return merged(
    object,
    path.split(SEPARATOR).reduceRight((inner, key) => ({ [key]: inner }), null),
  );
}

export function fieldsV1(paths: Iterable<string>) {
  const fields = {};
  for (const path of paths) {
    let parent = fields;
    for (const key of path.split(SEPARATOR)) {
      parent[`f:${key}`] ??= {};
      parent = parent[`f:${key}`];
    }
  }
  return fields;
}
