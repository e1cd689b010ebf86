import type { Followed } from './follow';

/** The objects of one view. */
export interface Tree extends Followed {
  /** The folder or file where it starts. */
  readonly path: string;
  /** The repository has clusters, and as far as can be seen none of them applies this. */
  readonly isUnapplied?: boolean;
  readonly isStaged?: boolean;
}

/** A tree that starts at Kustomizations. */
export interface Cluster extends Tree {
  /** The files that it reads. */
  readonly files: ReadonlySet<string>;
}
