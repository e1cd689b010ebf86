import { entryIn } from '../base/maps';
import { type KubeObject, typeOf } from './object';

interface OfType {
  readonly all: KubeObject[];
  readonly byNamespace: Map<string, { readonly all: KubeObject[]; readonly byName: Map<string, KubeObject> }>;
}

/** Finds objects in constant time, so that rules across objects stay linear. Types are as `typeOf` gives them. */
export class ObjectIndex {
  private readonly byType = new Map<string, OfType>();
  private readonly derived = new Map<unknown, unknown>();

  constructor(readonly objects: readonly KubeObject[]) {
    for (const object of objects) {
      const { name, namespace = '' } = object.metadata;
      const ofType = entryIn(this.byType, typeOf(object), () => ({ all: [], byNamespace: new Map() }));
      const inNamespace = entryIn(ofType.byNamespace, namespace, () => ({ all: [], byName: new Map() }));
      ofType.all.push(object);
      inNamespace.all.push(object);
      if (!inNamespace.byName.has(name)) inNamespace.byName.set(name, object);
    }
  }

  /** The first object with this identity. */
  get(type: string, namespace: string | undefined, name: string): KubeObject | undefined {
    return this.byType
      .get(type)
      ?.byNamespace.get(namespace ?? '')
      ?.byName.get(name);
  }

  ofType(type: string): readonly KubeObject[] {
    return this.byType.get(type)?.all ?? [];
  }

  /** One namespace can hold thousands of services: a rule that calls this for each object should use `derive`. */
  inNamespace(type: string, namespace: string | undefined): readonly KubeObject[] {
    return this.byType.get(type)?.byNamespace.get(namespace ?? '')?.all ?? [];
  }

  /** Builds a lookup table once for this index. `build` is the cache key, so pass a top-level function. */
  derive<T>(build: (index: ObjectIndex) => T): T {
    const known = this.derived.get(build);
    if (known !== undefined || this.derived.has(build)) return known as T;
    const built = build(this);
    this.derived.set(build, built);
    return built;
  }
}
