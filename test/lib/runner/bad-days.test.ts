import { Duration } from 'cdk8s';
import { KnativeService, ReleaseJob, ReplicaRollout } from 'cdk8s-rollouts';
import { describe, expect, test } from 'vitest';
import { steadyClock } from '../../../lib/runner/core/clock';
import { keyOf, refusal } from './fake/api';
import { type FakeCluster, GATE, LEDGER, RELEASE } from './fake/cluster';
import { commitOf } from './fake/commit';
import { tagOf } from './fake/controllers';
import { clusterAt, knativeAt, measure, replicaAt, schemaAt, workerAt } from './scenarios';
import { container, deployment, ran } from './workloads';

const MINUTE = 60_000;
const changes = ({ trace }: FakeCluster) => trace.filter((line) => line !== 'web is ready');
const suspend = (cluster: FakeCluster, key: string, value: boolean) =>
  cluster.api.update(key, { spec: { suspend: value } });

/** What serves: the split of a Knative Service, or the pods of each Deployment. */
function load({ api, traffic }: FakeCluster) {
  const pods = api.all('Deployment').filter(({ metadata }) => !metadata.deletionTimestamp);
  return traffic || pods.map((one) => `${one.spec.replicas} of v${tagOf(one)}`).join(', ');
}

const KINDS = [
  {
    kind: 'replica',
    at: replicaAt,
    inStep: '4 of v1, 1 of v2',
    last: '4 of v1, 4 of v2',
    only: (tag) => `4 of v${tag}`,
  },
  { kind: 'worker', at: workerAt, inStep: '3 of v1, 1 of v2', last: '2 of v1, 2 of v2', only: (tag) => `4 of v${tag}` },
  {
    kind: 'Knative',
    at: knativeAt,
    inStep: 'traffic: 90% v1, 10% v2',
    last: 'traffic: 50% v1, 50% v2',
    only: (tag) => `traffic: 100% v${tag}`,
  },
];

