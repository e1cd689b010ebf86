import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { ObjectIndex } from '../../../lib/kube/object-index';
import { runRules } from '../../../lib/rules/engine';
import { flaggerRules } from '../../../lib/rules/flagger';
import type { Cluster } from '../../../lib/systems/cluster';
import { findingsIn } from '../../support/rules';
import { CASES } from './flagger-cases';
import { canary, object } from './flagger-objects';

function verdicts(findings: ReturnType<typeof findingsIn>) {
  return findings.filter(({ rule }) => rule.startsWith('flagger/')).map(({ rule, severity }) => `${severity} ${rule}`);
}

const verdictsOn = (objects: object | object[], cluster?: Cluster) => verdicts(findingsIn([objects].flat(), cluster));

describe.each(CASES)('flagger/%s', (rule, severity, mistake, fires, quiet, cluster) => {
  test(`${mistake} gets this ${severity}, and no other finding`, () => {
    expect(verdictsOn(fires, cluster)).toEqual([`${severity} flagger/${rule}`]);
  });

  test(`the sound neighbour of ${mistake} gets none`, () => {
    expect(verdictsOn(quiet, cluster)).toEqual([]);
  });
});

describe('under a Kustomization', () => {
  const kustomization = (name: string, spec: object) =>
    object('kustomize.toolkit.fluxcd.io/v1/Kustomization', name, { spec });
  const under = (own, ...objects) =>
    verdicts(runRules({ index: new ObjectIndex([own, ...objects]), cluster: {}, appliedBy: () => own }));

  test('a Canary that can be pruned has to say whether it reverts', () => {
    const silent = canary({ revertOnDeletion: undefined });
    expect(under(kustomization('a', { prune: true }), silent)).toEqual(['warning flagger/no-revert-on-deletion']);
    expect(under(kustomization('a', { prune: false }), silent)).toEqual([]);
    expect(under(kustomization('a', { prune: true }), canary({ revertOnDeletion: false }))).toEqual([]);
  });

  test('a Canary that others wait for needs a health expression', () => {
    const next = kustomization('b', { dependsOn: [{ name: 'a' }] });
    expect(under(kustomization('a', {}), next, canary())).toEqual(['warning flagger/release-not-awaited']);
    expect(under(kustomization('a', {}), canary())).toEqual([]);
    expect(under(kustomization('a', { healthCheckExprs: [{ kind: 'Canary' }] }), next, canary())).toEqual([]);
  });
});

test('every rule has a case', () => {
  const covered = new Set([...CASES.map(([rule]) => rule), 'no-revert-on-deletion', 'release-not-awaited']);
  expect(flaggerRules.map(({ id }) => id).sort()).toEqual([...covered].map((rule) => `flagger/${rule}`).sort());
});

test('with config tracking off, no ConfigMap is at fault', () => {
  for (const [, , , fires] of CASES.filter(([rule]) => rule.endsWith('-config'))) {
    expect(verdictsOn(fires, { flagger: { configTracking: false } })).toEqual([]);
  }
});

test('a value of any shape, in any field, gives whole findings and no crash', () => {
  const slotsOf = (holder: object): [object, string][] =>
    Object.entries(holder).flatMap(([key, value]) => [
      [holder, key],
      ...(typeof value === 'object' && value !== null ? slotsOf(value) : []),
    ]);
  const odd = fc.oneof(
    fc.jsonValue({ maxDepth: 2 }),
    fc.constantFrom('constructor', '__proto__', [null], {}, 2n ** 63n - 1n),
  );

  fc.assert(
    fc.property(fc.constantFrom(...CASES), fc.nat(), odd, ([, , , fires, , cluster = {}], position, value) => {
      const objects = JSON.parse(JSON.stringify([fires].flat()));
      const slots = objects.flatMap((one) => (one.spec ? [[one, 'spec'], ...slotsOf(one.spec)] : []));
      const [holder, key] = slots[position % slots.length];
      holder[key] = value;
      for (const { rule, message, fix } of findingsIn(objects, cluster)) {
        if (rule.startsWith('flagger/')) expect(`${message} ${fix}`).toMatch(/\. .*[.?]$/s);
      }
    }),
    { seed: 7, numRuns: 1500 },
  );
});
