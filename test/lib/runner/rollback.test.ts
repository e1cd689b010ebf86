import { Duration } from 'cdk8s';
import { GatewayRollout, KnativeService, ReleaseJob, ReplicaRollout } from 'cdk8s-rollouts';
import { describe, expect, test } from 'vitest';
import { route, service } from '../../support/routes';
import type { FakeCluster } from './fake/cluster';
import { commitOf, rollbackOf } from './fake/commit';
import { atWrite, killAfter, SWEEP } from './faults';
import { analysis, clusterAt, knativeAt, measure, replicaAt, schemaAt, watchedReplicaAt, workerAt } from './scenarios';
import { dbAt, expectSettled } from './stateful-scenes';
import { container, deployment, flags, ran } from './workloads';

const shopAt = (version: number, smokeTag = '1') =>
  commitOf((chart) => {
    const target = deployment(chart, 'web', version, 4, flags(chart, version));
    new ReleaseJob(chart, 'migrate', { container: container(`migrate ${version}`) });
    new ReleaseJob(chart, 'smoke', { container: container(`smoke ${version}`, smokeTag), when: 'after' });
    new ReplicaRollout(chart, 'rollout', { target, port: 8080, steps: [20], analysis });
  });

const gatewayAt = (version: number) =>
  commitOf((chart) => {
    const routed = {
      target: deployment(chart, 'web', version, 4),
      service: service(chart),
      route: route(chart, 'route'),
    };
    new GatewayRollout(chart, 'rollout', { ...routed, steps: [5, 50], drainTime: Duration.seconds(5), analysis });
  });

const [v1, v2, v3] = [1, 2, 3].map((version) => shopAt(version));
const backToV1 = rollbackOf(v2, v1);
const RESTORED = ['release', 'flags: m1', 'web: 4 of v1'];

/** What has happened since the last call. */
const since = ({ trace }: FakeCluster) => trace.splice(0).filter((line) => line !== 'web is ready');

/** A cluster that has promoted the second commit, and in which every metric is bad since. */
async function incident(first = v1, second = v2) {
  const cluster = await clusterAt(first);
  measure(cluster, () => 0);
  expect(await cluster.deliver(second)).toBe('released');
  since(cluster);
  return Object.assign(cluster, { rounds: measure(cluster, () => 9) });
}

describe('after a promotion, with every metric bad', () => {
  test('a revert runs the old migration, and its canary is rejected', async () => {
    const cluster = await incident();
    expect(await cluster.deliver(v1)).toMatch(/rolled back: errors/);
    expect(since(cluster)).toEqual([...ran('migrate 1'), 'canary: 1 of v1', 'canary: none']);
  });

  test(
    'a rollback restores pods and config with no Job and no round, whenever its runner is killed',
    SWEEP,
    async () => {
      let place = 0;
      for (let hasStruck = () => true; hasStruck(); place++) {
        const cluster = await incident();
        hasStruck = atWrite(cluster, place, killAfter);
        expect(await cluster.deliver(backToV1)).toBe('released');
        expect([since(cluster), cluster.rounds], `At write ${place}`).toEqual([RESTORED, { passed: 0, failed: 0 }]);
      }
      expect(place).toBeGreaterThan(5);
    },
  );

  test('it restores a version that is on the rejected list, and a revert then runs nothing', async () => {
    const cluster = await incident();
    await cluster.deliver(v1);
    since(cluster);

    expect(await cluster.deliver(backToV1)).toBe('released');
    expect(since(cluster)).toEqual(RESTORED);
    expect(await cluster.deliver(v1)).toBe('released');
    expect(since(cluster)).toEqual(['release']);
  });

  test.each([
    ['a fix', v3, 3],
    ['the version that was rolled back', v2, 2],
  ])('%s then gets its Jobs and its canary', async (_, commit, version) => {
    const cluster = await incident();
    await cluster.deliver(backToV1);
    since(cluster);
    measure(cluster, () => 0);

    expect(await cluster.deliver(commit)).toBe('released');
    const lines = since(cluster);
    expect(lines.slice(0, 3)).toEqual([...ran(`migrate ${version}`), `canary: 1 of v${version}`]);
    expect(lines.slice(-2)).toEqual(ran(`smoke ${version}`));
  });

  test('it does not wait for an `after` Job of the bad version, and runs none when that has ended', async () => {
    const stuck = shopAt(2, 'missing');
    const cluster = await clusterAt(v1);
    measure(cluster, () => 0);
    cluster.push(stuck);
    await cluster.until(() => cluster.ledger.running?.owner === 'job/smoke');
    since(cluster);

    cluster.push(rollbackOf(stuck, v1));
    await cluster.until(() => cluster.trace.includes('web: 4 of v1'));
    expect(cluster.ledger.running?.owner).toBe('job/smoke');
    expect(await cluster.deliver()).toBe('released');
    expect(since(cluster)).toEqual(RESTORED);
  });
});

test('after a failed migration, a rollback passes and runs nothing', async () => {
  const cluster = await clusterAt(v1);
  cluster.failing.add('migrate 2');
  expect(await cluster.deliver(v2)).toMatch(/^migrate failed/);
  since(cluster);

  expect(await cluster.deliver(backToV1)).toBe('released');
  expect(since(cluster)).toEqual(['release']);
});

