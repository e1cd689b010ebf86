import { ApiObject, Chart, Duration, JsonPatch } from 'cdk8s';
import { Task, Upgrade, type UpgradeProps } from 'cdk8s-rollouts';
import { expect, test } from 'vitest';
import { workload } from '../constructs/flagger/fixtures';
import { eventually, ref, uniqueName } from './harness';
import { mark, startSteps, step } from './harness/steps';

const PHASES = ['pre', 'upgrade', 'post'];
const phasesOf = (version) => PHASES.map((phase) => `${phase}-${version}`);
const full = (version) => ({
  version,
  ...Object.fromEntries(PHASES.map((phase) => [phase, step(`${phase}-${version}`)])),
  down: { upgrade: step(`down-${version}`) },
});
const simple = (version, more = {}) => ({ version, upgrade: step(`up-${version}`), ...more });
const FOUR = [{ version: '1' }, full('2'), full('3'), full('4')];

/** A commit with one Upgrade, whose release is marked with `to` unless it says otherwise. */
const schema =
  (to, versions, props: Partial<UpgradeProps> = {}, release = to) =>
  (chart) => {
    mark(chart, release);
    new Upgrade(chart, 'schema', { to, versions, onInstall: 'run', ...props });
  };

const gatesOf = ({ kube, namespace }) => kube.list('batch/v1/Job', { namespace, labels: 'cdk8s-rollouts/role=gate' });

test('1 to 4 runs nine tasks once each, in order, and only then is the release applied; nothing runs them again', async () => {
  const cluster = await startSteps();
  const { kube, namespace, kubelet } = cluster;
  const nine = ['2', '3', '4'].flatMap(phasesOf);
  const seen = [];
  for (const name of nine) {
    cluster.behaviour.set(name, async () => {
      seen.push({ release: await cluster.applied(), ...(await cluster.watchable()) });
      return 0;
    });
  }
  expect(await cluster.passes(schema('1', FOUR.slice(0, 1)))).toEqual([]);

  expect(await cluster.passes(schema('4', FOUR))).toEqual(nine);
  expect(seen).toEqual(
    [...'111222333'].map((version) => ({ release: '1', 'schema.state': 'Upgrading', 'schema.version': version })),
  );
  const tasks = kubelet.history.filter(({ process }) => !process);
  expect(tasks.map(({ type }) => type)).toEqual(nine.flatMap(() => ['start', 'end']));
  expect(await cluster.applied()).toBe('4');
  expect(await cluster.watchable()).toEqual({ 'schema.state': 'Stable', 'schema.version': '4' });

  const [gate] = await gatesOf(cluster);
  const events = (await kube.list('v1/Event', { namespace })).filter(
    ({ involvedObject, reason }) => involvedObject.uid === gate.metadata.uid && reason === 'VersionReached',
  );
  expect(events.map(({ message }) => message).sort()).toEqual([2, 3, 4].map((n) => `schema is at version ${n}.`));
  expect(kubelet.logs(gate.metadata.name)).toContain('schema: version 3, post succeeded.');
  const { history, upgrades } = await cluster.ledger();
  expect(history.filter(({ event }) => event.endsWith('succeeded.'))).toEqual(
    nine.map(() => expect.objectContaining({ checksum: expect.any(String), seconds: expect.any(Number) })),
  );
  expect(upgrades.schema.passed.map(({ version }) => version)).toEqual([...'1234']);

  // A deleted finished Job.
  await kube.delete(ref('batch/v1/Job', 'shop-task', namespace));
  await kube.delete(gate);
  await eventually(async () => {
    const again = await kube.get(gate);
    return again.metadata.uid !== gate.metadata.uid && again.status?.succeeded === 1;
  });
  // An unrelated commit, and then a new runner.
  expect(await cluster.passes(schema('4', FOUR, {}, 'unrelated'))).toEqual([]);
  expect(await cluster.applied()).toBe('unrelated');
  const withNewRunner = (chart, app) => {
    app.configure(chart, { runner: { image: 'node:24-alpine' } });
    schema('4', FOUR)(chart);
  };
  expect(await cluster.passes(withNewRunner)).toEqual([]);
  expect((await gatesOf(cluster))[0].metadata.name).not.toBe(gate.metadata.name);

  // A revert below the ledger.
  expect(await cluster.refusal(schema('1', FOUR.slice(0, 1)))).toMatch(
    /at version 4, which this commit does not list. A revert does not go down by itself/,
  );
  expect([await cluster.applied(), cluster.ran()]).toEqual(['4', []]);
});

