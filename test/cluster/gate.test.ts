import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ApiObject, Chart, Duration, JsonPatch } from 'cdk8s';
import { Canary, ReleaseJob, Task, Upgrade } from 'cdk8s-rollouts';
import { expect, test } from 'vitest';
import { parse, parseAllDocuments } from 'yaml';
import { runnerBundle } from '../../lib/synth/gate/bundle';
import { CLUSTER, ISTIO, workload } from '../constructs/flagger/fixtures';
import { configMap } from '../constructs/gate/fixtures';
import { fluxBuild } from './flux-build';
import { eventually, kube, ref } from './harness';
import { container, mark, startSteps, step } from './harness/steps';

test('release Jobs run in order around the release, once for each change of themselves or their config', async () => {
  const cluster = await startSteps();
  const commit =
    ({ tag = '1', level = 'info', release = `${tag} ${level}` } = {}) =>
    (chart) => {
      const settings = configMap(chart, 'settings', { level });
      const marked = mark(chart, release);
      new ReleaseJob(chart, 'smoke', { container: container('smoke'), when: 'after', triggers: [marked] });
      new ReleaseJob(chart, 'migrate', { container: container('migrate', tag) });
      const env = { LEVEL: { configMap: settings, key: 'level' } };
      new ReleaseJob(chart, 'config', { container: { ...container('config'), env } });
    };
  const seen = [];
  for (const name of ['migrate', 'config', 'smoke']) {
    cluster.behaviour.set(name, async ({ env }) => {
      seen.push([name, env.LEVEL, await cluster.applied()].filter(Boolean).join(', '));
      return 0;
    });
  }
  const run = async (options?) => {
    await cluster.passes(commit(options));
    return seen.splice(0);
  };

  expect(await run()).toEqual(['migrate', 'config, info', 'smoke, 1 info']);
  expect(await run({ tag: '2' })).toEqual(['migrate, 1 info', 'smoke, 2 info']);
  expect(await run({ tag: '2', level: 'debug' })).toEqual(['config, debug, 2 info', 'smoke, 2 debug']);
  expect(await run({ tag: '2', level: 'debug', release: 'other' })).toEqual(['smoke, other']);
});

test('a return to the last released version runs no release Job, even after a retry; a retry alone runs it again', async () => {
  const cluster = await startSteps();
  const commit = (version) => (chart) => {
    mark(chart, version);
    new ReleaseJob(chart, 'migrate', { container: container('migrate', version) });
    new ReleaseJob(chart, 'check', { container: container(`check-${version}`) });
  };
  const retry = { lock: [{ type: 'retry', name: 'shop/check' }] } as const;
  cluster.behaviour.set('check-2', () => 1);
  await cluster.passes(commit('1'));

  expect(await cluster.refusal(commit('2'))).toMatch(/^check failed: .*rollouts retry shop\/check/);
  expect(cluster.ran()).toEqual(['migrate', 'check-2']);
  await cluster.refusal(commit('2'), retry);
  expect([cluster.ran(), await cluster.applied()]).toEqual([['check-2'], '1']);

  expect(await cluster.passes(commit('1'))).toEqual([]);
  expect(await cluster.passes(commit('1'), retry)).toEqual(['check-1']);
});

test('a failed Job blocks other changes until it is removed, and has to be retried if it comes back the same', async () => {
  const cluster = await startSteps();
  const withJob = (release: string, tag?: string) => (chart) => {
    mark(chart, release);
    new ReleaseJob(chart, 'other', { container: container('other') });
    if (tag) new ReleaseJob(chart, 'migrate', { container: container('migrate', tag) });
  };
  await cluster.passes(withJob('1', '1'));
  cluster.behaviour.set('migrate', () => 1);
  await cluster.refusal(withJob('2', '2'));
  cluster.behaviour.clear();
  expect(cluster.ran()).toEqual(['migrate']);

  expect(await cluster.refusal(withJob('fix', '2'))).toContain('migrate');
  expect(await cluster.passes(withJob('fix'))).toEqual([]);
  expect(await cluster.applied()).toBe('fix');
  expect(await cluster.refusal(withJob('3', '2'))).toContain('rollouts retry');
  expect(await cluster.passes(withJob('3', '3'))).toEqual(['migrate']);
});

