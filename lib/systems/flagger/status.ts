import { textAt } from '../../base/json';
import type { KubeObject } from '../../kube/object';

// After a revert, Flagger leaves the phase at Failed. The applied and the promoted spec are then equal again.
// The rule is written here in both languages that need it, and a test checks that they agree.

const REVERTED =
  'has(status.lastAppliedSpec) && has(status.lastPromotedSpec) && status.lastAppliedSpec == status.lastPromotedSpec';

/** A Canary's health, in CEL for Flux's `healthCheckExprs`. One in progress is healthy, so that it holds no worker. */
export const CANARY_HEALTH = {
  current: 'has(status.phase)',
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

/** Whether Flagger has no analysis in progress, and none that has failed. */
export function isSettled(canary: KubeObject): boolean {
  const phase = textAt(canary, 'status', 'phase');
  return phase === 'Initialized' || phase === 'Succeeded' || (phase === 'Failed' && isAtPromotedSpec(canary));
}
