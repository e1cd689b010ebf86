// A/B testing by any header or cookie, with an Istio VirtualService and with a Gateway API HTTPRoute.
import { Chart } from 'cdk8s';
import { GitOpsApp, KnativeFrontEnd, KnativeRoute } from 'cdk8s-rollouts';

const app = new GitOpsApp({ cluster: { knative: { ingress: 'istio' } } });
const chart = new Chart(app, 'checkout', { namespace: 'checkout' });

const checkout = new KnativeRoute(chart, 'checkout', {
  // Users come through a front end, so the tags need no public hosts.
  visibility: 'cluster-local',
  traffic: [
    { tag: 'stable', percent: 100, container: { image: 'ghcr.io/acme/checkout:2.8.0' } },
    { tag: 'candidate', percent: 0, container: { image: 'ghcr.io/acme/checkout:3.0.0' } },
  ],
});

new KnativeFrontEnd(chart, 'browsers', {
  target: checkout,
  provider: 'istio',
  gateways: ['istio-system/public'],
  hosts: ['checkout.example.com'],
  match: [{ tag: 'candidate', cookie: { name: 'experiment', value: 'one-page' } }],
});

new KnativeFrontEnd(chart, 'apps', {
  target: checkout,
  provider: 'gatewayapi:v1',
  gatewayRefs: [{ name: 'api', namespace: 'gateways' }],
  hosts: ['api.example.com'],
  match: [{ tag: 'candidate', headers: { 'X-App-Version': { prefix: '9.' } } }],
});

app.synth();