test('clusters at different versions converge on one commit, and up, down, up runs each hop anew', async () => {
  const [behind, ahead] = [await startSteps(), await startSteps()];
  const versions = [
    { version: '1' },
    simple('2'),
    simple('3', { down: { upgrade: step('down-3') } }),
    simple('4', { down: { pre: step('leave-4'), upgrade: step('down-4') } }),
  ];
  await Promise.all([
    behind.passes(schema('1', versions.slice(0, 1), { onInstall: 'skip' })),
    ahead.passes(schema('3', versions.slice(0, 3), { onInstall: 'skip' })),
  ]);

  const commit = schema('4', versions, { onInstall: 'skip' });
  expect(await Promise.all([behind.passes(commit), ahead.passes(commit)])).toEqual([
    ['up-2', 'up-3', 'up-4'],
    ['up-4'],
  ]);
  for (const cluster of [behind, ahead]) {
    expect(await cluster.watchable()).toEqual({ 'schema.state': 'Stable', 'schema.version': '4' });
  }

  expect(await ahead.refusal(schema('1', versions))).toContain("version 2 declares no 'down' tasks");
  let goingDown: object | undefined;
  ahead.behaviour.set('down-3', async () => {
    goingDown = { release: await ahead.applied(), ...(await ahead.watchable()) };
    return 0;
  });
  expect(await ahead.passes(schema('2', versions))).toEqual(['leave-4', 'down-4', 'down-3']);
  expect(goingDown).toEqual({ release: '4', 'schema.state': 'Downgrading', 'schema.version': '3' });
  expect(await ahead.passes(commit)).toEqual(['up-3', 'up-4']);
});

test('a failed task holds the release and says why; a retry or a mended commit resumes at it, and no commit kills it', async () => {
  const cluster = await startSteps();
  const versions = (upgrade) => [{ version: '1' }, { ...full('2'), upgrade }];
  cluster.behaviour.set('broken', () => 1);
  await cluster.passes(schema('1', [{ version: '1' }]));

  const broken = schema('2', versions(step('broken')));
  const why = await cluster.refusal(broken);
  expect(why).toMatch(/^schema: version 2, upgrade failed: .*logs job\/shop-task.*rollouts retry shop\/schema/);
  expect([cluster.ran(), await cluster.applied()]).toEqual([['pre-2', 'broken'], '1']);
  expect(await cluster.watchable()).toEqual({ 'schema.state': 'Failed', 'schema.version': '1' });
  await eventually(async () =>
    expect(await cluster.kube.list('v1/Event', { namespace: cluster.namespace })).toContainEqual(
      expect.objectContaining({ type: 'Warning', reason: 'Failed', message: why }),
    ),
  );

  await cluster.refusal(broken, { lock: [{ type: 'retry', name: 'shop/schema' }] });
  expect(cluster.ran()).toEqual(['broken']);

  const finish = cluster.hold('mended');
  await cluster.commit(schema('2', versions(step('mended'))));
  await cluster.kubelet.waitRunning('shop-task');
  const [first] = await gatesOf(cluster);
  await cluster.commit(schema('3', [...versions(step('mended')), simple('3')]));
  await eventually(async () => {
    const gates = await gatesOf(cluster);
    expect(gates.map(({ metadata }) => metadata.uid)).not.toContain(first.metadata.uid);
    expect(cluster.kubelet.logs(gates[0].metadata.name)).toContain('version 2, upgrade: waiting');
  });
  finish();
  await cluster.released();

  expect([cluster.ran(), await cluster.applied()]).toEqual([['mended', 'post-2', 'up-3'], '3']);
  const ends = cluster.kubelet.history.filter(({ type, process }) => type === 'end' && !process);
  expect(ends.map(({ exitCode }) => exitCode)).toEqual([0, 1, 1, 0, 0, 0]);
});

test('a rewritten past is refused until it is accepted, and an unfinished hop until it is abandoned', async () => {
  const cluster = await startSteps();
  const parts = {
    api: { pre: step('api-pre'), upgrade: step('api') },
    db: { pre: step('db-pre'), upgrade: step('db') },
  };
  const rest = [simple('2'), simple('4', { from: '1' }), { version: '5', components: parts }];
  const baseline = '1';
  const first = [simple('1'), ...rest];
  expect(await cluster.passes(schema('5', first, { baseline }))).toEqual(['up-4', 'api-pre', 'db-pre', 'api', 'db']);

  const rewritten = (inserted?, edited?) => [
    ...first.slice(0, 2),
    simple('3', { accept: inserted }),
    simple('4', { from: '1', upgrade: step('other'), accept: edited }),
    first[3],
  ];
  const why = await cluster.refusal(schema('5', rewritten(), { baseline }));
  expect(why).toMatch(/Version 3 was put in below .* The tasks of version 4 were edited/);
  const accepted = rewritten(...[...why.matchAll(/accept: '(\w+)'/g)].map(([, checksum]) => checksum));

  cluster.behaviour.set('up-6', () => 1);
  expect(await cluster.refusal(schema('6', [...accepted, simple('6')]))).toContain('version 6, upgrade failed');
  expect(cluster.ran()).toEqual(['up-6']);
  expect(await cluster.refusal(schema('5', accepted, {}, 'back'))).toContain("set abandon: '6'");
  expect(await cluster.applied()).toBe('5');

  expect(await cluster.passes(schema('5', accepted, { abandon: '6' }, 'back'))).toEqual([]);
  expect(await cluster.watchable()).toEqual({ 'schema.state': 'Stable', 'schema.version': '5' });
});

