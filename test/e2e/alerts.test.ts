import { setTimeout as sleep } from 'node:timers/promises';
import { Duration, JsonPatch } from 'cdk8s';
import {
  Canary,
  KnativeRollout,
  KnativeService,
  ReleaseJob,
  ReplicaRollout,
  RolloutAlert,
  WorkerRollout,
} from 'cdk8s-rollouts';
import { describe, expect } from 'vitest';
import {
  CANARY,
  condition,
  DEPLOYMENT,
  declareDeployment,
  eventually,
  image,
  KUSTOMIZATION,
  kube,
  PATIENT,
  podsByTag,
  ref,
  scenario,
  startRepository,
  tagOf,
  trafficByTag,
  useErrorGauge,
  watchNotifications,
} from './harness';

const NEEDS = ['flux', 'notifications'] as const;
const MINUTE = 60_000;
const errors = useErrorGauge();
const analysis = (subject, seconds = 2) => ({
  interval: Duration.seconds(seconds),
  threshold: 2,
  metrics: [errors(subject, seconds === 2 ? { noData: 'wait' } : {})],
});
const seconds = (ms) => Math.round(ms / 1000);

const migrate = (chart, tag) => new ReleaseJob(chart, 'migrate', { container: { image: image(tag), command: ['up'] } });
const onePod = (chart, tag) => declareDeployment(chart, tag, { replicas: 1 });
const replicaRollout = (chart, tag) =>
  new ReplicaRollout(chart, 'rollout', {
    target: onePod(chart, tag),
    port: 80,
    steps: [50],
    analysis: analysis('target'),
  });
const canary = (chart, tag) =>
  new Canary(chart, 'canary', {
    target: declareDeployment(chart, tag),
    provider: 'kubernetes',
    port: 80,
    iterations: 2,
    analysis: analysis('target', 10),
  });

const KINDS = [
  { kind: 'a ReplicaRollout', needs: [], declare: replicaRollout },
  {
    kind: 'a WorkerRollout',
    needs: [],
    declare: (chart, tag) =>
      new WorkerRollout(chart, 'rollout', {
        target: onePod(chart, tag),
        steps: [{ pods: 1 }],
        analysis: analysis('target'),
      }),
  },
  {
    kind: 'a KnativeRollout',
    needs: ['knative'],
    declare(chart, tag) {
      const target = new KnativeService(chart, 'web', { container: { image: image(tag) } });
      new KnativeRollout(chart, 'rollout', { target, steps: [50], analysis: analysis('route') });
    },
  },
  { kind: 'a Canary with no runner', needs: ['flagger'], declare: canary },
  {
    kind: 'a Canary with a runner',
    needs: ['flagger'],
    declare: (chart, tag) => [migrate(chart, tag), canary(chart, tag)],
  },
] as const;

describe.concurrent.each(KINDS)('with pods that take two minutes to turn ready, $kind', ({ needs, declare }) => {
  scenario('installs and releases with no error event', [...NEEDS, ...needs], async (context) => {
    const repository = await startRepository(context, { startupMs: 2 * MINUTE });
    const { namespace } = repository;
    const heard = await watchNotifications(context, namespace);
    const [needed]: readonly string[] = needs;
    const serving = needed === 'knative' ? trafficByTag : podsByTag;

    for (const [tag, phase] of Object.entries({ 1: 'Initialized', 2: 'Succeeded' })) {
      const start = Date.now();
      await repository.commit((chart) => declare(chart, tag));
      await repository.released();
      await eventually(async () => {
        if (needed === 'flagger') expect((await repository.get(CANARY, 'web')).status.phase).toBe(phase);
        expect(Object.keys(await serving(namespace))).toEqual([tag]);
      }, PATIENT);
      expect(Date.now() - start).toBeGreaterThan(2 * MINUTE);
      expect(heard.errors).toEqual([]);
    }
  });
});

