import { Chart } from 'cdk8s';
import { ReleaseJob } from 'cdk8s-rollouts';
import { expect, test } from 'vitest';
import { eventually, ref } from './harness';
import { type Environment, openRollout, PATIENCE, useStandIns } from './scenarios/environment';
import { install, promote } from './scenarios/rollouts';
import { deployment, type Kind, knative, worker } from './scenarios/workloads';

// Flux would not apply the release: a chart that it depends on is red, or it is suspended.

const start = useStandIns();

/** The candidate has done its last step, has not passed, and is still judged. */
async function expectHeld(environment: Environment, why: string) {
  const { kubelet } = environment.delivery;
  await eventually(() => expect(kubelet.logs()).toContain(`the release: waiting: ${why}`), PATIENCE);
  const held = await openRollout(environment, () => true);
  const later = await openRollout(environment, ({ passedRounds }) => passedRounds > held.passedRounds);
  expect(later).toMatchObject({ phase: 'analysing', step: 1 });
}

function besides(kind: Kind, more: (chart: Chart, tag: string) => unknown): Kind {
  return {
    ...kind,
    define: (environment, release) => (chart) => {
      kind.define(environment, release)(chart);
      more(chart, release.tag);
    },
  };
}

test('a canary does not pass while an upstream chart is red, and a revert takes its load even then', async () => {
  const environment = await start();
  const { delivery } = environment;
  let upstream = 'db';
  const web = await install(
    environment,
    besides(knative, (chart) => {
      const db = new Chart(chart.node.root, 'db', { namespace: delivery.namespace });
      deployment(db, { tag: upstream }, 1, 'db');
      chart.addDependency(db);
    }),
  );
  const { candidate } = await web.pauseOn({ tag: '2' });

  upstream = 'never-ready';
  await web.commit({ tag: '2', pause: true });
  await eventually(async () => {
    expect((await delivery.flux.status('db')).message).toMatch(/^timeout/);
    expect((await delivery.flux.status('shop-gate')).reason).toBe('DependencyNotReady');
  });
  await web.commit({ tag: '2', pause: true }, promote(candidate));
  await expectHeld(environment, 'a dependency is not ready');
  await web.loadIs({ 1: 50, 2: 50 });

  await web.commit({ tag: '1' });
  await web.settledOn('1');
  await eventually(async () => expect((await delivery.ledger()).rollouts.rollout.open).toBeUndefined());
  expect((await delivery.flux.status('shop-gate')).reason).toBe('DependencyNotReady');

  const loads = web.loadsFromNow();
  upstream = 'db';
  await web.commit({ tag: '1' });
  await delivery.released();
  expect(loads()).toEqual([{ 1: 100 }]);
});

test('while the release is suspended no migration or canary starts, and a canary at work is still judged', async () => {
  const environment = await start();
  const { delivery, app } = environment;
  const { kube, kubelet, namespace } = delivery;
  const web = await install(
    environment,
    besides(worker, (chart, tag) => new ReleaseJob(chart, 'migrate', { container: { image: `db:${tag}` } })),
  );
  const release = ref('kustomize.toolkit.fluxcd.io/v1/Kustomization', 'shop', namespace);
  const suspend = (suspend: boolean) => kube.patch(release, { spec: { suspend } }, { fieldManager: 'flux' });
  const migrations = () => kubelet.history.filter(({ type, process }) => type === 'start' && !process).length;
  const loads = web.loadsFromNow();

  await suspend(true);
  await web.commit({ tag: '2', pause: true });
  await eventually(() => expect(kubelet.logs()).toContain('the Kustomization shop is suspended'), PATIENCE);
  const { beat } = (await delivery.ledger()).lock;
  await eventually(async () => (await delivery.ledger()).lock.beat > beat + 3);
  expect([migrations(), loads()]).toEqual([1, [{ 1: 2 }]]);

  await suspend(false);
  await openRollout(environment, ({ paused }) => paused);
  expect(migrations()).toBe(2);

  await suspend(true);
  app.behave(({ metadata }) => ({ errors: metadata.labels.track === 'canary' ? 50 : 0 }));
  expect(await delivery.refused()).toContain('success rate');
  await web.settledOn('1');
});
