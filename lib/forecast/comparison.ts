import type { Cluster } from '../systems/cluster';
import type { Snapshot } from '../systems/flux/snapshot';

/** What goes to one cluster at a commit, and what it runs before that. */
export interface Comparison extends Snapshot {
  readonly base: Snapshot;
  readonly cluster: Cluster;
}