test('a Job whose pod never starts fails with its cause, and a commit that fixes it passes', async () => {
  const cluster = await startSteps();
  const commit = (options) => (chart) => new ReleaseJob(chart, 'migrate', options);
  const env = { URL: { secret: 'misspelt', key: 'url' } };

  const stuck = commit({ container: { ...container('migrate'), env }, startTimeout: Duration.seconds(2) });
  expect(await cluster.refusal(stuck)).toMatch(/^migrate failed: its pod did not start within 2s: .*misspelt/);

  expect(await cluster.passes(commit({ container: container('migrate') }))).toEqual(['migrate']);
});

test("a chart that depends on a Canary waits until this very release is promoted, whatever the Canary's status says", async () => {
  const cluster = await startSteps({ app: { cluster: CLUSTER } });
  const { namespace, flux } = cluster;
  const commit = (version) => (chart, app) => {
    const target = workload(chart);
    target.addJsonPatch(JsonPatch.replace('/spec/template/spec/containers/0/image', `ghcr.io/acme/api:${version}`));
    mark(chart, version);
    new Canary(chart, 'canary', { ...ISTIO, target });
    const front = new Chart(app, 'front', { namespace });
    front.addDependency(chart);
    mark(front, version);
  };
  // What Flagger does at the end of an analysis.
  const promote = async () => {
    const { spec } = await kube.get(ref('apps/v1/Deployment', 'api', namespace));
    const labels = { app: 'api-primary' };
    const template = { ...spec.template, metadata: { ...spec.template.metadata, labels } };
    const primary = ref('apps/v1/Deployment', 'api-primary', namespace);
    await kube.apply({ ...primary, spec: { selector: { matchLabels: labels }, template } });
    await kube.patchStatus(ref('flagger.app/v1beta1/Canary', 'api', namespace), { phase: 'Succeeded' });
  };
  await cluster.commit(commit('1'));
  await eventually(promote);
  await cluster.released('front');

  await cluster.commit(commit('2'));
  const logged = (text) => eventually(() => expect(cluster.kubelet.logs()).toContain(text));
  await logged('api-primary: it runs another version');
  expect([await cluster.applied(), await cluster.applied('front')]).toEqual(['2', '1']);
  expect([(await cluster.gate()).reason, flux.errors]).toEqual(['Passed', []]);

  const reports = (phase) => {
    const status = { phase, lastAppliedSpec: 'new', lastPromotedSpec: 'old' };
    return kube.patchStatus(ref('flagger.app/v1beta1/Canary', 'api', namespace), status);
  };
  await reports('Progressing');
  await logged('its phase is Progressing');
  await reports('Failed');
  expect(await cluster.refused()).toContain('Flagger has rolled it back');
  expect(flux.errors).toMatchObject([{ kustomization: 'shop-verdict' }]);
  expect(await cluster.applied('front')).toBe('1');

  await promote();
  await cluster.released();
  await cluster.released('front');
  expect(await cluster.applied('front')).toBe('2');
});

