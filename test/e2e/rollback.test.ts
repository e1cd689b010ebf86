import { execFile } from 'node:child_process';
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { Chart, Duration } from 'cdk8s';
import { Canary, ImageAutomation, KnativeRollout, KnativeService, ReleaseJob, ReplicaRollout } from 'cdk8s-rollouts';
import { describe, expect, type TestContext } from 'vitest';
import { synthIn } from '../support/checkout';
import { ROLLOUTS } from '../support/cli';
import {
  CANARY,
  DEPLOYMENT,
  declareDeployment,
  eventually,
  image,
  kube,
  PATIENT,
  podsByTag,
  previousRelease,
  type Repository,
  reconcile,
  ref,
  scenario,
  serveVerdicts,
  startRepository,
  tagOf,
  trafficByTag,
  useErrorGauge,
} from './harness';

// Flux runs at its default pace. With no webhook, its source can take a minute to see the commit of a rollback.

const TWO_MINUTES = 120_000;
const STARTUP = { startupMs: 5000 };
const errors = useErrorGauge();

/** Runs the built command. The app of this project always fails. */
async function rollouts({ checkout: cwd }: Repository, ...args: string[]) {
  writeFileSync(join(cwd, 'cdk8s.yaml'), 'app: exit 1\n');
  return (await promisify(execFile)(process.execPath, [ROLLOUTS, ...args], { cwd })).stdout;
}

/** Rolls back in one commit, and checks how long after its push `isBack` holds. */
async function rollBack(
  { task }: TestContext,
  repository: Repository,
  isBack: () => Promise<unknown>,
  { flags = [] as string[], hasWebhook = false } = {},
) {
  const { git } = repository;
  const message = await rollouts(repository, 'rollback', 'shop', ...flags);
  await git('add', '--all');
  await git('commit', '--message', message);
  await git('push', 'origin', 'HEAD:main');
  const pushed = Date.now();
  if (hasWebhook) await reconcile(ref('source.toolkit.fluxcd.io/v1/GitRepository', 'repository', repository.namespace));
  await eventually(isBack, PATIENT);
  const took = Date.now() - pushed;
  await repository.released();
  const [back, green] = [took, Date.now() - pushed].map((ms) => Math.round(ms / 1000));
  console.log(`${task.fullTestName}: back after ${back} s, and green after ${green} s`);
  expect(took).toBeLessThan(TWO_MINUTES);
}

/** The ready pods of a namespace by tag, without those of Jobs. */
async function readyPods(namespace: string) {
  const counts: Record<string, number> = {};
  for (const pod of await kube.list('v1/Pod', { namespace })) {
    const isReady = Object(pod.status).conditions?.some(({ type, status }) => type === 'Ready' && status === 'True');
    const isServing = isReady && !pod.metadata.deletionTimestamp && !pod.metadata.labels?.['job-name'];
    if (isServing) counts[tagOf(pod)] = (counts[tagOf(pod)] ?? 0) + 1;
  }
  return counts;
}

const has =
  (load, { namespace }: Repository, expected: object) =>
  async () =>
    expect(await load(namespace)).toEqual(expected);

/** The tags of the release Jobs and tasks that have started. */
const tasksOf = ({ kubelet }: Repository) =>
  kubelet.history.flatMap(({ type, job, pod }) => (type === 'start' && job === 'shop-task' ? tagOf(pod) : []));

const migration = (chart: Chart, from: string) =>
  new ReleaseJob(chart, 'migrate', { container: { image: from, command: ['migrate'] } });

const quick = (metric) => ({ interval: Duration.seconds(2), threshold: 2, metrics: [metric] });

/** Reports a tag as image-reflector-controller would, and waits for the commit of the real image-automation-controller. */
async function publish({ namespace, git }: Repository, tag: string) {
  const [policy] = await kube.list('image.toolkit.fluxcd.io/v1/ImagePolicy', { namespace });
  await kube.patchStatus(policy, { latestRef: { name: 'registry.invalid/app', tag } });
  await eventually(async () => {
    await git('pull', '--ff-only', 'origin', 'main');
    expect(await git('show', 'HEAD:rollouts.lock.yaml')).toContain(tag);
  }, PATIENT);
}

function automated(chart: Chart, app) {
  const repository = 'registry.invalid/app';
  new ImageAutomation(app, 'app', { repository, initialTag: '1.0.0', policy: { semver: '1.x' } });
  const template = { metadata: { labels: { app: 'web' } }, spec: { containers: [{ name: 'web', image: repository }] } };
  return declareDeployment(chart, '', { replicas: 4, template });
}

