import { describe, test } from 'vitest';
import { useStandIns } from './scenarios/environment';
import {
  badRelease,
  configRelease,
  goodRelease,
  interruptedRelease,
  killedRunner,
  unreadyRelease,
} from './scenarios/rollouts';
import { KINDS } from './scenarios/workloads';

const start = useStandIns();

describe.each(KINDS)('$name', (kind) => {
  test('a good release takes every step, never falls back and leaves nothing over', async () =>
    goodRelease(await start(), kind));

  test('a bad release is rolled back with its reason, and gets no load again until it is retried', async () =>
    badRelease(await start(), kind));

  test('a newer commit or a revert takes the load from a candidate', async () =>
    interruptedRelease(await start(), kind));

  test('the successor of a killed runner goes on at the same step', async () => killedRunner(await start(), kind));

  test('a candidate that never becomes ready is rejected at its deadline', async () =>
    unreadyRelease(await start(), kind));

  test('a change of config alone is a release', async () => configRelease(await start(), kind));
});
