import { describe, expect, test } from 'vitest';
import { type Fault, randomFrom, SWEEP, sweep } from './faults';
import { play, sampleScenarios, upgrades } from './scenarios';

const loseAnswer: Fault = ({ send }) => {
  send();
  throw new Error('socket hang up');
};
const answer =
  (status: number, retryAfterMs?: number): Fault =>
  () => ({ status, body: { message: `injected ${status}` }, retryAfterMs });
const failLate: Fault = ({ send }) => ({ ...send(), status: 504 });

describe.each(sampleScenarios)('$name', SWEEP, (scenario) => {
  test('ends the same, in the same pod, when the answer to any write is lost', async () => {
    await sweep(scenario, loseAnswer);
  });

  test('ends the same when any write gets a 409', async () => {
    await sweep(scenario, answer(409));
  });

  test('ends the same when the API server is away for 11 minutes at any write, and then forbids for a moment', async () => {
    await sweep(scenario, (call, cluster) => {
      const back = cluster.clock.now + 660_000;
      let refusals = 2;
      cluster.network = (next) => {
        if (cluster.clock.now < back)
          return cluster.clock.sleep(30_000).then(() => Promise.reject(new Error('timeout')));
        return refusals-- > 0 ? answer(403)(next, cluster) : next.send();
      };
      return cluster.network(call);
    });
  });

  test('ends the same when one request in five fails in some way', async () => {
    const faults = [loseAnswer, failLate, answer(401), answer(429, 2000), answer(500), answer(503)];
    for (let seed = 0; seed < 10; seed++) {
      const random = randomFrom(seed);
      await play(scenario, `Seed ${seed}:`, (cluster) => {
        cluster.network = (call) => {
          const possible = call.request.method === 'GET' ? faults : [...faults, answer(409)];
          return random() < 0.2 ? possible[Math.floor(random() * possible.length)](call, cluster) : call.send();
        };
      });
    }
  });
});

test('a runner waits as long as Retry-After asks', async () => {
  const times = [];
  await play(upgrades[0], '', (cluster) => {
    cluster.network = (call) =>
      times.push(cluster.clock.now) === 1 ? answer(429, 30_000)(call, cluster) : call.send();
  });
  expect(times[1] - times[0]).toBe(30_000);
});
