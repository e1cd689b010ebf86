import type { ObjectName } from '../../forecast/consequence';
import type { Unchecked } from '../../sources/read-repository';

/** Something that the plan cannot see. */
export interface Unseen extends Unchecked {
  /** It is part of this change, so the cluster may do more than the plan says. */
  readonly isChanged?: true;
  /** The `name` of the cluster that it goes to, where that is known. */
  readonly cluster?: string;
  /** The Kustomizations, as `namespace/name`, any of whose objects may change. */
  readonly kustomizations?: readonly string[];
  /** The objects that may change, as far as they are known. */
  readonly objects?: readonly ObjectName[];
}
