import { join } from 'node:path';
import { Chart } from 'cdk8s';
import { GitOpsApp, type GitOpsAppProps } from 'cdk8s-rollouts';
import { inject, type TestContext } from 'vitest';
import { editLock, type LockEdit } from '../../../lib/lock';
import type { Ledger } from '../../../lib/protocol/ledger';
import {
  condition,
  eventually,
  freshNamespace,
  type KubeObject,
  kube,
  ref,
  type StandInKubelet,
  sharedCluster,
  startKubelet,
} from '../../cluster/harness';
import type { KubeletOptions } from '../../cluster/harness/kubelet/kubelet';
import { scratchFolder } from '../../cluster/harness/processes';
import { describeFlux, hurryFlux, isReadyAt, KUSTOMIZATION, type Kustomization, reconcile } from './flux';
import { type GitRemote, startGit } from './git';
import { simulateKnativeDataPlane } from './knative-data-plane';
import { removeNamespace } from './namespaces';

export interface RepositoryOptions extends Partial<KubeletOptions> {
  /** Props of the app at every commit. */
  readonly app?: GitOpsAppProps;
  /** Whether Flux is asked to try again as soon as that is of use. Without it, Flux keeps its own pace. @default true */
  readonly hurry?: boolean;
}

/** Declares one commit's objects. The chart is called `shop`. */
export type Define = (chart: Chart, app: GitOpsApp) => void;

/** A Git repository that real Flux delivers to a fresh namespace. All of it goes when the test ends. */
export interface Repository extends Pick<GitRemote, 'checkout' | 'git'> {
  readonly namespace: string;
  readonly kubelet: StandInKubelet;
  /** Synthesizes into the checkout, after these edits to the lock. */
  synth(define: Define, lock?: LockEdit[]): void;
  /** Commits all of the checkout, pushes, and tells source-controller. */
  push(): Promise<void>;
  commit(define: Define, lock?: LockEdit[]): Promise<void>;
  /** `git revert` of the last commit. */
  revert(): Promise<void>;
  /** Waits until a Kustomization is ready at the last commit. */
  released(name?: string): Promise<void>;
  /** Waits until Flux reports that the newest gate Job has failed, and gives the runner's verdict. */
  refused(chart?: string): Promise<string>;
  ledger(chart?: string): Promise<Ledger>;
  get<T = KubeObject>(type: string, name: string): Promise<T>;
  /** From now on, collects what `pick` gives for each state of each object of a type, without repeats in a row. */
  record<T, Value>(type: string, pick: (object: T) => Value | undefined): Value[];
}

/** For waits that span several of Flux's retries or Flagger's ticks. */
export const PATIENT = { timeout: 480_000, interval: 500 };

export async function startRepository(context: TestContext, options: RepositoryOptions = {}): Promise<Repository> {
  const { app: props, hurry = true, ...hooks } = options;
  const namespace = await freshNamespace('e2e');
  const scratch = scratchFolder('repository', sharedCluster().folder);
  const { url, checkout, git, stop } = await startGit(scratch.path);
  const kubelet = await startKubelet({ ...hooks, namespaces: [namespace, ...(hooks.namespaces ?? [])] });
  const stops = [stop];
  if (hurry) stops.push(hurryFlux(namespace));
  if (inject('present').knative) stops.push(simulateKnativeDataPlane(namespace));

  const source = ref('source.toolkit.fluxcd.io/v1/GitRepository', 'repository', namespace);
  const sourceRef = { kind: 'GitRepository', name: 'repository' } as const;
  const root = ref(KUSTOMIZATION, 'root', namespace);
  context.onTestFinished(async ({ task }) => {
    if (task.result?.state === 'fail') console.log(`${await describeFlux(namespace)}\n${kubelet.logs()}`);
    try {
      await kube.delete(root);
      await eventually(async () => (await kube.list(KUSTOMIZATION, { namespace })).length === 0, PATIENT);
      await Promise.all([namespace, ...(hooks.namespaces ?? [])].map(removeNamespace));
    } finally {
      for (const end of stops) end();
      await kubelet.stop();
      scratch.remove();
    }
  });

  const repository: Repository = {
    namespace,
    checkout,
    git,
    kubelet,
    synth(define, lock) {
      if (lock) editLock(checkout, undefined, lock);
      // Synth reads the lock from the working directory.
      const before = process.cwd();
      process.chdir(checkout);
      try {
        const flux = { namespace, path: 'dist', source: sourceRef, ...props?.flux };
        const app = new GitOpsApp({ ...props, outdir: join(checkout, 'dist'), flux });
        define(new Chart(app, 'shop', { namespace, disableResourceNameHashes: true }), app);
        app.synth();
      } finally {
        process.chdir(before);
      }
    },
    async push() {
      await git('add', '--all');
      await git('commit', '--allow-empty', '--message', 'Change');
      await git('push', 'origin', 'HEAD:main');
      await kube.apply({ ...source, spec: { url, interval: '1m', ref: { branch: 'main' } } } as KubeObject);
      await kube.apply({
        ...root,
        spec: { sourceRef, path: './dist/flux', interval: '10m', prune: true },
      } as KubeObject);
      await reconcile(source);
    },
    commit(define, lock) {
      repository.synth(define, lock);
      return repository.push();
    },
    async revert() {
      await git('revert', '--no-commit', 'HEAD');
      await repository.push();
    },
    async released(name = 'shop') {
      const sha = await git('rev-parse', 'HEAD');
      await eventually(async () => {
        if (!isReadyAt(await repository.get<Kustomization>(KUSTOMIZATION, name), sha))
          throw new Error(`Kustomization ${name} is not ready at ${sha}`);
      }, PATIENT);
    },
    async refused(chart = 'shop') {
      await repository.released('root');
      return eventually(async () => {
        const gate = await repository.get(KUSTOMIZATION, `${chart}-gate`);
        const job = gate.metadata.annotations?.['cdk8s-rollouts/gate'];
        const { message = '' } = condition(gate, 'Ready') ?? {};
        if (!message.includes(`Job/${namespace}/${job} status: 'Failed'`)) throw new Error(`Not failed: ${message}`);
        const pods = await kube.list('v1/Pod', { namespace, labels: `job-name=${job}` });
        const ends = pods.map((pod) => Object(pod.status).containerStatuses?.[0]?.state?.terminated);
        return String(ends.find((end) => end?.exitCode === 42)?.message);
      }, PATIENT);
    },
    async ledger(chart = 'shop') {
      return JSON.parse(String((await repository.get('v1/ConfigMap', `${chart}-ledger`)).data?.['ledger.json']));
    },
    get: (type, name) => kube.get(ref(type, name, namespace)),
    record<T, Value>(type: string, pick: (object: T) => Value | undefined) {
      const values: Value[] = [];
      const note = (object: T, event: string): void => {
        const value = event === 'DELETED' ? undefined : pick(object);
        if (value !== undefined && JSON.stringify(value) !== JSON.stringify(values.at(-1))) values.push(value);
      };
      stops.push(kube.watch<T>(type, { namespace }, note));
      return values;
    },
  };
  return repository;
}
