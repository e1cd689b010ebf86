import type { KubeObject } from '../../kube/object';
import type { ObjectIndex } from '../../kube/object-index';

/** What goes to one cluster at one commit. */
export interface Snapshot {
  /** Every object that goes to one cluster. An object that is missing here may still come from elsewhere. */
  readonly index: ObjectIndex;
  /** The Flux Kustomization that applies an object, where that is known. */
  appliedBy(object: KubeObject): KubeObject | undefined;
}
