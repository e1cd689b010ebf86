import type { JsonObject } from '../../base/json';
import type { Pods } from '../../protocol/routers/pod-arithmetic';

/** What a router asks of the workload for one step. */
export interface Placement {
  /** How many pods each version needs. Left out where the workload's own controller decides. */
  readonly pods?: Pods;
  /** The stable pods must be down to their number before canary pods start. */
  readonly replacesStable?: boolean;
  /** Fields of the target's spec that must go with each change of its template, so that the change gets no load. */
  readonly pinned?: JsonObject;
}
