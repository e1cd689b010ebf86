import { Chart, Duration } from 'cdk8s';
import { GatewayRollout, Metric, ReleaseJob, ReplicaRollout, Task, Upgrade, WorkerRollout } from 'cdk8s-rollouts';
import { expect, test } from 'vitest';
import { editLock, type LockEdit, readLock } from '../../../../lib/lock';
import { composeTree } from '../../../../lib/synth/stored/compose';
import { runnerOf, withDecisions } from '../../../../lib/synth/stored/runner';
import { splitTree } from '../../../../lib/synth/stored/split';
import { tempFolder } from '../../../support/app';
import { synthIn } from '../../../support/checkout';
import { route, service } from '../../../support/routes';
import { container, deployment } from '../../runner/workloads';

function define(chart, app) {
  const analysis = {
    interval: Duration.seconds(5),
    threshold: 2,
    metrics: [Metric.promql({ name: 'e', query: 'e{pod=~"{{ pods }}"}', max: 1 })],
  };
  const steps = [{ percent: 20, pause: true }, 50];
  new ReplicaRollout(chart, 'rollout', {
    target: deployment(chart, 'api', 1, 4),
    port: 8080,
    steps,
    analysis: { ...analysis, smokeTests: Task.job(container('try')) },
  });
  const smoked = { ...analysis, smokeTests: Task.job(container('smoke')) };
  const routed = { target: deployment(chart, 'web', 1, 4), service: service(chart), route: route(chart, 'route', {}) };
  new GatewayRollout(chart, 'routed', { ...routed, steps: [5], analysis: smoked });
  new WorkerRollout(chart, 'worker', { target: deployment(chart, 'queue', 1, 4), steps: [{ pods: 1 }], analysis });
  new ReleaseJob(chart, 'migrate', { container: container('migrate') });
  new ReleaseJob(chart, 'smoke', { container: container('smoke'), when: 'after' });
  new Upgrade(chart, 'schema', {
    to: '1',
    onInstall: 'run',
    versions: [{ version: '1', upgrade: Task.job(container('up')) }],
  });
  app.configure(chart, {
    runner: { serviceAccountAnnotations: { role: 'metrics' }, env: { HTTPS_PROXY: 'http://proxy' } },
  });
  const [before, after] = ['before', 'after'].map((name) => new Chart(app, name, { namespace: 'shop' }));
  chart.addDependency(before);
  after.addDependency(chart);
}

function synthWith(edits: LockEdit[]) {
  const folder = tempFolder();
  if (edits.length > 0) editLock(folder, undefined, edits);
  return { files: synthIn(folder, define), lock: readLock(folder, undefined) };
}

test('a stored chart takes retries and promotions, and gives them up, in the bytes that synth gives', () => {
  const plain = synthWith([]);
  const [{ version }] = runnerOf(splitTree(plain.files).charts.get('shop')).plan.rollouts;
  const retry = (name: string): LockEdit => ({ type: 'retry', name: `shop/${name}` });
  const promote = (candidate: string, more: object) =>
    ({ type: 'promote', name: 'shop/rollout', candidate, ...more }) as LockEdit;
  const edits = [
    ['migrate', 'smoke', 'schema', 'routed', 'worker'].map(retry),
    [promote(version, {})],
    [retry('rollout'), promote(`${version}-1`, { full: true })],
  ];

  for (const decided of edits.map(synthWith)) {
    expect(decided.files).not.toEqual(plain.files);
    for (const [from, to] of [
      [plain, decided],
      [decided, plain],
    ]) {
      const tree = splitTree(from.files);
      const charts = new Map([...tree.charts].map(([name, chart]) => [name, withDecisions(chart, to.lock)]));
      expect(Object.fromEntries(composeTree({ ...tree, charts }))).toEqual(Object.fromEntries(to.files));
    }
  }
});
