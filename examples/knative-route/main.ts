// A 90/10 split that is held in Git whole, so that a new cluster rebuilds it.
import { Chart } from 'cdk8s';
import { GitOpsApp, KnativeRoute, type KnativeRouteVersion } from 'cdk8s-rollouts';

const app = new GitOpsApp();
const chart = new Chart(app, 'docs', { namespace: 'docs' });

const docs = (release: string): KnativeRouteVersion => ({
  container: { image: `ghcr.io/acme/docs:${release}`, readinessProbe: { httpGet: { path: '/healthz' } } },
  autoscaling: { minScale: 1, maxScale: 20 },
});

new KnativeRoute(chart, 'docs', {
  traffic: [
    { tag: 'stable', percent: 90, ...docs('6.0.0') },
    { tag: 'candidate', percent: 10, ...docs('7.0.0') },
  ],
  // This one served until the last commit. The next commit can delete it.
  drained: [docs('5.2.1')],
});

app.synth();
