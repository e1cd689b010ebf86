import { type OpenRollout, taskLog } from '../../protocol/ledger';
import type { RolloutPlan } from '../../protocol/rollout-plan';
import { GateFailed } from '../core/endings';
import type { Session } from '../core/session';
import { runTasks } from '../tasks/tasks';

/** Runs those of a rollout's tasks of one phase that have not run for the open candidate. Gives the reason of a failure. */
export function runPhase(
  session: Session,
  rollout: RolloutPlan,
  phase: 'smoke' | 'start' | 'stop',
): Promise<string | undefined> {
  const owner = `rollout/${rollout.name}`;
  const tasks = rollout.tasks[phase];
  const log = taskLog(session.ledger, owner);
  // Feeding must stop in the end, so each new runner tries that again.
  if (phase === 'stop') log.failed = undefined;
  const pending = tasks.filter(({ id }) => !log.done.some((done) => done.id === id));
  return runTasks(session, {
    owner,
    retry: rollout.retry,
    title: rollout.name,
    tasks,
    pending,
    evenIfFrozen: phase !== 'smoke',
  });
}

/** Runs the `stop` tasks if the `start` tasks have begun. Until they succeed, the rollout stays open in the ledger. */
export async function stopFeeding(session: Session, rollout: RolloutPlan, open: OpenRollout): Promise<void> {
  if (!open.feeding) return;
  const failure = await runPhase(session, rollout, 'stop');
  if (failure) {
    const retry = `delete Job ${session.world.job} to try again`;
    throw new GateFailed(`${failure} The canary's queue may still be fed. Commit a fix, or ${retry}.`);
  }
  open.feeding = undefined;
  await session.save();
}
