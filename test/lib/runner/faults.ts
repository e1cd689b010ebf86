import { expect } from 'vitest';
import type { HttpReply } from '../../../lib/runner/core/world';
import type { FakeCluster } from './fake/cluster';
import type { Call } from './fake/pod';
import { play, type Scenario } from './scenarios';

/** A sweep is some hundred runs, which a busy machine stretches. */
export const SWEEP = { timeout: 300_000 };

export type Fault = (call: Call, cluster: FakeCluster) => HttpReply | Promise<HttpReply>;

export const killBefore: Fault = ({ pod }) => pod.kill();

export const killAfter: Fault = ({ pod, send }) => {
  send();
  return pod.kill();
};

/** Numbers from 0 to 1 that follow from the seed. */
export function randomFrom(seed: number) {
  let state = Math.imul(seed + 1, 0x9e3779b1);
  return () => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return state / 2 ** 32;
  };
}

/** Sets a fault on the write at this place, counted from 0. Gives a way to see whether it struck. */
export function atWrite(cluster: FakeCluster, place: number, fault: Fault) {
  let writes = 0;
  // Nothing reads an Event, so a fault there is like one at the next write. Only the plain kill is tried on them too.
  const counts = ({ method }) => method !== 'GET' && (method !== 'POST' || fault === killBefore);
  cluster.network = (call) => (counts(call.request) && writes++ === place ? fault(call, cluster) : call.send());
  return () => writes > place;
}

/** Plays a scenario once for each of its writes, with the fault at that write. Gives their number. */
export async function sweep(scenario: Scenario, fault: Fault, check = (_cluster: FakeCluster) => {}) {
  for (let place = 0; ; place++) {
    let hasStruck: () => boolean;
    const cluster = await play(scenario, `At write ${place}:`, (one) => {
      hasStruck = atWrite(one, place, fault);
    });
    check(cluster);
    if (hasStruck()) continue;
    expect(place).toBeGreaterThan(10);
    return place;
  }
}