scenario(
  'a rejection is one error event, one chat message and a red commit, and its revert is a recovery',
  NEEDS,
  async (context) => {
    const repository = await startRepository(context);
    const heard = await watchNotifications(context, repository.namespace);
    const marks = new Map();
    repository.record(KUSTOMIZATION, (one) => {
      const { reason, message } = condition(one, 'Gate') ?? {};
      const key = `${reason} ${/\(.*?\)/.exec(message)}`;
      if (['Succeeded', 'Failed'].includes(reason) && !marks.has(key)) marks.set(key, Date.now());
    });
    const commits = [];
    const commit = async (tag) => {
      await repository.commit((chart) => {
        migrate(chart, tag);
        replicaRollout(chart, tag);
        for (const provider of ['slack', 'github']) new RolloutAlert(chart, provider, { provider });
      });
      commits.push(await repository.head());
    };
    for (const tag of ['1', '2']) {
      await commit(tag);
      await repository.released();
    }

    await commit('3-bad');
    expect(await repository.refused()).toMatch(/rolled back: errors/);
    // Longer than notification-controller holds back a repeated message.
    await sleep(5.5 * MINUTE);
    await commit('2');
    await repository.released();
    await eventually(() => heard.statuses.some(({ sha }) => sha === commits[3]));

    const endedAt = [...marks.values()];
    const brief = ({ name, sha, isError }) => `${name} ${commits.indexOf(sha)} ${isError ? 'red' : 'green'}`;
    await context.annotate(`From the rejection to its error event: ${seconds(heard.errors[0].at - endedAt[2])} s`);
    expect(heard.errors.map(brief)).toEqual(['shop-verdict 2 red']);
    expect(heard.errors[0].at - endedAt[2]).toBeLessThan(MINUTE);
    // Flux reports the first health check of a new Kustomization as it does a recovery.
    expect(heard.chat.map(brief)).toEqual(['shop-verdict 0 green', 'shop-verdict 2 red', 'shop-verdict 3 green']);
    expect([...new Set(heard.statuses.map(brief))]).toEqual(
      ['green', 'green', 'red', 'green'].map((colour, position) => `shop-verdict ${position} ${colour}`),
    );
    for (const status of heard.statuses) expect(status.at).toBeGreaterThan(endedAt[commits.indexOf(status.sha)]);
  },
);

scenario(
  'a Canary that Flagger rolls back is one error event within a minute',
  [...NEEDS, 'flagger'],
  async (context) => {
    const repository = await startRepository(context);
    const heard = await watchNotifications(context, repository.namespace);
    const define = (tag) => (chart) => [migrate(chart, tag), canary(chart, tag)];
    await repository.commit(define('1'));
    await repository.released();

    await repository.commit(define('2-bad'));
    await eventually(async () => (await repository.get(CANARY, 'web')).status.phase === 'Failed', PATIENT);
    const failedAt = Date.now();
    await sleep(4 * MINUTE);

    expect(heard.errors.map(({ name }) => name)).toEqual(['shop-verdict']);
    await context.annotate(`From the rollback to its error event: ${seconds(heard.errors[0].at - failedAt)} s`);
    expect(heard.errors[0].at - failedAt).toBeLessThan(MINUTE);
  },
);

/** The runner's pod can start only while the ConfigMap `permit` exists. */
async function withPermit(context) {
  const envFrom = [{ configMapRef: { name: 'permit' } }];
  const runner = { patches: [JsonPatch.add('/spec/template/spec/containers/0/envFrom', envFrom)] };
  const repository = await startRepository(context, { app: { runner } });
  return {
    repository,
    heard: await watchNotifications(context, repository.namespace),
    permit: ref('v1/ConfigMap', 'permit', repository.namespace),
    commit: (tag) => repository.commit((chart) => [migrate(chart, tag), onePod(chart, tag)]),
  };
}

scenario('a runner pod that cannot start turns the verdict red, and holds the release', NEEDS, async (context) => {
  const { repository, heard, commit } = await withPermit(context);
  const start = Date.now();

  await commit('1');
  await repository.refused();

  await eventually(() => expect(heard.errors.map(({ name }) => name)).toEqual(['shop-verdict']));
  await context.annotate(`From the commit to the error event: ${seconds(heard.errors[0].at - start)} s`);
  expect(heard.errors[0].at - start).toBeGreaterThan(5 * MINUTE);
  expect(await podsByTag(repository.namespace)).toEqual({});
});

scenario('a revert to a gate of over five minutes ago is not taken for a silent runner', NEEDS, async (context) => {
  const { repository, heard, permit, commit } = await withPermit(context);
  await kube.create(permit);
  await commit('1');
  await repository.applied('shop-gate');
  const aged = sleep(5.1 * MINUTE);
  await repository.released();
  await commit('2');
  await Promise.all([repository.released(), aged]);

  // The runner leaves no mark while Flux looks at the gate three times.
  await kube.delete(permit);
  await repository.revert();
  await sleep(75_000);
  const [{ firstReconciled, lastReconciled }] = (await repository.get(KUSTOMIZATION, 'shop-gate')).status.history;
  expect(Date.parse(lastReconciled) - Date.parse(firstReconciled)).toBeGreaterThan(5 * MINUTE);
  expect(tagOf(await repository.get(DEPLOYMENT, 'web'))).toBe('2');
  await kube.create(permit);
  await repository.released();

  expect(tagOf(await repository.get(DEPLOYMENT, 'web'))).toBe('1');
  expect(heard.errors).toEqual([]);
});
