import { contentHash } from '../../base/hash';
import type { KubeObject } from '../../kube/object';
import type { Lock } from '../../lock';
import { CURRENT_GATE, PROMOTIONS } from '../../protocol/conventions';
import type { Plan } from '../../protocol/plan';
import { candidateOf, type Promotion } from '../../protocol/rollout-plan';

/** By the name of the rollout. */
export type Promotions = readonly (readonly [name: string, promotion: Promotion])[];

/** The lock's promotions that are for the very candidates of a plan. */
export function promotionsFor(
  { chart, rollouts }: Pick<Plan, 'chart' | 'rollouts'>,
  lock: Pick<Lock, 'promotions'>,
): Promotions {
  return rollouts.flatMap((rollout) => {
    const promotion = lock.promotions.get(`${chart}/${rollout.name}`);
    return promotion?.candidate === candidateOf(rollout) ? [[rollout.name, promotion] as const] : [];
  });
}

/** A plan's `content`. A full promotion can overrule a rejection, after which no runner is left to see it. */
export function planContent(releaseHash: string, promotions: Promotions): string {
  return contentHash([releaseHash, promotions.flatMap(([name, { full }]) => (full ? name : []))]);
}

/** Annotations change no spec and no Job, and Flux applies them even while the gate is blocked. */
export function announceRunner(gate: KubeObject, job: KubeObject, promotions: Promotions): void {
  const { [CURRENT_GATE]: _job, [PROMOTIONS]: _promotions, ...others } = gate.metadata.annotations ?? {};
  gate.metadata.annotations = {
    [CURRENT_GATE]: job.metadata.name,
    ...(promotions.length > 0 && { [PROMOTIONS]: JSON.stringify(Object.fromEntries(promotions)) }),
    ...others,
  };
}
