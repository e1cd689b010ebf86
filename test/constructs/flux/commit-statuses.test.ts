import { Chart } from 'cdk8s';
import { CommitStatuses, type CommitStatusesProps, KnativeService, ReleaseJob, waive } from 'cdk8s-rollouts';
import { expect, test } from 'vitest';
import { errorsOf, shop, synth } from '../../support/app';

const props: CommitStatusesProps = {
  type: 'github',
  address: 'https://github.example.com/acme/deploy',
  secret: 'git-token',
  root: { name: 'apps' },
};
const container = { image: 'ghcr.io/acme/web:1' };

test('one Kustomization of each chart reports, under a name that holds the environment', () => {
  const { app, chart } = shop({ environment: 'staging' });
  new ReleaseJob(chart, 'migrate', { container });
  const docs = new Chart(app, 'docs', { namespace: 'docs' });
  new KnativeService(docs, 'web', { container });
  app.configure(docs, { namespace: 'team' });
  new CommitStatuses(app, 'statuses', props);

  const { all, one } = synth(app);
  const matchLabels = { 'cdk8s-rollouts/commit-status': 'staging' };
  const labelled = all('Kustomization').filter(({ metadata }) => metadata.labels);
  expect(labelled.map(({ metadata }) => [metadata.name, metadata.labels]).sort()).toEqual([
    ['docs', matchLabels],
    ['shop-verdict', matchLabels],
  ]);
  expect(one('Alert').spec).toMatchObject({
    providerRef: { name: one('Provider').metadata.name },
    eventSources: [
      { name: '*', namespace: 'flux-system', matchLabels },
      { name: '*', namespace: 'team', matchLabels },
      { name: 'apps', namespace: 'flux-system' },
    ],
  });
  expect(one('Provider').spec.commitStatusExpr).toBe(
    'event.involvedObject.name == "apps" && event.involvedObject.namespace == "flux-system" ? ' +
      '"rollouts/staging" : "rollouts/staging/" + event.involvedObject.name',
  );
});

test('Flux 2.8, which posts no failure, gets a warning, and one before 2.7 is refused', () => {
  const on = (version: string) => {
    const { app, chart } = shop({ cluster: { flux: { version } } });
    new KnativeService(chart, 'web', { container });
    new CommitStatuses(app, 'statuses', props);
    return app;
  };
  expect(synth(on('2.8')).warnings).toContain('flux/statuses-drop-failures');
  expect(synth(on('2.9')).warnings).toBe('');
  expect(errorsOf(on('2.6'))).toMatchObject([{ rule: 'gate/unavailable' }]);
});

test('the warning about Flux 2.8 can be waived', () => {
  const { app } = shop({ cluster: { flux: { version: '2.8' } } });
  waive(new CommitStatuses(app, 'statuses', props), 'flux/statuses-drop-failures', 'advance asks the cluster');

  expect(synth(app).warnings).toBe('');
});

test.each(['https://me:secret@github.example.com/acme/deploy', 'https://github.example.com/acme'])(
  'the address %s is refused, and not shown',
  (address) => {
    const { app } = shop();
    new CommitStatuses(app, 'statuses', { ...props, address });
    expect(errorsOf(app)).toMatchObject([{ prop: 'address', value: undefined }]);
  },
);
