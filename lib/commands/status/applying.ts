import { listAt, textAt } from '../../base/json';
import type { KubeObject } from '../../kube/object';
import { conditionOf } from '../../kube/readiness';
import type { Place } from './checkout';

/** One Kustomization, as far as this checkout's version of its chart goes. */
export interface Applying {
  readonly name: string;
  readonly live?: KubeObject;
  /** The revision that Flux has last worked on. */
  readonly attempted: Place;
  /** Flux has applied this version, and with no runner has found it healthy too. */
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

/** In this state Flux has applied everything. */
function isCheckingHealth(live: KubeObject | undefined): boolean {
  return conditionOf(live, 'Reconciling').detail.includes('Running health checks for revision');
}
