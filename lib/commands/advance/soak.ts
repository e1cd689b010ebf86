import { span } from '../../base/duration';
import type { Evidence } from '../evidence/evidence';
import type { OutputHistory, PlacedRelease } from '../releases/history';
import { type ChartRecord, recordOf } from '../releases/record';
import type { Obstacle } from './result';

/** What decides whether a version has proven itself. */
export interface Sources {
  readonly history: OutputHistory;
  readonly evidence: Evidence;
  readonly now: number;
}

/** One version of a chart in one environment, as the output had it at a commit. */
export interface Counterpart {
  readonly environment: string;
  readonly chart: string;
  readonly content: string | undefined;
  readonly position: number;
}

export type Proof =
  /** `record` is that of the release, in an environment that itself follows others. */
  { readonly ok: true; readonly evidence: string; readonly record?: ChartRecord } | ({ readonly ok: false } & Obstacle);

/** Whether a version has passed in its environment since that commit, and stayed healthy for the soak. */
export async function proofOf(sources: Sources, wanted: Counterpart, soakMs: number): Promise<Proof> {
  const { environment, chart, content, position } = wanted;
  let unknown: Proof | undefined;
  for (const release of sources.history.releases(environment, chart)) {
    if (release.newest > position) break;
    if (release.isRollback) {
      const reason = release.next
        ? `${environment} was rolled back after this version.`
        : `${environment} is rolled back, and held.`;
      return unknown ?? { ok: false, cause: 'rolled-back', reason };
    }
    const record = recordOf(sources.history, release);
    if (release.content !== content && !(record?.source === content && record?.content === release.content)) continue;

    const outcome = await sources.evidence.outcomeOf(release);
    const { detail } = outcome;
    if (outcome.state === 'failed')
      return { ok: false, cause: 'failed', reason: `It failed in ${environment}: ${detail}` };
    if (outcome.state === 'running')
      return { ok: false, cause: 'not-passed', reason: `It is in progress in ${environment}: ${detail}` };
    if (outcome.state === 'passed') {
      const proof = await soaked(sources, release, outcome, soakMs);
      return proof.ok ? { ...proof, record } : proof;
    }
    const reason = `It is not known to have passed in ${environment}: ${detail}`;
    if (outcome.isError) return { ok: false, cause: 'no-answer', reason };
    unknown ??= { ok: false, cause: 'not-passed', reason };
  }
  return unknown ?? { ok: false, cause: 'not-passed', reason: `It has not reached ${environment} yet.` };
}

interface Passed {
  readonly since: number;
  readonly seenUntil?: number;
  readonly detail: string;
}

async function soaked(sources: Sources, release: PlacedRelease, passed: Passed, soakMs: number): Promise<Proof> {
  const { environment } = release;
  const healthyMs = Math.max(0, endOf(release, passed, sources.now) - passed.since);
  const { detail } = passed;
  if (healthyMs >= soakMs) {
    const soak = soakMs > 0 ? `, and was healthy for ${span(healthyMs)}` : '';
    return { ok: true, evidence: `Passed in ${environment}${soak}: ${detail}` };
  }
  if (!release.next) {
    const reason = `It has been healthy in ${environment} for ${span(healthyMs)} of ${span(soakMs)}.`;
    return { ok: false, cause: 'soaking', reason };
  }

  // A chart that changes more often than its soak would never move. Waiting twice as long lets a quick fix finish its
  // own soak first, and that then moves in the place of the version that it fixed.
  for (let later: PlacedRelease | undefined = release.next; later && later.content !== undefined; later = later.next) {
    const outcome = await sources.evidence.outcomeOf(later);
    if (outcome.state === 'failed' || (outcome.state === 'unknown' && outcome.isError)) break;
    const togetherMs = outcome.state === 'passed' ? endOf(later, outcome, sources.now) - passed.since : 0;
    if (togetherMs >= 2 * soakMs) {
      const evidence = `Passed in ${environment}, and with the versions after it was healthy for ${span(togetherMs)}: ${detail}`;
      return { ok: true, evidence };
    }
  }
  const reason = `It was replaced in ${environment} after ${span(healthyMs)} of ${span(soakMs)}.`;
  return { ok: false, cause: 'soaking', reason };
}

/** Where the source has not seen a release end, it counts until the next one is committed. */
function endOf({ next }: PlacedRelease, { seenUntil }: Passed, now: number): number {
  return Math.min(now, seenUntil ?? next?.commits[0]?.time ?? now);
}
