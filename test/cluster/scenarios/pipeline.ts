import { execFile } from 'node:child_process';
import { appendFileSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { ApiObject, Chart, Duration, JsonPatch } from 'cdk8s';
import { GitOpsApp, type GitOpsAppProps, ReleaseJob } from 'cdk8s-rollouts';
import { expect } from 'vitest';
import type { Advanced } from '../../../lib/commands/advance/result';
import { ROLLOUTS } from '../../support/cli';
import { commitAll } from '../../support/git';
import { Client, type Cluster, eventually, type KubeObject, ref, startKubelet, tagOf } from '../harness';
import { deployment } from '../harness/manifests';

// One scenario for the stand-in Flux and for the real one: staging, then prod-eu, then prod-us, each a cluster.

export const ENVIRONMENTS = ['staging', 'prod-eu', 'prod-us'] as const;
export type Environment = (typeof ENVIRONMENTS)[number];

const KUSTOMIZATION = 'kustomize.toolkit.fluxcd.io/v1/Kustomization';
/** The migration of this image fails in prod-eu, and nowhere else. */
const FAILS_IN_EU = 'v3';

export interface PipelineOptions {
  readonly clusters: Readonly<Record<Environment, Cluster>>;
  /** The same in each cluster, for Flux's objects and the app's. */
  readonly namespace: string;
  /** A Git checkout. */
  readonly folder: string;
  readonly soakSeconds: number;
  /** The least time between two commits. */
  readonly tickMs: number;
  /** How long one step of the scenario may take. */
  readonly patienceMs: number;
  readonly flux?: GitOpsAppProps['flux'];
  /** How often a runner looks at its cluster. @default - the product's own pace */
  readonly pollMs?: number;
  /** The flags from which `advance` takes its evidence, and the variables that they need. @default - the contexts */
  readonly evidence?: { readonly flags: readonly string[]; readonly env: NodeJS.ProcessEnv };
  declare?(app: GitOpsApp): void;
  /** Gives the last commit to Flux in every cluster. */
  push(revision: string): Promise<void>;
}

export type Pipeline = Awaited<ReturnType<typeof startPipeline>>;

/**
 * An app of four charts: `web` has an image and a migration, `config` a ConfigMap, `old` is there to be deleted, and
 * `busy` changes with every commit.
 */
export async function startPipeline(options: PipelineOptions) {
  const { clusters, namespace, folder, soakSeconds, pollMs } = options;
  const source = { image: 'v1', setting: 'a', hasOld: true, count: 0, isFrozen: false, follows: true };
  const stages = await Promise.all(ENVIRONMENTS.map((name) => watchStage(name, clusters[name], namespace)));
  const kubeconfig = mergedKubeconfig(clusters);
  const contexts = [`--kubeconfig=${kubeconfig}`, ...ENVIRONMENTS.map((name) => `--context=${name}=${name}-cluster`)];
  writeFileSync(join(folder, 'cdk8s.yaml'), 'app: node main.js\n');

  const synthOne = (environment: Environment, before: Environment | undefined): void => {
    const freezes =
      source.isFrozen && environment === 'prod-us' ? [{ from: '2020-01-01', to: '2999-01-01' }] : undefined;
    const poll = JsonPatch.add('/spec/template/spec/containers/0/env/-', {
      name: 'ROLLOUTS_POLL_MS',
      value: `${pollMs}`,
    });
    const app = new GitOpsApp({
      environment,
      follows:
        before && source.follows ? { environments: [before], soak: Duration.seconds(soakSeconds), freezes } : undefined,
      outdir: join(folder, 'dist'),
      flux: { namespace, path: 'dist', ...options.flux },
      runner: { patches: pollMs ? [poll] : [] },
    });
    const chart = (name: string): Chart => new Chart(app, name, { namespace });
    const workload = (scope: Chart, name: string, image: string) =>
      new ApiObject(scope, name, { ...deployment(name, '', image), metadata: { name } });
    const configMap = (name: string, value: string) =>
      new ApiObject(chart(name), name, { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name }, data: { value } });

    const [web, image] = [chart('web'), `registry.invalid/web:${source.image}`];
    workload(web, 'web', image);
    new ReleaseJob(web, 'migrate', { container: { image, command: ['migrate'] } });
    configMap('config', source.setting);
    configMap('busy', String(source.count));
    if (source.hasOld) workload(chart('old'), 'old', 'registry.invalid/old:v1');
    options.declare?.(app);
    app.synth();
  };

  const synth = (): void => {
    // Synth reads the lock from the working directory.
    const cwd = process.cwd();
    process.chdir(folder);
    try {
      for (const [position, environment] of ENVIRONMENTS.entries()) synthOne(environment, ENVIRONMENTS[position - 1]);
    } finally {
      process.chdir(cwd);
    }
  };

  const rollouts = (...args: string[]) => {
    const { tools, folder: state } = clusters.staging;
    const env = {
      PATH: `${tools}${delimiter}${process.env.PATH}`,
      KUBECACHEDIR: join(state, 'cache'),
      ...options.evidence?.env,
    };
    // Not synchronous, since the stand-ins and the Git host live in this process.
    return new Promise<{ status: unknown; stdout: string; stderr: string }>((resolve) => {
      execFile(process.execPath, [ROLLOUTS, ...args], { cwd: folder, env }, (error, stdout, stderr) =>
        resolve({ status: error?.code ?? 0, stdout, stderr }),
      );
    });
  };

  let latest: readonly Advanced[] = [];
  const log: string[] = [];
  const advance = async (): Promise<void> => {
    const { status, stdout, stderr } = await rollouts(
      'advance',
      '--format=json',
      ...(options.evidence?.flags ?? contexts),
    );
    if (status === 2) throw new Error(stderr);
    latest = JSON.parse(stdout).environments;
    const time = new Date().toISOString().slice(11, 19);
    const lines = latest.flatMap(({ environment, moved, waiting, errors }) => [
      ...moved.map(({ chart, change, evidence }) => `${time} ${environment} ${chart} ${change}: ${evidence.join(' ')}`),
      ...waiting.map(({ chart, reason }) => `${time} ${environment} ${chart} waits: ${reason}`),
      ...errors.map((error) => `${time} ${environment} error: ${error}`),
    ]);
    log.push(...lines);
    if (process.env.ROLLOUTS_PIPELINE_LOG) appendFileSync(process.env.ROLLOUTS_PIPELINE_LOG, `${lines.join('\n')}\n`);
  };

  /** A commit that changes `busy` and whatever else `source` says, and then one for what `advance` has moved. */
  const tick = async (): Promise<void> => {
    const pause = sleep(options.tickMs);
    source.count++;
    synth();
    commitAll(folder);
    await advance();
    await options.push(commitAll(folder));
    await pause;
  };

  return {
    source,
    stages,
    contexts,
    log,
    soakMs: soakSeconds * 1000,
    synth,
    advance,
    rollouts,
    /** Goes on committing and advancing until `check` no longer throws. */
    async until(check: () => unknown): Promise<void> {
      const deadline = Date.now() + options.patienceMs;
      for (;;) {
        await tick();
        try {
          return void (await check());
        } catch (error) {
          if (Date.now() >= deadline) throw error;
        }
      }
    },
    /** Why the last `advance` held a chart back. */
    causes: (environment: Environment, chart: string): string[] =>
      latest
        .flatMap((one) => (one.environment === environment ? one.waiting : []))
        .flatMap((one) => (one.chart === chart ? one.cause : [])),
    stop: () => Promise.all(stages.map(({ stop }) => stop())),
  };
}