test.each([
  ['ReplicaRollout', replicaAt, 'canary: 1 of v2', ['canary: none']],
  ['WorkerRollout', workerAt, 'end feed', ['canary: none', 'web: 4 of v1', ...ran('unfeed')]],
  ['KnativeRollout', knativeAt, 'traffic: 90% v1, 10% v2', ['traffic: 100% v1']],
  ['GatewayRollout', gatewayAt, 'route: 95% web, 5% web-candidate', ['route: 100% web', 'canary: none']],
])('during the canary of a %s, a rollback takes its load back', async (_, at, started, expected) => {
  const [stable, bad] = [at(1), at(2)];
  const cluster = await clusterAt(stable);
  measure(cluster, () => 0);
  cluster.push(bad);
  await cluster.until(() => cluster.trace.includes(started));
  since(cluster);

  expect(await cluster.deliver(rollbackOf(bad, stable))).toBe('released');
  const lines = since(cluster);
  expect(lines).toEqual(expect.arrayContaining(expected));
  expect(lines.filter((line) => /v2|requests fail/.test(line))).toEqual([]);
  expect(cluster.ledger.rollouts.rollout.open).toBeUndefined();
});

test('a version that had no runner gets one, which ends the canary of the version that is replaced', async () => {
  const plain = commitOf((chart) => new KnativeService(chart, 'web', { container: { image: 'ghcr.io/acme/web:1' } }));
  const cluster = await clusterAt(plain);
  await cluster.pass(10_000);
  measure(cluster, () => 0);
  const bad = knativeAt(2);
  cluster.push(bad);
  await cluster.until(() => cluster.trace.includes('traffic: 90% v1, 10% v2'));

  expect(await cluster.deliver(rollbackOf(bad, plain))).toBe('released');
  expect([cluster.mark.reason, cluster.traffic]).toEqual(['Succeeded', 'traffic: 100% v1']);
  expect(cluster.ledger.rollouts.rollout.open).toBeUndefined();
});

test('during a watch, a rollback ends the watch and deletes its backups', async () => {
  const [stable, bad] = [watchedReplicaAt(1), watchedReplicaAt(2)];
  const cluster = await clusterAt(stable);
  measure(cluster, () => 0);
  cluster.push(bad);
  await cluster.until(() => cluster.ledger.rollouts.rollout.watch?.phase === 'watching');
  since(cluster);

  expect(await cluster.deliver(rollbackOf(bad, stable))).toBe('released');
  expect(since(cluster)).toEqual(RESTORED);
  expect(cluster.ledger.rollouts.rollout).toEqual({ rejected: [], promoted: expect.any(String) });
});

describe('a StatefulSet', () => {
  test('goes back from the middle of its canary', async () => {
    const [stable, bad] = [dbAt(1), dbAt(2, { pause: true })];
    const cluster = await clusterAt(stable);
    measure(cluster, () => 0);
    cluster.push(bad);
    await cluster.until(() => cluster.ledger.rollouts.rollout.open?.paused);

    expect(await cluster.deliver(rollbackOf(bad, stable))).toBe('released');
    expectSettled(cluster, 1);
  });

  test.each([false, true])('is freed from a pod that never turns ready (no rollout: %s)', async (hasNoRollout) => {
    const [stable, bad] = [dbAt(1, { hasNoRollout }), dbAt('crash-1', { hasNoRollout })];
    const cluster = await clusterAt(stable);
    measure(cluster, () => 0);
    cluster.push(bad);
    await cluster.until(() => cluster.trace.includes('db-1: vcrash-1'));
    await cluster.pass(10_000);

    expect(await cluster.deliver(rollbackOf(bad, stable))).toBe('released');
    expectSettled(cluster, 1);
  });
});

describe('an Upgrade', () => {
  const [schema1, schema4] = [schemaAt(1), schemaAt(4)];

  test('stays where the cluster has it', async () => {
    const cluster = await incident(schema1, schema4);
    expect(await cluster.deliver(rollbackOf(schema4, schema1))).toBe('released');
    expect(since(cluster)).toEqual(['release']);
    expect(cluster.ledger.upgrades.schema).toMatchObject({ state: 'Stable', version: '4' });
  });

  test('ends the task that it has begun before the old pods come back', async () => {
    const cluster = await clusterAt(schema1);
    cluster.push(schema4);
    await cluster.until(() => cluster.trace.includes('start up 3'));
    since(cluster);

    expect(await cluster.deliver(rollbackOf(schema4, schema1))).toBe('released');
    expect(since(cluster).slice(0, 3)).toEqual(['end up 3', 'release', 'db: 2 of v1']);
  });

  test('and the release Jobs run in a cluster that is built from the rollback, as on any first install', async () => {
    const [rebuilt, installed] = [await clusterAt(), await clusterAt()];
    expect(await rebuilt.deliver(rollbackOf(schema4, schema1))).toBe('released');
    await installed.deliver(schema1);
    expect(rebuilt.trace).toEqual(installed.trace);
    expect(rebuilt.trace).toEqual(expect.arrayContaining(ran('backup 1', 'create', 'announce 1')));
  });
});
