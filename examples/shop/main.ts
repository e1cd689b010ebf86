// A shop in two charts. Run `npm run synth`, and read the result in dist/.
import { Chart, Duration, Size } from 'cdk8s';
import * as kplus from 'cdk8s-plus-34';
import { Canary, GitOpsApp, KnativeRoute, Metric, ReleaseJob } from 'cdk8s-rollouts';

const app = new GitOpsApp({ cluster: { prometheus: 'http://prometheus.monitoring:9090' } });

// The API: its migration runs first, and then Flagger moves mesh traffic to the new version while it stays healthy.
const orders = new Chart(app, 'orders', { namespace: 'orders' });
new kplus.Namespace(orders, 'namespace', { metadata: { name: 'orders', labels: { 'istio-injection': 'enabled' } } });

const image = 'ghcr.io/acme/api:2.1.0';
const database = kplus.Secret.fromSecretName(orders, 'database', 'database');

new ReleaseJob(orders, 'migrate', {
  container: { image, command: ['migrate', 'up'], env: { DATABASE_URL: { secret: database, key: 'url' } } },
  timeout: Duration.minutes(15),
});

const api = new kplus.Deployment(orders, 'api', {
  metadata: { name: 'api' },
  containers: [
    {
      image,
      portNumber: 8080,
      envVariables: { DATABASE_URL: database.envValue('url') },
      resources: { cpu: { request: kplus.Cpu.millis(250) }, memory: { limit: Size.mebibytes(256) } },
    },
  ],
});

new Canary(orders, 'canary', {
  target: api,
  provider: 'istio',
  port: 8080,
  steps: [5, 25, 50],
  autoscaler: { minReplicas: 2, maxReplicas: 10, cpu: 70 },
  analysis: {
    interval: Duration.minutes(1),
    threshold: 3,
    metrics: [Metric.successRate({ min: 99 }), Metric.latency({ max: Duration.millis(500) })],
  },
});

// The storefront: two versions on Knative, each with a URL of its own. It changes only after the API is promoted.
const shop = new Chart(app, 'shop', { namespace: 'shop' });
shop.addDependency(orders);

const env = { API_URL: 'http://api.orders:8080' };
new KnativeRoute(shop, 'web', {
  traffic: [
    { tag: 'stable', percent: 90, container: { image: 'ghcr.io/acme/web:1.3.2', port: 8080, env } },
    { tag: 'candidate', percent: 10, container: { image: 'ghcr.io/acme/web:1.4.0', port: 8080, env } },
  ],
});

app.synth();
