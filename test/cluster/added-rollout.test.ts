import { expect, test } from 'vitest';
import { CHANGES, web } from '../constructs/rollout/added-rollout';
import { openRollout, useStandIns } from './scenarios/environment';
import { analysisOf } from './scenarios/workloads';

const start = useStandIns();

const [unchanged, ...changes] = CHANGES;
const cases = (['Deployment', 'Service'] as const).flatMap((kind) =>
  changes.slice(0, 2).map(([what, , change]) => ({ kind, what, change })),
);

async function running(kind: 'Deployment' | 'Service') {
  const environment = await start();
  await environment.delivery.commit(web(kind));
  await environment.delivery.released();
  return environment;
}

test.each(cases)('the commit that adds a rollout to a $kind and $what gets a canary', async ({ kind, change }) => {
  const environment = await running(kind);

  await environment.delivery.commit(web(kind, change, analysisOf(environment)));

  expect(await openRollout(environment, ({ phase }) => phase)).toMatchObject({ kind, target: 'web' });
});

test.each(['Deployment', 'Service'] as const)('the commit that only adds a rollout to a %s gets none', async (kind) => {
  const environment = await running(kind);
  const { delivery } = environment;

  await delivery.commit(web(kind, unchanged[2], analysisOf(environment)));
  await delivery.released();

  expect(delivery.kubelet.logs()).toContain('no canary: its pods do not change');
});
