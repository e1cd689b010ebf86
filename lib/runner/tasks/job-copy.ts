import { ensureMap, type JsonObject, mapAt } from '../../base/json';
import type { KubeObject } from '../../kube/object';
import { describeRef, jobRef } from '../../kube/object-ref';
import { DONE, type Progress, waiting } from '../../kube/readiness';
import { ROLE, RUN, TASK } from '../../protocol/conventions';
import { GateFailed } from '../core/endings';
import { referenceTo } from '../core/reporter';
import type { Session } from '../core/session';

export interface CopyOptions {
  readonly role: 'task' | 'load';
  readonly label: string;
  readonly run: string;
  /** The copy is deleted with this object. */
  readonly owner: KubeObject;
  readonly suspend: boolean;
}

/** What Flux, kubectl and the API server have put on the template. With Flux's labels, a copy would pass for Flux's. */
const NOT_COPIED =
  /^(job-name|controller-uid)$|^(batch\.kubernetes|kustomize\.toolkit\.fluxcd|kubectl\.kubernetes)\.io\//;

/** A Job to start, made from a suspended template. */
export async function copyOf(session: Session, name: string, options: CopyOptions): Promise<JsonObject> {
  const ref = jobRef(session.plan.namespace, name);
  // Flux applies the template and the runner's own Job in the same moment.
  let template: KubeObject | undefined;
  const look = async (): Promise<Progress> => {
    template = await session.kube.get(ref);
    return template ? DONE : waiting('Flux has not applied it');
  };
  await session.until(describeRef(ref), look, 300_000);
  if (!template)
    throw new GateFailed(`${options.label}: its template, ${describeRef(ref)}, is missing from the cluster.`);

  const metadataOf = (source: JsonObject | undefined): JsonObject => {
    const kept = (section: string): JsonObject =>
      Object.fromEntries(Object.entries(mapAt(source, section) ?? {}).filter(([key]) => !NOT_COPIED.test(key)));
    return {
      labels: { ...kept('labels'), [ROLE]: options.role },
      // In the pod template these are immutable, so an apply can never turn one run's Job into another's.
      annotations: { ...kept('annotations'), [TASK]: options.label, [RUN]: options.run },
    };
  };
  // A Job that deletes itself could take its result with it while no runner looks.
  const dropped = { selector: undefined, ttlSecondsAfterFinished: undefined };
  const spec = { ...mapAt(template, 'spec'), ...dropped, suspend: options.suspend };
  ensureMap(spec, 'template').metadata = metadataOf(mapAt(spec, 'template', 'metadata'));
  return { metadata: { ...metadataOf(template.metadata), ownerReferences: [referenceTo(options.owner)] }, spec };
}
