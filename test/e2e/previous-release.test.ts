import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'vitest';
import {
  CURRENT,
  condition,
  DEPLOYMENT,
  declareDeployment,
  eventually,
  image,
  KUSTOMIZATION,
  kube,
  PATIENT,
  podsByTag,
  previousRelease,
  scenario,
  startRepository,
  tagOf,
  useErrorGauge,
  watchNotifications,
} from './harness';

const NEEDS = ['flux', 'notifications', 'previous'] as const;
const errors = useErrorGauge();

/** A chart with a Job before and after its release, an upgrade and a rollout. */
const define = (tag) => (chart, _app, library) => {
  const { Duration, ReleaseJob, ReplicaRollout, Task, Upgrade } = library;
  const container = (name) => ({ image: image(`${name}-${tag}`), command: ['run'] });
  new ReleaseJob(chart, 'migrate', { container: container('migrate') });
  new ReleaseJob(chart, 'announce', { container: container('announce'), when: 'after' });
  const versions = [
    { version: '1' },
    { version: '2', upgrade: Task.job({ image: image('schema'), command: ['run'] }) },
  ];
  new Upgrade(chart, 'schema', { to: tag === '1' ? '1' : '2', onInstall: 'skip', versions });
  const target = declareDeployment(chart, tag, { replicas: 4 });
  const metrics = [errors('target', { noData: 'wait' }, library)];
  const steps = [{ percent: 20, hold: Duration.seconds(tag === '2-slow' ? 120 : 4) }, 50];
  new ReplicaRollout(chart, 'rollout', {
    target,
    port: 80,
    steps,
    analysis: { interval: Duration.seconds(2), threshold: 2, metrics },
  });
};

/** A cluster in which 0.1.0 has installed version 1, and has been given `tag`. */
async function startOnPrevious(context, tag) {
  const tasks = [];
  const repository = await startRepository(context, {
    task(pod) {
      tasks.push(tagOf(pod));
      return 0;
    },
  });
  const { namespace } = repository;
  const heard = await watchNotifications(context, namespace);
  repository.library = previousRelease();
  await repository.commit(define('1'));
  await repository.released();
  await repository.commit(define(tag));

  const pods = async () =>
    (await kube.list('v1/Pod', { namespace, labels: '!job-name' })).map((pod) => `${tagOf(pod)} ${pod.metadata.name}`);
  return {
    repository,
    tasks,
    pods,
    /** Commits the same app with this release, and gives a way to list the error events at that commit. */
    async upgrade() {
      repository.library = CURRENT;
      await repository.commit(define(tag));
      const sha = await repository.head();
      return async () => {
        const all = heard.errors.filter((error) => error.sha === sha).map(({ name, text }) => `${name}: ${text}`);
        await context.annotate(`Error events: ${JSON.stringify(all)}`);
        // Flux can run the gate's old spec on the new files once. That spec waits for the runner's Job to complete.
        const oldSpec = all.findIndex((error) => /^shop-gate: health check failed .*\[Job\//.test(error));
        return all.filter((_, position) => position !== oldSpec);
      };
    },
  };
}

const tasksUpTo = (tag) => ['migrate-1', 'announce-1', `migrate-${tag}`, 'schema', `announce-${tag}`];

scenario('an idle cluster leaves 0.1.0 with no task run and no pod restarted', NEEDS, async (context) => {
  const { repository, tasks, pods, upgrade } = await startOnPrevious(context, '2');
  await repository.released();
  await eventually(async () => expect(await pods()).toHaveLength(4));
  const before = await pods();
  expect(tasks).toEqual(tasksUpTo('2'));

  const errorEvents = await upgrade();
  await repository.released();

  expect(tasks).toEqual(tasksUpTo('2'));
  expect(await pods()).toEqual(before);
  expect(await errorEvents()).toEqual([]);
  expect(await kube.list('coordination.k8s.io/v1/Lease', { namespace: repository.namespace })).toEqual([]);
});

scenario('a canary of 0.1.0 is rolled back and starts again, beside the same stable pods', NEEDS, async (context) => {
  const { repository, tasks, pods, upgrade } = await startOnPrevious(context, '2-slow');
  const { namespace } = repository;
  const steps = async () =>
    (await repository.ledger()).history.flatMap(({ event }) => /step \d of \d|rolled back.*/.exec(event) ?? []);
  await eventually(async () => expect(await steps()).toEqual(['step 1 of 2']), PATIENT);
  const stable = async () => (await pods()).filter((pod) => pod.startsWith('1 '));
  const before = await stable();

  const errorEvents = await upgrade();
  await eventually(
    async () => expect((await steps()).filter((step) => step === 'step 1 of 2')).toHaveLength(2),
    PATIENT,
  );
  expect(await stable()).toEqual(before);
  await repository.released();

  await context.annotate(JSON.stringify((await repository.ledger()).history));
  await eventually(async () => expect(await podsByTag(namespace)).toEqual({ '2-slow': 4 }));
  expect(tasks).toEqual(tasksUpTo('2-slow'));
  expect(await errorEvents()).toEqual([]);
});

scenario('a version that 0.1.0 has rejected stays rejected, with no second canary', NEEDS, async (context) => {
  const { repository, tasks, pods, upgrade } = await startOnPrevious(context, '2-bad');
  await eventually(async () => {
    const { message } = condition(await repository.get(KUSTOMIZATION, 'shop-gate'), 'Ready');
    expect(message).toMatch(/Job\/\S+ status: 'Failed'/);
    expect(await pods()).toHaveLength(4);
  }, PATIENT);
  const before = await pods();
  const tags = repository.record(DEPLOYMENT, tagOf);

  const errorEvents = await upgrade();
  expect(await repository.refused()).toMatch(/errors/);
  // Flux tries the release once more.
  await sleep(35_000);

  expect(tags).toEqual(['1']);
  expect(await pods()).toEqual(before);
  expect(tasks).toEqual(tasksUpTo('2-bad').slice(0, -1));
  expect(await errorEvents()).toEqual([expect.stringMatching(/^shop-verdict: /)]);
});
