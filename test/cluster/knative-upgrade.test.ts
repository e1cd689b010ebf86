import { Chart, Duration } from 'cdk8s';
import { KnativeUpgrade, type KnativeUpgradeProps } from 'cdk8s-rollouts';
import { expect, test } from 'vitest';
import { eventually, ref, uniqueName } from './harness';
import { startOperator } from './harness/knative-operator';
import { mark, startSteps } from './harness/steps';

/** A cluster with no Knative, and a way to commit it with a chart `apps` that depends on it. */
async function startKnative(withEventing: boolean) {
  const namespace = uniqueName('knative');
  const unready = new Set<string>();
  const cluster = await startSteps({
    namespaces: [namespace],
    ready: (pod) => !unready.has(pod.spec.containers[0].image),
  });
  const operator = startOperator(cluster.kube, cluster.namespace, namespace);
  const knative =
    (from: string, to: string, { serving, ...props }: Partial<KnativeUpgradeProps> = {}) =>
    (chart, app) => {
      const eventing = withEventing ? { namespace } : undefined;
      new KnativeUpgrade(chart, 'knative', { from, to, serving: { namespace, ...serving }, eventing, ...props });
      const apps = new Chart(app, 'apps', { namespace: cluster.namespace });
      apps.addDependency(chart);
      mark(apps, to);
    };
  const installs = async (...commit) => {
    await cluster.commit(...commit);
    await cluster.released('apps');
    return operator.installed.splice(0);
  };
  return { cluster, operator, knative, installs, unready, namespace };
}

test('a cluster with no Knative gets the Operator first, and then goes from 1.17 to 1.22 one finished minor at a time', async () => {
  const { cluster, operator, knative, installs, unready } = await startKnative(true);
  const [first, ...components] = await installs(knative('1.17', '1.17'));
  expect([first, ...components.sort()]).toEqual(['operator 1.17', 'eventing 1.17', 'serving 1.17']);
  await eventually(() => expect(cluster.kubelet.history.filter(({ process }) => !process)).toHaveLength(4));

  const finishMigration = cluster.hold('migrate-serving');
  unready.add('ghcr.io/acme/eventing:1.18.2');
  await cluster.commit(knative('1.17', '1.22'));
  const logged = (text) => eventually(() => expect(cluster.kubelet.logs()).toMatch(text));
  await logged('waiting: Job storage-version-migration-serving-serving-1.18.2');
  expect(operator.installed).toEqual(['operator 1.18', 'serving 1.18']);
  finishMigration();
  await logged(/waiting: Deployment eventing-controller: 1 old pods/);
  expect(operator.installed).toEqual(['operator 1.18', 'serving 1.18', 'eventing 1.18']);
  expect(await cluster.watchable()).toEqual({ 'knative.state': 'Upgrading', 'knative.version': '1.17' });
  expect(await cluster.applied('apps')).toBe('1.17');
  unready.clear();
  await cluster.flux.waitReady('apps', { timeout: 200_000 });

  expect(operator.installed).toEqual(
    [18, 19, 20, 21, 22].flatMap((minor) => ['operator', 'serving', 'eventing'].map((part) => `${part} 1.${minor}`)),
  );
  expect([...operator.faults]).toEqual([]);
  expect(await cluster.watchable()).toEqual({ 'knative.state': 'Stable', 'knative.version': '1.22' });
}, 360_000);

test('a way that Kubernetes is too old for, and a way down that is not allowed, are refused before any hop', async () => {
  const { cluster, operator, knative, installs } = await startKnative(false);
  await installs(knative('1.22', '1.22'));

  const versions = [{ version: '1.24', operator: '1.24.0', kubernetes: '1.99' }];
  expect(await cluster.refusal(knative('1.22', '1.24', { versions }))).toMatch(
    /Knative 1.24 needs Kubernetes 1.99, and this cluster has 1.\d+\./,
  );
  expect(await cluster.refusal(knative('1.20', '1.20'))).toContain("from: '1.22' and allowDowngrade: true");
  expect(operator.installed).toEqual([]);

  expect(await installs(knative('1.22', '1.20', { allowDowngrade: true }))).toEqual([
    ...['serving 1.21', 'operator 1.21'],
    ...['serving 1.20', 'operator 1.20'],
  ]);
  expect([...operator.faults]).toEqual([]);
});

test('a hop that fails on its settings takes the commit that mends them, and is Stable only once it is seen done', async () => {
  const { cluster, operator, knative, installs, namespace } = await startKnative(false);
  const broken = { serving: { spec: { config: { broken: { on: 'true' } } } } };
  await installs(knative('1.21', '1.21'));
  await installs(knative('1.21', '1.21', broken));
  const migration = ref('batch/v1/Job', 'storage-version-migration-serving-serving-1.21.2', namespace);
  await eventually(async () => (await cluster.kube.get(migration)).status.succeeded === 1);

  const timeout = Duration.seconds(8);
  expect(await cluster.refusal(knative('1.21', '1.22', { ...broken, timeout }))).toMatch(
    /KnativeServing .* is not done after 8s: .*the config is broken.*commit it with to: '1.22'/,
  );
  expect(await cluster.refusal(knative('1.21', '1.21', broken))).toContain('The hop up to Knative 1.22 has begun');

  expect(await installs(knative('1.21', '1.22'))).toEqual(['operator 1.22', 'serving 1.22']);
  expect(await cluster.watchable()).toEqual({ 'knative.state': 'Upgrading', 'knative.version': '1.21' });
  await installs(knative('1.21', '1.22'), { lock: [{ type: 'retry', name: 'shop/knative' }] });
  expect(await cluster.watchable()).toEqual({ 'knative.state': 'Stable', 'knative.version': '1.22' });
  expect([...operator.faults]).toEqual([]);
});
