import { join } from 'node:path';
import { Chart, JsonPatch } from 'cdk8s';
import { GitOpsApp, type GitOpsAppProps } from 'cdk8s-rollouts';
import { onTestFailed, onTestFinished } from 'vitest';
import { editLock, type LockEdit } from '../../../lib/lock';
import type { Ledger } from '../../../lib/protocol/ledger';
import { Client } from './client';
import { type Cluster, sharedCluster, uniqueName } from './cluster';
import { eventually } from './eventually';
import { type CommitOptions, type StandInFlux, startFlux } from './flux/flux';
import { type KubeletOptions, type StandInKubelet, startKubelet } from './kubelet/kubelet';
import { ref } from './objects';
import { scratchFolder } from './processes';

export interface DeliveryOptions extends Partial<KubeletOptions> {
  /** Props of the app at every commit. */
  readonly app?: GitOpsAppProps;
  /** How often the runner looks at the cluster. Its lock goes stale after ten times this. @default 200 */
  readonly pollMs?: number;
}

/** One repository with one chart, `shop`, delivered to a fresh namespace by the stand-ins. It ends with the test. */
export interface Delivery {
  readonly namespace: string;
  /** The checkout, which holds `dist/` and the lock. */
  readonly folder: string;
  readonly kube: Client;
  readonly flux: StandInFlux;
  readonly kubelet: StandInKubelet;
  /** Synthesizes what `define` declares, with these edits to the lock, and commits it. */
  commit(
    define: (chart: Chart, app: GitOpsApp) => void,
    options?: CommitOptions & { lock?: LockEdit[] },
  ): Promise<string>;
  /** Waits until Flux has applied the release of the latest commit and finds it healthy. */
  released(chart?: string): Promise<void>;
  /** Waits until the gate of the latest commit has failed, and gives its pod's termination message. */
  refused(chart?: string): Promise<string>;
  ledger(chart?: string): Promise<Ledger>;
}

export async function startDelivery(options: DeliveryOptions = {}): Promise<Delivery> {
  const { app: props, pollMs = 200, ...hooks } = options;
  const cluster: Cluster = options.cluster ?? sharedCluster();
  const kube = new Client(() => cluster);
  const namespace = uniqueName('delivery');
  const scratch = scratchFolder('checkout', cluster.folder);
  const flux = startFlux({ cluster });
  const kubelet = await startKubelet({ ...hooks, namespaces: [namespace, ...(hooks.namespaces ?? [])] });
  onTestFailed(() => console.log(kubelet.logs()));
  onTestFinished(async () => {
    await flux.stop();
    await kubelet.stop();
    scratch.remove();
  });

  const poll = JsonPatch.add('/spec/template/spec/containers/0/env/-', {
    name: 'ROLLOUTS_POLL_MS',
    value: `${pollMs}`,
  });
  const wait = { timeout: 120_000 };
  return {
    namespace,
    folder: scratch.path,
    kube,
    flux,
    kubelet,
    commit(define, { lock, ...commitOptions } = {}) {
      if (lock) editLock(scratch.path, undefined, lock);
      const app = new GitOpsApp({
        ...props,
        outdir: join(scratch.path, 'dist'),
        flux: { namespace, path: 'dist', ...props?.flux },
        runner: { ...props?.runner, patches: [poll, ...(props?.runner?.patches ?? [])] },
      });
      define(new Chart(app, 'shop', { namespace, disableResourceNameHashes: true }), app);
      // Synth reads the lock from the working directory.
      const before = process.cwd();
      process.chdir(scratch.path);
      try {
        app.synth();
      } finally {
        process.chdir(before);
      }
      return flux.commit(scratch.path, commitOptions);
    },
    async released(chart = 'shop') {
      await flux.waitReady(chart, wait);
    },
    refused: (chart = 'shop') =>
      eventually(async () => {
        const gate = await kube.get(ref('kustomize.toolkit.fluxcd.io/v1/Kustomization', `${chart}-gate`, namespace));
        const job = gate.metadata.annotations?.['cdk8s-rollouts/gate'];
        const { ready, message = '' } = await flux.status(`${chart}-gate`);
        if (ready || !message.includes(`Job/${namespace}/${job} status: 'Failed'`))
          throw new Error(`The gate has not failed: ${message}`);
        const pods = await kube.list('v1/Pod', { namespace, labels: `job-name=${job}` });
        const ends = pods.map((pod) => Object(pod.status).containerStatuses?.[0]?.state?.terminated);
        return String(ends.find((end) => end?.exitCode === 42)?.message);
      }, wait),
    async ledger(chart = 'shop') {
      return JSON.parse(
        Object((await kube.get(ref('v1/ConfigMap', `${chart}-ledger`, namespace))).data)['ledger.json'],
      );
    },
  };
}
