import { contentHash } from '../../base/hash';
import type { KubeObject } from '../../kube/object';
import type { Lock } from '../../lock';
import { CHART, CURRENT_GATE, PROMOTIONS } from '../../protocol/conventions';
import type { Plan } from '../../protocol/plan';
import { candidateOf, type Promotion } from '../../protocol/rollout-plan';

/** What the lock has for the rollouts of one chart. */
export interface Promotions {
  readonly chart: string;
  /** By the name of the rollout. A promotion may be for an earlier candidate, which whoever reads it has to check. */
  readonly all: readonly (readonly [name: string, promotion: Promotion])[];
  /** The rollouts whose current candidate skips its analysis. */
  readonly full: readonly string[];
}

export function promotionsFor(
  { chart, rollouts }: Pick<Plan, 'chart' | 'rollouts'>,
  lock: Pick<Lock, 'promotions'>,
): Promotions {
  const found = rollouts.flatMap((rollout) => {
    const promotion = lock.promotions.get(`${chart}/${rollout.name}`);
    return promotion ? { name: rollout.name, promotion, isCurrent: promotion.candidate === candidateOf(rollout) } : [];
  });
  return {
    chart,
    all: found.map(({ name, promotion }) => [name, promotion]),
    full: found.flatMap(({ name, promotion, isCurrent }) => (isCurrent && promotion.full ? name : [])),
  };
}

/** A plan's `content`. A full promotion can overrule a rejection, after which no runner is left to see it. */
export function planContent(releaseHash: string, { full }: Promotions): string {
  return contentHash([releaseHash, full]);
}

/**
 * Annotations change no spec and no Job, and Flux applies them even while the gate is blocked.
 *
 * A release can be reverted after a promotion only if Git sees two separate changes. So no release touches the line of
 * the promotions, and the chart's name lies between that line and those that a release changes.
 */
export function announceRunner(gate: KubeObject, job: KubeObject, { chart, all }: Promotions): void {
  const { [CURRENT_GATE]: _job, [PROMOTIONS]: _promotions, ...others } = gate.metadata.annotations ?? {};
  gate.metadata.annotations = {
    ...(all.length > 0 && { [PROMOTIONS]: JSON.stringify(Object.fromEntries(all)) }),
    [CHART]: chart,
    [CURRENT_GATE]: job.metadata.name,
    ...others,
  };
}
