import { setTimeout as sleep } from 'node:timers/promises';
import { type KubeObject, kube, ref, type StandInFlux, startFlux } from '../../cluster/harness';
import type { Kustomization } from '../../cluster/harness/flux/kustomization';
import { KUSTOMIZATION } from '../../e2e/harness/flux';
import type { GitRemote } from '../../e2e/harness/git';

type GitRepository = KubeObject & { spec: { url: string; ref: { branch: string } } };

const NAMESPACE = 'flux-system';

/**
 * In place of `flux install`. Unless the real controllers run, the stand-in follows the GitRepository and the
 * Kustomization that the reader creates, through `clone`. Returns the function that stops it.
 */
export async function installFlux(clone: GitRemote): Promise<() => Promise<void>> {
  await kube.apply(ref('v1/Namespace', NAMESPACE));
  if (process.env.ROLLOUTS_FLUX) return async () => {};

  let flux: StandInFlux | undefined;
  let applied: string | undefined;
  const reconcile = async (): Promise<void> => {
    const [source] = await kube.list<GitRepository>('source.toolkit.fluxcd.io/v1/GitRepository', {
      namespace: NAMESPACE,
    });
    if (!source) return;
    const revision = await fetchSource(source, clone);
    const root = (await kube.list<Kustomization>(KUSTOMIZATION, { namespace: NAMESPACE })).find(
      ({ metadata, spec }) =>
        !metadata.labels?.['kustomize.toolkit.fluxcd.io/name'] && spec.sourceRef.name === source.metadata.name,
    );
    if (!root || revision === applied) return;
    flux ??= startFlux({ path: root.spec.path, interval: 4000, readyInterval: 60_000, timeout: 0 });
    applied = await flux.commit(clone.checkout, { revision });
  };

  let isRunning = true;
  const loop = (async () => {
    // As in Flux, a failure is tried again.
    while (isRunning)
      await reconcile()
        .catch(console.log)
        .then(() => sleep(2000));
  })();
  return async () => {
    isRunning = false;
    await loop;
    await flux?.stop();
  };
}

/** Checks out the source's branch, and reports its revision in the status, for which the Flux CLI waits. */
async function fetchSource(source: GitRepository, { git }: GitRemote): Promise<string> {
  const {
    url,
    ref: { branch },
  } = source.spec;
  await git('fetch', url, branch);
  await git('checkout', '--detach', 'FETCH_HEAD');
  const revision = `${branch}@sha1:${await git('rev-parse', 'HEAD')}`;

  const [observedGeneration, now] = [source.metadata.generation, new Date().toISOString()];
  const ready = { type: 'Ready', status: 'True', reason: 'Succeeded', message: '', lastTransitionTime: now };
  const artifact = { revision, url, path: '', digest: 'none:0', lastUpdateTime: now };
  const status = { observedGeneration, artifact, conditions: [{ ...ready, observedGeneration }] };
  await kube.patchStatus(source, status);
  return revision;
}
