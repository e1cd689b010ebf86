// Flux keeps the image of a custom resource up to date, although this package knows nothing of its kind.
import { Chart } from 'cdk8s';
import { GitOpsApp, ImageAutomation, Manifests } from 'cdk8s-rollouts';

const app = new GitOpsApp();
const chart = new Chart(app, 'models', { namespace: 'models' });
const repository = 'ghcr.io/acme/ranker';

// The image gets the tag that the lock has, and not the one in the YAML.
new Manifests(chart, 'ranker', { path: 'model.yaml', lockImages: [repository] });
new ImageAutomation(chart, 'ranker-image', { repository, initialTag: '1.0.0', policy: { semver: '1.x' } });

app.synth();
