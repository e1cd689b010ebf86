import type { StoredChart } from '../../synth/stored/stored-chart';

/** A commit on the first-parent line of the checkout. */
export interface Commit {
  readonly sha: string;
  /** When it was committed, in milliseconds. */
  readonly time: number;
  readonly subject: string;
  readonly author: string;
}

/** An unbroken run of commits in which the tree that Flux applies held one version of a chart. */
export interface Release {
  readonly environment: string | undefined;
  readonly chart: string;
  /** The version's hash, or `undefined` where the tree does not have the chart. */
  readonly content: string | undefined;
  /** The oldest first, with those that changed nothing of ours. Reading this walks the history to the run's start. */
  readonly commits: readonly Commit[];
  /** What replaced it. */
  readonly next?: Release;
  /** `rollouts rollback` made it. */
  readonly isRollback: boolean;
  /** The chart as it was at the last of the commits. */
  read(): StoredChart | undefined;
}
