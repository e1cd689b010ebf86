import { exec } from 'node:child_process';
import { promisify } from 'node:util';
import { Duration } from 'cdk8s';
import { KnativeRollout, KnativeService, ReplicaRollout, WorkerRollout } from 'cdk8s-rollouts';
import { describe, expect } from 'vitest';
import {
  DEPLOYMENT,
  declareDeployment,
  eventually,
  image,
  KNATIVE_SERVICE,
  PATIENT,
  podsByTag,
  scenario,
  startRepository,
  tagOf,
  trafficByTag,
  useErrorGauge,
} from './harness';

const errors = useErrorGauge();
const analysis = (subject) => ({
  interval: Duration.seconds(2),
  threshold: 2,
  metrics: [errors(subject, { noData: 'wait' })],
});

// `load` gives the pods or the traffic of each tag. `all` is that at rest, and `first` is that in the first step.
const KINDS = [
  {
    kind: 'ReplicaRollout',
    needs: ['flux'],
    type: DEPLOYMENT,
    load: podsByTag,
    all: 4,
    first: [4, 1],
    define: (tag, options?) => (chart) => {
      const target = declareDeployment(chart, tag, { replicas: 4 });
      const steps = [{ percent: 20, ...options }, 50];
      new ReplicaRollout(chart, 'rollout', { target, port: 80, steps, analysis: analysis('target') });
    },
  },
  {
    kind: 'WorkerRollout',
    needs: ['flux'],
    type: DEPLOYMENT,
    load: podsByTag,
    all: 3,
    first: [2, 1],
    define: (tag, options?) => (chart) => {
      const target = declareDeployment(chart, tag, { replicas: 3 });
      const steps = [{ pods: 1, ...options }, { pods: 2 }];
      new WorkerRollout(chart, 'rollout', { target, steps, replaceStable: true, analysis: analysis('target') });
    },
  },
  {
    kind: 'KnativeRollout',
    needs: ['flux', 'knative'],
    type: KNATIVE_SERVICE,
    load: trafficByTag,
    all: 100,
    first: [90, 10],
    define: (tag, options?) => (chart) => {
      const target = new KnativeService(chart, 'web', { container: { image: image(tag) } });
      const steps = [{ percent: 10, ...options }, 50];
      new KnativeRollout(chart, 'rollout', { target, steps, analysis: analysis('route') });
    },
  },
] as const;

describe.concurrent.each(KINDS)('$kind', ({ needs, type, load, all, first, define }) => {
  const settles = (repository, expected) =>
    eventually(async () => expect(await load(repository.namespace)).toEqual(expected), PATIENT);
  const steps = async (repository) =>
    (await repository.ledger()).history.flatMap(({ event }) => /step \d of \d/.exec(event) ?? []);

  scenario('it installs with no canary, promotes a good release and rolls a bad one back', needs, async (context) => {
    const repository = await startRepository(context);
    await repository.commit(define('1'));
    await repository.released();
    expect(await load(repository.namespace)).toEqual({ 1: all });
    expect(await steps(repository)).toEqual([]);

    await repository.commit(define('2'));
    await repository.released();
    await settles(repository, { 2: all });
    expect(await steps(repository)).toEqual(['step 1 of 2', 'step 2 of 2']);

    await repository.commit(define('3-bad'));
    expect(await repository.refused()).toMatch(/rolled back: errors.*2 failed rounds/);
    await settles(repository, { 2: all });
    expect(tagOf(await repository.get(type, 'web'))).toBe('2');

    await repository.revert();
    await repository.released();
    expect(await load(repository.namespace)).toEqual({ 2: all });
    expect(await steps(repository)).toEqual(['step 1 of 2', 'step 2 of 2', 'step 1 of 2']);
  });

  scenario('a revert in mid-rollout gives all load back to the stable version', needs, async (context) => {
    const repository = await startRepository(context);
    await repository.commit(define('1'));
    await repository.released();
    await repository.commit(define('2', { pause: true }));
    await settles(repository, { 1: first[0], 2: first[1] });

    await repository.revert();
    await repository.released();

    await settles(repository, { 1: all });
    expect(tagOf(await repository.get(type, 'web'))).toBe('1');
    const { open, rejected } = (await repository.ledger()).rollouts.rollout;
    expect({ open, rejected }).toEqual({ rejected: [] });
  });

  scenario('a restart of the controllers in mid-rollout repeats no step', [...needs, 'restart'], async (context) => {
    const repository = await startRepository(context);
    await repository.commit(define('1'));
    await repository.released();
    await repository.commit(define('2', { hold: Duration.seconds(40) }));
    await settles(repository, { 1: first[0], 2: first[1] });

    await restartControllers();
    expect(await load(repository.namespace)).toEqual({ 1: first[0], 2: first[1] });
    await repository.released();

    await settles(repository, { 2: all });
    expect(await steps(repository)).toEqual(['step 1 of 2', 'step 2 of 2']);
  });
});

let restarts: Promise<unknown> = Promise.resolve();

/** Scenarios run side by side, and their restarts take turns. */
function restartControllers() {
  restarts = restarts.then(() => promisify(exec)(String(process.env.ROLLOUTS_E2E_RESTART)));
  return restarts;
}
