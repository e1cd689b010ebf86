import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { Chart, Duration } from 'cdk8s';
import { Canary, KnativeService } from 'cdk8s-rollouts';
import { describe, expect } from 'vitest';
import { ROLLOUTS } from '../support/cli';
import {
  CANARY,
  DEPLOYMENT,
  declareDeployment,
  eventually,
  INGRESS,
  image,
  KUSTOMIZATION,
  PATIENT,
  podsByTag,
  reconcile,
  ref,
  run,
  scenario,
  splitsOf,
  startRepository,
  tagOf,
  trafficByTag,
  useErrorGauge,
} from './harness';

const errors = useErrorGauge();
const analysis = (subject) => ({ interval: Duration.seconds(10), threshold: 2, metrics: [errors(subject)] });
const autoscaler = { minReplicas: 2, maxReplicas: 2, cpu: 70 };

/** What `rollouts plan` says of the one Canary, for the change that is not committed yet. */
async function plannedTimeline(cwd) {
  const { stdout } = await promisify(execFile)(process.execPath, [ROLLOUTS, 'plan', 'dist', '--format=json'], { cwd });
  const timelines = [];
  JSON.parse(stdout, (key, value) => {
    if (key === 'timeline') timelines.push(value);
    return value;
  });
  expect(timelines).toHaveLength(1);
  return timelines[0];
}

// `weights` records the canary's share from the object that routes, and `serving` gives what production runs.
const PROVIDERS = [
  {
    provider: 'kubernetes',
    needs: ['flux', 'flagger'],
    props: (chart, tag) => ({ target: declareDeployment(chart, tag), port: 80, iterations: 2, autoscaler }),
    subject: 'target',
    weights: () => [],
    serving: podsByTag,
    all: 2,
  },
  {
    provider: 'istio',
    needs: ['flux', 'flagger'],
    props: (chart, tag) => ({ target: declareDeployment(chart, tag), port: 80, steps: [10, 40], autoscaler }),
    subject: 'target',
    weights: ({ record }) =>
      record('networking.istio.io/v1/VirtualService', ({ spec }) => spec.http[0].route[1].weight || undefined),
    serving: podsByTag,
    all: 2,
  },
  {
    provider: 'knative',
    needs: ['flux', 'flagger', 'knative'],
    props: (chart, tag) => ({
      target: new KnativeService(chart, 'web', { container: { image: image(tag) } }),
      steps: [10, 40],
    }),
    subject: 'route',
    weights: ({ record }) =>
      record(INGRESS, (ingress) => (splitsOf(ingress).length > 1 ? splitsOf(ingress)[0].percent : undefined)),
    serving: trafficByTag,
    all: 100,
  },
] as const;

describe.concurrent.each(PROVIDERS)('on $provider', ({ provider, needs, props, subject, weights, serving, all }) => {
  scenario(
    'a Canary initializes, promotes as planned and rolls back, and a dependent chart waits',
    needs,
    async (context) => {
      const repository = await startRepository(context);
      const { namespace, checkout } = repository;
      const define = (tag) => (chart, app) => {
        new Canary(chart, 'canary', { provider, ...props(chart, tag), analysis: analysis(subject) });
        const client = new Chart(app, 'client', { namespace });
        declareDeployment(client, tag, { replicas: 0 }, 'client');
        client.addDependency(chart);
      };
      const phase = async () => (await repository.get(CANARY, 'web')).status?.phase;
      /** Has Flux compare the release with the cluster once in each state of the Canary, up to this phase. */
      const watchDriftUntil = async (end) => {
        const compared = new Set();
        await eventually(async () => (await phase()) === 'Progressing', PATIENT);
        while (!compared.has(`${end} 0`)) {
          const state = await eventually(async () => {
            const { status } = await repository.get(CANARY, 'web');
            const now = `${status.phase} ${status.canaryWeight}`;
            return !compared.has(now) && now;
          }, PATIENT);
          compared.add(state);
          const path = join(checkout, 'dist/shop/release');
          const diff = await run('flux', ['diff', 'kustomization', 'shop', '-n', namespace, '--path', path]);
          expect(diff, state).toMatchObject({ code: 0 });
          await reconcile(ref(KUSTOMIZATION, 'shop', namespace));
        }
      };

      await repository.commit(define('1'));
      await repository.released('client');
      expect(await phase()).toBe('Initialized');
      await eventually(async () => expect(await serving(namespace)).toEqual({ 1: all }));

      const shares = weights(repository);
      // Each tick changes one of these.
      const states = repository.record(CANARY, ({ status }) =>
        [status.phase, status.canaryWeight, status.iterations, status.failedChecks].join(' '),
      );
      const ticksUntil = (end) => {
        const noticed = states.lastIndexOf('Progressing 0 0 0');
        return states.slice(noticed).findIndex((state) => state.startsWith(end));
      };
      const promotions = repository.record(CANARY, ({ status, metadata }) =>
        status.phase === 'Succeeded' ? Number(metadata.resourceVersion) : undefined,
      );
      const clients = repository.record(DEPLOYMENT, (one) =>
        one.metadata.name === 'client' && tagOf(one) === '2' ? Number(one.metadata.resourceVersion) : undefined,
      );
      repository.synth(define('2'));
      const timeline = await plannedTimeline(checkout);
      await repository.push();
      await watchDriftUntil('Succeeded');
      await repository.released('client');
      await eventually(async () => expect(await serving(namespace)).toEqual({ 2: all }));
      expect(promotions[0]).toBeLessThan(clients[0]);
      expect(shares).toEqual(timeline.steps.flatMap(({ asked }) => asked || []));
      expect(ticksUntil('Succeeded'), `${states}`).toBe(timeline.promotionMs / timeline.intervalMs);

      await repository.commit(define('3-bad'));
      await watchDriftUntil('Failed');
      expect(ticksUntil('Failed'), `${states}`).toBe(timeline.rollbackMs.atOnce / timeline.intervalMs);
      await eventually(async () => expect(await serving(namespace)).toEqual({ 2: all }));
      expect(await repository.refused()).toContain(`Canary ${namespace}/web: Flagger has rolled it back`);
      expect(tagOf(await repository.get(DEPLOYMENT, 'client'))).toBe('2');

      await repository.revert();
      await repository.released('client');
      expect(await serving(namespace)).toEqual({ 2: all });
    },
  );
});