test('a baseline with ifExists holds only where that object is', async () => {
  const cluster = await startSteps();
  await cluster.kube.create(ref('v1/Namespace', cluster.namespace));
  await cluster.kube.create(ref('v1/ConfigMap', 'old', cluster.namespace));

  const ran = await cluster.passes((chart) => {
    for (const name of ['old', 'new']) {
      const baseline = { version: '1', ifExists: { apiVersion: 'v1', kind: 'ConfigMap', name } };
      const versions = ['1', '2'].map((version) => ({ version, upgrade: step(`${name}-${version}`) }));
      new Upgrade(chart, name, { to: '2', onInstall: 'run', baseline, versions });
    }
  });

  expect(ran).toEqual(['old-2', 'new-1', 'new-2']);
});

test('a patch and a wait hold the next task until the live object is there, and pass over one that the release has yet to create', async () => {
  const cluster = await startSteps();
  const { kube, namespace } = cluster;
  const commit = (to) => (chart) => {
    const api = workload(chart, 'api', { replicas: 1 });
    const scale = (replicas) => Task.patch(api, { spec: { replicas } });
    const versions = [
      { version: '1', post: Task.waitFor(api) },
      { version: '2', pre: [scale(0), Task.waitFor(api, { field: 'status.replicas', equals: 0 })], upgrade: step('a') },
    ];
    if (to !== '1') {
      const added = workload(chart, 'added');
      const pre = [scale(2), Task.waitFor(api), Task.patch(added, { spec: { paused: true } }), Task.waitFor(added)];
      versions.push({ version: '3', pre, upgrade: step('b') });
    }
    if (to === '4') versions.push({ version: '4', upgrade: Task.patch(api, { spec: { replcas: 1 } }) });
    if (to === '5') {
      const timeout = Duration.seconds(1);
      versions.push({ version: '4', upgrade: Task.waitFor(api, { field: 'spec.replicas', equals: 7, timeout }) });
      versions.push({ version: '5' });
    }
    api.addJsonPatch(JsonPatch.add('/metadata/labels', { to }));
    new Upgrade(chart, 'schema', { to, onInstall: 'run', versions });
  };
  const live = () => kube.get(ref('apps/v1/Deployment', 'api', namespace));
  const available = [];
  for (const name of ['a', 'b']) {
    cluster.behaviour.set(name, async () => {
      available.push((await live()).status.availableReplicas ?? 0);
      return 0;
    });
  }

  await cluster.passes(commit('1'));
  await cluster.passes(commit('3'));
  expect(available).toEqual([0, 2]);
  expect((await live()).spec.replicas).toBe(1);

  expect(await cluster.refusal(commit('4'))).toMatch(/refuses the patch: .*unknown field "spec.replcas"/s);
  expect(await cluster.refusal(commit('5'))).toContain('after 1s: spec.replicas is 1');
  expect((await live()).metadata.labels.to).toBe('3');
});

test('a task can stop a workload of a dependent chart, and a new cluster gets past it to create that chart', async () => {
  const namespace = uniqueName('front');
  const cluster = await startSteps({ namespaces: [namespace] });
  const replicas = async () => (await cluster.kube.find(ref('apps/v1/Deployment', 'api', namespace)))?.spec.replicas;
  const commit = (to) => (chart, app) => {
    const front = new Chart(app, 'front', { namespace });
    front.addDependency(chart);
    new ApiObject(chart, 'namespace', ref('v1/Namespace', namespace));
    const api = workload(front, 'api', { replicas: 1 });
    const pre = [Task.patch(api, { spec: { replicas: 0 } }), Task.waitFor(api)];
    const versions = ['1', '2'].map((version) => ({ version, pre, upgrade: step('up') }));
    new Upgrade(chart, 'schema', { to, onInstall: 'run', versions });
  };
  const seen = [];
  cluster.behaviour.set('up', async () => {
    seen.push(await replicas());
    return 0;
  });

  for (const to of ['1', '2']) {
    await cluster.commit(commit(to));
    await cluster.released('front');
    seen.push(await replicas());
  }

  expect(seen).toEqual([undefined, 1, 0, 1]);
});
