import type { UpgradeRecord } from '../../protocol/ledger';
import { GateFailed } from '../core/endings';
import type { Session } from '../core/session';

/** Runs the work of an upgrade, and shows its verdict in the ledger. */
export async function failing(session: Session, record: UpgradeRecord, work: () => Promise<void>): Promise<void> {
  try {
    await work();
  } catch (error) {
    if (error instanceof GateFailed) {
      record.state = 'Failed';
      record.reason = error.message;
      await session.save();
    }
    throw error;
  }
}

export async function markStable(session: Session, name: string, record: UpgradeRecord): Promise<void> {
  Object.assign(record, { state: 'Stable', reason: undefined, installing: undefined, hop: undefined });
  await session.save();
  session.reporter.progress(name, `stable at version ${record.version}`);
}
