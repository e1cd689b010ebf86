import { messageOf } from '../../base/errors';
import type { Ledger } from '../../protocol/ledger';
import { GateFailed } from '../core/endings';
import { ApiError } from '../core/kube';
import { type Runner, Session } from '../core/session';
import { closeRolledBack, rollBackLeftovers, rollBackRollouts } from './repair';

/** No candidate keeps its load behind a failed gate, where nothing would watch it. */
export async function abandonRollouts(session: Session): Promise<void> {
  const { rollouts, tasks } = session.ledger;
  const going = Object.keys(rollouts).filter(
    (name) => (rollouts[name]?.open?.phase ?? 'rolling-back') !== 'rolling-back',
  );
  // A failed `stop` task leaves its queue fed, and so the canary must go on draining it.
  if (going.length === 0 || going.some((name) => tasks[`rollout/${name}`]?.failed?.id.startsWith('stop/'))) return;
  session.isRollingBack = true;
  if (await rollBackRollouts(session, 'rejected')) await closeRolledBack(session);
}

export async function yieldToNewerCommit(session: Session, why = ''): Promise<void> {
  session.isRollingBack = true;
  await session.gate.close();
  await session.reporter.event(
    'Superseded',
    why || 'A newer commit has replaced this one. Rolling back its canaries, if any.',
  );
  try {
    if (await rollBackRollouts(session, 'superseded')) await closeRolledBack(session);
  } catch (error) {
    if (!(error instanceof ApiError || error instanceof GateFailed)) throw error;
    session.reporter.progress('the rollback', `is left to the next runner: ${error.message}`);
  }
}

/** After an eviction the next pod continues. After a prune, the next runner may be unable to start. */
export async function rollBackIfPruned(session: Session): Promise<void> {
  if (!hasOpenRollout(session, session.ledger)) return;
  session.ignoresStop = true;
  try {
    if (await session.gate.isReplaced()) await rollBackRollouts(session, 'superseded');
  } catch (error) {
    session.world.log(`The rollback is left to the next runner: ${messageOf(error)}`);
  }
}

/** For when the ledger is of no use, and so there is no lock to hold. */
export async function rollBackUnlocked(runner: Runner, known: Ledger): Promise<void> {
  if (Object.values(known.rollouts).some(({ open }) => open)) await runner.gate.close();
  await rollBackLeftovers(new Session(runner, false), known);
}

/** Whether this runner's Job began a rollout that is still in progress. */
export function hasOpenRollout({ job }: Runner, ledger: Ledger | undefined): boolean {
  return Object.values(ledger?.rollouts ?? {}).some(({ open }) => open?.gate === job.metadata.uid);
}