/** Runs a cluster's pods, and notes when it first had each version: `web v2`, `config b`, `busy 7` or `old deleted`. */
async function watchStage(environment: Environment, cluster: Cluster, namespace: string) {
  const kube = new Client(() => cluster);
  await kube.create(ref('v1/Namespace', namespace));
  const kubelet = await startKubelet({
    cluster,
    namespaces: [namespace],
    task: (pod) => (environment === 'prod-eu' && tagOf(pod) === FAILS_IN_EU ? 1 : 0),
  });
  const seen = new Map<string, number>();
  const note = (what: string): void => void seen.set(what, seen.get(what) ?? Date.now());
  const watches = [
    kube.watch<KubeObject>('apps/v1/Deployment', { namespace }, ({ metadata, spec }) =>
      note(`${metadata.name} ${tagOf(Object(spec).template)}`),
    ),
    kube.watch<KubeObject>(
      'v1/ConfigMap',
      { namespace },
      ({ metadata, data }) => data?.value && note(`${metadata.name} ${data.value}`),
    ),
    kube.watch<KubeObject>(KUSTOMIZATION, { namespace }, ({ metadata }, event) => {
      if (metadata.name === 'old' && (event === 'DELETED' || metadata.deletionTimestamp)) note('old deleted');
    }),
  ];
  const stop = async (): Promise<void> => {
    for (const unwatch of watches) unwatch();
    await kubelet.stop();
  };
  return { environment, cluster, kube, kubelet, seen, namespace, stop };
}

