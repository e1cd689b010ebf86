import { textAt } from '../../base/json';
import { type Problem, unusable } from '../../base/sample';
import type { ConfidencePlan } from '../../protocol/evidence/confidence-plan';
import { advance, type Cursor, cursorAt, LATE_SECONDS, skipTo } from '../../protocol/evidence/cursor';
import type { Totals } from '../../protocol/evidence/evidence';
import { type Tick, ticksOf } from '../../systems/prometheus/count-query';
import { type QueryResult, sampleOf } from '../../systems/prometheus/reply';
import type { Subject, Subjects } from '../workloads/workload';
import { fillIn } from './placeholders';

/** Runs a query, at `time` in epoch seconds or else at the server's present. */
export type Query = (query: string, time?: number) => Promise<QueryResult | Problem>;

/** Times are epoch milliseconds on the runner's clock. */
export interface Counting {
  readonly cursor?: Cursor;
  readonly subjects: Subjects;
  readonly now: () => number;
  /** When the first of the pods can have had load. */
  readonly offeredAt: number;
  /** Set where the canary's pod names meant another version until then. */
  readonly namedAt?: number;
}

/** One query goes at most this far beyond what is read again. After a long outage it takes several. */
const MAX_TICKS = 120;
/** A series that had no sample for this long, while others had, is taken for a new one. */
const LOOKBACK_SECONDS = 3600;

/** Counts a metric's requests up to the present. Nothing is changed, so an outage or a crash loses and repeats nothing. */
export async function count(
  ask: Query,
  query: string,
  plan: ConfidencePlan,
  { cursor: known, subjects, now, offeredAt, namedAt }: Counting,
): Promise<{ cursor: Cursor; now: Totals } | Problem> {
  const { tickSeconds, slowerThanMs, buckets } = plan;
  const askedAt = now();
  const reply = await ask('time()');
  const clock = 'problem' in reply ? reply : sampleOf(reply);
  if ('problem' in clock) return clock;
  const onTick = (seconds: number): number => Math.floor(seconds / tickSeconds) * tickSeconds;
  // Prometheus read its clock at some moment of that call. However slow the call was, the count must not begin after
  // the first load, or before the names meant this version.
  let cursor = known ?? cursorAt(onTick(clock.value - (now() - offeredAt) / 1000));
  if (namedAt !== undefined) cursor = skipTo(cursor, onTick(clock.value - (askedAt - namedAt) / 1000) + tickSeconds);
  // The newest tick may hold half a scrape.
  const end = Math.max(onTick(clock.value) - tickSeconds, cursor.until, cursor.settledAt + tickSeconds);

  const read = async (subject: Subject, until: number): Promise<Tick[] | Problem> => {
    const lookback = LOOKBACK_SECONDS + Math.min(until - (cursor.seenAt ?? cursor.from), 86_400);
    const timed = query
      .replaceAll('{{ lookback }}', `${lookback}s`)
      .replace('{{ span }}', `${until - cursor.settledAt}s`);
    const answer = await ask(fillIn(timed, subject), until);
    if ('problem' in answer) return answer;
    const ticks = answer.type === 'matrix' && ticksOf(answer.result, buckets !== undefined);
    if (!ticks) return unusable('the query gives no counts of requests');
    if (!buckets || ticks.length === 0 || answer.result.some((one) => textAt(one, 'metric', 'part') === 'within'))
      return ticks;

    const found = await ask(fillIn(buckets, subject), until);
    const bounds = 'problem' in found ? [] : found.result.map((one) => Number(textAt(one, 'metric', 'le')));
    const listed = [...new Set(bounds)].filter(Number.isFinite).sort((a, b) => a - b);
    return unusable(
      `no bucket of ${subject.revision} ends at ${slowerThanMs}ms. Set 'max' to a bucket's bound, and check ` +
        `'requestMetrics.unit'. The values of 'le' are: ${listed.join(', ')}`,
    );
  };

  for (;;) {
    const until = Math.min(end, cursor.settledAt + LATE_SECONDS + MAX_TICKS * tickSeconds);
    const canary = await read(subjects.canary, until);
    if ('problem' in canary) return canary;
    const compared = plan.limits.some(({ times }) => times > 0) && subjects.stable;
    const stable = compared ? await read(compared, until) : [];
    if ('problem' in stable) return stable;
    const counted = advance(cursor, until, { canary, stable }, plan.warmUpMs);
    if (until === end) return counted;
    cursor = counted.cursor;
  }
}
