import { join, posix } from 'node:path';
import type { Chart } from 'cdk8s';
import type { GitOpsApp, GitOpsAppProps } from 'cdk8s-rollouts';
import { inject, type TestContext } from 'vitest';
import { entryIn } from '../../../lib/base/maps';
import { editLock, type LockEdit } from '../../../lib/lock';
import { MARK_TYPE } from '../../../lib/protocol/gate-mark';
import type { Ledger } from '../../../lib/protocol/ledger';
import { verdictNameOf } from '../../../lib/protocol/output-layout';
import {
  condition,
  eventually,
  freshNamespace,
  type KubeObject,
  kube,
  type Pod,
  ref,
  type StandInKubelet,
  sharedCluster,
  startKubelet,
} from '../../cluster/harness';
import type { KubeletOptions } from '../../cluster/harness/kubelet/kubelet';
import { scratchFolder } from '../../cluster/harness/processes';
import { describeFlux, hasFailedAt, isReadyAt, KUSTOMIZATION, type Kustomization, reconcile } from './flux';
import { type GitRemote, startGit } from './git';
import { simulateKnativeDataPlane } from './knative-data-plane';
import { CURRENT, type Library } from './library';
import { removeNamespace } from './namespaces';

export interface RepositoryOptions extends Partial<KubeletOptions> {
  /** Props of the app at every commit. */
  readonly app?: GitOpsAppProps;
  /** How long each pod that is not a Job's, and each Knative revision, takes to turn ready. @default 0 */
  readonly startupMs?: number;
}

/** Declares one commit's objects. The chart is called `shop`. */
export type Define = (chart: Chart, app: GitOpsApp, library: Library) => void;

/** A Git repository that real Flux delivers to a fresh namespace. All of it goes when the test ends. */
export interface Repository extends Pick<GitRemote, 'checkout' | 'git'> {
  readonly namespace: string;
  readonly kubelet: StandInKubelet;
  /** The release of this package that the next synth uses. */
  library: Library;
  /** The last commit's id. */
  head(): Promise<string>;
  /** Synthesizes into the checkout, after these edits to the lock. */
  synth(define: Define, lock?: LockEdit[]): void;
  /** Commits all of the checkout, pushes, and tells source-controller. */
  push(): Promise<void>;
  commit(define: Define, lock?: LockEdit[]): Promise<void>;
  /** `git revert` of the last commit. */
  revert(): Promise<void>;
  /** Waits until a Kustomization is ready at the last commit. */
  applied(name: string): Promise<void>;
  /** The same for a chart's release, and for its verdict if it has one. */
  released(name?: string): Promise<void>;
  /** Waits until a chart's verdict has failed at the last commit, and gives the runner's reason. */
  refused(chart?: string): Promise<string>;
  ledger(chart?: string): Promise<Ledger>;
  get<T = KubeObject>(type: string, name: string): Promise<T>;
  /** From now on, collects what `pick` gives for each state of each object of a type, without repeats in a row. */
  record<T, Value>(type: string, pick: (object: T) => Value | undefined): Value[];
}

/** For waits that span several of Flux's retries or Flagger's ticks. */
export const PATIENT = { timeout: 900_000, interval: 1000 };

export async function startRepository(context: TestContext, options: RepositoryOptions = {}): Promise<Repository> {
  const { app: props, startupMs = 0, ...hooks } = options;
  const namespace = await freshNamespace('e2e');
  const repository = await openRepository(namespace, props);
  const kubelet = await startKubelet({
    ready: startupMs > 0 ? readyAfter(startupMs) : undefined,
    ...hooks,
    namespaces: [namespace, ...(hooks.namespaces ?? [])],
  });
  const stopKnative = inject('present').knative ? simulateKnativeDataPlane(namespace, startupMs) : undefined;

  context.onTestFinished(async ({ task }) => {
    if (task.result?.state === 'fail') console.log(`${await describeFlux(namespace)}\n${kubelet.logs()}`);
    try {
      await repository.stop();
      await Promise.all([namespace, ...(hooks.namespaces ?? [])].map(removeNamespace));
    } finally {
      stopKnative?.();
      await kubelet.stop();
    }
  });
  return Object.assign(repository, { kubelet });
}

type OpenRepository = Omit<Repository, 'kubelet'> & {
  /** Has Flux prune what it has applied, and removes the repository. */
  stop(): Promise<void>;
};

/** A repository for a namespace that exists, which leaves the pods to others. */
export async function openRepository(namespace: string, props?: GitOpsAppProps): Promise<OpenRepository> {
  const scratch = scratchFolder('repository', sharedCluster().folder);
  const { url, checkout, git, stop } = await startGit(scratch.path);
  const stops = [stop, scratch.remove];
  const source = ref('source.toolkit.fluxcd.io/v1/GitRepository', 'repository', namespace);
  const sourceRef = { kind: 'GitRepository', name: 'repository' } as const;
  const root = ref(KUSTOMIZATION, 'root', namespace);
  const rootPath = `./${posix.join(props?.follows ? 'live' : 'dist', props?.environment ?? '', 'flux')}`;

  const repository: OpenRepository = {
    async stop() {
      try {
        await kube.delete(root);
        await eventually(async () => (await kube.list(KUSTOMIZATION, { namespace })).length === 0, PATIENT);
      } finally {
        for (const end of stops) end();
      }
    },
    namespace,
    checkout,
    git,
    library: CURRENT,
    head: () => git('rev-parse', 'HEAD'),
    synth(define, lock) {
      if (lock) editLock(checkout, undefined, lock);
      // Synth reads the lock from the working directory.
      const before = process.cwd();
      process.chdir(checkout);
      try {
        const flux = { namespace, path: 'dist', source: sourceRef, ...props?.flux };
        const { library } = repository;
        const app = new library.GitOpsApp({ ...props, outdir: join(checkout, 'dist'), flux });
        define(new library.Chart(app, 'shop', { namespace, disableResourceNameHashes: true }), app, library);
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
        spec: { sourceRef, path: rootPath, interval: '10m', prune: true },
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
    async applied(name) {
      const sha = await repository.head();
      await eventually(async () => {
        if (!isReadyAt(await repository.get<Kustomization>(KUSTOMIZATION, name), sha))
          throw new Error(`Kustomization ${name} is not ready at ${sha}`);
      }, PATIENT);
    },
    async released(name = 'shop') {
      await repository.applied('root');
      await repository.applied(name);
      const verdict = verdictNameOf(name);
      if (await kube.find(ref(KUSTOMIZATION, verdict, namespace))) await repository.applied(verdict);
    },
    async refused(chart = 'shop') {
      const sha = await repository.head();
      await eventually(async () => {
        if (!hasFailedAt(await repository.get<Kustomization>(KUSTOMIZATION, verdictNameOf(chart)), sha))
          throw new Error(`The verdict of ${chart} has not failed at ${sha}`);
      }, PATIENT);
      return condition(await repository.get(KUSTOMIZATION, `${chart}-gate`), MARK_TYPE)?.message ?? '';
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

function readyAfter(startupMs: number): (pod: Pod) => boolean {
  const starts = new Map<string, number>();
  return ({ metadata }) => Date.now() - entryIn(starts, metadata.uid, Date.now) >= startupMs;
}
