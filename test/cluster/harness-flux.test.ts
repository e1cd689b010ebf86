import { expect, test } from 'vitest';
import { FLUX, setUp } from './flux-fixture';
import { eventually, kube, ref } from './harness';
import { deployment, job } from './harness/manifests';

test('a release is applied only after its gate has passed at the same commit', async () => {
  let finish = (_code) => {};
  const task = (_pod, { job }) => (job === 'v1' ? 0 : new Promise((resolve) => (finish = resolve)));
  const { namespace, flux, kubelet, commit, changes } = await setUp({ task });
  const version = (n) => ({ gate: [job(`v${n}`, namespace)], release: [deployment('web', namespace, `app:${n}`)] });
  await commit(version(1));
  await flux.waitReady('release');

  const second = await commit(version(2));
  await kubelet.waitRunning('v2');
  await eventually(async () => expect((await flux.status('gate')).message).toMatch(/^timeout waiting for: \[Job/));
  expect(await flux.status('release')).toMatchObject({ ready: false, reason: 'DependencyNotReady' });
  expect(changes(second)).toEqual(['created Job/v2', 'deleted Job/v1']);

  finish(0);
  expect(await flux.waitReady('release')).toMatchObject({ lastAppliedRevision: second });
  expect(changes(second)).toEqual(['created Job/v2', 'deleted Job/v1', 'configured Deployment/web']);
});

test('a failed Job holds the release, and a suspended one does not', async () => {
  const { namespace, flux, commit, map } = await setUp({ task: () => 1 });

  await commit({ gate: [job('bad', namespace)], release: [map('app')] });
  expect((await flux.waitFailed('gate')).message).toContain(`Job/${namespace}/bad status: 'Failed'`);
  expect(await kube.find(map('app'))).toBeUndefined();

  await commit({ gate: [job('template', namespace, { spec: { suspend: true } })], release: [map('app')] });
  await flux.waitReady('release');
});

test('objects go in order of kind, and one refusal holds back its whole stage', async () => {
  const { namespace, flux, commit, changes, map } = await setUp();
  const objects = [job('a', namespace), deployment('b', namespace), map('c'), ref('v1/ServiceAccount', 'd', namespace)];

  const refused = await commit({ gate: [...objects, deployment('e', namespace, 'app:1', { replica: 1 })] });
  expect((await flux.waitFailed('gate')).message).toMatch(/Deployment\/.*\/e dry-run failed/);
  expect(changes(refused)).toEqual([]);

  const mended = await commit({ gate: objects });
  await flux.waitReady('gate');
  expect(changes(mended)).toEqual(
    ['ServiceAccount/d', 'ConfigMap/c', 'Deployment/b', 'Job/a'].map((id) => `created ${id}`),
  );
});

test("drift is undone for Git's fields and kubectl's, and for no others", async () => {
  const { flux, commit, map } = await setUp();
  await commit({ gate: [map('app')] });
  await flux.waitReady('gate');

  await kube.patch(map('app'), { data: { value: '2', kept: 'yes' } }, { fieldManager: 'stepper' });
  await kube.patch(map('app'), { data: { dropped: 'yes' } }, { fieldManager: 'kubectl-patch' });

  await eventually(async () => expect((await kube.get(map('app'))).data).toEqual({ value: '1', kept: 'yes' }));
});

test('annotations switch off applying, updating and pruning', async () => {
  const { flux, commit, changes, map } = await setUp();
  const once = { [`${FLUX}/ssa`]: 'IfNotPresent' };
  const first = await commit({
    gate: [
      map('ignored', '1', { [`${FLUX}/ssa`]: 'Ignore' }),
      map('kept', '1', { [`${FLUX}/prune`]: 'disabled' }),
      map('once', '1', once),
      map('plain'),
    ],
  });
  await flux.waitReady('gate');
  const second = await commit({ gate: [map('once', '2', once)] });
  await flux.waitReady('gate');

  expect(changes(first)).toEqual(['created ConfigMap/kept', 'created ConfigMap/once', 'created ConfigMap/plain']);
  expect(changes(second)).toEqual(['deleted ConfigMap/plain']);
});

test("a Job's template changes only with force", async () => {
  const { namespace, flux, commit, changes } = await setUp();
  const edited = job('task', namespace, { container: { image: 'task:2' } });
  await commit({ gate: [job('task', namespace)] });
  await flux.waitReady('gate');

  await commit({ gate: [edited] });
  expect((await flux.waitFailed('gate')).message).toContain('field is immutable');

  const annotations = { [`${FLUX}/force`]: 'enabled' };
  const forced = await commit({ gate: [{ ...edited, metadata: { ...edited.metadata, annotations } }] });
  await flux.waitReady('gate');
  expect(changes(forced)).toEqual(['deleted Job/task', 'created Job/task']);
});

test('health expressions are evaluated against the live object', async () => {
  const { namespace, flux, commit } = await setUp();
  const service = ref('serving.knative.dev/v1/Service', 'web', namespace);
  const ready = (value) => `status.conditions.exists(c, c.type == 'Ready' && c.status == '${value}')`;
  const current = `status.observedGeneration == metadata.generation && ${ready('True')}`;
  const healthCheckExprs = [{ apiVersion: service.apiVersion, kind: 'Service', current, failed: ready('False') }];
  const report = (status) =>
    kube.patchStatus(service, { observedGeneration: 1, conditions: [{ type: 'Ready', status }] });

  await commit({ gate: [service] }, { spec: { healthCheckExprs } });
  await eventually(async () => expect((await flux.status('gate')).message).toMatch(/^timeout .*'Unknown/));
  await report('False');
  await flux.waitFailed('gate');
  await report('True');
  await flux.waitReady('gate');
});

test('a Kustomization that leaves Git takes its objects along', async () => {
  const { flux, commit, map } = await setUp();
  await commit({ gate: [map('a')], release: [map('b')] });
  await flux.waitReady('release');

  await commit({ gate: [map('a')] });

  await eventually(async () => expect(await kube.find(map('b'))).toBeUndefined());
  expect(await kube.find(map('a'))).toBeDefined();
});

test('with a late parent, a Kustomization runs its old spec on the new files', async () => {
  const { flux, commit, map } = await setUp();
  await commit({ gate: [map('old')] });
  await flux.waitReady('gate');

  await commit({ gate: [map('new')] }, { spec: { prune: false }, parentDelay: 5000 });
  await flux.waitReady('gate');

  expect(await kube.find(map('old'))).toBeUndefined();
});

test('an empty folder is ready, and prunes what it held', async () => {
  const { flux, commit, changes, map } = await setUp();
  await commit({ gate: [map('a')] });
  await flux.waitReady('gate');

  const emptied = await commit({ gate: [] });
  await flux.waitReady('gate');

  expect(changes(emptied)).toEqual(['deleted ConfigMap/a']);
});

test('scripts and Secrets reach the cluster as they stand in Git', async () => {
  const { namespace, flux, commit, map } = await setUp();
  const texts = ['on', '0o17', '1e3', '2026-01-01', 'const a = `${b}$$`; \n\tif (é) {}\n', `${'long '.repeat(40)}\n`];
  const script = { ...map('script'), data: { ...texts } };
  const secret = { ...ref('v1/Secret', 'login', namespace), data: { word: btoa('sesame') } };

  await commit({ gate: [script, secret] });
  await flux.waitReady('gate');

  expect((await kube.get(script)).data).toEqual(script.data);
  expect((await kube.get(secret)).data).toEqual(secret.data);
});
