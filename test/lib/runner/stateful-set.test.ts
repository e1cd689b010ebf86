import { Duration } from 'cdk8s';
import { describe, expect, test } from 'vitest';
import { refusal } from './fake/api';
import { type FakeCluster, LEDGER } from './fake/cluster';
import { clusterAt, measure } from './scenarios';
import { dbAt, errors, expectSettled, type Release, SET, started } from './stateful-scenes';

const first = dbAt(1);

async function serving(commit = first) {
  const cluster = await clusterAt(commit);
  measure(cluster, () => 0);
  // The clock of a copied cluster starts again, and must get past the times of its pods.
  await cluster.pass(60_000);
  return cluster;
}

const podLines = ({ trace }: FakeCluster) => trace.filter((line) => line.startsWith('db-'));
const isPaused = (cluster: FakeCluster) => () => cluster.ledger.rollouts.rollout.open?.paused === true;

/** Records each query, with the seconds since the newest pod was created. */
function queriesOf(cluster: FakeCluster) {
  const asked: { pods: string; age: number }[] = [];
  const answer = cluster.prometheus;
  cluster.prometheus = (request) => {
    const newest = Math.max(...cluster.api.all('Pod').map(({ metadata }) => Date.parse(metadata.creationTimestamp)));
    const pods = /db-\([\d|]*\)/.exec(decodeURIComponent(`${request.url} ${request.body}`))[0];
    asked.push({ pods, age: (cluster.clock.now - newest) / 1000 });
    return answer(request);
  };
  return asked;
}

describe('metrics', () => {
  const ofStable = { metrics: [errors({ ofStable: { max: 2 } })] };
  const patternsOf = async (release: Release) => {
    const cluster = await serving(dbAt(1, release));
    const asked = queriesOf(cluster);
    expect(await cluster.deliver(dbAt(2, release))).toBe('released');
    return [...new Set(asked.map(({ pods }) => pods))];
  };

  test('tell the versions apart by ordinal, counted from the first', async () => {
    expect(await patternsOf({ analysis: ofStable, spec: { ordinals: { start: 8 } } })).toEqual([
      ...['db-(12)', 'db-(8|9|10|11)'],
      ...['db-(11|12)', 'db-(8|9|10)'],
    ]);
  });

  test('with ofStable keep one stable pod in a step of all pods, and without it none', async () => {
    expect(await patternsOf({ analysis: ofStable, steps: [5] })).toEqual(['db-(1|2|3|4)', 'db-(0)']);
    expect(await patternsOf({ steps: [5] })).toEqual(['db-(0|1|2|3|4)']);
  });

  test("are not read until their window holds nothing of a name's earlier pod, at each step and in a watch", async () => {
    const cluster = await serving();
    const asked = queriesOf(cluster);
    const analysis = { metrics: [errors({ interval: Duration.seconds(30) })], watch: Duration.seconds(4) };
    expect(await cluster.deliver(dbAt(2, { analysis }))).toBe('released');
    expect(new Set(asked.map(({ pods }) => pods)).size).toBe(3);
    // The API server cuts a pod's time of creation to the second.
    expect(Math.min(...asked.map(({ age }) => age))).toBeGreaterThanOrEqual(31);
  });
});

