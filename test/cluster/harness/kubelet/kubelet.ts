import { Client, ignoring } from '../client';
import { type Cluster, sharedCluster } from '../cluster';
import { eventually } from '../eventually';
import { type Ref, ref } from '../objects';
import { scratchFolder } from '../processes';
import { jobOf, type Pod } from './pod';
import { NODE, type PodEvent, type PodHooks, PodWorker } from './pod-worker';

export interface KubeletOptions extends PodHooks {
  /** The only namespaces whose pods it touches. They need not exist yet. */
  readonly namespaces: readonly string[];
  /** @default - the shared control plane */
  readonly cluster?: Cluster;
}

/**
 * A stand-in for the scheduler and the kubelet. A Job's pod whose command is `node` runs as a local process, under its
 * ServiceAccount. Other Jobs' pods go to the `task` hook, and all other pods just turn ready.
 */
export interface StandInKubelet {
  /** The starts and ends of Jobs' pods, in order. */
  readonly history: readonly PodEvent[];
  /** Waits for a running pod of a Job whose name holds `job`. `pid` is there if it runs as a process. */
  waitRunning(job: string): Promise<Pod & { readonly pid?: number }>;
  /** The output of the processes whose pod's or Job's name holds `name`, oldest first. @default - of all */
  logs(name?: string): string;
  /** Signals a Job's running pod, as a crash would, and gives its exit code. @default 'SIGKILL' */
  kill(pod: Ref, signal?: NodeJS.Signals): Promise<number>;
  /** Evicts a pod through the Eviction API, which gives it the condition DisruptionTarget and deletes it. */
  evict(pod: Ref): Promise<void>;
  /** Writes a new token for a process. Returns the old one, which stays valid unless the test's proxy refuses it. */
  rotateToken(pod: Ref): Promise<string>;
  /** Ends every process. It throws if a hook threw. */
  stop(): Promise<void>;
}

export async function startKubelet(options: KubeletOptions): Promise<StandInKubelet> {
  const cluster = options.cluster ?? sharedCluster();
  const kube = new Client(() => cluster);
  await kube.create(ref('v1/Node', NODE)).catch(ignoring(409));

  const scratch = scratchFolder('pods', cluster.folder);
  const stopping = new AbortController();
  const { hostname, port } = new URL(cluster.server);
  const env = { PATH: process.env.PATH, KUBERNETES_SERVICE_HOST: hostname, KUBERNETES_SERVICE_PORT: port };
  const history: PodEvent[] = [];
  const host = { kube, hooks: options, folder: scratch.path, env, history, stopped: stopping.signal };

  const workers = new Map<string, PodWorker>();
  const lives: Promise<unknown>[] = [];
  const faults: unknown[] = [];
  const watches = options.namespaces.map((namespace) =>
    kube.watch<Pod>('v1/Pod', { namespace }, (pod, event) => {
      const known = workers.get(pod.metadata.uid);
      const worker = known ?? new PodWorker(host, pod);
      worker.pod = pod;
      worker.gone = event === 'DELETED';
      if (known) return;
      workers.set(pod.metadata.uid, worker);
      lives.push(worker.run().catch((error: unknown) => faults.push(error)));
    }),
  );

  const runningWorker = ({ metadata }: Ref): PodWorker | undefined =>
    [...workers.values()].find(
      ({ pod, running }) =>
        running && pod.metadata.name === metadata.name && pod.metadata.namespace === metadata.namespace,
    );
  let finalLogs: Map<PodWorker, string> | undefined;
  const logOf = (worker: PodWorker): string => finalLogs?.get(worker) ?? worker.sandbox?.log() ?? '';

  return {
    history,
    waitRunning: (job) =>
      eventually(
        () => {
          const worker = [...workers.values()].find(({ pod, running }) => running && jobOf(pod)?.includes(job));
          if (!worker) throw new Error(`No pod is running for a Job named like '${job}'`);
          return { ...worker.pod, pid: worker.running?.pid };
        },
        { interval: 20 },
      ),
    logs: (name = '') =>
      [...workers.values()]
        .filter(({ pod }) => pod.metadata.name.includes(name) || jobOf(pod)?.includes(name))
        .map(logOf)
        .join(''),
    async kill(pod, signal) {
      const running = runningWorker(pod)?.running;
      if (!running) throw new Error(`Pod ${pod.metadata.name} is not running`);
      return running.kill(signal);
    },
    async evict(pod) {
      await kube.post(pod, 'eviction', ref('policy/v1/Eviction', pod.metadata.name, pod.metadata.namespace));
    },
    async rotateToken(pod) {
      const sandbox = runningWorker(pod)?.sandbox;
      if (!sandbox) throw new Error(`Pod ${pod.metadata.name} is not running as a process`);
      return sandbox.issueTokens();
    },
    async stop() {
      if (stopping.signal.aborted) return;
      stopping.abort();
      for (const unwatch of watches) unwatch();
      await Promise.all(lives);
      finalLogs = new Map([...workers.values()].map((worker) => [worker, logOf(worker)]));
      scratch.remove();
      // Namespaces are left behind, and an autoscaler in one would keep a long-lived control plane busy.
      for (const namespace of options.namespaces) {
        const path = `/apis/autoscaling/v2/namespaces/${namespace}/horizontalpodautoscalers`;
        await kube.request('DELETE', path).catch(() => {});
      }
      if (faults.length > 0) throw faults[0];
    },
  };
}
