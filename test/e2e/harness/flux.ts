import { condition, type KubeObject, kube, type Ref, ref } from '../../cluster/harness';

export const KUSTOMIZATION = 'kustomize.toolkit.fluxcd.io/v1/Kustomization';

export type Kustomization = KubeObject<{ dependsOn?: { name: string }[] }, { lastAppliedRevision?: string }>;

/** What `flux reconcile` and a Git host's webhook do. */
export function reconcile(target: Ref): Promise<unknown> {
  const annotations = { 'reconcile.fluxcd.io/requestedAt': `${performance.timeOrigin + performance.now()}` };
  return kube.patch(target, { metadata: { annotations } });
}

export function isReadyAt(kustomization: Kustomization, sha: string): boolean {
  const isApplied = kustomization.status?.lastAppliedRevision?.endsWith(sha) ?? false;
  return isApplied && condition(kustomization, 'Ready')?.status === 'True';
}

/** A line for each Kustomization of a namespace. */
export async function describeFlux(namespace: string): Promise<string> {
  const lines = (await kube.list(KUSTOMIZATION, { namespace })).map((one) => {
    const { reason, message } = condition(one, 'Ready') ?? {};
    return `  ${one.metadata.name}: ${reason}: ${message}`;
  });
  return lines.join('\n');
}

/**
 * Spares a test Flux's waits of 15 to 30 seconds: a Kustomization is asked to try again as soon as its Job has ended or
 * its dependency is ready. Flux still makes every decision. Gives a function that ends it.
 */
export function hurryFlux(namespace: string): () => void {
  const seen = new Set<string>();
  const once = (cause: string, name: string): void => {
    if (seen.has(`${cause} ${name}`)) return;
    seen.add(`${cause} ${name}`);
    // If this fails, Flux's own retry comes.
    reconcile(ref(KUSTOMIZATION, name, namespace)).catch(() => {});
  };
  const all = new Map<string, Kustomization>();
  const watches = [
    kube.watch('batch/v1/Job', { namespace }, (job) => {
      const owner = job.metadata.labels?.['kustomize.toolkit.fluxcd.io/name'];
      if (owner && (condition(job, 'Complete') ?? condition(job, 'Failed'))) once(`${job.metadata.uid}`, owner);
    }),
    kube.watch<Kustomization>(KUSTOMIZATION, { namespace }, (changed) => {
      all.set(changed.metadata.name, changed);
      if (condition(changed, 'Ready')?.status !== 'True') return;
      for (const [name, { spec }] of all) {
        const waits = spec?.dependsOn?.some((dependency) => dependency.name === changed.metadata.name);
        if (waits) once(`${changed.metadata.name} ${changed.status?.lastAppliedRevision}`, name);
      }
    }),
  ];
  return () => {
    for (const stop of watches) stop();
  };
}