scenario(
  'after a promotion, with every metric bad and a red dependency, the previous version comes back and stays',
  ['flux', 'images'],
  async (context) => {
    const task = (pod) => (tagOf(pod) === 'broken' ? 1 : 0);
    const repository = await startRepository(context, { ...STARTUP, task });
    const { namespace, checkout } = repository;
    const verdicts = await serveVerdicts(context, namespace, 'ReplicaRollout');
    const define = (database: string) => (chart, app) => {
      const target = automated(chart, app);
      migration(chart, 'registry.invalid/app');
      new ReplicaRollout(chart, 'rollout', { target, port: 80, steps: [20], analysis: quick(verdicts.metric) });
      const db = new Chart(app, 'db', { namespace });
      new ReleaseJob(db, 'prepare', { container: { image: `registry.invalid/db:${database}`, command: ['prepare'] } });
      chart.addDependency(db);
    };
    await repository.commit(define('1'));
    await repository.released();
    verdicts.canary['1.1.0'] = 0;
    await publish(repository, '1.1.0');
    await repository.commit(define('1'));
    await repository.released();
    await eventually(has(readyPods, repository, { '1.1.0': 4 }), PATIENT);

    for (const tag of ['1.0.0', '1.1.0', '1.2.0']) verdicts.canary[tag] = 1;
    await repository.commit(define('broken'));
    await repository.refused('db');
    await rollBack(context, repository, has(readyPods, repository, { '1.0.0': 4 }));

    // Flux commits a newer tag, and CI synthesizes.
    await publish(repository, '1.2.0');
    await repository.commit(define('1'));
    await repository.released();
    expect(await readyPods(namespace)).toEqual({ '1.0.0': 4 });

    // What `--end-hold` does, on the version that was restored.
    rmSync(join(checkout, 'rollouts.holds'), { recursive: true });
    const held = { type: 'set-image', repository: 'registry.invalid/app', tag: '1.0.0', hold: true } as const;
    await repository.commit(define('1'), [held]);
    await repository.released();
    expect(tasksOf(repository)).toEqual(['1.0.0', '1.1.0']);
    const { history } = await repository.ledger();
    expect(history.filter(({ event }) => event.endsWith('starts.'))).toHaveLength(1);
  },
);

scenario(
  'in a chart with no runner, image automation cannot reach the rollback',
  ['flux', 'images'],
  async (context) => {
    const repository = await startRepository(context, STARTUP);
    await repository.commit(automated);
    await repository.released();
    await publish(repository, '1.1.0');
    await repository.push();
    await repository.released();
    await eventually(has(readyPods, repository, { '1.1.0': 4 }), PATIENT);

    await rollBack(context, repository, has(readyPods, repository, { '1.0.0': 4 }));
    await publish(repository, '1.2.0');
    expect(await repository.git('show', '--format=', '--name-only', 'HEAD')).toBe('rollouts.lock.yaml');
    await repository.push();
    await repository.released();
    expect(await readyPods(repository.namespace)).toEqual({ '1.0.0': 4 });
  },
);

scenario("in an environment that follows another, 'advance' leaves the rollback alone", ['flux'], async (context) => {
  const follows = { environments: ['staging'] };
  const repository = await startRepository(context, { ...STARTUP, app: { environment: 'prod', follows } });
  const { git, checkout } = repository;
  const verdicts = await serveVerdicts(context, repository.namespace, 'ReplicaRollout');
  const release = async (tag: string) => {
    const define = (chart) => {
      migration(chart, image(tag));
      const target = declareDeployment(chart, tag, { replicas: 4 });
      new ReplicaRollout(chart, 'rollout', { target, port: 80, steps: [20], analysis: quick(verdicts.metric) });
    };
    synthIn(checkout, define, { environment: 'staging' });
    repository.synth(define);
    await git('add', '--all');
    await git('commit', '--allow-empty', '--message', `Release ${tag}`);
    await rollouts(repository, 'advance', '--force');
    await repository.push();
    await repository.released();
  };
  verdicts.canary[2] = 0;
  for (const tag of ['1', '2']) await release(tag);

  for (const tag of ['1', '2']) verdicts.canary[tag] = 1;
  const isBack = has(readyPods, repository, { 1: 4 });
  await rollBack(context, repository, isBack, { flags: ['--environment=prod'] });
  await release('2');
  await isBack();
  expect(tasksOf(repository)).toEqual(['1', '2']);
});

scenario('during a Knative canary, its traffic goes back', ['flux', 'knative'], async (context) => {
  const repository = await startRepository(context, STARTUP);
  const define = (tag: string) => (chart) => {
    migration(chart, image(tag));
    const target = new KnativeService(chart, 'web', { container: { image: image(tag) } });
    const analysis = quick(errors('route', { noData: 'wait' }));
    new KnativeRollout(chart, 'rollout', { target, steps: [{ percent: 10, pause: true }], analysis });
  };
  await repository.commit(define('1-bad'));
  await repository.released();
  await repository.commit(define('2'));
  await eventually(has(trafficByTag, repository, { '1-bad': 90, 2: 10 }), PATIENT);

  const isBack = has(trafficByTag, repository, { '1-bad': 100 });
  await rollBack(context, repository, isBack);
  await isBack();
  expect(tasksOf(repository)).toEqual(['1-bad', '2']);
});

