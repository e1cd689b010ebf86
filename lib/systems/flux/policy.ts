import { at, type Json, listAt, textAt, toText } from '../../base/json';
import { type KubeObject, typeOf } from '../../kube/object';
import { POLICY_PREFIX } from './names';

/** Whether an annotation or a label such as `kustomize.toolkit.fluxcd.io/ssa` has a value, in any case. */
export function hasPolicy(object: KubeObject, key: 'ssa' | 'force' | 'prune' | 'reconcile', value: string): boolean {
  return ['annotations', 'labels'].some(
    (section) => textAt(object, 'metadata', section, POLICY_PREFIX + key)?.toLowerCase() === value,
  );
}

/** Flux creates the object at most, and never corrects it. */
export function isLeftAlone(object: KubeObject): boolean {
  return (
    hasPolicy(object, 'ssa', 'ifnotpresent') ||
    hasPolicy(object, 'ssa', 'ignore') ||
    hasPolicy(object, 'reconcile', 'disabled')
  );
}

/**
 * Whether Flux resets a field to its value in Git when another writer changes it. `pointer` is as in `/spec/replicas`.
 */
export function isPutBack(object: KubeObject, pointer: string, owner: KubeObject | undefined): boolean {
  const isIgnored = (entry: Json): boolean =>
    listAt(entry, 'paths').some((path) => `${pointer}/`.startsWith(`${toText(path)}/`)) &&
    selects(at(entry, 'target'), object);
  return !isLeftAlone(object) && !listAt(owner, 'spec', 'ignore').some(isIgnored);
}

/** Label and annotation selectors are assumed to match. */
function selects(target: Json | undefined, object: KubeObject): boolean {
  const { name, namespace = '' } = object.metadata;
  const group = typeOf(object).replace(/^core\/.*|\/.*/, '');
  return Object.entries({ group, kind: object.kind, name, namespace }).every(([key, value]) => {
    const pattern = textAt(target, key);
    try {
      return !pattern || new RegExp(`^(?:${pattern})$`).test(value);
    } catch {
      return true;
    }
  });
}

/** Whether Flux deletes and re-creates an object whose update is refused. */
export function isForcedBy(object: KubeObject, owner: KubeObject | undefined): boolean {
  return at(owner, 'spec', 'force') === true || hasPolicy(object, 'force', 'enabled');
}
