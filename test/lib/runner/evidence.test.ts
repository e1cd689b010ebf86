import { Duration } from 'cdk8s';
import { type EvidenceOptions, type FailureRateOptions, Metric, WorkerRollout } from 'cdk8s-rollouts';
import { describe, expect, test } from 'vitest';
import type { LockEdit } from '../../../lib/lock';
import { JOBS } from '../../support/confidence';
import { Counters } from '../../support/counters';
import type { FakeCluster } from './fake/cluster';
import { commitOf } from './fake/commit';
import { roleOf, tagOf } from './fake/controllers';
import { atWrite, killAfter, killBefore, SWEEP } from './faults';
import { clusterAt } from './scenarios';
import { deployment } from './workloads';

interface Settings {
  readonly metric?: Partial<FailureRateOptions>;
  readonly evidence?: EvidenceOptions;
  readonly watch?: Duration;
  readonly hold?: Duration;
  readonly pause?: boolean;
}

const at = (version: number, { metric, evidence, watch, hold, pause }: Settings = {}, lock?: LockEdit[]) =>
  commitOf((chart) => {
    new WorkerRollout(chart, 'rollout', {
      target: deployment(chart, 'web', version, 4),
      steps: [{ pods: 1 }, { pods: 2, pause }],
      analysis: {
        interval: Duration.seconds(5),
        threshold: 3,
        metrics: [Metric.failureRate({ ...JOBS, ...metric })],
        evidence: { warmUp: Duration.seconds(2), ...evidence },
        watch,
        hold,
      },
    });
  }, lock);

const [one, two] = [at(1), at(2)];
const openOf = (cluster: FakeCluster) => cluster.ledger.rollouts.rollout?.open;

/** Of one scrape: the jobs that a Deployment has done, and how many of them failed. */
type Work = (deployment: { isCanary: boolean; tag: string }) => readonly [jobs: number, failed: number] | undefined;

/** A cluster whose Deployments are scraped every two seconds, by a Prometheus whose clock is an hour behind. */
async function working(work: Work) {
  const cluster = await clusterAt(one);
  const now = () => cluster.clock.now / 1000 - 3600.25;
  const counters = new Counters(now);
  const scrapes: { at: number; jobs: number; failed: number }[] = [];
  const totals = new Map<string, number[]>();
  const scrape = () => {
    for (const live of cluster.api.all('Deployment')) {
      const isCanary = roleOf(live) === 'canary';
      const [jobs, failed] = work({ isCanary, tag: tagOf(live) }) ?? [];
      if (jobs === undefined) continue;
      const pod = `${live.metadata.name}-bcdf${tagOf(live)}-aaaaa`;
      const [allJobs, allFailed] = totals.get(pod) ?? [0, 0];
      totals.set(pod, [allJobs + jobs, allFailed + failed]);
      counters.scrape('jobs_total', pod, allJobs + jobs);
      if (allFailed + failed > 0) counters.scrape('jobs_failed_total', pod, allFailed + failed);
      if (isCanary) scrapes.push({ at: now(), jobs, failed });
    }
    cluster.clock.after(2000, scrape);
  };
  scrape();
  cluster.prometheus = counters.http;

  /** What the ledger says that it has counted, beside what was scraped in that time. */
  const compare = () => {
    const { cursor, evidence } = openOf(cluster)?.memory?.confidence?.[0] ?? {};
    const within = scrapes.filter(({ at }) => cursor && at > cursor.from && at <= cursor.until);
    const sum = (key: 'jobs' | 'failed') => within.reduce((total, scraped) => total + scraped[key], 0);
    expect(evidence?.totals ?? { requests: 0, errors: 0 }).toMatchObject({
      requests: sum('jobs'),
      errors: sum('failed'),
    });
    return sum('jobs');
  };
  return { cluster, counters, compare, scrapes };
}

test('what a canary does before its whole step is ready counts too', async () => {
  const { cluster, compare, scrapes } = await working(() => [20, 0]);
  cluster.isUnready = (one) => roleOf(one) === 'canary';
  cluster.push(two);
  await cluster.until(() => scrapes.length >= 10);
  const canary = cluster.api.all('Deployment').find(cluster.isUnready);
  cluster.api.update(`apps/deployments/shop/${canary.metadata.name}`, { status: { availableReplicas: 1 } });
  await cluster.until(() => compare() > 0);
  expect(openOf(cluster)?.memory?.confidence?.[0]?.cursor?.from).toBeLessThan(scrapes[0].at);
});

test('a Prometheus that is slow to answer loses none of the first requests', async () => {
  const { cluster, counters, compare, scrapes } = await working(() => [20, 0]);
  cluster.prometheus = (request) => cluster.clock.sleep(8000).then(() => counters.http(request));
  cluster.push(two);
  await cluster.until(() => compare() > 0);

  expect(openOf(cluster)?.memory?.confidence?.[0]?.cursor?.from).toBeLessThan(scrapes[0].at);
});

describe.each([
  { name: 'a good canary', failed: 0, verdict: /^released$/, least: 180 },
  {
    name: 'a bad canary',
    failed: 5,
    verdict: /rolled back: jobs: \d+ requests, \d+ errors.*above the limit of 1%, with 95% confidence/,
    least: 20,
  },
])('$name', SWEEP, ({ failed, verdict, least }) => {
  test.each([
    ['before', killBefore],
    ['after', killAfter],
  ])('ends the same, with each request counted once, when the runner is killed %s any write', async (_, fault) => {
    for (let place = 0, hasStruck = () => true; hasStruck(); place++) {
      const { cluster, compare } = await working(() => [20, failed]);
      hasStruck = atWrite(cluster, place, fault);
      let most = 0;
      cluster.push(two);
      await cluster.until(() => {
        most = Math.max(most, compare());
        return cluster.verdict() !== undefined;
      });

      expect(cluster.verdict(), `write ${place}`).toMatch(verdict);
      expect(most).toBeGreaterThanOrEqual(least);
      if (!hasStruck()) expect(place).toBeGreaterThan(10);
    }
  });
});