describe('the canary pods', () => {
  const configOf = ({ api }: FakeCluster, name: string) =>
    api.get(`/configmaps/shop/${api.get(`/pods/shop/${name}`).spec.containers[0].envFrom[0].configMapRef.name}`).data
      .mode;

  test('read the new ConfigMap while the others keep the old, and are replaced again at the promotion', async () => {
    const cluster = await serving(dbAt(1, { config: 1 }));
    cluster.push(dbAt(1, { config: 2, steps: [1], pause: true }));
    await cluster.until(isPaused(cluster));
    expect([configOf(cluster, 'db-3'), configOf(cluster, 'db-4')]).toEqual(['m1', 'm2']);

    expect(await cluster.deliver(dbAt(1, { config: 2, steps: [1] }))).toBe('released');
    expect(podLines(cluster).slice(-6)).toEqual(started(1, 4, 4, 3, 2, 1, 0));
  });

  test('are replaced only once when their ConfigMap stays the same', async () => {
    const cluster = await serving(dbAt(1, { config: 1 }));
    expect(await cluster.deliver(dbAt(2, { config: 1 }))).toBe('released');
    expect(podLines(cluster)).toEqual(started(2, 4, 3, 2, 1, 0));
  });

  test('count only once they have been ready for minReadySeconds', async () => {
    const spec = { minReadySeconds: 20 };
    const cluster = await serving(dbAt(1, { spec }));
    const asked = queriesOf(cluster);
    await cluster.deliver(dbAt(2, { spec, steps: [1] }));
    expect(asked[0].age).toBeGreaterThan(20);
  });

  test('do not grow in number while a stable pod is down, which is never deleted', async () => {
    const cluster = await serving();
    const setReady = (status) =>
      cluster.api.update('/pods/shop/db-1', { status: { conditions: [{ type: 'Ready', status }] } });
    cluster.push(dbAt(2));
    await cluster.until(() => cluster.ledger.rollouts.rollout.open?.passedRounds === 1);
    setReady('False');
    await cluster.pass(60_000);
    expect(cluster.api.get(SET).spec.updateStrategy.rollingUpdate.partition).toBe(4);
    expect(cluster.ledger.rollouts.rollout.open.waiting).toContain("the earlier version's pod db-1");

    setReady('True');
    expect(await cluster.deliver()).toBe('released');
    expect(podLines(cluster)).toEqual(started(2, 4, 3, 2, 1, 0));
  });

  test('follow the set when it is scaled, and the runner does not scale it back', async () => {
    const cluster = await serving();
    cluster.push(dbAt(2, { steps: [1], pause: true }));
    await cluster.until(isPaused(cluster));
    for (const [replicas, partition, pods] of [
      [7, 4, 3],
      [3, 2, 1],
    ]) {
      cluster.api.update(SET, { spec: { replicas } });
      await cluster.pass(20_000);
      expect(cluster.api.get(SET).spec).toMatchObject({ replicas, updateStrategy: { rollingUpdate: { partition } } });
      expect(cluster.ledger.rollouts.rollout.open.pods).toBe(pods);
    }
  });

  test("do not undo a scale-up that comes between the runner's look and its write", async () => {
    const cluster = await serving();
    cluster.network = ({ request, send }) => {
      if (request.body?.includes('"partition":4') && cluster.api.get(SET).spec.replicas === 5)
        cluster.api.update(SET, { spec: { replicas: 6 } });
      return send();
    };
    cluster.push(dbAt(2, { steps: [1], pause: true }));
    await cluster.until(isPaused(cluster));
    expect(cluster.api.get(SET).spec.replicas).toBe(6);
  });
});

