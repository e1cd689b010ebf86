import { parseDuration } from '../../base/duration';
import { type Json, listAt, textAt } from '../../base/json';
import type { KubeObject } from '../../kube/object';

// A Kustomization's `status.history` has an entry for each content and result, the latest first. An entry names the
// last revision at which it was so. One that comes back moves to the front, and keeps the time of its first reconcile.

const HISTORY_SIZE = 5;
const SUCCEEDED = 'ReconciliationSucceeded';

/** One entry of that history. */
export interface Reconciled {
  readonly revision?: string;
  readonly result: string;
  readonly first: number;
  readonly last: number;
}

/** How a Kustomization has last fared with one release. */
export type Stay =
  /** `isCutShort`: it may have begun before `since`, which is as far back as Flux remembers. */
  | { readonly isGood: true; readonly since: number; readonly until: number; readonly isCutShort: boolean }
  | { readonly isGood: false; readonly failure: Reconciled };

export function historyOf(kustomization: KubeObject | undefined): Reconciled[] {
  return listAt(kustomization, 'status', 'history').map((entry) => ({
    revision: textAt(entry, 'metadata', 'originRevision') || textAt(entry, 'metadata', 'revision'),
    result: textAt(entry, 'lastReconciledStatus') ?? '',
    first: timeAt(entry, 'firstReconciled'),
    last: timeAt(entry, 'lastReconciled'),
  }));
}

/** Gives nothing if Flux remembers no reconcile at a revision for which `isOwn` holds. */
export function stayOf(kustomization: KubeObject | undefined, isOwn: (revision?: string) => boolean): Stay | undefined {
  const history = historyOf(kustomization);
  const start = history.findIndex(({ revision }) => isOwn(revision));
  const latest = history[start];
  if (!latest) return undefined;
  if (latest.result !== SUCCEEDED) return { isGood: false, failure: latest };

  // A release has several entries if its stamps have changed.
  const end = history.findIndex(({ revision, result }, i) => i > start && (result !== SUCCEEDED || !isOwn(revision)));
  const before = history[end];
  let since = Math.min(...history.slice(start, before && end).map(({ first }) => first));
  if (before && since < before.last) {
    // When it came back is not recorded. After a failure, that was at the next try at the latest.
    const retryMs = parseDuration(textAt(kustomization, 'spec', 'retryInterval') ?? '') ?? Infinity;
    since = Math.min(latest.last, before.last + (before.result === SUCCEEDED ? 0 : retryMs));
  }
  // A failure is forgotten before the success that followed it, which then still has its first time.
  const isCutShort = !before && history.length >= HISTORY_SIZE;
  if (isCutShort) since = Math.max(since, history.at(-1)?.last ?? 0);
  return { isGood: true, since, until: latest.last, isCutShort };
}

/** The revision that a Kustomization has last worked on. For an OCI artifact, it is that of the commit behind it. */
export function attemptedBy(kustomization: KubeObject | undefined): string | undefined {
  const status = (key: string): string | undefined => textAt(kustomization, 'status', key);
  const attempted = status('lastAttemptedRevision');
  return (attempted === status('lastAppliedRevision') && status('lastAppliedOriginRevision')) || attempted;
}

function timeAt(entry: Json, key: string): number {
  return Date.parse(textAt(entry, key) ?? '') || 0;
}
