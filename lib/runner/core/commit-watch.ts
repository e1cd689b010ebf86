import { textAt } from '../../base/json';
import type { KubeObject } from '../../kube/object';
import { CURRENT_GATE, PROMOTIONS } from '../../protocol/conventions';
import { entryOf } from '../../protocol/ledger';
import type { Plan } from '../../protocol/plan';
import { candidateOf, type Promotion, type RolloutPlan } from '../../protocol/rollout-plan';
import { Kube } from './kube';
import type { World } from './world';

/**
 * What the newest commit says to a gate that is already running. It comes in annotations of the gate's Kustomization,
 * which Flux applies even while that Kustomization itself is blocked, and which change without replacing the Job.
 */
export class CommitWatch {
  private kustomization?: KubeObject;

  constructor(
    private readonly world: World,
    private readonly plan: Plan,
  ) {}

  /** Looks again, and says whether this gate is the newest commit's. With no Flux in the cluster, it always is. */
  async isCurrent(): Promise<boolean> {
    // A finish Job's release is what production runs, whatever has been committed since.
    if (this.plan.stage === 'finish') return true;
    this.kustomization = await new Kube(this.world).get(this.plan.kustomization);
    return !this.kustomization || this.annotation(CURRENT_GATE) === this.world.job;
  }

  /** What was allowed to this very candidate, as of the last look. */
  promotionOf(rollout: RolloutPlan): Promotion | undefined {
    try {
      const promotion = entryOf<Promotion>(JSON.parse(this.annotation(PROMOTIONS) ?? '{}'), rollout.name);
      return promotion?.candidate === candidateOf(rollout) ? promotion : undefined;
    } catch {
      // Text that synth did not write promotes nothing.
      return undefined;
    }
  }

  private annotation(key: string): string | undefined {
    return textAt(this.kustomization, 'metadata', 'annotations', key);
  }
}
