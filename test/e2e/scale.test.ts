import { loadavg } from 'node:os';
import { Chart, Duration } from 'cdk8s';
import { WorkerRollout } from 'cdk8s-rollouts';
import { expect } from 'vitest';
import { DEPLOYMENT, declareDeployment, eventually, kube, PATIENT, scenario, startRepository, tagOf } from './harness';

const CHARTS = Array.from({ length: 30 }, (_, number) => `team-${number}`);
const SAMPLES = 3;

scenario(
  "beside 30 running rollouts, another chart's commit lands in two minutes and a revert acts in one",
  ['flux'],
  async (context) => {
    const repository = await startRepository(context, { hurry: false });
    const { namespace } = repository;
    const tags = Object.fromEntries(['shop', ...CHARTS].map((name) => [name, '1']));
    const synth = () =>
      repository.synth((shop, app) => {
        declareDeployment(shop, tags.shop, {}, 'shop');
        for (const name of CHARTS) {
          const chart = new Chart(app, name, { namespace });
          const target = declareDeployment(chart, tags[name], {}, name);
          const analysis = { interval: Duration.minutes(1), threshold: 1 };
          new WorkerRollout(chart, 'rollout', { target, steps: [{ pods: 1, hold: Duration.hours(1) }], analysis });
        }
      });
    const canaries = async () =>
      (await kube.list(DEPLOYMENT, { namespace, labels: 'cdk8s-rollouts/role=canary' })).map(({ metadata }) =>
        metadata.name.replace(/-canary-.*/, ''),
      );
    /** Seconds from the commit until `check` passes. */
    const timed = async (check) => {
      synth();
      const start = performance.now();
      await repository.push();
      await eventually(check, { ...PATIENT, interval: 1000 });
      return Math.round((performance.now() - start) / 1000);
    };
    synth();
    await repository.push();
    for (const name of Object.keys(tags)) await repository.released(name);

    for (const name of CHARTS) tags[name] = '2';
    const started = await timed(async () => (await canaries()).length === CHARTS.length);
    const figures = { started, unrelated: [], revert: [], load: [] };
    for (let sample = 0; sample < SAMPLES; sample++) {
      tags.shop = `${sample + 2}`;
      figures.unrelated.push(await timed(async () => tagOf(await repository.get(DEPLOYMENT, 'shop')) === tags.shop));

      const name = CHARTS[sample * 10 + 9];
      expect(await canaries()).toHaveLength(CHARTS.length);
      tags[name] = '1';
      figures.revert.push(await timed(async () => !(await canaries()).includes(name)));
      figures.load.push(Number(loadavg()[0].toFixed(1)));

      tags[name] = `${sample + 3}`;
      await timed(async () => (await canaries()).length === CHARTS.length);
    }

    await context.annotate(JSON.stringify(figures));
    expect(Math.max(...figures.unrelated)).toBeLessThanOrEqual(120);
    expect(Math.max(...figures.revert)).toBeLessThanOrEqual(60);
  },
);
