import type { JsonObject } from '../../base/json';
import type { KubeObject } from '../../kube/object';
import type { Progress } from '../../kube/readiness';
import type { OpenRollout, Restore } from '../../protocol/ledger';
import type { Placement } from '../core/placement';

/** What fills the placeholders of a query for one version. */
export interface Subject {
  readonly target: string;
  /** A regular expression for the names of its pods. */
  readonly pods: string;
  readonly revision: string;
}

export interface Subjects {
  readonly canary: Subject;
  /** Absent in a watch or a step of all pods, where `canary` is the whole workload. */
  readonly stable?: Subject;
  /**
   * Where pods keep their names: since when the canary's have meant this version, in epoch milliseconds, or `Infinity`
   * if they do not yet. Absent in a watch, where that is its start.
   */
  readonly namedAt?: number;
}

/**
 * Starts and removes a candidate's pods. Each call is safe to repeat. `live` is the target, just read.
 * A rollout that was removed in progress is rolled back with a plan that has only its `type`.
 */
export interface Workload {
  /** Whether the target has changes of a runner's that Flux has not replaced. */
  isAltered(live: KubeObject): boolean;
  /** What must be done to the target before any release, with or without a canary. */
  prepare?(live: KubeObject): Promise<void>;
  /** For a release with no canary. It is done if Flux can safely apply the release. */
  checkRelease?(): Promise<Progress>;
  /** For when the ledger is gone: the pods that a candidate has beside the target, or `undefined` if there is none. */
  leftoverPods(live: KubeObject): Promise<number | undefined>;
  /** What `rollBack` will need, or `undefined` when nothing is serving that a canary could protect. */
  snapshot(): Promise<Restore | undefined>;
  /** Starts the candidate where tests can reach it and users cannot. If this gives nothing, that is a step of size 0. */
  preview?(): Promise<Progress> | undefined;
  /** Runs the candidate as the router asks. Done once its pods are ready. */
  run(open: OpenRollout, placement: Placement, live: KubeObject | undefined): Promise<Progress>;
  /** Gives the target the candidate's version ahead of Flux. Done once that has rolled out. */
  promote?(open: OpenRollout, live: KubeObject): Promise<Progress>;
  subjects(open: OpenRollout): Subjects;
  /** The label selector of the candidate's pods as of the last `run`, if it can have any yet. */
  candidatePods(): string | undefined;
  /** The pod template of the version that serves beside a candidate. */
  stableTemplate(open: OpenRollout, live: KubeObject): JsonObject;
  /** Once Flux has applied the release: a label selector that takes in its pods, and its subject. */
  releasedPods(live: KubeObject): string | undefined;
  releasedSubject(live: KubeObject, templateHash: string | undefined): Subject;
  /** Puts the target back as it was. The router has already taken the load from the candidate. */
  rollBack(open: OpenRollout, placement: Placement): Promise<void>;
  /** Sees a rollback to its end. It is a separate call, so that no other candidate keeps its load meanwhile. */
  awaitRollback?(): Promise<Progress>;
  /** Once an earlier template is back: removes what keeps the target's controller from rolling it out. */
  unblock?(live: KubeObject): Promise<void>;
}
