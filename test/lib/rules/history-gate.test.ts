import { Chart, Duration } from 'cdk8s';
import {
  KnativeRollout,
  KnativeService,
  KnativeUpgrade,
  Metric,
  ReleaseJob,
  ReplicaRollout,
  Task,
  Upgrade,
  type UpgradeProps,
  WorkerRollout,
} from 'cdk8s-rollouts';
import { describe, expect, test } from 'vitest';
import { type Define, declare, findingsOf, hpa, KEEP, manifest, planOf, service, web } from '../commands/plan/commits';

const analysis = { interval: Duration.minutes(1), threshold: 2, metrics: [Metric.successRate({ min: 99 })] };
const worker = (chart: Chart, object = web()) =>
  new WorkerRollout(chart, 'rollout', {
    target: declare(chart, object),
    steps: [{ pods: 1 }],
    analysis: { ...analysis, metrics: [Metric.promql({ name: 'up', query: 'up', min: 1 })] },
  });
const other = (chart: Chart) => new Chart(chart.node.root, 'other', { namespace: 'shop' });

describe('an Upgrade', () => {
  const run = (script: string) => Task.job({ image: 'db:1', command: [script] });
  const [one, two, three] = ['1', '2', '3'].map((version) => ({ version, upgrade: run(`up-${version}`) }));
  const schema =
    (to: string, versions: UpgradeProps['versions'], more: Partial<UpgradeProps> = {}, id = 'schema'): Define =>
    (chart) =>
      new Upgrade(chart, id, { to, onInstall: 'run', versions, ...more });
  const atTwo = schema('2', [one, two]);

  test('goes up, and drops versions that are behind, quietly', () => {
    expect(findingsOf(atTwo, schema('3', [one, two, three]))).toEqual([]);
    expect(findingsOf(atTwo, schema('3', [two, three]))).toEqual([]);
    expect(findingsOf(schema('3', [two, three]), schema('3', [one, two, three]))).toEqual([]);
  });

  test('cannot drop the version that was its target', () => {
    expect(planOf(atTwo, schema('1', [one])).findings).toMatchObject([
      {
        rule: 'history/version-dropped',
        severity: 'error',
        fix: expect.stringMatching(/First, set to: '1' .*'down'.* drop version 2/),
      },
    ]);
    expect(findingsOf(atTwo, schema('3', [three]))).toEqual(['error version-dropped']);
  });

  test('goes down only by declared tasks', () => {
    expect(planOf(atTwo, schema('1', [one, two])).findings).toMatchObject([
      { rule: 'history/no-path-to-version', severity: 'error', fix: "Declare them, or set 'to' back to '2'." },
    ]);
    expect(findingsOf(atTwo, schema('1', [one, { ...two, down: {} }]))).toEqual([]);
  });

  test.each([
    ['edited', { ...one, upgrade: run('other') }, []],
    ['put in', { version: '1.5', upgrade: run('other') }, [one]],
  ])('has a finished version %s only with the checksum that the fix names', (_, changed, before) => {
    const { findings } = planOf(atTwo, schema('2', [...before, changed, two]));
    expect(findings).toMatchObject([{ rule: 'history/version-edited', severity: 'error' }]);

    const accept = /accept: '(\w+)'/.exec(findings[0].fix)?.[1];
    expect(findingsOf(atTwo, schema('2', [...before, { ...changed, accept }, two]))).toEqual([]);
  });

  test('can edit a version above its target or below its baseline, and give any a new tag', () => {
    const edited = (version: string) => ({ version, upgrade: run('other') });
    expect(findingsOf(schema('2', [one, two, three]), schema('2', [one, two, edited('3')]))).toEqual([]);
    expect(
      findingsOf(schema('2', [one, two], { baseline: '1' }), schema('2', [edited('1'), two], { baseline: '1' })),
    ).toEqual([]);
    expect(
      findingsOf(atTwo, schema('2', [one, { version: '2', upgrade: Task.job({ image: 'db:2', command: ['up-2'] }) }])),
    ).toEqual([]);
  });

  test('is renamed or moved only with a baseline', () => {
    expect(findingsOf(atTwo, schema('2', [one, two], {}, 'tables'))).toEqual(['error upgrade-starts-over']);
    expect(findingsOf(atTwo, (chart, app) => atTwo(other(chart), app))).toEqual(['error upgrade-starts-over']);
    expect(findingsOf(atTwo, schema('2', [one, two], { baseline: '2' }, 'tables'))).toEqual([]);
  });
});

