import { kube, sharedCluster } from '../../test/cluster/harness/cluster';
import { eventually } from '../../test/cluster/harness/eventually';
import { type KubeObject, type Ref, ref } from '../../test/cluster/harness/objects';
import { scratchFolder } from '../../test/cluster/harness/processes';
import { KUSTOMIZATION, reconcile } from '../../test/e2e/harness/flux';
import { startGit } from '../../test/e2e/harness/git';
import { PATIENT } from './watched';

type GitRepository = KubeObject<object, { artifact?: { revision: string } }>;

/** A Git repository, its source in the cluster, and the Kustomization `root` that applies one folder of it. */
export interface Source {
  readonly checkout: string;
  /** Commits all of the checkout and pushes it. Flux does not hear of it yet. */
  commit(): Promise<string>;
  /** Does what a webhook does, with `ignore` as the source's `spec.ignore`. Resolves once the artifact is there. */
  announce(sha: string, ignore?: string): Promise<void>;
  stop(): void;
}

export const sourceIn = (namespace: string): Ref =>
  ref('source.toolkit.fluxcd.io/v1/GitRepository', 'flux-system', namespace);

/** A `spec.ignore` that leaves out all of `dist/` but one environment. */
export const only = (environment: string): string => `/*\n!/dist/\n/dist/*\n!/dist/${environment}/\n`;

export async function openSource(namespace: string, path: string): Promise<Source> {
  const { url, checkout, git, stop } = await startGit(scratchFolder('repository', sharedCluster().folder).path);
  const source = sourceIn(namespace);
  const sourceRef = { kind: source.kind, name: source.metadata.name };
  const root = { ...ref(KUSTOMIZATION, 'root', namespace), spec: { sourceRef, path, interval: '1h', prune: true } };
  return {
    checkout,
    stop,
    async commit() {
      await git('add', '--all');
      await git('commit', '--message', 'Change');
      await git('push', 'origin', 'HEAD:main');
      return git('rev-parse', 'HEAD');
    },
    async announce(sha, ignore) {
      await kube.apply({ ...source, spec: { url, interval: '1h', ref: { branch: 'main' }, ignore } } as KubeObject);
      await reconcile(source);
      const revision = async () => (await kube.get<GitRepository>(source)).status?.artifact?.revision ?? '';
      await eventually(async () => (await revision()).endsWith(sha), PATIENT);
      await kube.apply(root);
    },
  };
}
