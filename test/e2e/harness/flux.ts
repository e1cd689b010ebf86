import { MARK_TYPE } from '../../../lib/protocol/gate-mark';
import { kube } from '../../cluster/harness/cluster';
import { condition, type KubeObject, type Ref } from '../../cluster/harness/objects';

export const KUSTOMIZATION = 'kustomize.toolkit.fluxcd.io/v1/Kustomization';

export type Kustomization = KubeObject<object, { lastAppliedRevision?: string; lastAttemptedRevision?: string }>;

/** What a Git host's webhook does to a source, and `flux reconcile` to any object. */
export function reconcile(target: Ref): Promise<unknown> {
  const annotations = { 'reconcile.fluxcd.io/requestedAt': `${performance.timeOrigin + performance.now()}` };
  return kube.patch(target, { metadata: { annotations } });
}

export function isReadyAt(kustomization: Kustomization, sha: string): boolean {
  const isApplied = kustomization.status?.lastAppliedRevision?.endsWith(sha) ?? false;
  return isApplied && condition(kustomization, 'Ready')?.status === 'True';
}

export function hasFailedAt(kustomization: Kustomization, sha: string): boolean {
  const isAttempted = kustomization.status?.lastAttemptedRevision?.endsWith(sha) ?? false;
  return isAttempted && condition(kustomization, 'Ready')?.reason === 'HealthCheckFailed';
}

/** A line for each Kustomization of a namespace. */
export async function describeFlux(namespace: string): Promise<string> {
  const lines = (await kube.list(KUSTOMIZATION, { namespace })).map((one) => {
    const { reason, message } = condition(one, 'Ready') ?? {};
    const mark = condition(one, MARK_TYPE);
    return `  ${one.metadata.name}: ${reason}: ${message}${mark ? ` [${mark.reason}: ${mark.message}]` : ''}`;
  });
  return lines.join('\n');
}
