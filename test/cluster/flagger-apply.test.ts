import { Chart } from 'cdk8s';
import * as kplus from 'cdk8s-plus-34';
import { Canary, GitOpsApp } from 'cdk8s-rollouts';
import { expect, test } from 'vitest';
import { declareEverything } from '../constructs/flagger/everything';
import { ISTIO } from '../constructs/flagger/fixtures';
import { CELLS } from '../constructs/flagger/table';
import { synth } from '../support/app';
import { eventually, freshNamespace, kube, ref } from './harness';

async function objectsOf(declare: (chart: Chart) => void) {
  const app = new GitOpsApp();
  const namespace = await freshNamespace('flagger');
  declare(new Chart(app, 'shop', { namespace }));
  return synth(app).objects.filter(({ metadata }) => metadata.namespace === namespace);
}

/** Controllers write status in between, so this compares all but that. */
async function expectStableApply(object) {
  const declared = ({ spec, metadata: { generation, labels } }) => ({ spec, generation, labels });
  const first = await kube.apply(object);
  expect(first.spec, object.metadata.name).toMatchObject(object.spec);
  const second = await kube.apply(object);
  expect(declared(second), object.metadata.name).toEqual(declared(first));
  if (object.apiVersion.startsWith('flagger.app/'))
    expect(second.metadata.resourceVersion).toBe(first.metadata.resourceVersion);
}

test('the API server takes all that each provider can do, and a second apply changes nothing', async () => {
  const cells = CELLS.filter(({ works }) => works);
  const objects = await objectsOf((chart) => {
    for (const [position, { props }] of cells.entries()) {
      const target = { kind: props.provider === 'knative' ? 'Service' : 'Deployment', name: `api-${position}` };
      new Canary(chart, target.name, { target, analysis: { threshold: 3 }, ...props } as never);
    }
  });
  expect(objects).toHaveLength(cells.length);
  for (const object of objects) await expectStableApply(object);
});

test('the API server takes every prop of every construct, and a second apply changes nothing', async () => {
  const objects = await objectsOf(declareEverything);
  expect(new Set(objects.map(({ kind }) => kind)).size).toBe(8);
  for (const object of objects) await expectStableApply(object);
});

test("an apply leaves an idle target at zero, and the real HPA brings it back to the author's size", async () => {
  const objects = await objectsOf((chart) => {
    const containers = [{ image: 'ghcr.io/acme/api:2.1.0', portNumber: 8080 }];
    const target = new kplus.Deployment(chart, 'api', { metadata: { name: 'api' }, replicas: 3, containers });
    new Canary(chart, 'canary', { ...ISTIO, target });
  });
  const api = ref('apps/v1/Deployment', 'api', objects[0].metadata.namespace);
  const scale = (replicas: number) => kube.patch(api, { spec: { replicas } }, { fieldManager: 'flagger' });
  const replicas = async () => (await kube.get(api)).spec.replicas;

  for (const object of objects.filter(({ kind }) => kind === 'Deployment')) await kube.apply(object);
  await scale(0);
  for (const object of objects) await kube.apply(object);
  expect(await replicas()).toBe(0);

  await scale(1);
  await eventually(async () => expect(await replicas()).toBe(3));
});
