import { type App, Chart, Duration } from 'cdk8s';
import * as kplus from 'cdk8s-plus-34';
import { addPreStopSleep, Metric, ReleaseJob, ReplicaRollout } from 'cdk8s-rollouts';

/** A service in a namespace of its own, whose runner migrates and then runs a canary. */
export function addGatedService(app: App, name: string, image: string): void {
  const chart = new Chart(app, name, { namespace: name, disableResourceNameHashes: true });
  const config = new kplus.ConfigMap(chart, 'config', { data: { LOG_LEVEL: 'info', SERVICE: name } });
  const target = new kplus.Deployment(chart, 'web', {
    replicas: 4,
    containers: [{ image, portNumber: 8080, envFrom: [kplus.Env.fromConfigMap(config)] }],
  });
  addPreStopSleep(target);
  new ReleaseJob(chart, 'migrate', { container: { image, args: ['migrate'] } });
  const analysis = { interval: Duration.minutes(1), threshold: 3, metrics: [Metric.successRate({ min: 99 })] };
  new ReplicaRollout(chart, 'rollout', { target, port: 8080, steps: [20, 50], analysis });
}
