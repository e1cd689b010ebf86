import { Chart, Duration } from 'cdk8s';
import * as kplus from 'cdk8s-plus-34';
import { GitOpsApp, Metric, ReleaseJob, ReplicaRollout } from 'cdk8s-rollouts';
import { expect, test } from 'vitest';
import { readTree, tempFolder } from '../../support/app';

function fleet(outdir: string, firstTag: string) {
  const app = new GitOpsApp({ outdir, cluster: { prometheus: 'http://prometheus.monitoring:9090' } });
  for (let position = 0; position < 200; position++) {
    const name = `service-${position}`;
    const image = `ghcr.io/acme/${name}:${position === 0 ? firstTag : '1.0.0'}`;
    const chart = new Chart(app, name, { namespace: name, disableResourceNameHashes: true });
    const config = new kplus.ConfigMap(chart, 'config', { data: { LOG_LEVEL: 'info', SERVICE: name } });
    const target = new kplus.Deployment(chart, 'web', {
      replicas: 4,
      containers: [{ image, portNumber: 8080, envFrom: [kplus.Env.fromConfigMap(config)] }],
    });
    new ReleaseJob(chart, 'migrate', { container: { image, args: ['migrate'] } });
    const analysis = { interval: Duration.minutes(1), threshold: 3, metrics: [Metric.successRate({ min: 99 })] };
    new ReplicaRollout(chart, 'rollout', { target, port: 8080, steps: [20, 50], analysis });
  }
  app.synth();
  return readTree(outdir);
}

test('200 services with a migration and a rollout are a small tree, and a new tag is a small commit', {
  timeout: 300_000,
}, () => {
  const outdir = tempFolder();
  const [before, after] = ['1.0.0', '1.1.0'].map((tag) => fleet(outdir, tag));
  const paths = Object.keys(before);

  expect(Buffer.byteLength(Object.values(before).join(''))).toBeLessThanOrEqual(5_000_000);
  expect(paths.length).toBeLessThanOrEqual(3400);
  expect(Object.keys(after)).toEqual(paths);
  const touched = paths.filter((path) => before[path] !== after[path]);
  expect(touched).toContainEqual(expect.stringMatching(/^service-0\/release\/deployment\./));
  expect(touched.length).toBeLessThanOrEqual(7);
});