/** One kubeconfig, with a context `ENVIRONMENT-cluster` for each. */
function mergedKubeconfig(clusters: PipelineOptions['clusters']): string {
  const each = (key: string, value: (cluster: Cluster, name: string) => object) =>
    Object.entries(clusters).map(([name, cluster]) => ({
      name: `${name}-cluster`,
      [key]: value(cluster, `${name}-cluster`),
    }));
  const config = {
    apiVersion: 'v1',
    kind: 'Config',
    clusters: each('cluster', ({ server, ca }) => ({ server, 'certificate-authority-data': btoa(ca) })),
    users: each('user', ({ token }) => ({ token })),
    contexts: each('context', (_, name) => ({ cluster: name, user: name })),
  };
  const file = join(clusters.staging.folder, 'pipeline.kubeconfig');
  writeFileSync(file, JSON.stringify(config), { mode: 0o600 });
  return file;
}

/** A change of image, one of config and a deletion go through the clusters in order, each after its soak. */
export async function changesGoInOrder(pipeline: Pipeline): Promise<void> {
  const { source, stages, soakMs } = pipeline;
  const changes = ['web v2', 'config b', 'old deleted'];
  const last = stages[2];
  Object.assign(source, { image: 'v2', setting: 'b', hasOld: false });
  const { count } = source;
  const newBusy = (): string[] => [...last.seen.keys()].filter((one) => Number(one.split('busy ')[1]) > count);
  await pipeline.until(() => {
    expect([...last.seen.keys()]).toEqual(expect.arrayContaining(changes));
    expect(newBusy(), 'the chart that changes with every commit').not.toEqual([]);
  });

  for (const change of [...changes, ...newBusy()]) {
    const [staging, eu, us] = stages.map(({ seen }) => seen.get(change) ?? Number.NaN);
    // The clusters give their times in whole seconds.
    expect(eu - staging, `${change} from staging to prod-eu`).toBeGreaterThan(soakMs - 1000);
    expect(us - eu, `${change} from prod-eu to prod-us`).toBeGreaterThan(soakMs - 1000);
    pipeline.log.push(
      `${change}: prod-eu after ${Math.round((eu - staging) / 1000)} s, prod-us after ${Math.round((us - eu) / 1000)} s more`,
    );
  }
  for (const { kube, namespace } of stages)
    await eventually(async () => !(await kube.find(ref('apps/v1/Deployment', 'old', namespace))));
}

/** An image that fails in prod-eu stops there. A freeze holds a good change back from prod-us, until it is lifted. */
export async function failureAndFreezeHold(pipeline: Pipeline): Promise<void> {
  const { source, stages, causes } = pipeline;
  const [staging, , us] = stages;
  Object.assign(source, { image: FAILS_IN_EU, setting: 'c', isFrozen: true });
  await pipeline.until(() => {
    expect(causes('prod-us', 'web')).toContain('failed');
    expect(causes('prod-us', 'config')).toContain('schedule');
  });
  expect(staging.seen.has(`web ${FAILS_IN_EU}`)).toBe(true);
  expect(us.seen.has('config c')).toBe(false);

  source.isFrozen = false;
  await pipeline.until(() => expect(us.seen.has('config c')).toBe(true));
  expect(causes('prod-us', 'web')).toContain('failed');
  expect(us.seen.has(`web ${FAILS_IN_EU}`)).toBe(false);
  expect(us.kubelet.history.map(({ pod }) => tagOf(pod))).not.toContain(FAILS_IN_EU);
}

/** What `status --all-environments` says of `web` once `failureAndFreezeHold` has run. */
export async function expectTable({ rollouts }: Pipeline, flags: readonly string[]): Promise<void> {
  const { status, stdout } = await rollouts('status', '--all-environments', ...flags);
  expect(stdout).toMatch(
    /^web +staging +web:v3 +passed.*\n +prod-eu +web:v3 +failed.*\n +prod-us +web:v2 +passed +1 /m,
  );
  expect(status).toBe(1);
}
