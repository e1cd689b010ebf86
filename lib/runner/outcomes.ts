import { textAt } from '../base/json';
import { clip } from '../base/text';
import { healthOfAll } from '../kube/health';
import type { Session } from './core/session';

// A later release leaves no trace of an earlier one's mark, so the ledger keeps each verdict for `rollouts advance`.
// Nothing here saves the ledger: the next renewal of its lock does, or the release of that lock.

const MAX_OUTCOMES = 150;
const MAX_REASON = 200;

/** Notes that this runner's release has passed, or why it has failed. A later verdict of the same Job replaces it. */
export function noteOutcome(session: Session, failure?: string): void {
  const { ledger, world, gate } = session;
  const uid = uidOf(session);
  const earlier = ledger.outcomes?.filter((one) => one.uid !== uid) ?? [];
  const outcome = {
    job: world.job,
    uid,
    revision: gate.revision,
    at: session.timestamp(),
    failure: failure === undefined ? undefined : clip(failure, MAX_REASON),
  };
  ledger.outcomes = [...earlier, outcome].slice(-MAX_OUTCOMES);
}

/** The last release's runner has long ended, so this one notes how healthy that release is, before it changes anything. */
export async function notePredecessor(session: Session): Promise<void> {
  const last = session.ledger.outcomes?.at(-1);
  if (!last || last.uid === uidOf(session) || last.failure !== undefined || last.until !== undefined) return;

  const { health, canaries } = session.plan;
  const objects = [];
  for (const { target } of [...health, ...canaries.flatMap(({ promotion }) => promotion ?? [])])
    objects.push((await session.kube.get(target)) ?? []);
  last.until = session.timestamp();
  const found = healthOfAll(objects.flat(), Date.parse(last.until));
  if (!found.isHealthy) last[found.isLasting ? 'failure' : 'unhealthy'] = clip(found.why, MAX_REASON);
  else if (found.since > Date.parse(last.at)) last.recoveredAt = new Date(found.since).toISOString();
}

function uidOf({ job }: Session): string | undefined {
  return textAt(job, 'metadata', 'uid');
}
