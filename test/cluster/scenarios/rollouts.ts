import { Duration } from 'cdk8s';
import { expect } from 'vitest';
import type { LockEdit } from '../../../lib/lock';
import { ROLE } from '../../../lib/protocol/conventions';
import { eventually, isServing, KNATIVE_SERVICE, type KnativeServiceObject, type Pod, ref, tagOf } from '../harness';
import { type Environment, historyFromNow, openRollout, PATIENCE } from './environment';
import { type Kind, type Release, THRESHOLD } from './workloads';

// What every kind of rollout has to do, in any environment. Each scenario starts from an empty namespace.

/** Installs version 1, and gives the moves that scenarios are made of. */
export async function install(environment: Environment, kind: Kind, first: Release = { tag: '1' }) {
  const { delivery } = environment;
  const { kube, namespace } = delivery;
  const allLoads = kind.watchLoad(environment);
  const commit = (release: Release, lock?: LockEdit[]) => delivery.commit(kind.define(environment, release), { lock });
  const loadIs = (load: Record<string, number>) => eventually(() => expect(allLoads().at(-1)).toEqual(load), PATIENCE);

  /** One version has all the load, and nothing of a canary is left. */
  const settledOn = async (tag: string) => {
    await loadIs({ [tag]: kind.whole });
    await eventually(async () => {
      const labels = `${ROLE} in (canary,preview,load)`;
      for (const type of ['apps/v1/Deployment', 'v1/Service', 'batch/v1/Job'])
        expect(await kube.list(type, { namespace, labels })).toEqual([]);
      const service = await kube.find<KnativeServiceObject>(ref(KNATIVE_SERVICE, 'web', namespace));
      if (!service) return;
      expect(service.spec?.traffic).toMatchObject([{ tag: 'stable', percent: 100 }]);
      expect(service.metadata.annotations).not.toHaveProperty(['cdk8s-rollouts/candidate']);
    }, PATIENCE);
  };

  await commit(first);
  await delivery.released();
  await settledOn(first.tag);
  return {
    commit,
    loadIs,
    settledOn,
    /** Gives a way to read the load as it is now, and each change of it. */
    loadsFromNow() {
      const start = allLoads().length - 1;
      return () => allLoads().slice(start);
    },
    async podsOf(tag: string) {
      const pods = await kube.list<Pod>('v1/Pod', { namespace });
      return pods.filter((pod) => isServing(pod) && tagOf(pod) === tag).map(({ metadata }) => metadata.uid);
    },
    /** Commits a release that pauses at its first step, and waits until it does. */
    async pauseOn(release: Release, lock?: LockEdit[]) {
      const earlier = (await delivery.ledger()).rollouts.rollout?.open?.since;
      await commit({ ...release, pause: true }, lock);
      return openRollout(environment, ({ paused, since }) => paused && since !== earlier);
    },
  };
}

export function promote(candidate: string, full = false): LockEdit[] {
  return [{ type: 'promote', name: 'shop/rollout', candidate, full }];
}

/** A first install has no canary. A good release takes every step, and its load never falls back. */
export async function goodRelease(environment: Environment, kind: Kind) {
  const { delivery } = environment;
  const web = await install(environment, kind);
  expect((await delivery.ledger()).history.filter(({ event }) => /candidate/.test(event))).toEqual([]);

  const [loads, history] = [web.loadsFromNow(), await historyFromNow(environment)];
  await web.commit({ tag: '2' });
  await delivery.released();
  await web.settledOn('2');

  const steps = kind.steps.map(([stable, canary]) => ({ 1: stable, 2: canary }));
  expect(loads().slice(0, 3)).toEqual([{ 1: kind.whole }, ...steps]);
  const lastShare = kind.steps[1][1] / (kind.steps[1][0] + kind.steps[1][1]);
  for (const { 1: old = 0, 2: next = 0 } of loads().slice(3))
    expect(next / (old + next)).toBeGreaterThanOrEqual(lastShare);
  expect(await history(/step/)).toEqual([
    expect.stringContaining('step 1 of 2'),
    expect.stringContaining('step 2 of 2'),
    expect.stringContaining('has passed every step'),
  ]);
}

/** A bad release is rolled back and says why. It gets no load again, from any later gate, until it is retried. */
export async function badRelease(environment: Environment, kind: Kind) {
  const { delivery, app } = environment;
  const web = await install(environment, kind);
  const stablePods = await web.podsOf('1');

  const [loads, history] = [web.loadsFromNow(), await historyFromNow(environment)];
  await web.commit({ tag: 'bad' });
  const message = await delivery.refused();
  expect(message).toMatch(/success rate is (80|79\.9\d*|80\.0\d*)%, below the minimum of 99%/);
  expect(message).toContain('rollouts retry shop/rollout');
  await web.settledOn('1');
  const [stable, canary] = kind.steps[0];
  expect(loads()).toEqual([{ 1: kind.whole }, { 1: stable, bad: canary }, { 1: kind.whole }]);
  expect(await history(/round failed|is rejected/)).toHaveLength(THRESHOLD);
  expect(await web.podsOf('1')).toEqual(expect.arrayContaining(stablePods));

  const later = web.loadsFromNow();
  await web.commit({ tag: '1' });
  await delivery.released();
  await web.commit({ tag: 'bad', analysis: { threshold: 5 } });
  expect(await delivery.refused()).toBe(message);
  expect(later()).toEqual([{ 1: kind.whole }]);
  expect(await history(/starts/)).toHaveLength(1);

  app.behave(() => ({ errors: 0 }));
  await web.commit({ tag: 'bad' }, [{ type: 'retry', name: 'shop/rollout' }]);
  await delivery.released();
  await web.settledOn('bad');
  expect(await history(/has passed every step/)).toHaveLength(1);
}

