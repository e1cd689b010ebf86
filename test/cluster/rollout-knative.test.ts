import type { Chart } from 'cdk8s';
import { KnativeFrontEnd, KnativeRollout } from 'cdk8s-rollouts';
import { expect, test } from 'vitest';
import { KNATIVE_SERVICE, type KnativeServiceObject, ref } from './harness';
import { openRollout, useStandIns } from './scenarios/environment';
import { install } from './scenarios/rollouts';
import { analysisOf, knative, knativeService, watchAll } from './scenarios/workloads';

const start = useStandIns();

const textOf = (traffic = []) =>
  traffic.map(({ tag, revisionName = 'latest', percent }) => `${tag}=${revisionName}:${percent}`).join(' ');

test('a step counts once the ingress has it, and the tags of a front end always lead to a ready revision', async () => {
  let isHeld = true;
  const environment = await start({
    app: { cluster: { knative: { ingress: 'istio' } } },
    knative: { programs: (traffic) => !(isHeld && traffic.some(({ percent }) => percent === 10)) },
  });
  const { delivery } = environment;
  const splits = [];
  watchAll<KnativeServiceObject>(environment, KNATIVE_SERVICE, ([service]) => {
    if (textOf(service.spec.traffic) !== splits.at(-1)) splits.push(textOf(service.spec.traffic));
  });
  const define = (tag) => (chart: Chart) => {
    const target = knativeService(chart, { tag });
    new KnativeRollout(chart, 'rollout', {
      target,
      steps: [10, 100],
      analysis: analysisOf(environment, { requestMetrics: {} }),
    });
    new KnativeFrontEnd(chart, 'front', {
      ...{ target, provider: 'istio', gateways: ['istio-system/public'], hosts: ['shop.example.com'] },
      match: [{ tag: 'candidate', cookie: { name: 'trial', value: 'yes' } }],
    });
  };
  await delivery.commit(define('1'));
  await delivery.released();

  await delivery.commit(define('2'));
  const held = await openRollout(
    environment,
    ({ phase, waiting }) => phase === 'analysing' && waiting?.includes('Ingress'),
  );
  expect(held).toMatchObject({ step: 0, share: 0, passedRounds: 0 });
  isHeld = false;
  await delivery.released();

  await delivery.commit(define('cannot-start'));
  expect(await delivery.refused()).toContain('revision web-00003 cannot start');
  expect(splits).toEqual([
    'stable=latest:100 candidate=latest:0',
    'stable=web-00001:100 candidate=web-00001:0',
    'stable=web-00001:100 candidate=web-00002:0',
    'stable=web-00001:90 candidate=web-00002:10',
    'stable=web-00001:0 candidate=web-00002:100',
    'stable=latest:100 candidate=latest:0',
    'stable=web-00002:100 candidate=web-00002:0',
  ]);
});

test('a revert is held while `latestRevision` would mean the rejected revision, and a fix goes through', async () => {
  // The third revision is the one that the rollback makes of the old template.
  const environment = await start({ knative: { fails: (revision) => revision === 'web-00003' } });
  const { delivery } = environment;
  const web = await install(environment, knative);
  await web.commit({ tag: 'bad' });
  await delivery.refused();
  await web.settledOn('1');

  const loads = web.loadsFromNow();
  await web.commit({ tag: '1' });
  expect(await delivery.refused()).toContain('this commit would send all traffic to web-00002');
  await web.commit({ tag: '2' });
  await delivery.released();
  await web.settledOn('2');
  expect(loads().filter((load) => 'bad' in load)).toEqual([]);

  const { metadata } = await delivery.kube.get(ref(KNATIVE_SERVICE, 'web', delivery.namespace));
  const managers = metadata.managedFields.filter(({ subresource }) => !subresource).map(({ manager }) => manager);
  expect(managers).toEqual(['kustomize-controller']);
});