describe('a KnativeUpgrade', () => {
  const knative =
    (from: string, to: string, allowDowngrade?: boolean): Define =>
    (chart) =>
      new KnativeUpgrade(chart, 'knative', { from, to, allowDowngrade });

  test('walks the minors quietly, up and down', () => {
    expect(findingsOf(knative('1.18', '1.18'), knative('1.18', '1.22'))).toEqual([]);
    expect(findingsOf(knative('1.18', '1.22'), knative('1.22', '1.18', true))).toEqual([]);
  });

  test('must have a way from the version that the base has', () => {
    expect(findingsOf(knative('1.18', '1.18'), knative('1.20', '1.22'))).toEqual(['error no-path-to-version']);
    expect(findingsOf(knative('1.18', '1.22'), knative('1.18', '1.20'))).toEqual(['error no-path-to-version']);
  });
});

describe('a chart', () => {
  test('cannot rename a Secret that serves, since its gate prunes before it waits', () => {
    const using =
      (name: string, ...declared: string[]): Define =>
      (chart) => {
        for (const one of declared) declare(chart, manifest('v1/Secret', one, { stringData: { a: '1' } }));
        worker(chart, web({ pod: { volumes: [{ name: 'a', secret: { secretName: name } }] } }));
      };
    expect(findingsOf(using('a', 'a'), using('b', 'b'))).toEqual(['error removed-while-in-use']);
    expect(findingsOf(using('a', 'a'), using('b', 'a', 'b'))).toEqual([]);
    expect(findingsOf(using('b', 'a', 'b'), using('b', 'b'))).toEqual([]);
  });

  test('cannot gain a dependency together with the change that it should order', () => {
    const both =
      (image: string, isOrdered: boolean): Define =>
      (chart) => {
        declare(chart, web({ image }));
        const db = other(chart);
        new ReleaseJob(db, 'migrate', { container: { image } });
        if (isOrdered) chart.addDependency(db);
      };
    expect(findingsOf(both('web:1', false), both('web:2', true))).toEqual(['error dependency-added-with-change']);
    expect(findingsOf(both('web:1', false), both('web:1', true))).toEqual([]);
    expect(findingsOf(both('web:1', true), both('web:2', true))).toEqual([]);
  });

  test('takes a workload over only with its pods unchanged', () => {
    const elsewhere: Define = (chart) => declare(other(chart), web({ metadata: KEEP }));
    expect(findingsOf(elsewhere, (chart) => worker(chart, web({ image: 'web:2' })))).toEqual([
      'error moved-with-change',
    ]);
    expect(findingsOf(elsewhere, (chart) => declare(chart, web({ image: 'web:2' })))).toEqual([
      'error moved-with-change',
    ]);
    expect(findingsOf(elsewhere, (chart) => worker(chart))).toEqual([]);
  });
});

describe('a rollout', () => {
  const six = (image?: string) => web({ image, spec: { replicas: 6 } });
  const plain =
    (image?: string): Define =>
    (chart) =>
      [six(image), service()].map((object) => declare(chart, object));
  const withOwnService: Define = (chart) =>
    new ReplicaRollout(chart, 'rollout', { target: declare(chart, six()), port: 80, steps: [25], analysis });
  const withService: Define = (chart) =>
    new ReplicaRollout(chart, 'rollout', {
      target: declare(chart, six()),
      service: declare(chart, service()),
      steps: [25],
      analysis,
    });

  test("is added to a live Deployment with that Deployment's own Service", () => {
    expect(planOf(plain(), withOwnService).findings).toMatchObject([
      { rule: 'history/service-loses-pods', fix: expect.stringContaining("as 'service'") },
    ]);
    expect(findingsOf(plain(), withService)).toEqual([]);
  });

  test("hands 'replicas' to an autoscaler quietly, since the runner keeps the pods", () => {
    expect(findingsOf(plain(), (chart, app) => [withService(chart, app), declare(chart, hpa(6, 10))])).toEqual([]);
  });

  test('is removed only with its Service kept and its pods unchanged', () => {
    expect(findingsOf(withOwnService, (chart) => declare(chart, six()))).toEqual(['error rollout-removed']);
    expect(findingsOf(withService, plain('web:2'))).toEqual(['warning rollout-removed']);
    expect(findingsOf(withOwnService, plain())).toEqual([]);
  });
});

test('a KnativeRollout is removed quietly only if the chart keeps a runner, which can roll it back', () => {
  const knative =
    (...parts: ('rollout' | 'job')[]): Define =>
    (chart) => {
      const target = new KnativeService(chart, 'web', { container: { image: 'web:1' } });
      if (parts.includes('job')) new ReleaseJob(chart, 'migrate', { container: { image: 'db:1' } });
      if (!parts.includes('rollout')) return;
      const metrics = [Metric.promql({ name: 'up', query: 'up', min: 1 })];
      new KnativeRollout(chart, 'rollout', { target, steps: [10], analysis: { ...analysis, metrics } });
    };

  expect(planOf(knative('rollout'), knative()).findings).toMatchObject([
    { rule: 'history/rollout-removed', severity: 'warning', fix: expect.stringContaining("'rollouts status'") },
  ]);
  expect(findingsOf(knative('rollout', 'job'), knative('job'))).toEqual([]);
});
