import { listAt, numberAt, textAt } from '../../base/json';
import type { KubeObject } from '../../kube/object';
import { isActive, lastWarning, seenAt, whyWaiting } from '../../kube/pod-state';
import type { Mark } from '../../protocol/gate-mark';
import { HEARTBEAT_MS, SILENCE_MINUTES } from '../../protocol/gate-mark';
import type { ClusterReader } from './kubectl';
import { nameOf } from './kubectl';
import type { Verdict } from './state';

/** No new node, free quota or recovered registry ends these. */
const LASTING_WAITS = /^(InvalidImageName|ErrImageNeverPull)\b/;
const BY_HAND = 'see "Open the gate by hand" in docs/runbook.md.';

export interface Unfinished {
  readonly job: KubeObject;
  readonly mark?: Mark;
  /** The verdict Kustomization has failed, though the mark is not final. */
  readonly isSilentToFlux: boolean;
}

/** Why a runner is not at work, if it should be. It needs no right to list pods or Events, and says more with them. */
export async function startFailure(
  { job, mark, isSilentToFlux }: Unfinished,
  cluster: ClusterReader,
): Promise<Verdict | undefined> {
  const markedAt = mark?.uid === undefined ? 0 : timeOf(mark.at);
  if (Date.now() - markedAt < 2 * HEARTBEAT_MS) return undefined;
  const deadline = Math.max(markedAt, createdAt(job)) + SILENCE_MINUTES * 60_000;
  const isLate = Date.now() >= deadline;

  const pods = (await cluster.podsOf(nameOf(job)).catch(() => undefined))?.filter((pod) => isPodOf(job, pod));
  const pod = pods?.find(isActive);
  const { namespace, name } = job.metadata;
  const aim = mark?.reason === 'Passed' ? 'The gate has passed. To end the release' : 'To release';
  const failure = (what: string): Verdict => ({
    state: 'failed',
    detail: `The runner ${name} ${what} ${aim} without it, ${BY_HAND}`,
  });
  const silence = `for ${SILENCE_MINUTES} minutes`;

  const isRunning = pods ? textAt(pod, 'status', 'phase') === 'Running' : (numberAt(job, 'status', 'ready') ?? 0) > 0;
  const waits = pod && whyWaiting(pod);
  if (isRunning && !waits) {
    // This machine's clock alone must not fail a runner that is there.
    if (!isLate || !isSilentToFlux) return undefined;
    return failure(`has not reported ${silence}: see 'kubectl -n ${namespace} logs job/${name}'.`);
  }

  const hasPod = pods ? pod !== undefined : (numberAt(job, 'status', 'active') ?? 0) > 0;
  const refusal = async (): Promise<string | undefined> => {
    if (!hasPod) return lastFailure(job, Math.max(markedAt, ...(pods ?? []).map(createdAt)), cluster);
    // A volume that cannot be mounted shows only in the pod's Events.
    return pod && isLate ? lastFailure(pod, 0, cluster) : undefined;
  };
  const why = waits ?? (await refusal());
  if (why === undefined) {
    const subject = pod ? `pod ${pod.metadata.name}` : `job ${name}`;
    const see = `see 'kubectl -n ${namespace} describe ${subject}'.`;
    return isLate ? failure(`has had no running pod ${silence}: ${see}`) : undefined;
  }
  const verdict = failure(`cannot start: ${why.replace(/[.\s]*$/, '.')}`);
  if (isLate || LASTING_WAITS.test(why)) return verdict;
  return { ...verdict, mayRecover: true, recoverBy: new Date(deadline).toISOString() };
}

/** The pods of a deleted Job of the same name can still be there. */
function isPodOf(job: KubeObject, pod: KubeObject): boolean {
  const uid = textAt(job, 'metadata', 'uid');
  return listAt(pod, 'metadata', 'ownerReferences').some((owner) => textAt(owner, 'uid') === uid);
}

/** On a Job, this is `FailedCreate`: a quota or an admission policy refuses its pod. */
async function lastFailure(object: KubeObject, since: number, cluster: ClusterReader): Promise<string | undefined> {
  return lastWarning(await cluster.eventsOf(object).catch(() => []), (event) => {
    const reason = textAt(event, 'reason');
    // The runner's own Events are on its Job too.
    return seenAt(event) >= since && (object.kind === 'Job' ? reason === 'FailedCreate' : reason?.startsWith('Failed'));
  });
}

function createdAt(object: KubeObject): number {
  return timeOf(textAt(object, 'metadata', 'creationTimestamp'));
}

function timeOf(text: string | undefined): number {
  return Date.parse(text ?? '') || 0;
}
