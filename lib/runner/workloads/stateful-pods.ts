import { listAt, mapAt, textAt } from '../../base/json';
import type { KubeObject } from '../../kube/object';
import { podsIn } from '../../kube/object-ref';
import { firstOrdinal, podNames } from '../../kube/ordinals';
import { isActive, isPodReady, isStuck } from '../../kube/pod-state';
import { replicasOf } from '../../kube/scaling';
import { VERSION } from '../../protocol/conventions';
import { isRefusal } from '../core/kube';
import type { Session } from '../core/session';

export const REVISION_LABEL = 'controller-revision-hash';

/** One place in a StatefulSet. While it has no pod, or its pod is stopping, it has only a name. */
export interface Member {
  readonly name: string;
  readonly uid?: string;
  readonly version?: string;
  readonly revision?: string;
  readonly createdAt?: number;
  readonly readyAt?: number;
  readonly isStuck?: boolean;
}

/** A StatefulSet's pods in the order of their ordinals. Only those that it owns count. */
export async function membersOf({ kube, plan }: Session, set: KubeObject): Promise<Member[]> {
  const labels = Object.entries(mapAt(set, 'spec', 'selector', 'matchLabels') ?? {});
  const labelSelector = labels.map(([key, value]) => `${key}=${value}`).join();
  const found = new Map<string, Member>();
  for await (const pod of kube.each(podsIn(plan.namespace), { labelSelector })) {
    const isOwn = listAt(pod, 'metadata', 'ownerReferences').some((one) => textAt(one, 'uid') === set.metadata.uid);
    if (!isOwn || !isActive(pod)) continue;
    const ready = listAt(pod, 'status', 'conditions').find((one) => textAt(one, 'type') === 'Ready');
    const text = (...path: string[]): string | undefined => textAt(pod, 'metadata', ...path);
    found.set(pod.metadata.name, {
      name: pod.metadata.name,
      uid: text('uid'),
      version: text('annotations', VERSION),
      revision: text('labels', REVISION_LABEL),
      createdAt: Date.parse(text('creationTimestamp') ?? ''),
      readyAt: isPodReady(pod) ? Date.parse(textAt(ready, 'lastTransitionTime') ?? '') || 0 : undefined,
      isStuck: isStuck(pod, 0),
    });
  }
  const names = podNames(set.metadata.name, { start: firstOrdinal(set), count: replicasOf(set) });
  return names.map((name) => found.get(name) ?? { name });
}

export function isUnready({ readyAt }: Member): boolean {
  return readyAt === undefined;
}

/** Deletes the pods of a rejected version that are not ready, for which the controller would wait for ever. Gives their names. */
export async function deleteUnready(
  session: Session,
  set: KubeObject,
  isRejected: (member: Member) => boolean,
): Promise<string[]> {
  const doomed = (await membersOf(session, set)).filter((one) => isUnready(one) && isRejected(one));
  for (const { name, uid } of doomed) {
    try {
      await session.kube.delete({ ...podsIn(session.plan.namespace), name }, uid);
      session.world.log(`Pod ${name}: deleted, since it has a rejected version and is not ready.`);
    } catch (error) {
      if (!isRefusal(error)) throw error;
      session.reporter.progress(`Pod ${name}`, `has a rejected version, and must be deleted: ${error.message}`);
    }
  }
  return doomed.map(({ name }) => name);
}