describe('a canary pod that is not ready is replaced', () => {
  /** The second step's pod has crashed, and the rollout has not given up on it yet. */
  async function stuck() {
    const cluster = await serving();
    cluster.push(dbAt('crash-3', { analysis: { threshold: 50 } }));
    await cluster.until(() => cluster.trace.includes('db-3: vcrash-3'));
    await cluster.pass(3000);
    return cluster;
  }
  const killRunner = (cluster: FakeCluster) => void cluster.pods.at(-1).kill();

  test.for([
    ['after a revert', first, 1],
    ['before the canary of a newer commit', dbAt(3), 3],
    ['by the runner of a commit that removes the rollout', dbAt(1, { hasNoRollout: true }), 1],
  ] as const)('%s, with or without the old runner', async ([, commit, tag]) => {
    for (const isKilled of [false, true]) {
      const cluster = await stuck();
      if (isKilled) killRunner(cluster);
      expect(await cluster.deliver(commit)).toBe('released');
      expect(podLines(cluster).slice(0, 4)).toEqual([...started('crash-3', 4, 3), ...started(1, 3, 4)]);
      expectSettled(cluster, tag);
    }
  });

  test('when the ledger is lost', async () => {
    const cluster = await stuck();
    killRunner(cluster);
    cluster.api.remove(LEDGER);
    expect(await cluster.deliver(first)).toBe('released');
    expectSettled(cluster, 1);
  });

  test('when it is the only pod', async () => {
    const release = { spec: { replicas: 1 }, steps: [1] };
    const cluster = await serving(dbAt(1, release));
    expect(await cluster.deliver(dbAt('crash', release))).toContain('exit code 3');
    expectSettled(cluster, 1, 1);
  });

  test("when a revert comes just as a watch's rollback begins", async () => {
    const release = { steps: [1], analysis: { watch: Duration.seconds(8) } };
    const revert = dbAt(1, release);
    const cluster = await serving(revert);
    cluster.push(dbAt('crash-2', release));
    await cluster.until(() => cluster.ledger.rollouts.rollout.watch?.phase === 'rolling-back');
    killRunner(cluster);
    expect(await cluster.deliver(revert)).toBe('released');
    expectSettled(cluster, 1);
  });

  test('unless it belongs to another StatefulSet', async () => {
    const cluster = await stuck();
    cluster.api.update('/pods/shop/db-3', { metadata: { ownerReferences: [{ uid: 'another' }] } });
    const { uid } = cluster.api.get('/pods/shop/db-3').metadata;
    cluster.push(first);
    await cluster.until(() => cluster.ledger.rollouts.rollout.open === undefined);
    expect(cluster.api.get('/pods/shop/db-3').metadata.uid).toBe(uid);
    expect(cluster.ledger.history.map(({ event }) => event).join('\n')).toMatch(
      /could not be restored in full: .*db-3/,
    );
  });
});

describe('no pod is touched', () => {
  test('by a commit that changes an immutable field, and its version is not rejected', async () => {
    const cluster = await serving();
    cluster.api.admit = ({ spec }) =>
      spec?.volumeClaimTemplates && refusal(422, 'spec: Forbidden: updates to statefulset spec');
    const verdict = await cluster.deliver(
      dbAt(2, { spec: { volumeClaimTemplates: [{ metadata: { name: 'data' } }] } }),
    );
    expect(verdict).toMatch(/StatefulSet shop\/db cannot be updated to this commit: spec: Forbidden/);
    expect(podLines(cluster)).toEqual([]);
    expect(await cluster.deliver(dbAt(2))).toBe('released');
  });

  test('that the runner would have no right to bring back', async () => {
    const cluster = await serving();
    const spec = { replicas: 3 };
    expect(await cluster.deliver(dbAt(2, { spec }))).toContain("Change 'replicas' and the pods in separate commits");
    expect(podLines(cluster)).toEqual([]);
    expect(await cluster.deliver(dbAt(1, { spec }))).toBe('released');
    expect(await cluster.deliver(dbAt(2, { spec }))).toBe('released');
  });

  test('while the serving StatefulSet has a partition of its own', async () => {
    const spec = { updateStrategy: { rollingUpdate: { partition: 2 } } };
    const cluster = await serving(dbAt(1, { spec, hasNoRollout: true }));
    expect(await cluster.deliver(dbAt(2))).toContain('it has a partition of 2');
    expect(podLines(cluster)).toEqual([]);
  });
});

test('a canary waits for the last release to reach every pod', async () => {
  const cluster = await serving();
  cluster.push(dbAt(2, { steps: [1] }));
  await cluster.until(() => cluster.trace.includes('release'));
  expect(await cluster.deliver(dbAt(3, { steps: [1] }))).toBe('released');
  expect(podLines(cluster)).toEqual([...started(2, 4, 3, 2, 1, 0), ...started(3, 4, 3, 2, 1, 0)]);
});
