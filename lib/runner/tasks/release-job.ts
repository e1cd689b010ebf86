import { progressOf, versionOf } from '../../protocol/conditions';
import { entryOf, type TaskLog, taskLog } from '../../protocol/ledger';
import type { JobTask, ReleaseJobPlan } from '../../protocol/plan';
import { releaseJobChecksum } from '../../protocol/plan';
import { GateFailed } from '../core/endings';
import type { Session } from '../core/session';
import { runJob } from './job-task';

const REMEMBERED_RUNS = 10;

/** Runs a release Job, unless it has run for this change or the commit only returns to what production has. */
export async function runReleaseJob(session: Session, step: ReleaseJobPlan): Promise<void> {
  const { name, retry } = step;
  const task: JobTask = { ...step.task, checksum: releaseJobChecksum(step) };
  const owner = `job/${name}`;
  const log = taskLog(session.ledger, owner);
  log.done = log.done.slice(-REMEMBERED_RUNS);

  // The count goes back to 0 when a deleted Job comes back, since its entry has left the lock. That is no retry.
  const last = log.done.at(-1)?.checksum;
  const hasRun = last === task.checksum || (retry === 0 && partsOf(last).change === step.task.checksum);
  if (hasRun || (await isReturn(session, step, log))) {
    session.reporter.progress(name, 'has already run for this change');
    return;
  }

  await session.awaitThaw();
  const failure = await runJob(session, task, { owner, retry, title: name }, name);
  if (failure)
    throw new GateFailed(`${failure} Commit a fix, or run \`rollouts retry ${session.plan.chart}/${name}\`.`);
}

function partsOf(checksum = ''): { change?: string; retry: number } {
  const [change, retry = 0] = checksum.split('-');
  return { change, retry: Number(retry) };
}

/** Whether the Job has run before, for the version that production still has. */
async function isReturn(session: Session, step: ReleaseJobPlan, { done, failed }: TaskLog): Promise<boolean> {
  const ran = done.map(({ checksum }) => partsOf(checksum));
  const lastFailed = partsOf(failed?.key.split('/')[1]);
  const isThis = ({ change }: { change?: string }): boolean => change === step.task.checksum;
  if (session.plan.after.includes(step) || !ran.some(isThis)) return false;

  // The lock keeps a retry that was meant for the reverted change. Only an unused one asks for another run.
  const isUsed = [...ran, ...(failed && !isThis(lastFailed) ? [lastFailed] : [])].some(
    ({ retry }) => retry === step.retry,
  );
  return isUsed && (isThis(partsOf(entryOf(session.ledger.released, step.name))) || (await isPromotedAlready(session)));
}

/** Notes what the gate lets through, to know a later return to it or a change of it. The caller saves. */
export function markReleased({ ledger, plan }: Session): void {
  for (const step of plan.steps) {
    if (step.type === 'job') ledger.released[step.name] = releaseJobChecksum(step);
    if (step.type === 'knative') ledger.released[step.name] = step.settings;
  }
}

/** What passed the last gate may not be in production: a target can fail to roll out, and Flagger judges after the gate. */
async function isPromotedAlready({ plan, kube, ledger }: Session): Promise<boolean> {
  for (const { name, version, target } of plan.rollouts) {
    const isPromoted = entryOf(ledger.rollouts, name)?.promoted === version;
    if (isPromoted && versionOf(await kube.get(target)) !== version) return true;
  }
  for (const condition of plan.released) {
    if (progressOf(condition, await kube.get(condition.target)).state !== 'done') return false;
  }
  return plan.released.length > 0;
}
