import { entryOf } from '../../protocol/ledger';
import type { Session } from '../core/session';
import { removeCanary } from '../workloads/remove-canary';

/** Once the targets have rolled out this release: removes their canaries, and notes the version as promoted. */
export async function finishRollouts(session: Session): Promise<void> {
  for (const rollout of session.plan.rollouts) {
    const { name, version } = rollout;
    const record = entryOf(session.ledger.rollouts, name) ?? { rejected: [] };
    await removeCanary(session, rollout.workload);
    if (record.promoted === version && !record.open) continue;

    session.ledger.rollouts[name] = { ...record, promoted: version, open: undefined };
    const event = `${name}: version ${version} is rolled out.`;
    await session.record('Promoted', { owner: `rollout/${name}`, event, checksum: version });
  }
}
