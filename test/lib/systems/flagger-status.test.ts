import { Environment } from '@marcbachmann/cel-js';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import type { JsonObject } from '../../../lib/base/json';
import { CANARY_HEALTH, hasFailedAnalysis, isAtPromotedSpec } from '../../../lib/systems/flagger/status';

const cel = new Environment({ unlistedVariablesAreDyn: true });

const PHASES = [
  ...['', 'Initializing', 'Initialized', 'Waiting', 'Progressing', 'WaitingPromotion', 'Promoting', 'Finalising'],
  ...['Succeeded', 'Failed', 'Terminating', 'Terminated'],
];

// With few hashes, the two specs are often equal. Any field can be missing.
const hash = fc.constantFrom('', '5f6c7d8b9', '7b9d4c6f5');
const phase = fc.oneof(fc.constant('Failed'), fc.constantFrom(...PHASES));
const statuses = fc.record({ phase, lastAppliedSpec: hash, lastPromotedSpec: hash }, { requiredKeys: [] });

function canaryWith(status: JsonObject) {
  return { apiVersion: 'flagger.app/v1beta1', kind: 'Canary', metadata: { name: 'web' }, status };
}

function healthInFlux(status: JsonObject) {
  // Flux evaluates `failed` first.
  const failed = cel.evaluate(CANARY_HEALTH.failed, { status });
  return { current: !failed && cel.evaluate(CANARY_HEALTH.current, { status }), failed };
}

test("Flux's CEL and the TypeScript agree on the health of a Canary in any state", () => {
  const outcomes = new Set<string>();
  fc.assert(
    fc.property(statuses, (status) => {
      const canary = canaryWith(status);
      const isReverted = status.phase === 'Failed' && isAtPromotedSpec(canary);
      const failed = hasFailedAnalysis(canary);
      const current = status.phase !== undefined && !failed;

      expect(healthInFlux(status)).toEqual({ current, failed });
      outcomes.add(isReverted ? 'reverted' : failed ? 'failed' : current ? 'current' : 'in progress');
    }),
    { seed: 1, numRuns: 1000 },
  );
  expect([...outcomes].sort()).toEqual(['current', 'failed', 'in progress', 'reverted']);
});

test('a failed Canary is healthy again only once its target is back at the promoted spec', () => {
  const rejected = { phase: 'Failed', lastAppliedSpec: 'new', lastPromotedSpec: 'old' };

  expect(healthInFlux(rejected)).toEqual({ current: false, failed: true });
  expect(healthInFlux({ phase: 'Failed' })).toEqual({ current: false, failed: true });
  expect(healthInFlux({ ...rejected, lastAppliedSpec: 'old' })).toEqual({ current: true, failed: false });
});
