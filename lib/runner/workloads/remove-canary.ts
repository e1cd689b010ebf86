import { builtInRef } from '../../kube/object-ref';
import type { WorkloadPlan } from '../../protocol/workloads';
import { workloadKind } from '../../protocol/workloads';
import type { Session } from '../core/session';

/** Deletes the objects that the runner has created for a canary. */
export async function removeCanary({ kube }: Session, plan: WorkloadPlan): Promise<void> {
  for (const object of workloadKind(plan).canaryObjects(plan)) await kube.delete(builtInRef(object));
}
