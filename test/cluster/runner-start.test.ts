import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { ReleaseJob, Upgrade } from 'cdk8s-rollouts';
import { expect, test } from 'vitest';
import { checkout } from '../support/shared';
import { enforce, eventually, kube, type Pod, ref } from './harness';
import { sharedCluster } from './harness/cluster';
import { container, mark, type StepDelivery, startSteps } from './harness/steps';

const MINUTES = 60_000;

const commit =
  (version: string, runner = {}, job = {}) =>
  (chart, app) => {
    app.configure(chart, { runner });
    mark(chart, version);
    new ReleaseJob(chart, 'migrate', { container: container('migrate', version), ...job });
  };

/** No quota controller runs here, so this writes the status that admission goes by. */
async function setQuota(namespace: string, hard: Record<string, string>) {
  await kube.apply(ref('v1/Namespace', namespace));
  const quota = await kube.create({ ...ref('v1/ResourceQuota', 'quota', namespace), spec: { hard } });
  await kube.patchStatus(quota, { hard, used: Object.fromEntries(Object.keys(hard).map((key) => [key, '0'])) });
}

/** The verdict waits for five minutes of silence, and then fails with one error event. */
async function expectFailedStart({ flux, namespace, gate }: StepDelivery, cause: RegExp) {
  await flux.waitReady('shop-gate');
  const { job } = await gate();
  await eventually(async () => {
    const events = await kube.list('v1/Event', { namespace });
    const refusal = events.find((one) => one.involvedObject.name === job && one.reason === 'FailedCreate');
    expect(refusal?.message).toMatch(cause);
  });

  flux.setClockAhead(2 * MINUTES);
  await eventually(async () => {
    const { status } = await kube.get(ref('kustomize.toolkit.fluxcd.io/v1/Kustomization', 'shop-gate', namespace));
    expect(Date.parse(status.history[0].lastReconciled)).toBeGreaterThan(Date.now());
    expect((await flux.status('shop-verdict')).message).toContain('not ready according to readyExpr');
  });
  expect(flux.errors).toEqual([]);

  flux.setClockAhead(6 * MINUTES);
  await flux.waitFailed('shop-verdict');
  expect(flux.errors).toMatchObject([{ kustomization: 'shop-verdict', reason: 'HealthCheckFailed' }]);
}

async function runFromRunbook(heading: string, replacements: Record<string, string>) {
  const runbook = readFileSync(join(checkout, 'docs/runbook.md'), 'utf8');
  const [, commands] = new RegExp(`## ${heading}.*?\`\`\`sh\n(.*?)\`\`\``, 's').exec(runbook) ?? [];
  const script = Object.entries(replacements).reduce((text, [from, to]) => text.replaceAll(from, to), commands);
  const { tools, kubeconfig, folder } = sharedCluster();
  const env = { PATH: `${tools}:${process.env.PATH}`, KUBECONFIG: kubeconfig, KUBECACHEDIR: join(folder, 'cache') };
  expect(await promisify(execFile)('sh', ['-ec', script], { env })).toMatchObject({ stderr: '' });
}

test("a runner that a quota keeps from starting fails the verdict, and the runbook's commands open the gate by hand", async () => {
  const cluster = await startSteps();
  const { namespace, flux } = cluster;
  await cluster.passes(commit('1'));
  await setQuota(namespace, { pods: '0' });

  await cluster.commit(commit('2'));
  await expectFailedStart(cluster, /exceeded quota/);
  expect(await cluster.applied()).toBe('1');

  const markByHand = (reason: string) =>
    runFromRunbook('Open the gate by hand', { 'flux-system': namespace, Succeeded: reason });
  await markByHand('Passed');
  await flux.waitReady('shop');
  expect([await cluster.applied(), (await flux.status('shop-verdict')).ready]).toEqual(['2', false]);

  await markByHand('Succeeded');
  await cluster.released();
  expect(cluster.ran()).toEqual([]);
});

test("the runbook's commands run a release Job by hand while the runner cannot start", async () => {
  const cluster = await startSteps();
  const { namespace, flux } = cluster;
  await kube.create(ref('v1/Namespace', namespace));
  await enforce(namespace, {
    resource: '/pods',
    refuses: "!object.metadata.name.startsWith('by-hand')",
    message: 'no runner',
  });
  await cluster.commit(commit('2'));
  await flux.waitReady('shop-gate');
  const jobs = await kube.list('batch/v1/Job', { namespace });
  const { name } = jobs.find(({ metadata }) => metadata.labels?.['cdk8s-rollouts/role'] === 'template').metadata;

  await runFromRunbook('Run a release Job by hand', {
    '-n shop': `-n ${namespace}`,
    'migrate-HASH': name,
    '10m': '1m',
  });

  const { spec } = await kube.get(ref('batch/v1/Job', 'by-hand', namespace));
  expect(spec.template.spec.containers).toMatchObject([container('migrate', '2')]);
  expect(cluster.ran()).toEqual(['migrate']);
});

test('where admission refuses user 65532 the verdict fails, and with runAsNonRoot the runner names no user', async () => {
  const cluster = await startSteps();
  const { namespace, flux, kubelet } = cluster;
  await kube.create(ref('v1/Namespace', namespace));
  await enforce(namespace, {
    resource: '/pods',
    refuses: 'object.spec.?securityContext.?runAsUser.orValue(0) == 65532',
    message: 'the user is out of range',
  });

  await cluster.commit(commit('1'));
  await expectFailedStart(cluster, /the user is out of range/);
  expect(await cluster.applied()).toBeUndefined();

  flux.setClockAhead(0);
  const anyUser = { podSecurityContext: { runAsNonRoot: true } };
  expect(await cluster.passes(commit('1', anyUser, anyUser))).toEqual(['migrate']);
  const runner: Pod = kubelet.history.find(({ process }) => process).pod;
  expect(runner.spec.securityContext.runAsNonRoot).toBe(true);
  expect(JSON.stringify(runner.spec)).not.toContain('runAsUser');
});

test("the runner's defaults pass a quota on requests and limits", async () => {
  const cluster = await startSteps();
  const { namespace } = cluster;
  await setQuota(namespace, {
    ...{ 'requests.cpu': '1', 'requests.memory': '1Gi' },
    ...{ 'limits.cpu': '1', 'limits.memory': '1Gi' },
  });
  const bare = { ...ref('v1/Pod', 'bare', namespace), spec: { containers: [{ name: 'main', image: 'app:1' }] } };
  await eventually(() => expect(kube.create(bare, { dryRun: true })).rejects.toThrow(/must specify limits.cpu/));

  await cluster.passes(
    (chart) => new Upgrade(chart, 'schema', { to: '1', onInstall: 'skip', versions: [{ version: '1' }] }),
  );
  expect(await cluster.gate()).toMatchObject({ reason: 'Succeeded' });
});
