import { identity, identityOf, type KubeObject, typeOf } from './object';

/** Finds objects in constant time, so that rules across objects stay linear. Types are as `typeOf` gives them. */
export class ObjectIndex {
  private readonly byIdentity = new Map<string, KubeObject>();
  private readonly byType = new Map<string, KubeObject[]>();
  private readonly byNamespace = new Map<string, KubeObject[]>();
  private readonly derived = new Map<unknown, unknown>();

  constructor(readonly objects: readonly KubeObject[]) {
    for (const object of objects) {
      const id = identityOf(object);
      if (!this.byIdentity.has(id)) this.byIdentity.set(id, object);
      append(this.byType, typeOf(object), object);
      append(this.byNamespace, `${typeOf(object)} ${object.metadata.namespace ?? ''}`, object);
    }
  }

  /** The first object with this identity. */
  get(type: string, namespace: string | undefined, name: string): KubeObject | undefined {
    return this.byIdentity.get(identity(type, namespace, name));
  }

  ofType(type: string): readonly KubeObject[] {
    return this.byType.get(type) ?? [];
  }

  /** One namespace can hold thousands of services: a rule that calls this for each object should use `derive`. */
  inNamespace(type: string, namespace: string | undefined): readonly KubeObject[] {
    return this.byNamespace.get(`${type} ${namespace ?? ''}`) ?? [];
  }

  /** Builds a lookup table once for this index. `build` is the cache key, so pass a top-level function. */
  derive<T>(build: (index: ObjectIndex) => T): T {
    if (!this.derived.has(build)) this.derived.set(build, build(this));
    return this.derived.get(build) as T;
  }
}

/** Adds a value to the list under a key. */
export function append<K, V>(lists: Map<K, V[]>, key: K, value: V): void {
  const list = lists.get(key);
  if (list) list.push(value);
  else lists.set(key, [value]);
}
