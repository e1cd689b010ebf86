import { ApiObject, JsonPatch } from 'cdk8s';
import { KnativeService, Manifests, ReleaseJob, waive } from 'cdk8s-rollouts';
import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { errorsOf, shop, synth } from '../../support/app';
import { deploymentWith, WIDGET_CRD, widget } from '../../support/field-cases';
import { checkoutOf } from '../../support/repository';

const container = { image: 'app:1' };
const misspelt = JsonPatch.add('/spec/template/spec/containers/0/readynessProbe', { tcpSocket: { port: 80 } });

test.for([
  ['an ApiObject', (chart) => new ApiObject(chart, 'web', deploymentWith())],
  ['a KnativeService', (chart) => new KnativeService(chart, 'web', { container })],
  ['a ReleaseJob', (chart) => new ReleaseJob(chart, 'web', { container })],
  ['Manifests', (chart) => new Manifests(chart, 'web', { yaml: stringify(deploymentWith()) })],
])('a misspelt field in the pod template of %s stops the synth', ([, declare]) => {
  const { app, chart } = shop();
  declare(chart).node.findAll().find(ApiObject.isApiObject).addJsonPatch(misspelt);

  expect(errorsOf(app)).toMatchObject([{ rule: 'kubernetes/unknown-field', fix: "Did you mean 'readinessProbe'?" }]);
});

test('a field that is only unknown is written, with a warning', () => {
  const { app, chart } = shop();
  new ApiObject(chart, 'web', deploymentWith({ pod: { schedulingGroup: { podGroupName: 'web' } } }));
  const { one, warnings } = synth(app);

  expect(one('Deployment').spec.template.spec.schedulingGroup).toEqual({ podGroupName: 'web' });
  expect(warnings).toContain('[kubernetes/unknown-field]');
});

test('a waiver lets a misspelt field through', () => {
  const { app, chart } = shop();
  waive(new ApiObject(chart, 'web', deploymentWith({ spec: { replica: 3 } })), 'kubernetes/unknown-field', 'Later');

  expect(errorsOf(app)).toEqual([]);
});

test("custom resources are checked against 'cluster.crds'", () => {
  const { app, chart } = shop({ cluster: { crds: checkoutOf({ 'widget.yaml': WIDGET_CRD }) } });
  new ApiObject(chart, 'web', widget({ size: '1' }));

  expect(errorsOf(app)).toMatchObject([{ rule: 'kubernetes/wrong-type', path: 'shop/web', prop: 'spec.size' }]);
});

test("a 'cluster.crds' that cannot be read is named", () => {
  const { app, chart } = shop({ cluster: { crds: 'no-such-folder' } });
  new ApiObject(chart, 'web', widget({}));

  expect(errorsOf(app)).toMatchObject([{ prop: 'cluster.crds', message: expect.stringContaining('no-such-folder') }]);
});