describe.each(KINDS)('a $kind rollout', ({ at, inStep, last, only }) => {
  const [one, two, three] = [1, 2, 3].map((version) => at(version));

  async function inFirstStep(errors = () => 0) {
    const cluster = await clusterAt(one);
    const rounds = measure(cluster, errors);
    cluster.push(two);
    await cluster.until(() => load(cluster) === inStep && rounds.passed + rounds.failed > 0);
    return Object.assign(cluster, { rounds });
  }

  test('is judged for as long as a dependency is red, and a revert then rolls it back', async () => {
    const cluster = await inFirstStep();
    cluster.isBlocked = true;
    await cluster.pass(MINUTE);
    const { passed } = cluster.rounds;
    await cluster.pass(MINUTE);

    expect([load(cluster), cluster.mark.reason]).toEqual([last, 'Running']);
    expect(cluster.rounds.passed).toBeGreaterThan(passed + 10);
    cluster.push(one);
    await cluster.pass(MINUTE);
    expect(load(cluster)).toBe(only(1));
  });

  test('that has passed is rolled back by a revert that is blocked, and the gate closes', async () => {
    const cluster = await inFirstStep();
    await cluster.until(() => cluster.mark.reason === 'Passed');
    cluster.isBlocked = true;
    cluster.push(one);
    await cluster.pass(MINUTE);

    expect([load(cluster), cluster.mark.reason]).toEqual([only(1), 'Running']);
  });

  test('whose release cannot be applied is marked at once, and rolled back by a deadline', async () => {
    const cluster = await inFirstStep();
    cluster.releaseError = 'ReconciliationFailed';
    await cluster.until(() => cluster.mark.reason === 'ReleaseFailed');

    expect(cluster.mark.text).toBe('Kustomization flux-system/shop: ReconciliationFailed');
    expect(await cluster.deliver()).toMatch(/was not applied within 10m, so the canary is rolled back/);
    expect([load(cluster), cluster.mark.reason]).toEqual([only(1), 'Failed']);
  });

  test.each([GATE, RELEASE])('takes no step while %s is suspended, and continues afterwards', async (key) => {
    const cluster = await inFirstStep();
    suspend(cluster, key, true);
    await cluster.pass(MINUTE);

    expect(load(cluster)).toBe(inStep);
    expect(cluster.rounds.passed).toBeGreaterThan(10);
    suspend(cluster, key, false);
    expect([await cluster.deliver(), load(cluster)]).toEqual(['released', only(2)]);
  });

  test('is rejected and rolled back while the release is suspended', async () => {
    let errors = 0;
    const cluster = await inFirstStep(() => errors);
    suspend(cluster, RELEASE, true);
    errors = 9;

    expect(await cluster.deliver()).toMatch(/^rollout was rolled back/);
    expect(load(cluster)).toBe(only(1));
  });

  test('that is suspended just after it has passed gives its load back, and starts again afterwards', async () => {
    const cluster = await inFirstStep();
    await cluster.until(() => cluster.mark.reason === 'Passed');
    suspend(cluster, RELEASE, true);
    await cluster.pass(MINUTE);

    expect([load(cluster), cluster.mark.reason]).toEqual([only(1), 'Running']);
    suspend(cluster, RELEASE, false);
    expect([await cluster.deliver(), load(cluster)]).toEqual(['released', only(2)]);
  });

  test('loses its load when the ledger is deleted in mid-step', async () => {
    const cluster = await inFirstStep();
    cluster.api.remove(LEDGER);

    expect(await cluster.deliver()).toMatch(/was deleted in mid-run/);
    expect(load(cluster)).toBe(only(1));
  });

  test.each([
    ['damaged', ({ api }) => api.update(LEDGER, { data: { 'ledger.json': '{' } }), /is damaged/],
    ['deleted', ({ api }) => api.remove(LEDGER), /^rollout was rolled back/],
  ])('loses its load when the ledger is %s while no runner is alive', async (_, harm, verdict) => {
    const cluster = await inFirstStep(() => 9);
    void cluster.pods[0].kill();
    harm(cluster);
    cluster.trace.length = 0;

    expect(await cluster.deliver()).toMatch(verdict);
    expect(changes(cluster)[0]).toMatch(/^(canary: none|traffic: 100% v1)$/);
    expect(load(cluster)).toBe(only(1));
  });

  test('loses its load when Flux prunes the runner, and the next one cannot start', async () => {
    const cluster = await inFirstStep();
    cluster.twins = 0;
    cluster.push(three, MINUTE);
    await cluster.pass(10_000);

    expect(cluster.pods.map(({ ending }) => ending.outcome)).toEqual(['stopped']);
    expect(load(cluster)).toBe(only(1));
  });

  test('loses its load when the runner keeps crashing', async () => {
    const cluster = await inFirstStep();
    void cluster.pods[0].kill();
    cluster.api.update(keyOf(cluster.job), { status: { failed: 5 } });

    expect(await cluster.deliver()).toMatch(/^The runner has crashed 5 times/);
    expect(load(cluster)).toBe(only(1));
  });

  test('is rejected as usual when an error text is larger than the ledger', async () => {
    const cluster = await clusterAt(one);
    cluster.prometheus = () => ({ status: 400, body: { status: 'error', error: 'x'.repeat(2 ** 20) } });

    expect(await cluster.deliver(two)).toMatch(/^rollout was rolled back: errors: Prometheus answered 400/);
    expect(load(cluster)).toBe(only(1));
    expect(cluster.api.get(LEDGER).data['ledger.json'].length).toBeLessThan(20_000);
  });

  test('whose object the API server cannot parse is rejected at once with the reason', async () => {
    const cluster = await clusterAt(one);
    const message = 'failed to create typed patch object: .readinesProbe: field not declared in schema';
    cluster.api.admit = (object) =>
      object.spec?.template && tagOf(object) === '2' ? refusal(500, message) : undefined;
    const started = cluster.clock.now;

    expect(await cluster.deliver(two)).toContain('readinesProbe');
    expect(cluster.clock.now - started).toBeLessThan(MINUTE);
    expect(load(cluster)).toBe(only(1));
  });

  test('is rejected by a deadline when the API server answers 500 to it for ever', async () => {
    const cluster = await clusterAt(one);
    cluster.api.admit = (object) =>
      object.spec?.template && tagOf(object) === '2' ? refusal(500, 'failed calling webhook') : undefined;

    expect(await cluster.deliver(two)).toContain('failed calling webhook');
    expect(load(cluster)).toBe(only(1));
  });

  test('rolls back and then rolls out while admission refuses the serving image', async () => {
    const cluster = await clusterAt(one);
    const isServing = (object) => object.kind !== 'Job' && object.spec?.template && tagOf(object) === '1';
    cluster.api.admit = (object) => (isServing(object) ? refusal(422, 'the image is not signed') : undefined);
    measure(cluster, () => 9);

    expect(await cluster.deliver(two)).toMatch(/^rollout was rolled back: errors/);
    expect(load(cluster)).toBe(only(1));
    measure(cluster, () => 0);
    expect([await cluster.deliver(three), load(cluster)]).toEqual(['released', only(3)]);
  });

  test('that is removed in mid-step is rolled back by the next runner, before its release Job', async () => {
    const cluster = await inFirstStep();
    const without = commitOf((chart) => {
      if (at === knativeAt) new KnativeService(chart, 'web', { container: { image: 'ghcr.io/acme/web:1' } });
      else deployment(chart, 'web', 1, 4);
      new ReleaseJob(chart, 'migrate', { container: container('migrate') });
    });
    void cluster.pods[0].kill();
    cluster.push(without);
    await cluster.until(() => cluster.trace.includes('start migrate'));

    expect(load(cluster)).toBe(only(1));
    expect(await cluster.deliver()).toBe('released');
  });

  const promotedInFull = (commit) => {
    const { data } = commit.gate.find(({ data }) => data?.['plan.json']);
    const [{ version: candidate }] = JSON.parse(data['plan.json']).rollouts;
    return at(2, [{ type: 'promote', name: 'shop/rollout', candidate, full: true }]);
  };

  test('that was rejected is released by a full promotion', async () => {
    const cluster = await inFirstStep(() => 9);
    expect(await cluster.deliver()).toMatch(/^rollout was rolled back/);

    expect([await cluster.deliver(promotedInFull(two)), load(cluster)]).toEqual(['released', only(2)]);
  });

  test('in progress is released by a full promotion, with no rollback', async () => {
    const cluster = await inFirstStep();

    expect([await cluster.deliver(promotedInFull(two)), load(cluster)]).toEqual(['released', only(2)]);
    expect(cluster.ledger.history.filter(({ event }) => event.includes('rolled back'))).toEqual([]);
  });
});

