import type { OpenRollout } from '../../protocol/ledger';
import { targetKindOf } from '../../protocol/ledger';
import { candidateOf, type RolloutPlan } from '../../protocol/rollout-plan';
import type { Session } from '../core/session';
import { settleJob } from '../tasks/job-task';
import { Canary } from './canary';
import { notify } from './hooks';
import { stopLoad } from './load';
import { stopFeeding } from './phase-tasks';

/**
 * Takes the load from every open candidate that cannot go on, and says whether there was one. Of those `left open`
 * by an earlier runner, this Job's own go on, and so does one that passed and is still the commit's.
 */
export async function rollBackRollouts(
  session: Session,
  cause: 'left open' | 'rejected' | 'superseded',
): Promise<boolean> {
  let hasRolledBack = false;
  for (const [name, record] of Object.entries(session.ledger.rollouts)) {
    const { open } = record;
    if (!open) continue;
    const rollout = planFor(session, name, open);

    if (!rollout) {
      // Its canary has gone with its gate, and the release puts its target right. This Role cannot reach either.
      record.open = undefined;
      const fed = open.feeding ? " Its 'stop' tasks have not run: check the canary's queue." : '';
      const event = `${name} was in progress, and is no longer in the chart.${fed}`;
      await session.record('RolloutDropped', { owner: `rollout/${name}`, event }, 'Warning');
      continue;
    }

    const canary = new Canary(session, rollout);
    const live = await session.kube.get(rollout.target);
    if (!live || canary.appliedVersion(live) === open.version) {
      // Flux has applied it, so there is nothing to roll back.
      if (open.feeding) open.restore = undefined;
      else {
        record.open = undefined;
        await session.save();
        continue;
      }
    } else if (cause === 'left open' && open.candidate === candidateOf(rollout) && open.phase !== 'rolling-back') {
      if (open.phase === 'passed' || open.gate === session.job.metadata.uid) continue;
    }

    open.phase = 'rolling-back';
    await session.save();
    await canary.rollBack(open);
    await stopLoad(session, rollout);
    hasRolledBack = true;
  }
  return hasRolledBack;
}

/** Ends the rollouts that `rollBackRollouts` has rolled back: stops their feeding, and closes them in the ledger. */
export async function closeRolledBack(session: Session): Promise<void> {
  for (const [name, record] of Object.entries(session.ledger.rollouts)) {
    const { open } = record;
    const rollout = open && planFor(session, name, open);
    if (open?.phase !== 'rolling-back' || !rollout) continue;

    if (open.feeding) await settleJob(session);
    await stopFeeding(session, rollout, open);
    await new Canary(session, rollout).router.awaitRollback?.(open);
    record.open = undefined;
    const why = record.rejected.find(({ candidate }) => candidate === open.candidate)?.reason;
    const event = `${name}: candidate ${open.candidate} is rolled back.`;
    await session.record('RolledBack', { owner: `rollout/${name}`, event, checksum: open.candidate }, 'Warning');
    await notify(session, rollout, 'Failed', why ? `${event} ${why}` : event);
  }
}

/** This commit's rollout on the target of an open one. It is found by that target too, so that it can be renamed. */
function planFor({ plan }: Session, name: string, open: OpenRollout): RolloutPlan | undefined {
  const onTarget = plan.rollouts.filter(
    ({ target }) => target.name === open.target && target.kind === targetKindOf(open),
  );
  const rollout = onTarget[0];
  // Under another name it is another candidate, which nothing here may go on with.
  return rollout && rollout.name !== name ? { ...rollout, name, version: '' } : rollout;
}
