import { contentHash } from '../../base/hash';
import { textAt } from '../../base/json';
import { versionOfChart } from '../../synth/stored/own-objects';
import { contentOf, type StoredChart } from '../../synth/stored/stored-chart';
import { DAMAGED, type OutputHistory, versionIn } from '../releases/history';
import type { ChartRecord } from '../releases/record';
import type { Obstacle } from './result';

/** A run of commits in which the output offers one version of a chart, and its counterparts stay the same too. */
export interface Offer {
  /** Positions in the history. */
  readonly newest: number;
  readonly oldest: number;
  /** Absent if the chart is deleted. */
  readonly stored: StoredChart | undefined;
  /** Why it cannot move, whatever the evidence says. */
  readonly obstacle?: Obstacle;
}

/** What is newer than the version of a chart in `live/`. */
export interface Backlog {
  /** The newest first. */
  readonly offers: readonly Offer[];
  /** The position of the newest commit whose output has the version that is live. */
  readonly floor: number;
}

export interface BacklogOptions {
  readonly history: OutputHistory;
  readonly environment: string;
  readonly upstream: readonly string[];
  notSynthesized(position: number): Obstacle | undefined;
}

const DAMAGED_OUTPUT: Obstacle = {
  cause: 'not-synthesized',
  reason: "Its output is damaged. Run 'rollouts synth' and commit.",
};

/** It is found by content, so it survives a rewritten history, and `advance` never goes back. */
export function backlogOf(
  options: BacklogOptions,
  chart: string,
  live: StoredChart | undefined,
  record: ChartRecord | undefined,
): Backlog {
  const { history, environment, upstream } = options;
  const source = live && (record?.source ?? contentOf(live));
  // After a retry, the output has the live version with its new count.
  const isLive = (content: string | undefined): boolean => content === source || content === (live && contentOf(live));
  const offers: Offer[] = [];
  let lastKey: string | undefined;
  let floor = 0;
  for (; history.commitAt(floor) && history.isFollowerAt(environment, floor); floor++) {
    const { stored, content } = versionIn(history.output(environment).at(floor), chart);
    if (history.commitAt(floor)?.sha === record?.commit) break;
    // Only HEAD can bring another place in the order alone, so that it is never taken back.
    if (isLive(content) && (floor > 0 || placeOf(stored) === placeOf(live))) break;

    const obstacle = content === DAMAGED ? DAMAGED_OUTPUT : options.notSynthesized(floor);
    const counterparts = upstream.map((name) => versionIn(history.output(name).at(floor), chart).content);
    const key = JSON.stringify([content, placeOf(stored), counterparts, obstacle]);
    const last = key === lastKey ? offers.pop() : undefined;
    offers.push(last ? { ...last, oldest: floor } : { newest: floor, oldest: floor, stored, obstacle });
    lastKey = key;
  }
  return { offers: offers.length > 0 ? withoutRejected(options, chart, offers, floor) : offers, floor };
}

/** For a chart in `live/` that is no known version: only the last commit can replace it, and no chart can rely on it. */
export function atHead({ history, environment, notSynthesized }: BacklogOptions, chart: string): Backlog {
  const { stored, content } = versionIn(history.output(environment).at(0), chart);
  const obstacle = content === DAMAGED ? DAMAGED_OUTPUT : notSynthesized(0);
  return { offers: [{ newest: 0, oldest: 0, stored, obstacle }], floor: Infinity };
}

/** What `contentOf` leaves out, and the app decides. */
function placeOf(chart: StoredChart | undefined): string | undefined {
  return (
    chart &&
    contentHash([textAt(chart.kustomizations.gate, 'spec', 'path'), chart.outside, [...chart.dependencies].sort()])
  );
}

/**
 * A version that a rollback has replaced here does not come again. Nor does one that was gone from the output when the
 * hold ended: it can be the bad version with one more change, and the person who ended the hold did not see it.
 */
function withoutRejected(
  { history, environment }: BacklogOptions,
  chart: string,
  offers: Offer[],
  floor: number,
): Offer[] {
  const rejected = new Set<string | undefined>();
  let heldUntil = Infinity;
  for (const release of history.releases(environment, chart)) {
    if (release.newest > floor) break;
    const stored = release.read();
    if (release.isRollback) heldUntil = Math.min(heldUntil, Math.max(release.newest - 1, 0));
    else if (release.next?.isRollback) rejected.add(stored && versionOfChart(stored));
  }
  if (heldUntil === Infinity) return offers;
  const obstacle: Obstacle = { cause: 'rolled-back', reason: `It was rolled back in ${environment}. Commit a fix.` };
  return offers.map((offer) =>
    offer.newest > heldUntil || rejected.has(offer.stored && versionOfChart(offer.stored))
      ? { ...offer, obstacle }
      : offer,
  );
}
