import { Chart } from 'cdk8s';
import { KnativeUpgrade } from 'cdk8s-rollouts';
import { expect, test } from 'vitest';
import { shop, synth } from '../../support/app';
import { faultsOf, knativeService } from '../flagger/fixtures';
import { gateJobOf, planOf } from '../gate/fixtures';

function appWith(props = {}, more = (_chart) => {}) {
  const { app, chart } = shop();
  new KnativeUpgrade(chart, 'knative', { from: '1.17', to: '1.22', ...props });
  more(chart);
  return app;
}

test('Git holds the end state: the Operator, and after it the resources, and after those what depends on the chart', () => {
  const { one } = synth(
    appWith({ eventing: {} }, (chart) => {
      const apps = new Chart(chart.node.root, 'apps', { namespace: 'apps' });
      apps.addDependency(chart);
      knativeService(apps);
    }),
  );
  const before = (name) => [...new Set(one('Kustomization', name).spec.dependsOn.map(({ name }) => name))];

  expect(one('HelmRelease').spec.chart.spec).toMatchObject({ chart: 'knative-operator', version: '1.22.3' });
  expect([one('KnativeServing').spec, one('KnativeEventing').spec]).toEqual([{ version: '1.22' }, { version: '1.22' }]);
  expect(before('shop-knative-resources-gate')).toEqual(['shop', 'shop-gate']);
  expect(before('apps-gate')).toContain('shop-knative-resources');
});

test("the Operator's release is never pruned, since its CRDs would go with it", () => {
  expect(synth(appWith()).one('HelmRelease').metadata.annotations).toEqual({
    'kustomize.toolkit.fluxcd.io/prune': 'disabled',
  });
});

test.for([
  [{ serving: { spec: { config: { gc: { 'min-non-active-revisions': '2' } } } } }],
  [{ operator: { values: { a: 1 } } }],
])('a change of settings is a new gate, so that it can mend a failed one: %j', ([props]) => {
  expect(gateJobOf(appWith(props))).not.toBe(gateJobOf(appWith()));
});

test("a change of 'to' is no change of settings", () => {
  expect(planOf(appWith({ to: '1.19' })).steps[0].settings).toBe(planOf(appWith()).steps[0].settings);
});

test('users can add minors to the table, and replace its entries', () => {
  const versions = [
    { version: '1.23', operator: '1.23.4', kubernetes: '1.34' },
    { version: '1.24', operator: '1.24.1', kubernetes: '1.35' },
  ];

  const { releases } = planOf(appWith({ from: '1.22', to: '1.24', versions })).steps[0];

  expect(releases.map(({ operator }) => operator)).toEqual(['1.22.3', '1.23.4', '1.24.1']);
});

test.for([
  [/^upgrade\/unknown-version to$/, { to: '1.40' }],
  [/^upgrade\/unknown-version from$/, { from: '1.2' }],
  [/^upgrade\/version-order to$/, { to: '1.16' }],
  [/ to$/, { to: 1.2 }],
  [/ serving.spec$/, { serving: { spec: { version: '1.22' } } }],
  [/ versions\[0\]$/, { versions: [{ version: '1.24', operator: '1.23.0', kubernetes: '1.35' }] }],
  [/ props$/, { serving: false }],
])('synth refuses with %s', ([fault, props]) => {
  expect(faultsOf(appWith(props))).toEqual([expect.stringMatching(fault)]);
});

test('a Knative Service in the chart that installs Knative is refused', () => {
  expect(faultsOf(appWith({}, knativeService))).toEqual([expect.stringContaining('gate/first-install-deadlock')]);
});
