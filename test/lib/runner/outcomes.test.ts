import { expect, test } from 'vitest';
import type { FakeCluster } from './fake/cluster';
import { clusterAt, measure, replicaAt } from './scenarios';

const [first, second, third] = [1, 2, 3].map((version) => replicaAt(version));
const WEB = 'apps/deployments/shop/web';

test('the ledger keeps the verdict of each release, and when a passed one was replaced', async () => {
  const cluster = await clusterAt(first);
  let errors = 5;
  measure(cluster, () => errors);
  await cluster.deliver(second);
  errors = 0;
  await cluster.deliver(third);

  const [replaced, rejected, current] = cluster.ledger.outcomes;
  expect(Object.keys(replaced)).toEqual(['job', 'uid', 'revision', 'at', 'until']);
  expect(replaced.until < rejected.at).toBe(true);
  expect(rejected.failure).toMatch(/errors/);
  expect(Object.keys(current)).toEqual(['job', 'uid', 'revision', 'at']);
  expect(current.job).toBe(cluster.job.metadata.name);
});

async function replacedWith(status: (cluster: FakeCluster) => object) {
  const cluster = await clusterAt(first);
  measure(cluster, () => 0);
  await cluster.pass(300_000);
  cluster.api.update(WEB, { status: status(cluster) });
  cluster.push(second);
  await cluster.until(() => cluster.ledger.outcomes[0].until !== undefined);
  return cluster.ledger.outcomes[0];
}

const available = (status: string, cluster: FakeCluster, secondsAfterVerdict: number) => {
  const time = new Date(Date.parse(cluster.ledger.outcomes[0].at) + secondsAfterVerdict * 1000);
  return [{ type: 'Available', status, lastTransitionTime: time.toISOString() }];
};

test('a release that broke after its verdict is recorded as failed by the runner that replaces it', async () => {
  const outcome = await replacedWith((cluster) => ({
    availableReplicas: 0,
    conditions: available('False', cluster, 60),
  }));
  expect(outcome.failure).toBe('Deployment shop/web: 0 of 4 pods are available');
});

test('a fault of the last moments is recorded, but not as a failure', async () => {
  const outcome = await replacedWith((cluster) => ({
    availableReplicas: 1,
    conditions: available('False', cluster, 290),
  }));
  expect(outcome).toMatchObject({ unhealthy: 'Deployment shop/web: 1 of 4 pods are available' });
  expect(outcome.failure).toBeUndefined();
});

test('a release that broke and recovered is recorded as healthy from its recovery', async () => {
  const outcome = await replacedWith((cluster) => ({ conditions: available('True', cluster, 100) }));
  expect(Date.parse(outcome.recoveredAt) - Date.parse(outcome.at)).toBe(100_000);
});