/** A newer commit or a revert takes the load from a candidate, and a revert needs no analysis. */
export async function interruptedRelease(environment: Environment, kind: Kind) {
  const { delivery } = environment;
  const web = await install(environment, kind);
  const [stable, canary] = kind.steps[0];
  const [loads, history] = [web.loadsFromNow(), await historyFromNow(environment)];

  await web.pauseOn({ tag: '2' });
  await web.loadIs({ 1: stable, 2: canary });
  await web.pauseOn({ tag: '3' });
  await web.loadIs({ 1: stable, 3: canary });
  await web.commit({ tag: '1' });
  await delivery.released();
  await web.settledOn('1');

  for (const load of loads()) expect(load[1]).toBeGreaterThanOrEqual(stable);
  const lines = await history(/starts|rolled back|rejected/);
  expect(lines.map((line) => /starts|rolled back|rejected/.exec(line)?.[0])).toEqual([
    ...['starts', 'rolled back'],
    ...['starts', 'rolled back'],
  ]);
  expect((await delivery.ledger()).rollouts.rollout?.open).toBeUndefined();
}

/** A killed runner's successor goes on at the same step, and a promotion releases a pause within the same Job. */
export async function killedRunner(environment: Environment, kind: Kind) {
  const { delivery } = environment;
  const web = await install(environment, kind);
  const [loads, history] = [web.loadsFromNow(), await historyFromNow(environment)];

  const { candidate } = await web.pauseOn({ tag: '2' });
  const before = delivery.kubelet.history.length;
  const runner = await delivery.kubelet.waitRunning('shop-gate');
  await delivery.kubelet.kill(runner);
  await web.commit({ tag: '2', pause: true }, promote(candidate));
  await delivery.released();
  await web.settledOn('2');

  const steps = kind.steps.map(([stable, canary]) => ({ 1: stable, 2: canary }));
  expect(loads().slice(0, 3)).toEqual([{ 1: kind.whole }, ...steps]);
  expect(await history(/starts|rolled back/)).toHaveLength(1);
  const started = delivery.kubelet.history
    .slice(before)
    .filter(({ type, job }) => type === 'start' && /gate/.test(job));
  expect(started.map(({ pod }) => pod.metadata.ownerReferences)).toEqual([runner.metadata.ownerReferences]);
}

/** New config is a release: the canary runs on a copy of it, and production never does. */
export async function configRelease(environment: Environment, kind: Kind) {
  const { delivery } = environment;
  const { kube, namespace } = delivery;
  const web = await install(environment, kind, { tag: '1', config: 'old' });
  const configInUse = async () => {
    const pods = (await kube.list<Pod>('v1/Pod', { namespace })).filter(isServing);
    const names = new Set(pods.map(({ spec }) => spec.containers[0].envFrom?.[0]?.configMapRef?.name ?? ''));
    const maps = await Promise.all([...names].sort().map((name) => kube.get(ref('v1/ConfigMap', name, namespace))));
    return maps.map(({ metadata, data }) => `${metadata.name.replace(/-\w{10}$/, '-copy')}: ${data?.config}`);
  };
  const oldPods = await web.podsOf('1');

  const { candidate } = await web.pauseOn({ tag: '1', config: 'new' });
  expect(await configInUse()).toEqual(['settings: old', 'settings-copy: new']);
  await web.commit({ tag: '1', config: 'new', pause: true }, promote(candidate));
  await delivery.released();
  await web.settledOn('1');
  await eventually(async () => {
    expect(await configInUse()).toEqual(['settings: new']);
    expect((await web.podsOf('1')).filter((uid) => oldPods.includes(uid))).toEqual([]);
  }, PATIENCE);
}

/** A candidate that never becomes ready is rejected at its deadline, and has had no load. */
export async function unreadyRelease(environment: Environment, kind: Kind) {
  const web = await install(environment, kind);
  const loads = web.loadsFromNow();
  await web.commit({ tag: 'never-ready', progressDeadline: Duration.seconds(4) });
  expect(await environment.delivery.refused()).toContain('it is not ready after 4s');
  await web.settledOn('1');
  expect(loads()).toEqual([{ 1: kind.whole }]);
}
