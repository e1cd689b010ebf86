import { JsonPatch } from 'cdk8s';
import { waive } from 'cdk8s-rollouts';
import { expect, test } from 'vitest';
import { enforce } from './harness';
import { historyFromNow, useStandIns } from './scenarios/environment';
import { install } from './scenarios/rollouts';
import { knative, replacingWorker, worker } from './scenarios/workloads';

const start = useStandIns();

test('a candidate that the API server cannot read is rejected at once, with the reason', async () => {
  const environment = await start();
  const { delivery } = environment;
  const web = await install(environment, worker);
  const refusalOf = async (field: string, value: unknown) => {
    await delivery.commit((chart) => {
      worker.define(environment, { tag: '2' })(chart);
      chart.node.findChild('web').addJsonPatch(JsonPatch.add(`/spec/template/spec/containers/0/${field}`, value));
      waive(chart, 'kubernetes/unknown-field', 'The runner has to meet a field that synth would refuse');
    });
    return delivery.refused();
  };
  const twice = ['a', 'b'].map((value) => ({ name: 'MODE', value }));

  expect(await refusalOf('readinesProbe', { tcpSocket: { port: 80 } })).toMatch(
    /was rolled back: .*readinesProbe: field not declared in schema/s,
  );
  expect(await refusalOf('env', twice)).toMatch(/was rolled back: .*duplicate entries for key \[name="MODE"\]/s);
  expect(delivery.kubelet.logs()).not.toMatch(/failed \(500\).*retrying/);
  await web.settledOn('1');
});

test.for([
  { kind: replacingWorker, resource: 'apps/deployments', incomplete: 0 },
  { kind: knative, resource: 'serving.knative.dev/services', incomplete: 1 },
])(
  '$kind.name: once admission refuses the serving image, a good version is promoted and a bad one rolled back',
  async ({ kind, resource, incomplete }) => {
    const environment = await start();
    const { delivery } = environment;
    const web = await install(environment, kind);
    const ban = (tag: string) =>
      enforce(delivery.namespace, {
        resource,
        refuses: `object.spec.template.spec.containers.exists(c, c.image.endsWith(':${tag}'))`,
        message: `tag ${tag} is banned`,
      });
    const history = await historyFromNow(environment);

    await ban('1');
    await web.commit({ tag: '2' });
    await delivery.released();
    await web.settledOn('2');

    await ban('2');
    await web.commit({ tag: 'bad' });
    expect(await delivery.refused()).toMatch(/^rollout was rolled back: success rate/);
    await web.loadIs({ 2: kind.whole });
    expect(await history(/could not be restored in full: .*tag 2 is banned/s)).toHaveLength(incomplete);

    const loads = web.loadsFromNow();
    await web.commit({ tag: '3' });
    await delivery.released();
    await web.settledOn('3');
    expect(loads().filter((load) => 'bad' in load)).toEqual([]);
    expect(await history(/has passed every step/)).toHaveLength(2);
  },
);
