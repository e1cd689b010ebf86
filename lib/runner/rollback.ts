import { textAt } from '../base/json';
import { heldBy } from '../kube/ordinals';
import { isObserved } from '../kube/readiness';
import { entryOf, remember, SKIPPED, taskLog } from '../protocol/ledger';
import { allSteps, releaseJobChecksum, type StepPlan } from '../protocol/plan';
import { versionIn } from '../protocol/rollout-plan';
import type { Session } from './core/session';
import { closeWatches } from './watch/records';
import { deleteUnready, type Member } from './workloads/stateful-pods';

// What the runner does differently for a plan from `rollouts rollback`. That plan keeps all steps of its version, for
// two reasons. A cluster that is built from this commit needs them. And any other cluster notes each release Job as
// done, so that the commit which ends the hold on this same version runs none either.

/** A rollback waits for no task of an earlier commit but an upgrade's, which may have stopped the pods on purpose. */
export function isUpgrading({ ledger }: Session): boolean {
  return ledger.running?.owner.startsWith('upgrade/') ?? false;
}

/** Has the ledger accept the plan's version with no further proof. Gives the steps that must run all the same. */
export async function beginRollback(session: Session): Promise<readonly StepPlan[]> {
  const { plan, ledger } = session;
  const isInstall = await session.gate.isFirstRelease();
  await closeWatches(session);
  for (const { name, version } of plan.rollouts) {
    const record = entryOf(ledger.rollouts, name);
    if (record) record.rejected = record.rejected.filter(({ candidate }) => versionIn(candidate) !== version);
  }
  await skipJobs(session, allSteps(plan), isInstall);

  const isDue = ({ type, name }: StepPlan): boolean => {
    const record = entryOf(ledger.upgrades, name);
    // The ledger can come from a backup.
    return type === 'job' || (isInstall && (type === 'knative' || !record || record.installing === true));
  };
  return plan.steps.filter(isDue);
}

/** Notes these release Jobs as done. With `isInstall`, it leaves out those that have never run in this cluster. */
export async function skipJobs(session: Session, steps: readonly StepPlan[], isInstall: boolean): Promise<void> {
  for (const step of steps) {
    if (step.type !== 'job') continue;
    const [owner, checksum] = [`job/${step.name}`, releaseJobChecksum(step)];
    const { done } = taskLog(session.ledger, owner);
    if (done.at(-1)?.checksum === checksum || (isInstall && done.length === 0)) continue;
    done.push({ id: SKIPPED, checksum });
    const event = `${step.name} does not run: this is a rollback.`;
    remember(session.ledger, { at: session.timestamp(), owner, event, checksum });
  }
  await session.save();
}

/**
 * For once the release is applied: each call frees the StatefulSets that are stuck on a pod of the version that was
 * rolled back. No pod is deleted twice, since some update strategies bring it back with the version that it had.
 */
export function statefulSetUnblocker(session: Session): () => Promise<void> {
  const { plan, kube } = session;
  const sets = plan.health.filter(({ target, ordinals }) => ordinals && target.namespace === plan.namespace);
  const deleted = new Set<string>();
  return async () => {
    for (const { target } of sets) {
      const live = await kube.get(target);
      const wanted = textAt(live, 'status', 'updateRevision');
      if (!live || !wanted || !isObserved(live) || heldBy(live)) continue;
      const isDue = ({ name, revision = wanted }: Member): boolean => revision !== wanted && !deleted.has(name);
      for (const name of await deleteUnready(session, live, isDue)) deleted.add(name);
    }
  };
}
