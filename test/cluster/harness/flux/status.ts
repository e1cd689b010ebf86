import { isDeepStrictEqual } from 'node:util';
import { type Client, ignoring } from '../client';
import type { Condition } from '../objects';
import type { Kustomization, KustomizationStatus, Snapshot } from './kustomization';

/** The conditions that Flux owns. One that is left out stays as it is, and `null` removes one. */
export type Conditions = Partial<
  Record<'Ready' | 'Healthy' | 'Reconciling' | 'Stalled', Omit<Condition, 'type'> | null>
>;

const HISTORY_SIZE = 5;
/** A round that finds nothing new renews the history only this often, which spares the API server. */
const HISTORY_GRAIN_MS = 30_000;

/** A compare-and-swap, so that conditions of other types survive. Returns whether it changed anything. */
export async function writeStatus(
  kube: Client,
  target: Kustomization,
  fields: KustomizationStatus,
  changes: Conditions,
): Promise<boolean> {
  for (let live = target; live.metadata.uid === target.metadata.uid; live = await kube.get<Kustomization>(target)) {
    const conditions = merged(live.status?.conditions ?? [], changes, target.metadata.generation);
    const status = JSON.parse(JSON.stringify({ ...live.status, ...fields, conditions }));
    if (isDeepStrictEqual(status, live.status)) return false;
    const written = await kube
      .patch<Kustomization>(
        target,
        { metadata: { resourceVersion: live.metadata.resourceVersion }, status },
        { subresource: 'status', fieldManager: 'gotk-kustomize-controller' },
      )
      .catch(ignoring(409));
    if (!written) continue;
    // The round goes on with the spec and generation that it began with.
    target.status = written.status;
    target.metadata.resourceVersion = written.metadata.resourceVersion;
    return true;
  }
  return false;
}

function merged(old: readonly Condition[], changes: Conditions, observedGeneration?: number): Condition[] {
  const byType = new Map(old.map((one) => [one.type, one]));
  for (const [type, change] of Object.entries(changes)) {
    const before = byType.get(type);
    const lastTransitionTime = before?.status === change?.status ? before?.lastTransitionTime : stamp(Date.now());
    const message = change?.message?.slice(0, 20_000);
    if (change)
      byType.set(type, Object.assign({ type, ...change, message, lastTransitionTime }, { observedGeneration }));
    else byType.delete(type);
  }
  return [...byType.values()];
}

/** Content that comes back with the same outcome moves to the front, and keeps the time of its first reconcile. */
export function withRound(
  history: readonly Snapshot[] = [],
  round: { readonly digest: string; readonly outcome: string; readonly revision: string; readonly now: number },
): Snapshot[] {
  const { digest, outcome, revision, now } = round;
  const known = history.find((one) => one.digest === digest && one.lastReconciledStatus === outcome);
  const isLatest = known && known === history[0] && known.metadata.revision === revision;
  if (isLatest && Math.abs(now - Date.parse(known.lastReconciled)) < HISTORY_GRAIN_MS) return [...history];
  const latest = {
    digest,
    firstReconciled: known?.firstReconciled ?? stamp(now),
    lastReconciled: stamp(now),
    lastReconciledDuration: '1s',
    lastReconciledStatus: outcome,
    totalReconciliations: (known?.totalReconciliations ?? 0) + 1,
    metadata: { revision },
  };
  return [latest, ...history.filter((one) => one !== known)].slice(0, HISTORY_SIZE);
}

function stamp(time: number): string {
  return `${new Date(time).toISOString().slice(0, 19)}Z`;
}