test('a worker that gave up pods gets them back when a ReplicaRollout replaces its rollout in mid-step', async () => {
  const cluster = await clusterAt(workerAt(1));
  measure(cluster, () => 0);
  cluster.push(workerAt(2));
  await cluster.until(() => cluster.trace.includes('end feed'));
  void cluster.pods[0].kill();
  const replaced = commitOf((chart) => {
    const analysis = { interval: Duration.seconds(2), threshold: 1 };
    new ReplicaRollout(chart, 'rollout', { target: deployment(chart, 'web', 3, 4), port: 80, steps: [20], analysis });
  });
  cluster.push(replaced);
  await cluster.until(() => cluster.trace.includes('canary: 1 of v3'));

  expect(load(cluster)).toBe('4 of v1, 1 of v3');
  expect(await cluster.deliver()).toBe('released');
});

test('with the release suspended, a commit starts no task and no canary', async () => {
  for (const at of [schemaAt, replicaAt]) {
    const cluster = await clusterAt(at(1));
    suspend(cluster, RELEASE, true);
    cluster.push(at(2));
    await cluster.pass(10 * MINUTE);

    expect([changes(cluster), cluster.mark.reason]).toEqual([[], 'Running']);
    expect(cluster.clock.now - Date.parse(cluster.mark.at)).toBeLessThan(2 * MINUTE);
  }
});

test('a failed `after` Job fails the verdict, and leaves the gate open', async () => {
  const cluster = await clusterAt(schemaAt(1));
  cluster.failing.add('announce 2');

  expect(await cluster.deliver(schemaAt(2))).toMatch(/^announce failed/);
  expect(cluster.mark.reason).toBe('ReleaseFailed');
  expect(cluster.trace).toEqual(expect.arrayContaining([...ran('up 2'), 'release']));
});

test('a release that fails its health check is marked, and succeeds with no commit once it recovers', async () => {
  const cluster = await clusterAt(replicaAt(1));
  measure(cluster, () => 0);
  cluster.push(replicaAt(2));
  await cluster.until(() => cluster.trace.includes('release'));
  const web = 'apps/deployments/shop/web';
  cluster.api.update(web, { status: { conditions: [{ type: 'Progressing', reason: 'ProgressDeadlineExceeded' }] } });
  await cluster.pass(MINUTE);

  expect(cluster.mark).toMatchObject({
    reason: 'ReleaseFailed',
    text: 'Deployment shop/web: ProgressDeadlineExceeded',
  });
  cluster.api.update(web, { status: { conditions: [] } });
  expect([await cluster.deliver(), load(cluster)]).toEqual(['released', '4 of v2']);
});

test('the clock for durations ignores a step back, and follows a suspended machine', () => {
  let [wall, monotonic] = [1_000_000_000, 0];
  const now = steadyClock(
    () => wall,
    () => monotonic,
  );
  const elapsed = (onWall: number, onMonotonic: number) => {
    const before = now();
    wall += onWall;
    monotonic += onMonotonic;
    return now() - before;
  };

  expect([elapsed(500, 500), elapsed(MINUTE, 10), elapsed(-60 * MINUTE, 500), elapsed(500, 500)]).toEqual([
    500,
    MINUTE,
    500,
    500,
  ]);
});
