import { loadavg } from 'node:os';
import { Chart, Duration } from 'cdk8s';
import { Canary, WorkerRollout } from 'cdk8s-rollouts';
import { describe, expect } from 'vitest';
import {
  CANARY,
  DEPLOYMENT,
  declareDeployment,
  eventually,
  kube,
  PATIENT,
  scenario,
  startRepository,
  tagOf,
} from './harness';

const CHARTS = Array.from({ length: 30 }, (_, number) => `team-${number}`);
// Flux tends to take Kustomizations by name, so this one is at the end of its queue.
const UNRELATED = 'zone';
const SAMPLES = 3;
const analysis = { interval: Duration.minutes(1), threshold: 1 };

/** 30 charts, each with a canary that lasts an hour, and one more chart with none. */
async function startFleet(context, declare, running, isInstalled = async (_namespace) => true) {
  const repository = await startRepository(context);
  const { namespace } = repository;
  const tags = Object.fromEntries([UNRELATED, ...CHARTS].map((name) => [name, '1']));
  /** Commits the tags, and gives the seconds from the push until `check` passes. */
  const timed = async (check) => {
    repository.synth((_shop, app) => {
      for (const [name, tag] of Object.entries(tags)) {
        const chart = new Chart(app, name, { namespace });
        const target = declareDeployment(chart, tag, {}, name);
        if (name !== UNRELATED) declare(chart, target);
      }
    });
    const start = performance.now();
    await repository.push();
    await eventually(check, PATIENT);
    return Math.round((performance.now() - start) / 1000);
  };
  await timed(() => isInstalled(namespace));
  for (const name of Object.keys(tags)) await repository.released(name);
  for (const name of CHARTS) tags[name] = '2';
  const started = await timed(async () => (await running(namespace)).length === CHARTS.length);

  const unrelated = [];
  for (let sample = 0; sample < SAMPLES; sample++) {
    tags[UNRELATED] = `${sample + 2}`;
    unrelated.push(await timed(async () => tagOf(await repository.get(DEPLOYMENT, UNRELATED)) === tags[UNRELATED]));
    expect(await running(namespace)).toHaveLength(CHARTS.length);
  }
  return { namespace, tags, timed, figures: { started, unrelated, load: loadavg() } };
}

// Each has a suite of its own, so that they run one after the other.
describe('beside 30 running rollouts', () => {
  scenario("another chart's commit lands within a minute, and so does a revert", ['flux'], async (context) => {
    const declare = (chart, target) =>
      new WorkerRollout(chart, 'rollout', { target, steps: [{ pods: 1, hold: Duration.hours(1) }], analysis });
    const running = async (namespace) =>
      (await kube.list(DEPLOYMENT, { namespace, labels: 'cdk8s-rollouts/role=canary' })).map(({ metadata }) =>
        metadata.name.replace(/-canary-.*/, ''),
      );
    const { namespace, tags, timed, figures } = await startFleet(context, declare, running);

    const revert = [];
    for (const name of ['team-9', 'team-19', 'team-29']) {
      tags[name] = '1';
      revert.push(await timed(async () => !(await running(namespace)).includes(name)));
    }

    await context.annotate(JSON.stringify({ ...figures, revert }));
    expect(Math.max(...figures.unrelated)).toBeLessThanOrEqual(60);
    expect(Math.max(...revert)).toBeLessThanOrEqual(60);
  });
});

describe('beside 30 running Canaries', () => {
  scenario("another chart's commit lands within a minute", ['flux', 'flagger'], async (context) => {
    const declare = (chart, target) =>
      new Canary(chart, 'canary', { target, provider: 'kubernetes', port: 80, iterations: 60, analysis });
    const inPhase = (phase) => async (namespace) =>
      (await kube.list(CANARY, { namespace })).filter(({ status }) => status?.phase === phase);
    const isInstalled = async (namespace) => (await inPhase('Initialized')(namespace)).length === CHARTS.length;

    const { figures } = await startFleet(context, declare, inPhase('Progressing'), isInstalled);

    await context.annotate(JSON.stringify(figures));
    expect(Math.max(...figures.unrelated)).toBeLessThanOrEqual(60);
  });
});
