import type { Json } from '../../base/json';
import type { KubeObject } from '../../kube/object';
import type { ObjectIndex } from '../../kube/object-index';

// kustomize writes its result as JSON and reads that as YAML, so no quoting or escaping in the file helps.
export const UNBUILDABLE = /[\x7f-\x9f\ufffe\uffff]/;
export const MAX_KEY = 1022;
export const MERGE_KEY = '<<';

const NOT_PLAIN = new RegExp(String.raw`\$\{|${UNBUILDABLE.source}`);

/**
 * Whether an object has no variable, and no key or value that Flux cannot build. Nearly all objects are like that, so
 * this one walk saves each check that looks for such text a walk of its own.
 */
export function hasOnlyPlainText(object: KubeObject, index: ObjectIndex): boolean {
  return index.derive(plainObjects).has(object);
}

function plainObjects(index: ObjectIndex): Set<KubeObject> {
  // The same keys come up again and again, and a lookup is cheaper than a pattern.
  const plainKeys = new Set<string>();
  const isPlain = (value: Json | undefined): boolean => {
    if (typeof value === 'string') return !NOT_PLAIN.test(value);
    if (typeof value !== 'object' || value === null) return true;
    if (Array.isArray(value)) return value.every(isPlain);
    for (const key in value) {
      if (!plainKeys.has(key)) {
        if (key === MERGE_KEY || key.length > MAX_KEY || NOT_PLAIN.test(key)) return false;
        plainKeys.add(key);
      }
      if (!isPlain(value[key])) return false;
    }
    return true;
  };
  return new Set(index.objects.filter(isPlain));
}
