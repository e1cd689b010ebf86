import { at, listAt, textAt } from '../../base/json';
import type { KubeObject } from '../../kube/object';
import type { Progress } from '../../kube/readiness';
import { readiness } from '../../kube/readiness';
import { VERDICT_EXIT_CODE } from '../../protocol/conventions';
import type { Mark } from '../../protocol/gate-mark';
import { HEARTBEAT_MS, markOf, OPEN_REASONS } from '../../protocol/gate-mark';
import type { Applying } from './applying';
import type { ClusterReader } from './kubectl';
import { nameOf } from './kubectl';
import { startFailure } from './runner-start';
import type { Verdict } from './state';

/** How far this checkout's runner is. */
export interface RunnerStatus {
  readonly name: string;
  readonly exists: boolean;
  /** The work before the release. */
  readonly gate: Progress['state'];
  /** All its work. */
  readonly whole: Progress['state'];
  /** A person has set its mark, so the work that it stands for may not have run. */
  readonly isByHand: boolean;
  readonly failure?: Verdict;
}

export interface RunnerEvidence {
  /** The name of the checkout's Job. */
  readonly name: string;
  readonly job?: KubeObject;
  readonly gate: Applying;
  /** Absent in the output of 0.1.0, whose runner sets no mark and ends with the gate. */
  readonly verdict?: Applying;
}

export async function runnerStatus(evidence: RunnerEvidence, cluster: ClusterReader): Promise<RunnerStatus> {
  const { name, gate, verdict } = evidence;
  const job = at(evidence.job, 'metadata', 'deletionTimestamp') ? undefined : evidence.job;
  const mark = currentMark(gate.live, name, job);
  const ending = job && readiness(job).state;
  const isOpen = OPEN_REASONS.some((reason) => reason === mark?.reason);
  const known = { name, exists: job !== undefined, isByHand: mark !== undefined && mark.uid === undefined };
  const failed = (failure: Verdict): RunnerStatus => ({
    ...known,
    gate: isOpen ? 'done' : 'failed',
    whole: 'failed',
    failure,
  });

  // A later commit's runner replaces both the mark and the Job. Flux's record of the verdict is then all that is left.
  const hasPassedBefore = !job && (verdict ?? gate).hasPassed && gate.attempted === 'later';
  if (mark?.reason === 'Succeeded' || hasPassedBefore || (ending === 'done' && !verdict))
    return { ...known, gate: 'done', whole: 'done' };
  if (mark?.reason === 'Failed' || mark?.reason === 'ReleaseFailed')
    return failed({ state: 'failed', detail: mark.text || `The gate is marked as ${mark.reason}.` });
  if (job && ending === 'failed') return failed({ state: 'failed', detail: await whyFailed(job, cluster) });
  if (job && !mark && hasLongEnded(job)) {
    const again = `kubectl -n ${job.metadata.namespace} delete job ${name}`;
    const detail = `The runner has ended, but its mark on the gate is gone. To have a new one set it, run '${again}'.`;
    return failed({ state: 'failed', detail });
  }

  const isSilentToFlux = verdict?.attempted === 'current' && verdict.reason === 'HealthCheckFailed';
  const failure = job && ending === 'waiting' ? await startFailure({ job, mark, isSilentToFlux }, cluster) : undefined;
  return { ...known, gate: isOpen ? 'done' : 'waiting', whole: 'waiting', failure };
}

/** A Job that was deleted to try again, or that a revert has brought back, finds the mark of an earlier one. */
function currentMark(gate: KubeObject | undefined, name: string, job: KubeObject | undefined): Mark | undefined {
  const mark = markOf(gate, name);
  if (mark?.uid === undefined) return mark;
  const counts = job ? mark.uid === textAt(job, 'metadata', 'uid') : mark.reason === 'Succeeded';
  return counts ? mark : undefined;
}

/** The gate is read before the Job, so a runner that has only just ended may have marked it since. */
function hasLongEnded(job: KubeObject): boolean {
  return Date.now() - Date.parse(textAt(job, 'status', 'completionTime') ?? '') > HEARTBEAT_MS;
}

/** A runner that could not set its mark has left its reason in its pod's termination message. */
async function whyFailed(job: KubeObject, cluster: ClusterReader): Promise<string> {
  const pods = await cluster.podsOf(nameOf(job)).catch(() => []);
  const ends = pods
    .flatMap((pod) => listAt(pod, 'status', 'containerStatuses'))
    .map((one) => at(one, 'state', 'terminated'));
  const end = ends.find((one) => at(one, 'exitCode') === VERDICT_EXIT_CODE) ?? ends.findLast(Boolean);
  const { namespace, name } = job.metadata;
  return textAt(end, 'message') ?? `The Job ${name} has failed: see 'kubectl -n ${namespace} describe job ${name}'.`;
}
