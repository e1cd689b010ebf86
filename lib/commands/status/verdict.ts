import { at, listAt, textAt } from '../../base/json';
import type { KubeObject } from '../../kube/object';
import { conditionOf } from '../../kube/readiness';
import type { Place } from './checkout';
import type { PartStatus, Verdict } from './state';

/** One Kustomization, as far as this checkout's version of its chart goes. */
export interface Applying {
  readonly name: string;
  readonly live?: KubeObject;
  /** The revision that Flux has last worked on. */
  readonly attempted: Place;
  /** Flux has found this version healthy. */
  readonly hasPassed: boolean;
  /** Its objects in the cluster are this version's, healthy or not. */
  readonly isApplied: boolean;
  readonly ready?: string;
  readonly reason: string;
  readonly message: string;
}

export function applying(name: string, live: KubeObject | undefined, placeOf: (revision?: string) => Place): Applying {
  const status = (key: string): string | undefined => textAt(live, 'status', key);
  const { status: ready, detail } = conditionOf(live, 'Ready');
  const [, reason = '', message = ''] = /^(\w*)(?:: )?(.*)$/s.exec(detail) ?? [];

  // An OCI artifact has a revision of its own, and says which commit it was made from only once it is applied.
  const isPassedNow = [status('lastAppliedRevision'), status('lastAppliedOriginRevision')].some(
    (revision) => placeOf(revision) === 'current',
  );
  const isAtRest = isPassedNow && status('lastAttemptedRevision') === status('lastAppliedRevision');
  const attempted = isAtRest ? 'current' : placeOf(status('lastAttemptedRevision'));
  const passedBefore = (): boolean =>
    listAt(live, 'status', 'history').some(
      (entry) =>
        textAt(entry, 'lastReconciledStatus') === 'ReconciliationSucceeded' &&
        placeOf(textAt(entry, 'metadata', 'revision')) === 'current',
    );
  const hasPassed = isPassedNow || (attempted === 'later' && passedBefore());
  const isApplied =
    attempted === 'current' && (isPassedNow || reason === 'HealthCheckFailed' || isCheckingHealth(live));
  return { name, live, attempted, hasPassed, isApplied, ready, reason, message };
}

/** Flux spends half of a Canary's time in this state, in which it has applied everything. */
function isCheckingHealth(live: KubeObject | undefined): boolean {
  return conditionOf(live, 'Reconciling').detail.includes('Running health checks for revision');
}

export interface Evidence {
  readonly gate: Applying;
  readonly release: Applying;
  /** Why this checkout's gate Job or finish Job has failed, if one has. */
  readonly jobFailure?: string;
  readonly parts: readonly PartStatus[];
}

/** How far this checkout's release of one chart is. */
export function verdictOn({ gate, release, jobFailure, parts }: Evidence): Verdict {
  const canaries = parts.filter(({ kind }) => kind === 'canary');
  if (release.hasPassed && canaries.every(({ state }) => state === 'promoted')) {
    const isUnwell = release.attempted === 'current' && release.ready === 'False' && canaries.length === 0;
    return { state: 'promoted', detail: isUnwell ? `Flux has since reported: ${release.message}` : '' };
  }

  if (jobFailure !== undefined) return { state: 'failed', detail: jobFailure };
  const failed = parts.find(({ state }) => state === 'failed');
  if (failed) return { state: 'failed', detail: `${failed.name}: ${failed.detail}` };
  const failure = fluxFailure(gate) ?? fluxFailure(release);
  if (failure) return failure;

  // A release that Flux has applied goes on while a later gate runs.
  if (release.attempted === 'later' || (gate.attempted === 'later' && !isStillJudged(release, canaries))) {
    const revision = textAt(gate.live, 'status', 'lastAttemptedRevision');
    return { state: 'superseded', detail: `${revision} changed the chart before this release was seen to pass.` };
  }
  return progressOf(gate, release, parts);
}

function isStillJudged(release: Applying, canaries: readonly PartStatus[]): boolean {
  return release.attempted === 'current' && (release.ready === 'Unknown' || (release.hasPassed && canaries.length > 0));
}

function fluxFailure({ name, attempted, ready, reason, message }: Applying): Verdict | undefined {
  if (attempted !== 'current' || ready !== 'False' || reason === 'DependencyNotReady') return undefined;
  const detail = `Kustomization ${name}: ${message}`;
  if (reason === 'BuildFailed') return { state: 'failed', detail };
  if (reason !== 'HealthCheckFailed') return { state: 'failed', detail, mayRecover: true };
  // A Lease only says that its Job runs, and a Canary may show an earlier release's failure.
  const kinds = [...message.matchAll(/(\w+)\/\S+ status: 'Failed'/g)].map(([, kind]) => kind);
  return kinds.some((kind) => kind !== 'Lease' && kind !== 'Canary') ? { state: 'failed', detail } : undefined;
}

function progressOf(gate: Applying, release: Applying, parts: readonly PartStatus[]): Verdict {
  const isRelease = gate.hasPassed || release.attempted === 'current';
  const { name, live, attempted, reason, message } = isRelease ? release : gate;
  if (!live) return { state: 'pending', detail: `The cluster has no Kustomization ${name}.` };
  if (at(live, 'spec', 'suspend') === true)
    return { state: 'pending', detail: `The Kustomization ${name} is suspended.` };

  if (parts.some(({ state }) => state === 'paused')) return { state: 'paused', detail: '' };
  if (parts.some(({ state }) => state === 'running')) return { state: 'running', detail: '' };
  if (attempted === 'current' && reason !== 'DependencyNotReady') {
    const [, late] = /timeout waiting for: \[(.*)\]/s.exec(message) ?? [];
    const what = isRelease ? 'Flux is waiting for the release to be healthy.' : 'The gate is running.';
    return { state: 'running', detail: late ? `Flux is waiting for ${late}.` : what };
  }
  if (isRelease) return { state: 'running', detail: 'The gate has passed, and Flux applies the release next.' };
  if (reason === 'DependencyNotReady') return { state: 'pending', detail: `Its ${message}.` };
  const revision = textAt(live, 'status', 'lastAttemptedRevision');
  const seen = revision
    ? `Flux is at ${revision.replace(/(:[0-9a-f]{8})[0-9a-f]+$/, '$1')}`
    : 'Flux has applied nothing';
  return { state: 'pending', detail: `${seen}, which is not known to include this checkout.` };
}
