import { setTimeout as sleep } from 'node:timers/promises';
import { Duration } from 'cdk8s';
import { Metric } from 'cdk8s-rollouts';
import { afterAll, beforeAll, expect, test } from 'vitest';
import type { Cursor } from '../../lib/protocol/evidence/cursor';
import type { MetricPlan } from '../../lib/protocol/rollout-plan';
import { count, type Query } from '../../lib/runner/metrics/count';
import { resultOf } from '../../lib/systems/prometheus/reply';
import { seeded } from '../../scripts/simulation/traffic';
import { metricPlanOf } from '../support/confidence';
import { type Prometheus, type Series, startPrometheus } from './harness';

// The counting query against real Prometheus. A counter changes less often than once a tick, as real scrapes do.
const CHANGE_MS = 1300;

let prometheus: Prometheus;
let largestReply = 0;
const exposed = new Map<string, Series & { value: number }>();

beforeAll(async () => {
  prometheus = await startPrometheus();
  prometheus.expose(() => [...exposed.values()]);
});
afterAll(() => prometheus?.stop());

const ask: Query = async (query, time) => {
  const body = new URLSearchParams(time === undefined ? { query } : { query, time: String(time) });
  const text = await (await fetch(`${prometheus.url}/api/v1/query`, { method: 'POST', body })).text();
  largestReply = Math.max(largestReply, text.length);
  return resultOf(JSON.parse(text));
};

function add(name: string, labels: Record<string, string>, amount: number) {
  const key = JSON.stringify([name, labels]);
  exposed.set(key, { name, labels: { namespace: 'shop', ...labels }, value: (exposed.get(key)?.value ?? 0) + amount });
}

function remove(pod: string) {
  for (const [key, { labels }] of exposed) if (labels.pod === pod) exposed.delete(key);
}

/** Waits until Prometheus has what is exposed now, and a tick has passed. */
async function scraped() {
  add('changes', {}, 1);
  const { value } = exposed.get('["changes",{}]');
  while ((await prometheus.query(`changes{namespace="shop"} == ${value}`)).length === 0) await sleep(100);
  await sleep(CHANGE_MS);
}

/** Counts from now on, for pods named `NAME-canary-…` and `NAME-stable-…`. Its cursor goes through JSON, as in the ledger. */
function counter(metric: MetricPlan, name: string) {
  const subject = (target: string) => ({ target, revision: target, pods: `${target}-.*` });
  const subjects = { canary: subject(`${name}-canary`), stable: subject(`${name}-stable`) };
  const offeredAt = Date.now();
  let cursor: Cursor | undefined;
  return async () => {
    const counted = await count(ask, metric.query, metric.confidence, {
      cursor,
      subjects,
      now: Date.now,
      offeredAt,
    });
    if ('problem' in counted) return counted;
    cursor = JSON.parse(JSON.stringify(counted.cursor));
    return counted.now.totals;
  };
}

const COUNT = 'http_request_duration_seconds_count';
const BUCKET = 'http_request_duration_seconds_bucket';
const successRate = () => metricPlanOf(Metric.successRate({ min: 99, ofStable: { min: 0.99 }, confidence: 0.95 }));

