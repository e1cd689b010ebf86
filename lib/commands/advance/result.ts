/** A chart that `advance` has put into `live/`, or taken out. */
export interface Move {
  readonly chart: string;
  /** `adopted`: it is what the cluster ran before the environment began to follow. */
  readonly change: 'added' | 'changed' | 'deleted' | 'adopted';
  /** The commit whose output was copied. */
  readonly commit: string;
  readonly subject: string;
  /** Such as `ghcr.io/acme/web: 1.4.0 → 1.5.0`. */
  readonly images: readonly string[];
  readonly evidence: readonly string[];
  readonly forced: boolean;
}

export type WaitCause =
  /** Upstream has not run it to a verdict, or nothing is known. */
  | 'not-passed'
  | 'failed'
  | 'soaking'
  /** A source of evidence did not answer. */
  | 'no-answer'
  | 'approval'
  | 'schedule'
  | 'rolled-back'
  | 'dependency'
  | 'not-synthesized'
  /** The chart in `live/` is not as it was written. */
  | 'edited'
  | 'check';

export interface Obstacle {
  readonly cause: WaitCause;
  /** Whole sentences. */
  readonly reason: string;
}

/** Why a chart in `live/` is not at the newest version. */
export interface Wait extends Obstacle {
  readonly chart: string;
  /** The commit that brought the version which waits. */
  readonly commit: string;
}

export interface Advanced {
  readonly environment: string;
  readonly moved: readonly Move[];
  readonly waiting: readonly Wait[];
  /** What else was done, or is to do. */
  readonly notes: readonly string[];
  /** Some evidence could not be read, a move did not pass `check`, or a chart was edited. */
  readonly errors: readonly string[];
}
