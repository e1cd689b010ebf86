// A/B testing by Knative's own header: a request with `Knative-Serving-Tag: beta` reaches the beta, and no other does.
import { Chart } from 'cdk8s';
import { GitOpsApp, KnativeRoute } from 'cdk8s-rollouts';

const app = new GitOpsApp({ cluster: { knative: { features: { 'tag-header-based-routing': 'enabled' } } } });
const chart = new Chart(app, 'search', { namespace: 'search' });

new KnativeRoute(chart, 'search', {
  tagHeaderRouting: true,
  traffic: [
    { version: 'v3', percent: 100, container: { image: 'ghcr.io/acme/search:3.4.0' } },
    { version: 'v4', percent: 0, tag: 'beta', container: { image: 'ghcr.io/acme/search:4.0.0-beta.2' } },
  ],
});

app.synth();
