import { Chart } from 'cdk8s';
import { ReleaseJob } from 'cdk8s-rollouts';
import { describe, expect, test } from 'vitest';
import { readTree, shop, synth } from '../../support/app';
import { applying, checked } from '../../support/repository';
import { canary, checkoutOf, type Define, declare, web } from '../commands/plan/commits';

const migrate = (chart: Chart) => new ReleaseJob(chart, 'migrate', { container: { image: 'db:1' } });

describe('a Kustomization from outside the app', () => {
  const findingsFor = (spec: object, define: Define = migrate) => {
    const files = { ...readTree(checkoutOf(define)), 'own.yaml': applying('own', spec), 'own/a.yaml': '' };
    return checked(files).findings.map(({ rule, fix }) => `${rule}: ${fix}`);
  };
  const check = (name: string) => ({
    apiVersion: 'kustomize.toolkit.fluxcd.io/v1',
    kind: 'Kustomization',
    name,
    namespace: 'flux-system',
  });

  test.for(['shop', 'shop-gate'])('is told to wait for the verdict instead of %s', (name) => {
    expect(findingsFor({ dependsOn: [{ name }] })).toEqual([
      "gate/verdict-not-awaited: Depend on 'shop-verdict' instead.",
    ]);
    expect(findingsFor({ healthChecks: [check(name)] })).toEqual([
      "gate/verdict-not-awaited: Check 'shop-verdict' instead.",
    ]);
  });

  test('may wait for the verdict, or for a release with no runner', () => {
    expect(findingsFor({ dependsOn: [{ name: 'shop' }, { name: 'shop-verdict' }] })).toEqual([]);
    expect(findingsFor({ healthChecks: [check('shop-verdict')] })).toEqual([]);
    expect(findingsFor({ dependsOn: [{ name: 'shop' }] }, (chart) => declare(chart, web()))).toEqual([]);
  });
});

test('a chain of charts with Jobs and Canaries synthesizes with no warning on its order', () => {
  const { app, chart } = shop();
  migrate(chart);
  ['second', 'third', 'fourth'].reduce((earlier, name) => {
    const next = new Chart(app, name, { namespace: name });
    next.addDependency(earlier);
    for (const object of [web(), canary()]) declare(next, object);
    if (name !== 'third') migrate(next);
    return next;
  }, chart);

  expect(synth(app).warnings).not.toMatch(/\[(flux\/|gate\/|flagger\/release-not-awaited)/);
});

test('a runner on a Bucket is warned of at synth, once', () => {
  const warningsFor = (kind: 'Bucket' | 'OCIRepository', define: Define) => {
    const { app, chart } = shop({ flux: { source: { kind, name: 'apps' } } });
    define(chart, app);
    return synth(app).warnings.match(/\[[\w-]+\/[\w-]+\]/g) ?? [];
  };

  expect(warningsFor('Bucket', migrate)).toEqual(['[gate/bucket-source]']);
  expect(warningsFor('OCIRepository', migrate)).toEqual([]);
  expect(warningsFor('Bucket', (chart) => declare(chart, web()))).toEqual([]);
});
