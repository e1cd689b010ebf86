import { Duration } from 'cdk8s';
import { Canary } from 'cdk8s-rollouts';
import { expect } from 'vitest';
import { deployment } from '../cluster/harness/manifests';
import { rulesIn } from '../support/rules';
import {
  CANARY,
  DEPLOYMENT,
  declareDeployment,
  eventually,
  image,
  KNATIVE_SERVICE,
  kube,
  PATIENT,
  ref,
  scenario,
  startRepository,
  trafficByTag,
} from './harness';

// Each scenario applies what a rule refuses, as Flux would, and sees the harm that the rule foretells.

const asFlux = { fieldManager: 'kustomize-controller' };

async function onKnative(context, { canary: more = {}, analysis = {}, traffic = undefined }) {
  const { namespace, get } = await startRepository(context);
  const service = (tag) => ({
    ...ref(KNATIVE_SERVICE, 'web', namespace),
    spec: { template: { spec: { containers: [{ image: image(tag) }] } }, traffic },
  });
  const targetRef = { apiVersion: 'serving.knative.dev/v1', kind: 'Service', name: 'web' };
  const canary = {
    ...ref(CANARY, 'web', namespace),
    spec: {
      provider: 'knative',
      targetRef,
      analysis: { interval: '10s', threshold: 2, stepWeights: [50], ...analysis },
      ...more,
    },
  };
  const reaches = (phase) => eventually(async () => (await get(CANARY, 'web')).status?.phase === phase, PATIENT);
  await kube.apply(service('1'), asFlux);
  await kube.apply(canary, asFlux);
  await reaches('Initialized');
  await kube.apply(service('2'), asFlux);
  return { namespace, reaches, rules: rulesIn([service('2'), canary]) };
}

const warnings = async (namespace) =>
  (await kube.list('v1/Event', { namespace }))
    .flatMap(({ type, message }) => (type === 'Warning' ? message : []))
    .join('\n');

scenario(
  'on Knative, skipAnalysis reports success while the old revision has all traffic',
  ['flagger', 'knative'],
  async (context) => {
    const { namespace, reaches, rules } = await onKnative(context, { canary: { skipAnalysis: true } });
    await reaches('Succeeded');
    // Two more of Flagger's ticks.
    await new Promise((resolve) => setTimeout(resolve, 25_000));

    expect(await trafficByTag(namespace)).toEqual({ 1: 100 });
    expect(rules).toContain('flagger/knative-option');
  },
);

scenario(
  'on Knative, a gradual promotion asks for a split that Knative refuses',
  ['flagger', 'knative'],
  async (context) => {
    const { namespace, reaches, rules } = await onKnative(context, {
      analysis: { stepWeights: [30], stepWeightPromotion: 10 },
    });
    await reaches('Promoting');

    await eventually(async () => expect(await warnings(namespace)).toMatch(/Traffic targets sum to \d+, want 100/));
    expect(rules).toContain('flagger/knative-option');
  },
);

scenario(
  'on Knative, traffic in Git gives a new revision everything with no analysis',
  ['flagger', 'knative'],
  async (context) => {
    const { namespace, rules } = await onKnative(context, { traffic: [{ latestRevision: true, percent: 100 }] });

    await eventually(async () => expect(await warnings(namespace)).toContain('traffic spec invalid'));
    expect(await trafficByTag(namespace)).toEqual({ 2: 100 });
    expect(rules).toContain('flagger/knative-traffic-in-git');
  },
);

scenario("'replicas: 0' in Git lets a promotion take production down to no pods", ['flagger'], async (context) => {
  const { namespace, get } = await startRepository(context);
  const target = (tag) => deployment('web', namespace, image(tag), { replicas: 0 });
  const targetRef = { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' };
  const analysis = { interval: '10s', threshold: 2, iterations: 2 };
  const canary = {
    ...ref(CANARY, 'web', namespace),
    spec: { provider: 'kubernetes', targetRef, service: { port: 80 }, analysis },
  };
  const reaches = (phase) => eventually(async () => (await get(CANARY, 'web')).status?.phase === phase, PATIENT);
  await kube.apply(target('1'), asFlux);
  await kube.apply(canary, asFlux);
  await reaches('Initialized');

  await kube.apply(target('2'), asFlux);
  await reaches('Progressing');
  await kube.apply(target('2'), asFlux);
  await reaches('Succeeded');

  expect((await get(DEPLOYMENT, 'web-primary')).spec.replicas).toBe(0);
  expect(rulesIn([target('2'), canary])).toContain('flagger/replicas-in-git');
});

scenario(
  'a Canary that is pruned with its target stays, and one that goes a commit earlier does not',
  ['flux', 'flagger'],
  async (context) => {
    const repository = await startRepository(context);
    const names = async (type) =>
      (await kube.list(type, { namespace: repository.namespace })).map(({ metadata }) => metadata.name);
    const define = (workloads, canaries) => (chart) => {
      for (const name of workloads) {
        const target = declareDeployment(chart, '1', {}, name);
        const analysis = { interval: Duration.seconds(10), threshold: 1 };
        if (canaries.includes(name))
          new Canary(chart, `${name}-canary`, { target, provider: 'kubernetes', port: 80, iterations: 1, analysis });
      }
    };
    await repository.commit(define(['apart', 'together'], ['apart', 'together']));
    await repository.released();

    await repository.commit(define(['apart'], []));

    await eventually(async () => expect(await names(DEPLOYMENT)).toEqual(['apart', 'together-primary']), PATIENT);
    // Flagger has had at least as long for this one, and gets two more ticks.
    await new Promise((resolve) => setTimeout(resolve, 25_000));
    expect(await names(CANARY)).toEqual(['together']);
    expect(await names(DEPLOYMENT)).toEqual(['apart', 'together-primary']);
  },
);
