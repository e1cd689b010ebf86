// Knative Serving and Eventing, taken to 1.22 one minor at a time. A cluster with no Knative gets 1.22 at once.
import { Chart } from 'cdk8s';
import { GitOpsApp, KnativeService, KnativeUpgrade } from 'cdk8s-rollouts';

const app = new GitOpsApp();

const platform = new Chart(app, 'platform', { namespace: 'knative-operator' });
new KnativeUpgrade(platform, 'knative', {
  from: '1.17',
  to: '1.22',
  serving: {
    spec: {
      ingress: { kourier: { enabled: true } },
      config: { network: { 'ingress-class': 'kourier.ingress.networking.knative.dev' } },
    },
  },
  eventing: {},
});

// Flux applies this only once Knative is ready at 1.22.
const shop = new Chart(app, 'shop', { namespace: 'shop' });
shop.addDependency(platform);
new KnativeService(shop, 'web', { container: { image: 'ghcr.io/acme/web:1.4.0', port: 8080 } });

app.synth();