scenario('a Knative Service goes back to a named revision that it still has', ['flux', 'knative'], async (context) => {
  const repository = await startRepository(context, STARTUP);
  for (const tag of ['1', '2']) {
    await repository.commit(
      (chart) => new KnativeService(chart, 'web', { container: { image: image(tag) }, revision: `v${tag}` }),
    );
    await repository.released();
  }
  await rollBack(context, repository, has(trafficByTag, repository, { 1: 100 }));
});

/** The first version is never analysed, and the gauge would fail any analysis of it. */
describe.concurrent.each([
  { provider: 'istio', needs: ['flux', 'flagger'], load: readyPods, all: 2, isPromoted: true },
  { provider: 'istio', needs: ['flux', 'flagger'], load: readyPods, all: 2, isPromoted: false },
  { provider: 'knative', needs: ['flux', 'flagger', 'knative'], load: trafficByTag, all: 100, isPromoted: true },
] as const)('Flagger on $provider, promoted: $isPromoted', ({ provider, needs, load, all, isPromoted }) => {
  scenario('a rollback skips the analysis, and the end of its hold starts none', needs, async (context) => {
    const repository = await startRepository(context, STARTUP);
    const define = (tag: string) => (chart) => {
      migration(chart, image(tag));
      const props =
        provider === 'knative'
          ? { target: new KnativeService(chart, 'web', { container: { image: image(tag) } }) }
          : {
              target: declareDeployment(chart, tag),
              port: 80,
              autoscaler: { minReplicas: 2, maxReplicas: 2, cpu: 70 },
            };
      const metrics = [errors(provider === 'knative' ? 'route' : 'target')];
      const analysis = { interval: Duration.seconds(isPromoted ? 10 : 30), threshold: 2, metrics };
      const steps = isPromoted ? [10] : [10, 20, 30, 40, 50, 60, 70, 80];
      new Canary(chart, 'canary', { provider, ...props, steps, analysis });
    };
    const status = async () => Object((await repository.get(CANARY, 'web')).status);
    await repository.commit(define('1-bad'));
    await repository.released();
    await repository.commit(define('2'));
    if (isPromoted) await repository.released();
    else await eventually(async () => (await status()).canaryWeight > 0, PATIENT);

    const weights = repository.record(
      'networking.istio.io/v1/VirtualService',
      ({ spec }) => spec.http[0].route[1].weight,
    );
    const isBack = async () => {
      const { '1-bad': _, ...others } = await load(repository.namespace);
      expect(others).toEqual({});
      if (provider !== 'knative') expect(tagOf(await repository.get(DEPLOYMENT, 'web-primary'))).toBe('1-bad');
    };
    // Flagger's own ticks come on top of Flux's waits, and with a whole minute of polling can pass two minutes.
    await rollBack(context, repository, isBack, { hasWebhook: true });
    await eventually(has(load, repository, { '1-bad': all }), PATIENT);
    expect(weights.at(-1) ?? 0).toBe(0);

    const phases = repository.record(CANARY, (canary) => Object(canary).status.phase);
    rmSync(join(repository.checkout, 'rollouts.holds'), { recursive: true });
    await repository.commit(define('1-bad'));
    await repository.released();
    expect(phases).toEqual(['Succeeded']);
    expect(tasksOf(repository)).toEqual(['1-bad', '2']);
  });
});

scenario('a version that 0.1.0 synthesized comes back', ['flux', 'previous'], async (context) => {
  const repository = await startRepository(context, STARTUP);
  const define = (tag: string) => (chart, _app, library) => {
    new library.ReleaseJob(chart, 'migrate', { container: { image: image(tag), command: ['migrate'] } });
    const target = declareDeployment(chart, tag, { replicas: 4 });
    const metrics = [errors('target', { noData: 'wait' }, library)];
    const analysis = { interval: library.Duration.seconds(2), threshold: 2, metrics };
    new library.ReplicaRollout(chart, 'rollout', { target, port: 80, steps: [20], analysis });
  };
  const { library } = repository;
  for (const [tag, release] of [
    ['1-bad', previousRelease()],
    ['2', library],
  ] as const) {
    repository.library = release;
    await repository.commit(define(tag));
    await repository.released();
  }
  await rollBack(context, repository, has(readyPods, repository, { '1-bad': 4 }));
  expect([await podsByTag(repository.namespace), tasksOf(repository)]).toEqual([{ '1-bad': 4 }, ['1-bad', '2']]);
});