test('each request counts once, through new series, resets and pods that come and go', async () => {
  const random = seeded(7);
  const pick = <T>(items: readonly T[]) => items[Math.floor(random() * items.length)];
  // Stable's past, an earlier attempt that is gone, and a smoke test.
  add(COUNT, { pod: 'a-stable-0', code: '200' }, 1e6);
  add(COUNT, { pod: 'a-stable-0', code: '500' }, 1e4);
  add(COUNT, { pod: 'a-canary-old', code: '500' }, 777);
  add(COUNT, { pod: 'a-canary-0', code: '200' }, 40);
  await scraped();
  remove('a-canary-old');
  await scraped();

  const read = counter(successRate(), 'a');
  // Making the plan blocks this process, and so a scrape, whose samples get the time at which it began.
  await scraped();
  const served = { requests: 0, errors: 0, stableRequests: 0, stableErrors: 0 };
  const pods = ['a-stable-0', 'a-canary-0'];
  for (let change = 1; change <= 16; change++) {
    if (change % 3 === 0) pods.push(`a-${pick(['canary', 'canary', 'stable'])}-${change}`);
    if (change % 7 === 0) remove(pods.splice(2, 1)[0]);
    // A restart, after which each counter is below its last value.
    if (change % 4 === 0) {
      const pod = pods[(change / 4) % 2];
      for (const series of exposed.values())
        if (series.labels.pod === pod)
          exposed.set(JSON.stringify([COUNT, { pod, code: series.labels.code }]), { ...series, value: 0 });
      await scraped();
    }
    for (const pod of pods) {
      const [code, amount] = [pick(['200', '200', '404', '500', '503', '']), 1 + Math.floor(random() * 50)];
      add(COUNT, { pod, code }, amount);
      const [all, failed] = pod.includes('canary') ? ['requests', 'errors'] : ['stableRequests', 'stableErrors'];
      served[all] += amount;
      served[failed] += /^5|^$/.test(code) ? amount : 0;
    }
    add(COUNT, { pod: 'a-canary-0', code: '500', path: '/metrics' }, 5);
    await scraped();
    if (random() < 0.6) await read();
  }

  await sleep(CHANGE_MS);
  expect(served.errors).toBeGreaterThan(0);
  expect(await read()).toEqual(served);
});

test('a counter that falls has risen from 0, and a counter of failures need not exist', async () => {
  const pods = '{pod=~"{{ pods }}"}';
  const options = { name: 'jobs', total: `jobs_total${pods}`, failed: `jobs_failed_total${pods}`, max: 1 };
  const read = counter(metricPlanOf(Metric.failureRate({ ...options, confidence: 0.95 })), 'b');
  await sleep(CHANGE_MS);
  for (const amount of [100, -70]) {
    add('jobs_total', { pod: 'b-canary-0' }, amount);
    await scraped();
  }
  await sleep(CHANGE_MS);
  expect(await read()).toMatchObject({ requests: 130, errors: 0 });

  add('jobs_failed_total', { pod: 'b-canary-0' }, 3);
  await scraped();
  await sleep(CHANGE_MS);
  expect(await read()).toMatchObject({ requests: 130, errors: 3 });
});

test('a latency counts the requests above its bucket, and names the bounds if there is no such bucket', async () => {
  const [half, one, ten, none] = [500, 1000, 10_000, 300].map((millis) =>
    counter(metricPlanOf(Metric.latency({ max: Duration.millis(millis), confidence: 0.95 })), 'c'),
  );
  await sleep(CHANGE_MS);
  for (const [pod, bounds] of [
    ['c-canary-0', ['0.5', '1', '10']],
    ['c-canary-1', ['0.50', '1.0', '10.0']],
  ] as const)
    for (const [i, le] of [...bounds, '+Inf'].entries()) add(BUCKET, { pod, code: '200', le }, [80, 95, 99, 100][i]);
  await scraped();
  await sleep(CHANGE_MS);

  expect([await half(), await one(), await ten()]).toMatchObject(
    [40, 10, 2].map((errors) => ({ requests: 200, errors })),
  );
  expect(await none()).toEqual({ problem: 'unusable', why: expect.stringMatching(/ends at 300ms.* are: 0.5, 1, 10$/) });
});

test('3,000 series give a small answer', async () => {
  const read = counter(successRate(), 'd');
  await sleep(CHANGE_MS);
  for (let path = 0; path < 3000; path++)
    add(COUNT, { pod: 'd-canary-0', code: path % 100 ? '200' : '500', path: `/${path}` }, 2);
  await scraped();
  await sleep(CHANGE_MS);
  largestReply = 0;

  expect(await read()).toMatchObject({ requests: 6000, errors: 60 });
  expect(largestReply).toBeLessThan(10_000);
  remove('d-canary-0');
});