test('the ledger shows the evidence so far, and how much more is needed', async () => {
  const { cluster } = await working(() => [10, 0]);
  cluster.push(two);
  await cluster.until(() => openOf(cluster)?.step === 1 && openOf(cluster).waiting?.startsWith('jobs'));

  expect(openOf(cluster).readings).toEqual([
    {
      metric: 'jobs',
      outcome: 'wait',
      text: expect.stringMatching(/^jobs: \d+ requests, 0 errors; about \d+ more needed$/),
    },
  ]);
});

test('a hold and the wait for evidence run side by side', async () => {
  const { cluster } = await working(() => [10, 0]);
  cluster.push(at(2, { hold: Duration.seconds(15) }));
  await cluster.until(() => openOf(cluster)?.step === 1 && openOf(cluster).waiting?.includes('more needed'));

  expect(openOf(cluster).passedRounds).toBe(2);
});

describe('with too few requests', () => {
  const slow: Work = () => [1, 0];
  const timeout = Duration.seconds(30);

  test('the end of the wait fails by default', async () => {
    const { cluster } = await working(slow);

    expect(await cluster.deliver(at(2, { evidence: { timeout } }))).toMatch(/more needed; still undecided after 30s/);
  });

  test('it can pass', async () => {
    const { cluster } = await working(slow);

    expect(await cluster.deliver(at(2, { evidence: { timeout, onTimeout: 'pass' } }))).toBe('released');
  });

  test.each([false, true])('it can pause until one promotion, at a step with pause: %s', async (pause) => {
    const settings = { evidence: { timeout, onTimeout: 'pause' }, pause } as const;
    const { cluster } = await working(slow);
    cluster.push(at(2, settings));
    await cluster.until(() => openOf(cluster)?.paused);
    await cluster.pass(60_000);
    const { candidate, waiting } = openOf(cluster);
    expect(waiting).toMatch(/^paused until `rollouts promote shop\/rollout`: jobs: .*undecided/);

    const promoted = at(2, settings, [{ type: 'promote', name: 'shop/rollout', candidate, full: false }]);
    const start = cluster.clock.now;
    expect(await cluster.deliver(promoted)).toBe('released');
    expect(cluster.clock.now - start).toBeLessThan(60_000);
  });

  test('a paused canary can still be rejected', async () => {
    let failed = 0;
    const { cluster } = await working(() => [1, failed]);
    cluster.push(at(2, { evidence: { timeout, onTimeout: 'pause' } }));
    await cluster.until(() => openOf(cluster)?.paused);
    failed = 1;

    expect(await cluster.deliver()).toMatch(/above the limit of 1%, with 95% confidence/);
  });
});

describe('with no data', () => {
  const unscraped: Work = ({ isCanary }) => (isCanary ? undefined : [20, 0]);

  test('rounds fail once data is due, and say why', async () => {
    const { cluster } = await working(unscraped);

    expect(await cluster.deliver(two)).toMatch(
      /jobs: no data: Prometheus has no series named jobs_total.*3 failed rounds/,
    );
  });

  test("noData: 'pass' passes", async () => {
    const { cluster } = await working(unscraped);

    expect(await cluster.deliver(at(2, { metric: { noData: 'pass' } }))).toBe('released');
  });

  test("onTimeout: 'pass' does not", async () => {
    const { cluster } = await working(unscraped);
    const commit = at(2, { metric: { noData: 'wait' }, evidence: { timeout: Duration.minutes(5), onTimeout: 'pass' } });

    expect(await cluster.deliver(commit)).toMatch(/no data.*still undecided after 5m/);
  });

  test('an outage fails rounds', async () => {
    const { cluster } = await working(() => [20, 0]);
    cluster.prometheus = () => ({ status: 503 });

    expect(await cluster.deliver(two)).toMatch(/jobs: .*503.*3 failed rounds/);
  });

  test("with noData: 'wait' an outage holds the step, and loses no request", async () => {
    const { cluster, counters, compare } = await working(() => [20, 0]);
    cluster.prometheus = () => ({ status: 503 });
    cluster.push(at(2, { metric: { noData: 'wait' } }));
    await cluster.pass(600_000);
    expect(openOf(cluster).step).toBe(0);

    cluster.prometheus = counters.http;
    await cluster.until(() => openOf(cluster).step === 1);
    expect(compare()).toBeGreaterThan(5500);
  });
});

describe('in a watch', () => {
  const watch = Duration.minutes(1);
  const afterPromotion =
    (jobs: number, failed: number): Work =>
    ({ isCanary, tag }) =>
      !isCanary && tag === '2' ? [jobs, failed] : [200, 0];

  test('few requests do not hold it', async () => {
    const { cluster } = await working(afterPromotion(1, 0));
    const start = cluster.clock.now;

    expect(await cluster.deliver(at(2, { watch }))).toBe('released');
    expect(cluster.clock.now - start).toBeLessThan(150_000);
  });

  test("it starts afresh, and rejects by stable's figures from before the promotion", async () => {
    const { cluster } = await working(afterPromotion(200, 10));
    const verdict = await cluster.deliver(at(2, { watch, metric: { max: undefined, ofStable: { max: 2 } } }));

    expect(verdict).toMatch(
      /after its promotion, jobs: .*\(stable: [1-9][\d,]+ requests, 0 errors\); above the limit of 2 times/,
    );
  });
});
