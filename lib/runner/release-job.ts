import { entryOf, taskLog } from '../delivery/ledger';
import type { JobTask, ReleaseJobPlan } from '../delivery/plan';
import { progressOf } from '../delivery/readiness';
import { Verdict } from './endings';
import { runJob } from './job-task';
import type { Session } from './session';

const REMEMBERED_RUNS = 10;

/** Runs a release Job, unless it has run for this change or the commit only returns to what production has. */
export async function runReleaseJob(session: Session, step: ReleaseJobPlan): Promise<void> {
  const { name, retry } = step;
  const task: JobTask = { ...step.task, checksum: checksumOf(step) };
  const owner = `job/${name}`;
  const log = taskLog(session.ledger, owner);
  log.done = log.done.slice(-REMEMBERED_RUNS);

  const ran = log.done.map(({ checksum }) => checksum);
  const isReturn = async (): Promise<boolean> =>
    entryOf(session.ledger.released, name) === task.checksum || (await isPromotedAlready(session));
  if (
    ran.at(-1) === task.checksum ||
    (session.plan.stage === 'gate' && ran.includes(task.checksum) && (await isReturn()))
  ) {
    session.reporter.progress(name, 'has already run for this change');
    return;
  }

  await session.checkpoint();
  const failure = await runJob(session, task, { owner, retry, title: name }, name);
  if (failure) throw new Verdict(`${failure} Commit a fix, or run \`rollouts retry ${session.plan.chart}/${name}\`.`);
}

/** Notes that the gate lets this commit's release Jobs through, to know a later return to them. The caller saves. */
export function markReleased({ ledger, plan }: Session): void {
  for (const step of plan.steps) if (step.type === 'job') ledger.released[step.name] = checksumOf(step);
}

function checksumOf({ task, retry }: ReleaseJobPlan): string {
  return retry === 0 ? task.checksum : `${task.checksum}-${retry}`;
}

/** Flagger judges after the gate has passed, so only its primaries show what production has. */
async function isPromotedAlready({ plan, kube }: Session): Promise<boolean> {
  for (const condition of plan.released) {
    if (progressOf(condition, await kube.get(condition.target)).state !== 'done') return false;
  }
  return plan.released.length > 0;
}
