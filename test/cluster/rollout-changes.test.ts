import { ReleaseJob } from 'cdk8s-rollouts';
import { expect, test } from 'vitest';
import { ref } from './harness';
import { historyFromNow, openRollout, useStandIns } from './scenarios/environment';
import { install, promote } from './scenarios/rollouts';
import { knative, knativeService, replacingWorker, replica, worker } from './scenarios/workloads';

// What is changed, removed or overruled while a rollout is in progress.

const start = useStandIns();

test('a ReplicaRollout that replaces a WorkerRollout first gives back the stable pod that was given up', async () => {
  const environment = await start();
  const { delivery } = environment;
  const web = await install(environment, replacingWorker);
  const history = await historyFromNow(environment);
  const first = await web.pauseOn({ tag: '2' });
  await web.loadIs({ 1: 2, 2: 1 });

  const next = replica.define(environment, { tag: '2', pause: true });
  await delivery.commit(next);
  const { candidate } = await openRollout(environment, ({ paused, type }) => paused && type !== first.type);
  await web.loadIs({ 1: 3, 2: 1 });
  expect(await history(/is rolled back/)).toHaveLength(1);

  await delivery.commit(next, { lock: promote(candidate) });
  await delivery.released();
  await web.settledOn('2');
});

test('a KnativeRollout that is removed is rolled back by the runner of a ReleaseJob', async () => {
  const environment = await start();
  const { delivery } = environment;
  const migrate = (chart) => new ReleaseJob(chart, 'migrate', { container: { image: 'registry.example/db:1' } });
  const web = await install(environment, {
    ...knative,
    define: (_environment, release) => (chart) => {
      knative.define(environment, release)(chart);
      migrate(chart);
    },
  });
  await web.pauseOn({ tag: '2' });
  await web.loadIs({ 1: 90, 2: 10 });
  const loads = web.loadsFromNow();

  await delivery.commit((chart) => {
    knativeService(chart, { tag: '1' });
    migrate(chart);
  });
  await delivery.released();

  await web.loadIs({ 1: 100 });
  expect(loads()).toEqual([{ 1: 90, 2: 10 }, { 1: 100 }]);
  expect((await delivery.ledger()).rollouts.rollout?.open).toBeUndefined();
});

test.for([replacingWorker, knative])('$name: a candidate loses its load when the ledger is deleted', async (kind) => {
  const environment = await start();
  const { delivery } = environment;
  const web = await install(environment, kind);
  await web.pauseOn({ tag: '2' });
  await web.loadIs({ 1: kind.steps[0][0], 2: kind.steps[0][1] });

  await delivery.kube.delete(ref('v1/ConfigMap', 'shop-ledger', delivery.namespace));

  expect(await delivery.refused()).toContain('was deleted in mid-run');
  await web.settledOn('1');
});

test('a promotion in full releases a rejected version', async () => {
  const environment = await start();
  const { delivery } = environment;
  const web = await install(environment, worker);
  await web.commit({ tag: 'bad' });
  await delivery.refused();
  const [{ candidate }] = (await delivery.ledger()).rollouts.rollout.rejected;

  const history = await historyFromNow(environment);
  await web.commit({ tag: 'bad' }, promote(candidate, true));
  await delivery.released();

  await web.settledOn('bad');
  expect(await history(/round failed|is rejected|rolled back/)).toEqual([]);
  expect(delivery.flux.errors).toMatchObject([{ kustomization: 'shop-verdict' }]);
});

test('a promotion in full takes a paused candidate to all the traffic, with no step back', async () => {
  const environment = await start();
  const { delivery } = environment;
  const web = await install(environment, knative);
  const { candidate } = await web.pauseOn({ tag: '2' });
  await web.loadIs({ 1: 90, 2: 10 });
  const [loads, history] = [web.loadsFromNow(), await historyFromNow(environment)];

  await web.commit({ tag: '2', pause: true }, promote(candidate, true));
  await delivery.released();

  await web.settledOn('2');
  expect(loads()).toEqual([{ 1: 90, 2: 10 }, { 2: 100 }]);
  expect(await history(/step 2|rolled back|in full/)).toEqual([expect.stringContaining('promoted in full')]);
  expect(delivery.flux.errors).toEqual([]);
});
