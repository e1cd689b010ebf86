import { Duration } from 'cdk8s';
import { ReleaseJob } from 'cdk8s-rollouts';
import { describe, expect, test } from 'vitest';
import { keyOf } from './fake/api';
import type { FakeCluster } from './fake/cluster';
import { commitOf } from './fake/commit';
import { atWrite, killAfter } from './faults';
import { clusterAt, measure, schemaAt, workerAt } from './scenarios';
import { container, ran } from './workloads';

const [worker1, worker2, worker3] = [1, 2, 3].map((version) => workerAt(version));
const FED = ['web: 3 of v1', 'canary: 1 of v2', ...ran('feed')];
const TAKEN_BACK = ['canary: none', 'web: 4 of v1', ...ran('unfeed')];

const changes = ({ trace }: FakeCluster) => trace.filter((line) => line !== 'web is ready');

async function inMidRollout() {
  const cluster = await clusterAt(worker1);
  measure(cluster, () => 0);
  cluster.push(worker2);
  await cluster.until(() => cluster.trace.includes('end feed'));
  return cluster;
}

describe('a runner that a blocked commit supersedes', () => {
  async function superseded() {
    const cluster = await inMidRollout();
    cluster.isBlocked = true;
    cluster.push(worker3);
    return cluster;
  }

  test('rolls back, and neither ends its Job nor opens the gate', async () => {
    const cluster = await superseded();
    await cluster.pass(60_000);
    expect(changes(cluster)).toEqual([...FED, ...TAKEN_BACK]);
    expect(cluster.pods.map(({ ending }) => ending)).toEqual([undefined]);
    expect(cluster.mark.reason).toBe('Running');
    expect(cluster.ledger).not.toHaveProperty('lock');
  });

  test('rolls back in a new pod if it is killed at any write', async () => {
    let place = 0;
    for (let hasStruck = () => true; hasStruck(); place++) {
      const cluster = await superseded();
      hasStruck = atWrite(cluster, place, killAfter);
      await cluster.pass(60_000);
      expect(changes(cluster), `At write ${place}`).toEqual([...FED, ...TAKEN_BACK]);
      expect(cluster.ledger.rollouts.rollout.open).toBeUndefined();
    }
    expect(place).toBeGreaterThan(8);
  });

  test('starts again from the first step when a revert makes it current', async () => {
    const cluster = await superseded();
    await cluster.pass(60_000);
    cluster.trace.length = 0;
    cluster.isBlocked = false;
    expect(await cluster.deliver(worker2)).toBe('released');
    expect(changes(cluster).slice(0, 6)).toEqual([...FED, 'web: 2 of v1', 'canary: 2 of v2']);
  });
});

test("the next gate stops the feed and gives the pods back, wherever a revert prunes the last one's", async () => {
  for (let delay = 1000; delay < 18_000; delay += 1000) {
    const cluster = await clusterAt(worker1);
    measure(cluster, () => 0);
    cluster.push(worker2);
    await cluster.pass(delay);
    expect(await cluster.deliver(worker1), `After ${delay} ms`).toBe('released');

    const { trace } = cluster;
    expect(trace).not.toContain('release');
    expect(trace.findLast((line) => line.startsWith('web:')) ?? 'web: 4 of v1').toBe('web: 4 of v1');
    expect(trace.findLast((line) => line.endsWith('feed')) ?? 'end unfeed').toBe('end unfeed');
    expect(cluster.api.all('Deployment').map(({ metadata }) => metadata.name)).toEqual(['web']);
    expect(cluster.ledger.rollouts.rollout.rejected).toEqual([]);
  }
});

test('a gate that is deleted after a rejection gives the version no pods again', async () => {
  const cluster = await clusterAt(worker1);
  measure(cluster, () => 9);
  const verdict = await cluster.deliver(worker2);
  cluster.trace.length = 0;
  cluster.api.remove(keyOf(cluster.job));
  expect(await cluster.deliver({ ...worker2, gate: [...worker2.gate] })).toBe(verdict);
  expect(cluster.pods).toHaveLength(2);
  expect(changes(cluster)).toEqual([]);
});

test('a gate that fails in mid-rollout for a reason other than the candidate takes it back', async () => {
  const cluster = await clusterAt(worker1);
  const gate = worker2.gate.filter(({ metadata }) => !metadata.name.startsWith('rollout-start'));
  expect(await cluster.deliver({ ...worker2, gate })).toMatch(/its template, .* is missing/);
  expect(changes(cluster)).toEqual(['web: 3 of v1', 'canary: 1 of v2', ...TAKEN_BACK]);
});

test('a gate whose annotation is late does nothing until that has come', async () => {
  const cluster = await clusterAt(schemaAt(1));
  cluster.push(schemaAt(2), 30_000);
  await cluster.pass(29_000);
  expect(cluster.trace).toEqual([]);
  expect(await cluster.deliver()).toBe('released');
  expect(cluster.pods).toHaveLength(1);
});

test("a gate that wakes after a newer one's turn leaves that one's candidate alone", async () => {
  const cluster = await clusterAt(worker1);
  measure(cluster, () => 0);
  let wake: () => void;
  cluster.network = async ({ request, send }) => {
    if (!wake && request.url.endsWith('shop-ledger')) await new Promise<void>((resolve) => (wake = resolve));
    return send();
  };
  cluster.push(worker2);
  await cluster.until(() => wake !== undefined);
  // Its node is cut off, so no signal reaches it.
  cluster.pods[0].terminate = () => {};
  cluster.push(worker3);
  await cluster.until(() => cluster.mark?.reason === 'Passed');
  cluster.isBlocked = true;
  cluster.trace.length = 0;
  wake();
  await cluster.pass(5000);
  expect(changes(cluster)).toEqual([]);
  expect(cluster.ledger.rollouts.rollout.open).toMatchObject({ phase: 'passed' });
});

test('a commit in mid-task neither interrupts nor repeats it, whenever it comes', async () => {
  const [one, two, three] = [1, 2, 3].map(schemaAt);
  for (let delay = 1000; delay < 14_000; delay += 1000) {
    const cluster = await clusterAt(one);
    cluster.push(two);
    await cluster.pass(delay);
    expect(await cluster.deliver(three)).toBe('released');
    const tasks = cluster.trace.filter((line) => /^(start|end) (pre|up)|^interrupt/.test(line));
    expect(tasks, `After ${delay} ms`).toEqual(ran('pre 2', 'up 2', 'up 3'));
  }
});

test('a task whose pod never starts fails by its deadline, and is suspended', async () => {
  const cluster = await clusterAt();
  const commit = commitOf((chart) => {
    new ReleaseJob(chart, 'migrate', { container: container('migrate', 'missing'), startTimeout: Duration.minutes(1) });
  });
  const started = cluster.clock.now;
  expect(await cluster.deliver(commit)).toMatch(/its pod did not start within 1m/);
  expect(Math.floor((cluster.clock.now - started) / 60_000)).toBe(1);
  expect(cluster.api.get('batch/jobs/shop/shop-task').spec.suspend).toBe(true);
});

test('a release Job that was retried, deleted and added again with no count does not run again', async () => {
  const migrate = (chart) => new ReleaseJob(chart, 'migrate', { container: container('migrate') });
  const cluster = await clusterAt(commitOf(migrate, [{ type: 'retry', name: 'shop/migrate' }]));

  expect(await cluster.deliver(commitOf(migrate))).toBe('released');

  expect(cluster.trace).toEqual(['release']);
});
