// 200 services from one policy, in two environments, spread over several of Flux's controllers.
import { createHash } from 'node:crypto';
import { Chart, Duration, Size } from 'cdk8s';
import * as kplus from 'cdk8s-plus-34';
import { Canary, GitOpsApp, Metric } from 'cdk8s-rollouts';
import { SERVICES, type Service } from './catalog';
import { ENVIRONMENTS, type Settings } from './environments';

/** The policy: how every service runs and is released. */
function deliver(chart: Chart, { name, version }: Service, settings: Settings): void {
  const { steps, minReplicas, maxReplicas, maxLatencyMs } = settings;
  const resources = { cpu: { request: kplus.Cpu.millis(100) }, memory: { limit: Size.mebibytes(256) } };
  const containers = [{ image: `ghcr.io/acme/${name}:${version}`, portNumber: 8080, resources }];
  new Canary(chart, 'canary', {
    target: new kplus.Deployment(chart, 'app', { metadata: { name }, containers }),
    provider: 'istio',
    port: 8080,
    steps,
    autoscaler: { minReplicas, maxReplicas, cpu: 70 },
    analysis: {
      threshold: 3,
      metrics: [Metric.successRate({ min: 99 }), Metric.latency({ max: Duration.millis(maxLatencyMs) })],
    },
  });
}

/** By name, so that a new service moves no other. */
function shardOf(name: string, shards: number): string {
  return `shard${(createHash('sha256').update(name).digest().readUInt32BE() % shards) + 1}`;
}

for (const environment of ENVIRONMENTS) {
  const app = new GitOpsApp({
    environment: environment.name,
    cluster: { prometheus: 'http://prometheus.monitoring:9090' },
  });

  const namespaces = new Chart(app, 'namespaces');
  for (const name of new Set(SERVICES.map(({ team }) => team))) {
    new kplus.Namespace(namespaces, name, { metadata: { name, labels: { 'istio-injection': 'enabled' } } });
  }

  for (const service of SERVICES) {
    const chart = new Chart(app, service.name, { namespace: service.team, labels: { team: service.team } });
    chart.addDependency(namespaces);
    app.configure(chart, { shard: shardOf(service.name, environment.shards) });
    deliver(chart, service, { ...environment.settingsFor(service), ...environment.overrides[service.name] });
  }
  app.synth();
}
