import { ApiObject, Chart, Duration } from 'cdk8s';
import { Canary, GitOpsApp, Metric } from 'cdk8s-rollouts';
import { configMap, deployment, NAMESPACE, PROMETHEUS, SERVICES, serviceAt } from './service';

const app = new GitOpsApp({ cluster: { prometheus: PROMETHEUS }, flux: { path: 'dist', createNamespace: false } });
const analysis = {
  interval: Duration.minutes(1),
  threshold: 3,
  metrics: [Metric.successRate({ min: 99 }), Metric.latency({ max: Duration.millis(500) })],
};

let previous: Chart | undefined;
for (let position = 0; position < SERVICES; position++) {
  const { name, image } = serviceAt(position);
  const chart = new Chart(app, name, { namespace: NAMESPACE });
  new ApiObject(chart, 'config', configMap(name));
  const target = new ApiObject(chart, 'deployment', deployment(name, image));
  const autoscaler = { minReplicas: 2, maxReplicas: 10, cpu: 70 };
  new Canary(chart, 'canary', { target, provider: 'istio', port: 8080, steps: [5, 25, 50], autoscaler, analysis });
  if (process.env.CHAIN && previous) chart.addDependency(previous);
  previous = chart;
}
app.synth();
