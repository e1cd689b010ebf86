import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { ObjectIndex } from '../../../lib/kube/object-index';
import { runRules } from '../../../lib/rules/engine';
import { flaggerRules } from '../../../lib/rules/flagger';
import type { Cluster } from '../../../lib/systems/cluster';
import { findingsIn } from '../../support/rules';
import { CASES as OTHER_CASES } from './flagger-cases';
import { canary, deployment, object, scaler } from './flagger-objects';
import { PRIMARY_CASES } from './flagger-primary-cases';

const CASES = [...OTHER_CASES, ...PRIMARY_CASES];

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

describe('against the previous commit', () => {
  const snapshot = (objects) => ({ index: new ObjectIndex(objects), appliedBy: () => undefined });
  const after = (before, now) => verdicts(runRules({ ...snapshot(now), cluster: {}, base: snapshot(before) }));
  const HPA = 'HorizontalPodAutoscaler';
  const STALE = ['warning flagger/primary-autoscaler-stale'];
  const scaled = (kind, spec = {}, ref = {}) => [
    canary({ autoscalerRef: { kind, name: 'shop', ...ref } }),
    scaler(kind, spec),
  ];

  test('a change of the autoscaler reaches production only together with a release', () => {
    const before = [deployment(), ...scaled(HPA, { maxReplicas: 4 })];
    const restarted = deployment({ template: { metadata: { annotations: { restart: '1' } } } });
    const pinned = { primaryScalerReplicas: { maxReplicas: 4 } };
    expect(after(before, [deployment(), ...scaled(HPA, { maxReplicas: 8 })])).toEqual(STALE);
    expect(after(before, [restarted, ...scaled(HPA, { maxReplicas: 8 })])).toEqual([]);
    expect(after(before, [deployment(), ...scaled(HPA, { maxReplicas: 2 }, pinned)])).toEqual([]);
  });

  test('a change of tracked config starts a release too', () => {
    const reader = deployment({ template: { spec: { volumes: [{ name: 'a', configMap: { name: 'a' } }] } } });
    const at = (maxReplicas, level) => [
      reader,
      object('v1/ConfigMap', 'a', { data: { level } }),
      ...scaled(HPA, { maxReplicas }),
    ];
    expect(after(at(4, 'info'), at(8, 'debug'))).toEqual([]);
    expect(after(at(4, 'info'), at(8, 'info'))).toEqual(STALE);
  });

  test("a move from an HPA to KEDA leaves the primary's HPA behind, unless KEDA takes it over", () => {
    const [keda, taker] = scaled('ScaledObject', { advanced: { horizontalPodAutoscalerConfig: { name: 'shop' } } });
    const annotations = { 'scaledobject.keda.sh/transfer-hpa-ownership': 'true' };
    expect(after(scaled(HPA), [keda, taker])).toEqual(STALE);
    expect(
      after(scaled(HPA), [keda, { ...taker, metadata: { name: 'shop', namespace: 'demo', annotations } }]),
    ).toEqual([]);
  });

  test('the label that Flagger selects by cannot change under a live Canary', () => {
    const by = (matchLabels) => deployment({ selector: { matchLabels } });
    expect(after([deployment(), canary()], [by({ app: 'web' }), canary()])).toEqual([
      'error flagger/pod-label-changed',
    ]);
    expect(after([deployment(), canary()], [by({ tier: 'web' }), canary()])).toEqual([]);
    expect(after([deployment()], [by({ app: 'web' }), canary()])).toEqual([]);
  });

  test('the ports of a Service that leaves Git as its Canary arrives still count', () => {
    const apex = object('v1/Service', 'shop', { spec: { ports: [{ port: 8080 }, { port: 9400 }] } });
    expect(after([deployment(), apex], [deployment(), canary()])).toEqual(['warning flagger/dropped-port']);
    expect(after([deployment(), canary(), apex], [deployment(), canary()])).toEqual([]);
  });
});

test('every rule has a case', () => {
  const covered = new Set([
    ...CASES.map(([rule]) => rule),
    'no-revert-on-deletion',
    'release-not-awaited',
    'primary-autoscaler-stale',
    'pod-label-changed',
  ]);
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