test("the runner's account may do what its plan names and nothing else, and its script outlives Flux's substitution", async () => {
  const cluster = await startSteps();
  const { namespace, folder } = cluster;
  await cluster.passes((chart) => {
    const [patched, awaited] = ['patched', 'awaited', 'other'].map((name) => configMap(chart, name, { on: 'yes' }));
    const pre = [
      Task.patch(patched, { data: { on: 'no' } }),
      Task.waitFor(awaited, { field: 'data.on', equals: 'no' }),
    ];
    const metadata = { name: 'control', annotations: { home: '${HOME}' } };
    new ApiObject(chart, 'control', { apiVersion: 'v1', kind: 'ServiceAccount', metadata });
    const upgrade = step('up', { args: ['${HOME}'] });
    new Upgrade(chart, 'schema', { to: '1', onInstall: 'skip', versions: [{ version: '1', pre, upgrade }] });
  });
  const runner = await kube.asServiceAccount('shop-gate', namespace);
  const named = async (role) =>
    (await kube.list('batch/v1/Job', { namespace, labels: `cdk8s-rollouts/role=${role}` }))[0];
  const [gate, template] = [await named('gate'), await named('template')];

  const rulesOf = async (client) => {
    const review = { apiVersion: 'authorization.k8s.io/v1', kind: 'SelfSubjectRulesReview', spec: { namespace } };
    const path = '/apis/authorization.k8s.io/v1/selfsubjectrulesreviews';
    const { status } = await client.request('POST', path, { body: review });
    return status.resourceRules.flatMap(({ resources, resourceNames = ['*'], verbs }) =>
      resources.flatMap((resource) => resourceNames.map((name) => `${resource}/${name}: ${verbs.join(' ')}`)),
    );
  };
  const everyones = await rulesOf(await kube.asServiceAccount('default', namespace));
  expect((await rulesOf(runner)).filter((rule) => !everyones.includes(rule)).sort()).toEqual(
    [
      'configmaps/awaited: get',
      'configmaps/patched: get patch',
      'configmaps/shop-ledger: create get patch update',
      'events/*: create list',
      'pods/*: list',
      'pods/log/*: get',
      `jobs/${template.metadata.name}: get`,
      `jobs/${gate.metadata.name}: get`,
      'jobs/shop-task: create delete get patch',
      'kustomizations/shop-gate: get',
      'kustomizations/shop: get',
      'kustomizations/status/shop-gate: patch',
    ].sort(),
  );

  const map = (name, within = namespace) => ref('v1/ConfigMap', name, within);
  const flux = (name) => ref('kustomize.toolkit.fluxcd.io/v1/Kustomization', name, namespace);
  const { selector: _selector, ...spec } = template.spec;
  const job = (name) => ({ ...ref('batch/v1/Job', name, namespace), spec });
  const requests = {
    'read another object': () => runner.get(map('other')),
    'read its ledger in another namespace': () => runner.get(map('shop-ledger', 'default')),
    'read a Secret': () => runner.get(ref('v1/Secret', 'patched', namespace)),
    'list ConfigMaps': () => runner.list('v1/ConfigMap', { namespace }),
    'list pods in another namespace': () => runner.list('v1/Pod', { namespace: 'default' }),
    'delete a pod': () => runner.delete(ref('v1/Pod', 'any', namespace)),
    'patch what it only waits for': () => runner.patch(map('awaited'), { data: { on: 'no' } }),
    'delete what it patches': () => runner.delete(map('patched')),
    'delete its ledger': () => runner.delete(map('shop-ledger')),
    'apply another ConfigMap': () => runner.apply(map('new')),
    'apply another Job': () => runner.apply(job('other')),
    'create another Job': () => runner.create(job('other')),
    "patch its gate's spec": () => runner.patch(flux('shop-gate'), { spec: { suspend: true } }),
    "patch the release's status": () => runner.patchStatus(flux('shop'), { lastAppliedRevision: 'other' }),
    'start a template': () => runner.patch(template, { spec: { suspend: false } }),
  };
  for (const [what, request] of Object.entries(requests)) {
    await expect(request(), what).rejects.toMatchObject({ code: 403 });
  }
  await runner.patch(map('patched'), { data: { on: 'no' } });

  const kustomization = parse(readFileSync(join(folder, 'dist/flux/kustomization.shop-gate.yaml'), 'utf8'));
  kustomization.spec.postBuild = { substitute: { HOME: 'replaced', name: 'replaced' } };
  const { code, stdout, stderr } = await fluxBuild(join(folder, 'dist/shop/gate'), kustomization);
  expect(code, stderr).toBe(0);
  const built = parseAllDocuments(stdout).flatMap((document) => document.toJS() ?? []);
  expect(built.find(({ metadata }) => metadata.name === 'control').metadata.annotations.home).toBe('replaced');
  expect(runnerBundle()).toMatch(/\$\{\w+\}/);
  expect(built.flatMap(({ data }) => data?.['runner.js'] ?? [])).toEqual([runnerBundle()]);
  expect(stdout).toContain('${HOME}');
  expect(Buffer.byteLength(runnerBundle())).toBeLessThan(200_000);
});
