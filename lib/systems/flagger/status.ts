import { textAt } from '../../base/json';
import type { KubeObject } from '../../kube/object';

// After a revert, Flagger leaves the phase at Failed. The applied and the promoted spec are then equal again.
// The rule is written here in both languages that need it, and a test checks that they agree.

const REVERTED =
  'has(status.lastAppliedSpec) && has(status.lastPromotedSpec) && status.lastAppliedSpec == status.lastPromotedSpec';

/** A Canary's health, in CEL for Flux's `healthCheckExprs`. */
export const CANARY_HEALTH = {
  current: `has(status.phase) && (status.phase in ['Initialized', 'Succeeded'] || status.phase == 'Failed' && ${REVERTED})`,
  failed: `has(status.phase) && status.phase == 'Failed' && !(${REVERTED})`,
};

/** Whether the target's spec is the one that Flagger last promoted. */
export function isAtPromotedSpec(canary: KubeObject): boolean {
  const applied = textAt(canary, 'status', 'lastAppliedSpec');
  return applied !== undefined && applied === textAt(canary, 'status', 'lastPromotedSpec');
}

/** Whether Flagger has rolled back the version that Git still has. */
export function hasFailedAnalysis(canary: KubeObject): boolean {
  return textAt(canary, 'status', 'phase') === 'Failed' && !isAtPromotedSpec(canary);
}
