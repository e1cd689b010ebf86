import { App, Chart, Duration, JsonPatch, Testing } from 'cdk8s';
import { ImageAutomation, KnativeService, ReleaseJob, RolloutAlert, waive } from 'cdk8s-rollouts';
import { describe, expect, test } from 'vitest';
import { errorsOf, shop, synth } from '../../support/app';

const repository = 'ghcr.io/acme/web';
const base = { repository, initialTag: '1.0.0', policy: { semver: '1.x' } };

function automated(props = {}, appProps = {}, image = repository) {
  const { app, chart } = shop(appProps);
  const service = new KnativeService(chart, 'web', { container: { image } });
  return { app, chart, service, automation: new ImageAutomation(chart, 'tags', { ...base, ...props }) };
}

test('the objects have a Kustomization that waits for nothing, and that nothing waits for', () => {
  const { app } = automated({}, { environment: 'eu', flux: { namePrefix: 'team-', dependsOn: [{ name: 'infra' }] } });
  const { one, all, warnings } = synth(app);

  const { spec } = one('Kustomization', 'team-image-automation');
  expect(spec.path).toBe('./dist/eu/flux/images');
  expect([spec.dependsOn, spec.wait]).toEqual([undefined, undefined]);
  expect(JSON.stringify(all('Kustomization').map((other) => other.spec.dependsOn))).not.toContain('image');
  expect(one('ImagePolicy').metadata).toMatchObject({ name: 'team-eu-shop-tags', namespace: 'flux-system' });
  expect(one('ImageUpdateAutomation').spec.policySelector.matchLabels).toEqual(one('ImagePolicy').metadata.labels);
  expect(warnings).toBe('');
});

test('each prop reaches its field, and a JSON patch any other', () => {
  const filterTags = { pattern: '^main-(?P<ts>\\d+)$', extract: '$ts' };
  const { app, automation } = automated(
    {
      policy: { numerical: 'asc' },
      filterTags,
      digestReflectionPolicy: 'Always',
      interval: Duration.minutes(2),
      secret: 'pull',
    },
    { imageUpdates: { branch: 'main', pushBranch: 'images', path: '.' } },
  );
  automation.imageRepository.addJsonPatch(JsonPatch.add('/spec/insecure', true));
  const { one } = synth(app);

  expect(one('ImageRepository').spec).toEqual({
    image: repository,
    interval: '2m',
    secretRef: { name: 'pull' },
    insecure: true,
  });
  expect(one('ImagePolicy').spec).toEqual({
    ...{ imageRepositoryRef: { name: 'shop-tags' }, policy: { numerical: { order: 'asc' } } },
    ...{ filterTags, digestReflectionPolicy: 'Always', interval: '2m' },
  });
  expect(one('ImageUpdateAutomation').spec).toMatchObject({
    update: { path: './' },
    git: { checkout: { ref: { branch: 'main' } }, push: { branch: 'images' } },
  });
});

test.each([
  [{ repository: `${repository}:1.0.0` }, {}, 'repository'],
  [{ initialTag: 'not a tag' }, {}, 'initialTag'],
  [{ policy: {} }, {}, 'policy'],
  [{ policy: { semver: '1.x', numerical: 'asc' } }, {}, 'policy'],
  [{ filterTags: { pattern: '^(?!dev)' } }, {}, 'filterTags.pattern'],
  [{ filterTags: { pattern: '^(main' } }, {}, 'filterTags.pattern'],
  [{ filterTags: { pattern: '(?i)^(?P<ts>\\d+)', extract: '$ts_x' } }, {}, 'filterTags.extract'],
  [{}, { flux: { source: { kind: 'OCIRepository', name: 'apps' } } }, 'imageUpdates.source'],
  [{}, { imageUpdates: { path: 'dist' } }, 'imageUpdates.path'],
  [{}, { imageUpdates: { path: 'other' } }, 'imageUpdates.path'],
])('%j with %j is refused at %s', (props, appProps, prop) => {
  expect(errorsOf(automated(props, appProps).app).map((error) => error.prop)).toEqual([prop]);
});

test('two automations of one repository are refused', () => {
  const { app } = automated();
  new ImageAutomation(app, 'again', base);

  expect(errorsOf(app)).toMatchObject([{ rule: 'images/duplicate-automation', path: 'again' }]);
});

test('a plain App, which has no lock, is refused', () => {
  const chart = new Chart(new App(), 'shop');
  new ImageAutomation(chart, 'web', base);

  expect(() => Testing.synth(chart)).toThrow(/needs GitOpsApp/);
});

test('a mistyped repository shows as an image with no tag and an automation with no image, until waived', () => {
  const { app, chart } = automated({ repository: 'ghcr.io/acme/wbe' });

  const { warnings } = synth(app);
  expect(warnings).toContain("shop/web, container.image = 'ghcr.io/acme/web' [images/untagged]");
  expect(warnings).toMatch(/shop\/tags, .*\[images\/unused\]\n.*\n {2}Fix: Did you mean 'ghcr.io\/acme\/web'\?/);

  for (const rule of ['images/untagged', 'images/unused']) waive(chart, rule, 'On purpose');
  expect(synth(app).warnings).toBe('');
});

test('an automation whose image has a tag everywhere says to remove it', () => {
  expect(synth(automated({}, {}, `${repository}:1.0.0`).app).warnings).toContain('Remove the tag');
});

describe('a RolloutAlert', () => {
  test('covers the charts of its scope', () => {
    const { app, chart } = shop();
    new Chart(app, 'other');
    new RolloutAlert(app, 'all', { provider: 'slack' });
    new RolloutAlert(chart, 'own', { provider: 'slack' });
    const { one } = synth(app);

    const names = (alert) => one('Alert', alert).spec.eventSources.map(({ name }) => name);
    expect(names('all')).toEqual(['other', 'other-gate', 'shop', 'shop-gate']);
    expect(names('shop-own')).toEqual(['shop', 'shop-gate']);
  });

  test('reports every error, and with a second Alert the recovery of each verdict', () => {
    const { app, chart } = shop();
    new Chart(app, 'other');
    new ReleaseJob(chart, 'migrate', { container: { image: 'ghcr.io/acme/migrate:1' } });
    new RolloutAlert(app, 'all', { provider: 'slack', eventMetadata: { cluster: 'eu-1' } });
    const { one } = synth(app);
    const both = { providerRef: { name: 'slack' }, eventMetadata: { cluster: 'eu-1' } };
    const sources = (...names) => names.map((name) => ({ kind: 'Kustomization', name, namespace: 'flux-system' }));

    expect(one('Alert', 'all').spec).toEqual({
      ...both,
      eventSeverity: 'error',
      eventSources: sources('other', 'other-gate', 'shop', 'shop-gate', 'shop-verdict'),
    });
    expect(one('Alert', 'all-recovery').spec).toEqual({
      ...both,
      eventSeverity: 'info',
      eventSources: sources('shop-verdict'),
      inclusionList: ['^Health check passed', '^Reconciliation finished'],
    });
  });

  test('is one Alert where no chart has a runner', () => {
    const { app } = shop();
    new RolloutAlert(app, 'all', { provider: 'slack' });

    expect(synth(app).all('Alert')).toMatchObject([{ metadata: { name: 'all' } }]);
  });
});
