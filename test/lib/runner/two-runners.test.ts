import { describe, expect, test } from 'vitest';
import { LOCK_LIFE_MS, POLL_MS } from './fake/pod';
import { type Fault, randomFrom, SWEEP, sweep } from './faults';
import { clusterAt, measure, play, replicaAt, sampleScenarios, schemaAt } from './scenarios';
import { ran } from './workloads';

/** The runner freezes with a request in its hands, and another pod of its Job starts. */
const freeze =
  (ms: number, arrives: 'before' | 'after'): Fault =>
  async ({ pod, send }, cluster) => {
    const reply = arrives === 'before' ? send() : undefined;
    cluster.startPod(pod.job);
    await cluster.clock.sleep(ms);
    return reply ?? send();
  };

describe.each(sampleScenarios)('$name', SWEEP, (scenario) => {
  test.each([
    ['in the middle of its work', 2 * LOCK_LIFE_MS],
    ['after it has ended', 10 * LOCK_LIFE_MS],
  ])('ends the same when any write of a frozen runner reaches its successor %s', async (_, ms) => {
    await sweep(scenario, freeze(ms, 'after'));
  });

  test('ends the same when a runner wakes to the answer of any write after it has lost the lock', async () => {
    await sweep(scenario, freeze(2 * LOCK_LIFE_MS, 'before'));
  });

  test('ends the same when two runners race, and now and then stall for longer than the lock lasts', async () => {
    let takeovers = 0;
    for (let seed = 0; seed < 10; seed++) {
      const random = randomFrom(seed);
      const delay = () => random() * (random() < 0.01 ? 3 * LOCK_LIFE_MS : POLL_MS / 10);
      const { log } = await play(scenario, `Seed ${seed}:`, (cluster) => {
        cluster.twins = 2;
        cluster.network = async ({ send }) => {
          await cluster.clock.sleep(delay());
          const reply = send();
          await cluster.clock.sleep(delay());
          return reply;
        };
      });
      takeovers += log.filter((line) => line.includes('Another runner has taken the lock')).length;
    }
    expect(takeovers).toBeGreaterThan(0);
  });
});

describe("a commit that comes just after the last one's release", () => {
  test('waits for its `after` Job, whenever the commit comes', async () => {
    const [one, two] = [schemaAt(1), schemaAt(2)];
    for (let delay = 0; delay <= 8000; delay += 500) {
      const cluster = await clusterAt();
      cluster.push(one);
      await cluster.until(() => cluster.trace.includes('release'));
      await cluster.pass(delay);
      expect(await cluster.deliver(two)).toBe('released');

      const tasks = cluster.trace.filter((line) => /^(start|end|interrupt)/.test(line));
      const started = tasks.filter((line) => line.startsWith('start')).map((line) => line.slice(6));
      expect(tasks).toEqual(ran(...started));
      expect(started.filter((name) => name !== 'announce 1')).toEqual([
        'backup 1',
        'create',
        'backup 2',
        'pre 2',
        'up 2',
        'announce 2',
      ]);
      expect(started.filter((name) => name === 'announce 1').length).toBeLessThanOrEqual(1);
      if (delay >= 4000) expect(started[2]).toBe('announce 1');
    }
  });

  test('keeps its candidate, and both versions are noted as rolled out', async () => {
    const [one, two, three] = [replicaAt(1), replicaAt(2), replicaAt(3)];
    for (let delay = 0; delay <= 4000; delay += 1000) {
      const cluster = await clusterAt(one);
      measure(cluster, () => 0);
      cluster.push(two);
      await cluster.until(() => cluster.trace.includes('release'));
      await cluster.pass(delay);
      expect(await cluster.deliver(three)).toBe('released');

      const third = cluster.trace.slice(cluster.trace.indexOf('canary: 1 of v3'));
      expect(third.filter((line) => /^(canary|release)/.test(line))).toEqual([
        'canary: 1 of v3',
        'canary: 4 of v3',
        'release',
        'canary: none',
      ]);
      expect(cluster.ledger.history.filter(({ event }) => event.endsWith('is rolled out.'))).toHaveLength(3);
      expect(cluster.ledger.rollouts.rollout.open).toBeUndefined();
    }
  });
});
