import type { KubeObject } from '../../kube/object';
import { ObjectIndex } from '../../kube/object-index';

/**
 * The app's objects as the gates see them. A gate hashes and copies what it gets, so each object that `get` returns
 * counts as an input, and the images in it lose their Flux markers.
 */
export class InputIndex extends ObjectIndex {
  readonly inputs = new Set<KubeObject>();

  /** For a caller that uses only the object's identity, or that calls `use` itself. */
  readonly peek: Pick<ObjectIndex, 'get'> = { get: (type, namespace, name) => super.get(type, namespace, name) };

  override get(type: string, namespace: string | undefined, name: string): KubeObject | undefined {
    return this.use(super.get(type, namespace, name));
  }

  /** Counts an object as an input. Call it before hashing or copying one that comes from a list, such as `ofType`. */
  use<T extends KubeObject | undefined>(object: T): T {
    if (object) this.inputs.add(object);
    return object;
  }
}
