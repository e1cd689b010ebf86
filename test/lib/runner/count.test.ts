import { Duration } from 'cdk8s';
import { Metric } from 'cdk8s-rollouts';
import { describe, expect, test } from 'vitest';
import type { Cursor } from '../../../lib/protocol/evidence/cursor';
import { count, type Query } from '../../../lib/runner/metrics/count';
import { seeded } from '../../../scripts/simulation/traffic';
import { JOBS, metricPlanOf } from '../../support/confidence';
import { Counters } from '../../support/counters';

const subject = (name: string) => ({ target: name, revision: name, pods: `${name}-.*` });
const subjects = { canary: subject('canary'), stable: subject('stable') };
const { query, confidence } = metricPlanOf(Metric.failureRate({ ...JOBS, ofStable: { max: 2 } }), {
  interval: Duration.minutes(1),
});
const START = 1_900_000_000;
/** A time on the runner's clock, which is an hour ahead of that of Prometheus. */
const onRunner = (seconds: number) => (seconds + 3600) * 1000;

test('each request counts once, whatever befalls the pods, Prometheus and the runner', async () => {
  for (let seed = 0; seed < 60; seed++) {
    const random = seeded(seed);
    const upTo = (limit: number) => Math.floor(random() * limit);
    const start = START + upTo(1e6) + random();
    let now = start;
    const counters = new Counters(() => now, random() < 0.5);
    const served = { requests: 0, errors: 0, stableRequests: 0, stableErrors: 0 };
    const [scrape, lateness, end] = [[10, 15, 60][upTo(3)], [0, 10, 100][upTo(3)], start + 1500];

    for (let pod = 0; pod < 8; pod++) {
      const version = pod % 2 ? 'stable' : 'canary';
      const [all, failed] = pod % 2 ? ['stableRequests', 'stableErrors'] : ['requests', 'errors'];
      const born = pod < 4 ? start - 900 : start + upTo(1000);
      const gone = pod === 2 || pod > 5 ? born + upTo(1200) : end;
      const values = { jobs_total: 0, jobs_failed_total: 0 };
      const exposed = new Set<string>();
      for (let at = born + random() * scrape; at < Math.min(gone, end); at += scrape) {
        // The cursor begins on the tick before the first load.
        if (at > start - 5 && at <= start) continue;
        const late = random() * lateness;
        for (const [name, total, most] of [
          ['jobs_total', all, 50],
          ['jobs_failed_total', failed, 2],
        ] as const) {
          const amount = upTo(most);
          values[name] = (random() < 0.03 && amount < values[name] ? 0 : values[name]) + amount;
          if (at > start) served[total] += amount;
          // A series begins with its first count.
          if (amount > 0) exposed.add(name);
          if (exposed.has(name)) counters.scrape(name, `${version}-${pod}`, values[name], at, late);
        }
      }
    }

    let [cursor, totals]: [Cursor?, unknown?] = [];
    for (let isLast = false; !isLast; ) {
      now += random() < 0.1 ? upTo(1200) : 1 + upTo(90);
      isLast = now > end + 200;
      const ask: Query = async (text, time) => {
        now += random() * 10;
        return !isLast && random() < 0.1 ? { problem: 'unreachable', why: 'down' } : counters.query(text, time);
      };
      const round = { cursor, subjects, now: () => onRunner(now), offeredAt: onRunner(start) };
      const counted = await count(ask, query, confidence, round);
      // A runner that is killed before it saves leaves the cursor as it was.
      if ('problem' in counted || (!isLast && random() < 0.2)) continue;
      [cursor, totals] = [JSON.parse(JSON.stringify(counted.cursor)), counted.now.totals];
    }
    expect(totals, `seed ${seed}`).toEqual(served);
  }
});

describe.each([
  ['the question', 20, 0],
  ['the answer', 0, 20],
])('when %s takes long to arrive', (_, there, back) => {
  /** A pod that does 10 jobs every 5 seconds from `START` on, after `earlier` jobs under the same name. */
  async function requestsCounted(earlier: number, times: { offeredAt: number; namedAt?: number }) {
    let now = START + 100;
    const counters = new Counters(() => now);
    counters.scrape('jobs_total', 'canary-0', earlier, START - 1);
    for (let i = 1; i <= 20; i++) counters.scrape('jobs_total', 'canary-0', 10 * i, START + 5 * i);
    const ask: Query = async (text, time) => {
      now += there;
      const answer = counters.query(text, time);
      now += back;
      return answer;
    };
    const counted = await count(ask, query, confidence, { subjects, now: () => onRunner(now), ...times });
    return 'problem' in counted ? counted : counted.now.totals.requests;
  }

  test('the first requests count', async () => {
    expect(await requestsCounted(0, { offeredAt: onRunner(START) })).toBe(back ? 190 : 200);
  });

  test("another version's requests under the same name do not", async () => {
    const times = { offeredAt: onRunner(START - 60), namedAt: onRunner(START) };

    expect(await requestsCounted(1000, times)).toBe(back ? 180 : 150);
  });
});

test('series that come back after hours with no scrape at all are not taken for new ones', async () => {
  let now = START;
  const counters = new Counters(() => now);
  counters.scrape('jobs_total', 'canary-0', 1000, START - 10);
  counters.scrape('jobs_total', 'canary-0', 1010, START + 10);
  counters.scrape('jobs_total', 'canary-0', 1030, START + 10_000);
  let counted: Awaited<ReturnType<typeof count>> | { cursor?: Cursor } = {};
  for (now += 60; now < START + 11_000; now += 600) {
    const { cursor } = Object(counted);
    const round = { cursor, subjects, now: () => onRunner(now), offeredAt: onRunner(START) };
    counted = await count(async (text, time) => counters.query(text, time), query, confidence, round);
  }

  expect(counted).toMatchObject({ now: { totals: { requests: 30 } } });
});

test('the warm-up is the minute after the first request that is counted', async () => {
  const counters = new Counters(() => START + 900);
  for (let i = 0; i < 20; i++) counters.scrape('jobs_total', 'canary-0', Math.max(0, i - 9) * 10, START + 15 * (i + 1));
  const round = { subjects, now: () => onRunner(START + 900), offeredAt: onRunner(START) };

  expect(await count(async (text, time) => counters.query(text, time), query, confidence, round)).toMatchObject({
    now: { totals: { requests: 100 }, warmUp: { requests: 50 } },
  });
});

test.each([
  { type: 'vector', result: [] },
  { type: 'matrix', result: [{ metric: { part: 'requests' }, values: [[START, 'NaN']] }] },
  { type: 'matrix', result: [{ metric: { part: 'requests' }, values: [[START, '-1']] }] },
  { type: 'matrix', result: [{ metric: {}, values: [[START, '1']] }] },
])('the answer %j is no count', async (answer) => {
  const ask: Query = async (text) => (text === 'time()' ? { type: 'scalar', result: [0, String(START)] } : answer);
  const round = { subjects, now: () => onRunner(START), offeredAt: onRunner(START - 60) };

  expect(await count(ask, query, confidence, round)).toMatchObject({ problem: 'unusable' });
});
