import type { JsonObject } from '../base/json';
import { listAt, textAt } from '../base/json';
import { clip } from '../base/text';
import type { KubeObject } from '../kube/object';

// The runner reports to Flux in one condition on the status of the gate's Kustomization. Flux keeps a condition of a
// type that it does not own, and the right to write it does not reach the spec.

export const MARK_TYPE = 'Gate';

/**
 * - `Running`: the runner works, and the release is held.
 * - `Failed`: the release is held for good.
 * - `Passed`: Flux may apply the release.
 * - `ReleaseFailed`: the gate has passed, but the release cannot be applied, is unhealthy, or an `after` Job failed.
 * - `Succeeded`: the release is applied and healthy, and the `after` Jobs have run.
 */
export type MarkReason = 'Running' | 'Failed' | 'Passed' | 'ReleaseFailed' | 'Succeeded';

/** With these, Flux applies the release. */
export const OPEN_REASONS: readonly MarkReason[] = ['Passed', 'ReleaseFailed', 'Succeeded'];

/** With these, the verdict is known. */
export const FINAL_REASONS: readonly MarkReason[] = ['Failed', 'ReleaseFailed', 'Succeeded'];

/** A runner at work renews its mark this often. */
export const HEARTBEAT_MS = 60_000;

/** A runner that has not written its mark for this long counts as unable to start. */
export const SILENCE_MINUTES = 5;

export interface Mark {
  readonly reason: MarkReason;
  /** The uid of the Job. A mark that was set by hand has none. */
  readonly uid?: string;
  readonly text: string;
  readonly at: string;
}

/** The condition for a mark. Its message starts with the Job's name, which is what Flux's expressions look for. */
export function markCondition(job: string, { reason, uid, text, at }: Mark): JsonObject {
  const message = `${job} (${uid}): ${clip(text)}`;
  return { type: MARK_TYPE, status: 'True', reason, message, lastTransitionTime: at };
}

/** What a Job has last said on a gate's Kustomization, or what a person has said for it. */
export function markOf(gate: KubeObject | undefined, job: string): Mark | undefined {
  const condition = listAt(gate, 'status', 'conditions').findLast(
    (one) => textAt(one, 'type') === MARK_TYPE && textAt(one, 'message')?.startsWith(job),
  );
  if (!condition) return undefined;
  const [, uid, text = ''] =
    /^(?: \(([^)]*)\))?:? ?(.*)$/s.exec(textAt(condition, 'message')?.slice(job.length) ?? '') ?? [];
  return {
    reason: textAt(condition, 'reason') as MarkReason,
    uid,
    text,
    at: textAt(condition, 'lastTransitionTime') ?? '',
  };
}
