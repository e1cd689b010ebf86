import type { OpenRollout } from '../../protocol/ledger';

/**
 * - `pending`: Flux has not got to this checkout's version.
 * - `superseded`: a later commit changed the chart before this release was seen to pass.
 */
export type State = 'pending' | 'running' | 'paused' | 'promoted' | 'failed' | 'superseded';

/** One release Job, upgrade, rollout or Canary. */
export interface PartStatus {
  readonly name: string;
  readonly kind: 'job' | 'upgrade' | 'rollout' | 'canary';
  readonly state: State;
  readonly detail: string;
  /** Of a rollout: its candidate, and the phase of that candidate's canary while it has one. */
  readonly candidate?: string;
  readonly phase?: OpenRollout['phase'] | 'watching';
  /** Counted from 1. */
  readonly step?: number;
  readonly steps?: number;
  /** The candidate's share, in percent. */
  readonly share?: number;
  readonly metrics?: readonly { readonly metric: string; readonly outcome: string; readonly text: string }[];
  /** Of an upgrade: the version that the cluster has reached, and the one that the checkout asks for. */
  readonly version?: string;
  readonly to?: string;
}

export interface Verdict {
  readonly state: State;
  readonly detail: string;
  /** A failure that the next try may not meet, such as a webhook that is down. */
  readonly mayRecover?: true;
  /** For a runner that cannot start: the time from which its failure is final. */
  readonly recoverBy?: string;
}

export interface ChartStatus extends Verdict {
  readonly chart: string;
  /** For a chart that `rollouts rollback` holds: the commit whose version it has. */
  readonly rolledBackTo?: string;
  readonly parts: readonly PartStatus[];
  /** Live canaries of other commits. They do not decide the chart's state. */
  readonly otherCanaries?: readonly PartStatus[];
}

export function hasFailed({ state }: Verdict): boolean {
  return state === 'failed' || state === 'superseded';
}
