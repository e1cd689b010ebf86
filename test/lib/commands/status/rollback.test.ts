import { join } from 'node:path';
import { Task, Upgrade } from 'cdk8s-rollouts';
import { expect, test } from 'vitest';
import { readCharts } from '../../../../lib/commands/shared/output';
import { SKIPPED } from '../../../../lib/protocol/ledger';
import { container } from '../../runner/workloads';
import { scene as repository, shopAt } from '../rollback/scene';
import { scene } from './scene';

test('a rollback is shown as held, and nothing that it skips as run or passed', async () => {
  const { folder, release, run } = repository();
  const [first] = [1, 2].map((version) =>
    release((chart, app) => {
      shopAt(version)(chart, app);
      const versions = ['1', '2'].map((one) => ({ version: one, upgrade: Task.job(container(one)) }));
      new Upgrade(chart, 'schema', { to: String(version), onInstall: 'run', versions });
    }),
  );
  await run();
  const cluster = scene(readCharts({ environment: 'default', root: join(folder, 'dist') })[0]);
  const { ledger, candidate, chart, look } = cluster;
  ledger.upgrades.schema = { state: 'Stable', version: '2', passed: [] };
  ledger.rollouts.rollout = { rejected: [{ candidate, reason: 'errors', at: '' }] };
  expect((await look()).state).not.toBe('failed');

  ledger.tasks['job/migrate'] = { done: [{ id: SKIPPED, checksum: Object(chart.runner.plan.steps[0]).task.checksum }] };
  cluster.mark('Succeeded');
  for (const kustomization of [cluster.release, cluster.verdict]) cluster.applied(kustomization);
  expect(await look()).toMatchObject({
    state: 'promoted',
    detail: `It is held at a rollback to ${first.slice(0, 7)}.`,
    rolledBackTo: first,
    parts: [
      { name: 'migrate', detail: 'was skipped by a rollback' },
      { name: 'schema', state: 'promoted', detail: 'stays at 2 in a rollback' },
      { name: 'rollout', detail: 'is restored, with no canary' },
    ],
  });
});
