import { ApiObject, type Chart, Testing } from 'cdk8s';
import { ReleaseJob, ReplicaRollout, Task, WorkerRollout } from 'cdk8s-rollouts';
import { expect, test } from 'vitest';
import { eventually, isServing, type KubeObject, type Pod, ref, setCpu, tagOf } from './harness';
import { historyFromNow, openRollout, PATIENCE, useStandIns } from './scenarios/environment';
import { install, promote } from './scenarios/rollouts';
import { analysisOf, deployment, replica, watchAll, worker } from './scenarios/workloads';

const start = useStandIns();

/** Every value that the `replicas` of `web` takes from now on. */
function watchReplicas(environment) {
  const seen = [];
  watchAll<KubeObject>(environment, 'apps/v1/Deployment', (all) => {
    const replicas = all.find(({ metadata }) => metadata.name === 'web')?.spec.replicas;
    if (replicas !== undefined && replicas !== seen.at(-1)) seen.push(replicas);
  });
  return seen;
}

test('the share follows an HPA from 4 pods to 12, which neither counts the canary nor is shrunk by its adoption', async () => {
  const environment = await start();
  const { delivery } = environment;
  const { kube, namespace } = delivery;
  const [loads, replicas] = [replica.watchLoad(environment), watchReplicas(environment)];
  const define = (tag, isScaled) => (chart: Chart) => {
    const target = deployment(chart, { tag }, 4);
    const steps = [{ percent: 20, pause: true }];
    new ReplicaRollout(chart, 'rollout', { target, port: 80, steps, analysis: analysisOf(environment) });
    if (!isScaled) return;
    new ApiObject(chart, 'scaler', {
      apiVersion: 'autoscaling/v2',
      kind: 'HorizontalPodAutoscaler',
      metadata: { name: 'scaler' },
      spec: {
        scaleTargetRef: { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' },
        ...{ minReplicas: 4, maxReplicas: 12 },
        metrics: [
          { type: 'Resource', resource: { name: 'cpu', target: { type: 'AverageValue', averageValue: '50m' } } },
        ],
        behavior: { scaleUp: { policies: [{ type: 'Pods', value: 8, periodSeconds: 1 }] } },
      },
    });
  };
  const cpu = (each) => setCpu(namespace, [{ each }, { labels: 'track=canary', each: 2000 }], kube);
  await delivery.commit(define('1', false));
  await delivery.released();
  await cpu(49);
  await delivery.commit(define('1', true));
  await delivery.released();

  await delivery.commit(define('2', true));
  const { candidate } = await openRollout(
    environment,
    ({ paused, pods, share }) => paused && pods === 1 && share === 20,
  );
  const first = loads().length - 1;
  await cpu(50);
  await eventually(async () => {
    const { status } = await kube.get(ref('autoscaling/v2/HorizontalPodAutoscaler', 'scaler', namespace));
    expect(status.currentMetrics[0].resource.current.averageValue).toBe('50m');
  }, PATIENCE);
  expect(replicas).toEqual([4]);

  await cpu(150);
  await eventually(() => replicas.at(-1) === 12, { ...PATIENCE, interval: 20 });
  const { passedRounds } = await openRollout(environment, () => true);
  const resized = await openRollout(environment, ({ pods, share }) => pods === 3 && share === 20);
  expect(resized.passedRounds - passedRounds).toBeLessThanOrEqual(1);
  await eventually(() => expect(loads().at(-1)).toEqual({ 1: 12, 2: 3 }), PATIENCE);
  const stable = loads()
    .slice(first)
    .map((load) => load[1]);
  expect(stable).toEqual(stable.toSorted((a, b) => a - b));

  await delivery.commit(define('2', true), { lock: promote(candidate) });
  await delivery.released();
  expect(replicas).toEqual([4, 12]);
});

test('a worker gives up a pod for each canary pod, and its own queue is fed until the end, good or bad', async () => {
  const tasks = [];
  const environment = await start({
    task(pod) {
      tasks.push(`${pod.spec.containers[0].command[0]} at ${JSON.stringify(loads().at(-1))}`);
      return 0;
    },
  });
  const { delivery } = environment;
  const [loads, replicas] = [worker.watchLoad(environment), watchReplicas(environment)];
  const queues = new Set();
  watchAll<Pod>(environment, 'v1/Pod', (pods) => {
    for (const pod of pods.filter(isServing))
      queues.add(`${pod.metadata.labels.track}: ${pod.spec.containers[0].env?.[0].value}`);
  });
  const job = (name) => Task.job({ image: 'registry.example/feeder:1', command: [name] });
  const define = (tag) => (chart: Chart) =>
    new WorkerRollout(chart, 'rollout', {
      target: deployment(chart, { tag }, 3),
      ...{ steps: { add: 1, upTo: 2 }, maxPods: 3, replaceStable: true },
      ...{ canaryEnv: { QUEUE: 'trial' }, feed: { start: job('start'), stop: job('stop') } },
      analysis: analysisOf(environment),
    });
  await delivery.commit(define('1'));
  await delivery.released();

  await delivery.commit(define('bad'));
  expect(await delivery.refused()).toContain('success rate');
  expect(tasks).toEqual(['start at {"1":2,"bad":1}', expect.stringMatching(/^stop/)]);
  await eventually(() => expect(loads().at(-1)).toEqual({ 1: 3 }), PATIENCE);
  expect(replicas).toEqual([3, 2, 3]);

  await delivery.commit(define('2'));
  await delivery.released();
  expect(tasks.slice(2)).toEqual(['start at {"1":2,"2":1}', 'stop at {"1":1,"2":2}']);
  await eventually(() => expect(loads().at(-1)).toEqual({ 2: 3 }), PATIENCE);
  expect(replicas).toEqual([3, 2, 3, 2, 1, 3]);
  expect([...queues].sort()).toEqual(['canary: trial', 'stable: undefined']);
});

test('a worker that KEDA holds at zero gets its canary, which yields to the cap and is not judged meanwhile', async () => {
  const environment = await start();
  const { delivery } = environment;
  const { kube, namespace } = delivery;
  const [loads, replicas] = [worker.watchLoad(environment), watchReplicas(environment)];
  const define = (tag) => (chart: Chart) => {
    const target = deployment(chart, { tag }, 2);
    const triggers = [{ type: 'kafka', metadata: { topic: 'mail' } }];
    const spec = { scaleTargetRef: { name: 'web' }, maxReplicaCount: 1, triggers };
    new ApiObject(chart, 'scaler', { apiVersion: 'keda.sh/v1alpha1', kind: 'ScaledObject', spec });
    const steps = [{ pods: 2, pause: true }];
    new WorkerRollout(chart, 'rollout', { target, steps, maxPods: 3, analysis: analysisOf(environment) });
  };
  // KEDA does not run here, so the test scales as it would.
  const scale = (replicas) =>
    kube.patch(ref('apps/v1/Deployment', 'web', namespace), { spec: { replicas } }, { subresource: 'scale' });
  const loadIs = (load) => eventually(() => expect(loads().at(-1)).toEqual(load), PATIENCE);
  await delivery.commit(define('1'));
  await delivery.released();
  await scale(0);

  await delivery.commit(define('2'));
  const { candidate } = await openRollout(environment, ({ paused }) => paused);
  await loadIs({ 2: 2 });
  await scale(2);
  await loadIs({ 1: 2, 2: 1 });
  await scale(3);
  const starved = await openRollout(environment, ({ waiting }) => waiting?.includes('no room'));
  await loadIs({ 1: 3 });
  const { beat } = (await delivery.ledger()).lock;
  await eventually(async () => (await delivery.ledger()).lock.beat > beat + 8, PATIENCE);
  expect(await openRollout(environment, () => true)).toEqual(starved);

  await scale(0);
  await delivery.commit(define('2'), { lock: promote(candidate) });
  await delivery.released();
  await loadIs({});
  expect(replicas).toEqual([1, 0, 2, 3, 0]);
});

test.for([replica, worker])(
  '$name: a return to the last promoted version skips analysis and release Jobs',
  async (kind) => {
    // Version 2 passes as a canary, and then fails to roll out.
    const environment = await start({ ready: (pod) => tagOf(pod) === '1' || pod.metadata.labels.track === 'canary' });
    const { delivery } = environment;
    const withJob = {
      ...kind,
      define: (_environment, release) => (chart: Chart) => {
        kind.define(environment, { ...release, analysis: { metrics: [] } })(chart);
        new ReleaseJob(chart, 'migrate', { container: { image: `registry.example/web:${release.tag}` } });
      },
    };
    const web = await install(environment, withJob);
    const stablePods = await web.podsOf('1');
    await web.commit({ tag: '2' });
    const target = ref('apps/v1/Deployment', 'web', delivery.namespace);
    await eventually(async () => tagOf((await delivery.kube.get(target)).spec.template) === '2', PATIENCE);

    const history = await historyFromNow(environment);
    await web.commit({ tag: '1' });
    await delivery.released();
    await web.settledOn('1');
    expect(await history(/starts|migrate/)).toEqual([]);
    expect(await web.podsOf('1')).toEqual(stablePods);
  },
);

test("another Kustomization's Deployment is adopted unchanged, and gets no canary before that", async () => {
  const environment = await start();
  const { delivery } = environment;
  const { kube, namespace } = delivery;
  const labels = { 'kustomize.toolkit.fluxcd.io/name': 'apps', 'kustomize.toolkit.fluxcd.io/namespace': 'flux-system' };
  const live = deployment(Testing.chart(), { tag: '1' }, 2).toJson();
  await kube.create(ref('v1/Namespace', namespace));
  await kube.apply({ ...live, metadata: { name: 'web', namespace, labels } }, { fieldManager: 'kustomize-controller' });

  await delivery.commit(worker.define(environment, { tag: '2' }));
  expect(await delivery.refused()).toContain('belongs to the Kustomization flux-system/apps');
  await delivery.commit(worker.define(environment, { tag: '1' }));
  await delivery.released();
  expect((await delivery.ledger()).history.filter(({ event }) => /candidate/.test(event))).toEqual([]);
  const adopted = await kube.get(ref('apps/v1/Deployment', 'web', namespace));
  expect(adopted.metadata.labels['kustomize.toolkit.fluxcd.io/name']).toBe('shop');
});
