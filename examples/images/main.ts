import { ApiObject, Chart } from 'cdk8s';
import { GitOpsApp, ImageAutomation, KnativeService, RolloutAlert } from 'cdk8s-rollouts';

// Staging takes each new tag at once. Production gets the same tags as pull requests.
for (const environment of ['staging', 'production']) {
  const app = new GitOpsApp({
    environment,
    imageUpdates: { pushBranch: environment === 'production' ? 'production-images' : undefined },
  });
  const shop = new Chart(app, 'shop', { namespace: 'shop' });

  // The revision's name derives from this image, so Flux changes only the lock, and CI synthesizes.
  new KnativeService(shop, 'web', { container: { image: 'ghcr.io/acme/web' }, revision: { hash: true } });
  new ImageAutomation(app, 'web', { repository: 'ghcr.io/acme/web', initialTag: '1.4.0', policy: { semver: '1.x' } });

  // Nothing derives from this one, so Flux changes the output too.
  new ApiObject(shop, 'search', {
    apiVersion: 'helm.toolkit.fluxcd.io/v2',
    kind: 'HelmRelease',
    metadata: { name: 'search' },
    spec: {
      interval: '10m',
      chartRef: { kind: 'OCIRepository', name: 'search' },
      values: { image: { repository: 'registry.acme.example:5000/search' } },
    },
  });
  new ImageAutomation(app, 'search', {
    repository: 'registry.acme.example:5000/search',
    initialTag: 'main-1767225600',
    policy: { numerical: 'asc' },
    filterTags: { pattern: '^main-(?P<time>[0-9]+)$', extract: '$time' },
    secret: 'acme-registry',
  });

  new RolloutAlert(app, 'rollouts', { provider: 'slack', eventMetadata: { environment } });
  app.synth();
}
