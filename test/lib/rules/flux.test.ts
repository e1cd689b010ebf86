import { describe, expect, test } from 'vitest';
import { ObjectIndex } from '../../../lib/kube/object-index';
import { runRules } from '../../../lib/rules/engine';
import { manifest } from '../../support/objects';
import { findingsIn, rulesIn } from '../../support/rules';

const inShop = (type, content) => manifest(type, 'a', { metadata: { namespace: 'shop' }, ...content });

function kustomization(name, dependsOn = [], sourceRef = {}, namespace = 'flux-system') {
  return manifest('kustomize.toolkit.fluxcd.io/v1/Kustomization', name, {
    metadata: { namespace },
    spec: {
      interval: '10m',
      prune: true,
      sourceRef: { kind: 'GitRepository', name: 'apps', ...sourceRef },
      dependsOn: dependsOn.map((other) => (typeof other === 'string' ? { name: other } : other)),
    },
  });
}

function rulesUnder(owner, object) {
  return runRules({ index: new ObjectIndex([object]), cluster: {}, appliedBy: () => owner }).map(({ rule }) => rule);
}

describe('flux/dependency-cycle', () => {
  test('fires once for a cycle, and names its members alone', () => {
    const objects = [kustomization('in', ['a']), kustomization('a', ['b']), kustomization('b', ['a'])];

    expect(findingsIn(objects)).toMatchObject([
      { rule: 'flux/dependency-cycle', message: expect.stringContaining(': a -> b -> a.') },
    ]);
    expect(rulesIn([kustomization('self', ['self'])])).toEqual(['flux/dependency-cycle']);
  });

  test('does not fire on a diamond, or on the same name in another namespace', () => {
    const diamond = [
      kustomization('a', ['b', 'c']),
      kustomization('b', ['d']),
      kustomization('c', ['d']),
      kustomization('d'),
    ];

    expect(rulesIn(diamond)).toEqual([]);
    expect(rulesIn([kustomization('a', [{ name: 'a', namespace: 'other' }])])).toEqual([]);
  });
});

describe('flux/dependency-on-other-source', () => {
  test.each([{ name: 'infra' }, { kind: 'OCIRepository' }, { namespace: 'other' }])(
    'warns when they differ by %j',
    (source) => {
      expect(findingsIn([kustomization('a', ['b']), kustomization('b', [], source)])).toMatchObject([
        { rule: 'flux/dependency-on-other-source', severity: 'warning', field: ['spec', 'dependsOn', 0] },
      ]);
    },
  );

  test('does not fire on one source that is named from two namespaces', () => {
    const tenant = kustomization('a', [{ name: 'b', namespace: 'flux-system' }], { namespace: 'flux-system' }, 'team');

    expect(rulesIn([tenant, kustomization('b')])).toEqual([]);
  });
});

describe('a dependency with several entries', () => {
  const stale = { name: 'b', readyExpr: 'has(dep.status)' };

  test('is at the same commit if a plain entry names it, or one that waits for it', () => {
    const others = [kustomization('b'), kustomization('after', ['b']), kustomization('beside')];

    expect(rulesIn([kustomization('a', [stale, 'b']), ...others])).toEqual([]);
    expect(rulesIn([kustomization('a', [stale, 'after']), ...others])).toEqual([]);
    expect(rulesIn([kustomization('a', [stale, 'beside']), ...others])).toEqual(['flux/ready-expr-ignores-revision']);
  });

  test('is reported once', () => {
    const thrice = kustomization('a', ['b', stale, 'b']);

    expect(rulesIn([thrice, kustomization('b', [], { name: 'infra' })])).toEqual(['flux/dependency-on-other-source']);
    expect(rulesIn([thrice, kustomization('b', [], {}, 'team')])).toEqual(['flux/dependency-not-found']);
  });
});

describe('flux/namespace-missing', () => {
  const bare = manifest('v1/ConfigMap', 'a');

  test('fires on a namespaced object with none', () => {
    expect(rulesIn([bare])).toEqual(['flux/namespace-missing']);
  });

  test('does not fire with a target namespace, outside Flux, or on a kind that may be cluster-scoped', () => {
    expect(rulesUnder({ spec: { targetNamespace: 'shop' } }, bare)).toEqual([]);
    expect(rulesUnder(undefined, bare)).toEqual([]);
    expect(rulesIn([manifest('v1/Namespace', 'a'), manifest('acme.example/v1/Zone', 'a')])).toEqual([]);
  });
});

describe('flux/job-with-ttl', () => {
  const job = (ttlSecondsAfterFinished) => inShop('batch/v1/Job', { spec: { ttlSecondsAfterFinished } });

  test('fires on any TTL, 0 included', () => {
    expect(rulesIn([job(0)])).toEqual(['flux/job-with-ttl']);
  });

  test("does not fire on null, on a CronJob's Jobs, or outside Flux", () => {
    expect(rulesIn([job(null), inShop('batch/v1/CronJob', { spec: { jobTemplate: { spec: job(60).spec } } })])).toEqual(
      [],
    );
    expect(rulesUnder(undefined, job(60))).toEqual([]);
  });
});

describe('flux/unbuildable-text', () => {
  const withData = (data) => inShop('v1/ConfigMap', { data });

  test.each([
    [{ text: 'wait\x85' }, { text: 'wait…\x1b\u2028' }],
    [{ 'a\x7f': '' }, { 'a~': '' }],
    [{ '<<': '' }, { text: '<<' }],
    [{ ['k'.repeat(1023)]: '' }, { ['k'.repeat(1022)]: '' }],
  ])('fires on case %#, and not on a near miss', (faulty, sound) => {
    expect(findingsIn([withData(faulty)])).toMatchObject([
      { rule: 'flux/unbuildable-text', field: ['data', ...Object.keys(faulty)] },
    ]);
    expect(rulesIn([withData(sound)])).toEqual([]);
    expect(rulesUnder(undefined, withData(faulty))).toEqual([]);
  });
});
