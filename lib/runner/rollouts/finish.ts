import { readiness } from '../../kube/readiness';
import { entryOf } from '../../protocol/ledger';
import type { Session } from '../core/session';
import { removeCanary } from '../workloads/remove-canary';
import { Canary } from './canary';

/** Once the targets have rolled out this release: removes their canaries, and notes the version as promoted. */
export async function finishRollouts(session: Session): Promise<void> {
  for (const { name, version, workload } of session.plan.rollouts) {
    await removeCanary(session, workload);
    const record = entryOf(session.ledger.rollouts, name);
    if (record) record.open = undefined;
    await notePromoted(session, name, version);
    await session.save();
  }
}

/** The runner of an earlier release may have been replaced before it saw that release roll out. */
export async function noteEarlierRelease(session: Session): Promise<void> {
  for (const rollout of session.plan.rollouts) {
    const live = await session.kube.get(rollout.target);
    const version = live && readiness(live).state === 'done' && new Canary(session, rollout).appliedVersion(live);
    if (version) await notePromoted(session, rollout.name, version);
  }
}

async function notePromoted(session: Session, name: string, version: string): Promise<void> {
  const record = entryOf(session.ledger.rollouts, name) ?? { rejected: [] };
  if (record.promoted === version) return;
  session.ledger.rollouts[name] = Object.assign(record, { promoted: version });
  const event = `${name}: version ${version} is rolled out.`;
  await session.record('Promoted', { owner: `rollout/${name}`, event, checksum: version });
}
