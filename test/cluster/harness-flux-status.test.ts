import { expect, test } from 'vitest';
import { FLUX, setUp } from './flux-fixture';
import { condition, eventually, kube, ref } from './harness';
import { deployment } from './harness/manifests';

const kustomization = (name, namespace) => ref(`${FLUX}/v1/Kustomization`, name, namespace);
const statusOf = async (name, namespace) => (await kube.get(kustomization(name, namespace))).status;

function addCondition(namespace, reason) {
  const value = { type: 'Note', status: 'True', reason, message: '', lastTransitionTime: '2026-01-01T00:00:00Z' };
  const patch = [{ op: 'add', path: '/status/conditions/-', value }];
  return kube.patch(kustomization('gate', namespace), patch, { subresource: 'status' });
}

test('readyExpr sees both objects and replaces the built-in check, and an error in it means not ready', async () => {
  const { namespace, flux, commit, map } = await setUp();
  const readyExpr = "dep.metadata.labels['lets'] == self.metadata.name";
  const unhealthy = deployment('web', namespace, 'never-ready');
  const revision = await commit(
    { gate: [unhealthy], release: [map('app')] },
    { specs: { release: { dependsOn: [{ name: 'gate', readyExpr }] } } },
  );
  const waitsSince = (why) => eventually(async () => expect((await flux.status('release')).message).toContain(why));
  const lets = (name) => kube.patch(kustomization('gate', namespace), { metadata: { labels: { lets: name } } });

  await waitsSince('cannot be evaluated');
  await lets('another');
  await waitsSince('is not ready according to readyExpr');
  expect(await flux.status('release')).toMatchObject({
    reason: 'DependencyNotReady',
    lastAttemptedRevision: undefined,
  });

  await lets('release');
  expect(await flux.waitReady('release')).toMatchObject({ lastAttemptedRevision: revision });
  expect(flux.errors).toEqual([]);
});

test('a readyExpr that does not parse stalls its Kustomization', async () => {
  const { flux, commit } = await setUp();
  await commit({ gate: [], release: [] }, { specs: { release: { dependsOn: [{ name: 'gate', readyExpr: 'dep.' }] } } });

  await flux.waitFailed('release');
  expect(flux.errors).toMatchObject([{ kustomization: 'release', reason: 'InvalidCELExpression' }]);
});

test('a condition of another type survives, also one that is written during a health check', async () => {
  let isReady = false;
  const { namespace, flux, commit } = await setUp({ ready: () => isReady });
  const healthy = async () => condition({ status: await statusOf('gate', namespace) }, 'Healthy')?.status;
  const gate = [deployment('web', namespace)];
  await commit({ gate });
  await eventually(async () => (await healthy()) === 'False', { interval: 20 });
  await eventually(async () => (await healthy()) === 'Unknown', { interval: 20 });

  await addCondition(namespace, 'Kept');
  isReady = true;
  await flux.waitReady('gate');
  expect(await healthy()).toBe('True');

  await commit({ gate }, { spec: { wait: false } });
  await flux.waitReady('gate');
  expect((await statusOf('gate', namespace)).conditions.map(({ type }) => type).sort()).toEqual(['Note', 'Ready']);
});

test('the history has an entry for each build, and a revert brings back its first time', async () => {
  const { namespace, flux, commit, map } = await setUp();
  const historyAt = async (value) => {
    await commit({ gate: [map('app', value)] });
    await flux.waitReady('gate');
    return (await statusOf('gate', namespace)).history;
  };
  const [first] = await historyAt('1');
  flux.setClockAhead(3_600_000);
  const [second] = await historyAt('2');
  const history = await historyAt('1');

  expect(history.map(({ digest }) => digest)).toEqual([first.digest, second.digest]);
  expect(history[0].firstReconciled).toBe(first.firstReconciled);
  expect(Date.parse(history[0].lastReconciled) - Date.parse(first.firstReconciled)).toBeGreaterThanOrEqual(3_600_000);
});

test('a Kustomization can be the target of a health check, whose failure is one error event', async () => {
  const { namespace, flux, commit } = await setUp();
  const gate = { apiVersion: `${FLUX}/v1`, kind: 'Kustomization' };
  const release = {
    wait: false,
    healthChecks: [{ ...gate, name: 'gate', namespace }],
    healthCheckExprs: [{ ...gate, current: 'true', failed: "!status.conditions.exists(c, c.reason == 'Good')" }],
  };
  const revision = await commit({ gate: [], release: [] }, { specs: { release } });
  await flux.waitFailed('release');
  await addCondition(namespace, 'Good');
  await flux.waitReady('release');

  expect(flux.errors).toMatchObject([{ kustomization: 'release', revision, reason: 'HealthCheckFailed' }]);
});

test("a build can take a folder from outside the Kustomization's path", async () => {
  const { flux, commit, map } = await setUp();
  await commit({ gate: ['../shared'], shared: [map('app')] }, { specs: { shared: { suspend: true } } });
  await flux.waitReady('gate');

  expect((await kube.get(map('app'))).metadata.labels).toHaveProperty([`${FLUX}/name`], 'gate');
});
