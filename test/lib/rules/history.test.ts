import { describe, expect, test } from 'vitest';
import { hasShared, sharedPath } from '../../support/shared';
import {
  canary,
  findingsOf,
  hpa,
  KEEP,
  kustomization,
  manifest,
  planFolders,
  planOf,
  service,
  web,
} from '../commands/plan/commits';
import { ACCEPTED, job, REFUSED } from './history-updates';

// The rules on plain YAML. Those on the gate's plan are in history-gate.test.ts.

const mark = (key: string, value: string) => ({ annotations: { [`kustomize.toolkit.fluxcd.io/${key}`]: value } });
const idle = (name: string) => manifest('v1/ConfigMap', name);

/** A repository with a Kustomization for each folder. */
const repo = (folders: Record<string, object[]>, specs: Record<string, object> = {}) => ({
  'flux/all.yaml': Object.keys(folders).map((name) => kustomization(name, specs[name])),
  ...Object.fromEntries(
    Object.entries(folders).map(([name, objects]) => [`${name}/all.yaml`, [idle(name), ...objects]]),
  ),
});

describe('immutable fields', () => {
  test.each(Object.entries(REFUSED))('a change of %s is an error', (_, [before, after]) => {
    expect(findingsOf([before], [after])).toEqual([
      after.kind === 'Job' ? 'error job-changed' : 'error immutable-field',
    ]);
  });

  test.each(Object.entries(ACCEPTED))('a change of %s is quiet', (_, [before, after]) => {
    expect(findingsOf([before], [after])).toEqual([]);
  });

  test('a changed Job is quiet where Flux re-creates it or leaves it alone', () => {
    const next = (metadata = {}) => job({ image: 'app:2' }, {}, metadata);
    expect(findingsOf([job()], [next(mark('force', 'Enabled'))])).toEqual([]);
    expect(findingsOf([job()], [next(mark('ssa', 'IfNotPresent'))])).toEqual([]);
    expect(findingsOf([job()], [next({ name: 'migrate-2' })])).toEqual([]);
    expect(findingsOf(repo({ app: [job()] }), repo({ app: [next()] }, { app: { force: true } }))).toEqual([]);
  });

  test('a Deployment that force would delete is a warning', () => {
    const [before, after] = REFUSED["a Deployment's selector"];
    expect(findingsOf(repo({ app: [before] }), repo({ app: [after] }, { app: { force: true } }))).toEqual([
      'warning immutable-field',
    ]);
  });

  test('a value that moves into a variable is not judged', () => {
    expect(findingsOf([job()], [job({ image: `app:$\{TAG}` })])).toEqual([]);
  });

  test('a waiver with a reason silences a rule', () => {
    const waiver = { annotations: { 'waive.cdk8s-rollouts/history.job-changed': 'CI deletes it first' } };
    expect(findingsOf([job()], [job({ image: 'app:2' }, {}, waiver)])).toEqual([]);
  });
});

describe('an object that passes to another Kustomization', () => {
  const moved = repo({ old: [], next: [web()] });

  test('is an error with two steps while the first may prune it', () => {
    expect(planOf(repo({ old: [web()], next: [] }), moved).findings).toMatchObject([
      {
        rule: 'history/moved-unprotected',
        severity: 'error',
        file: 'next/all.yaml',
        fix: expect.stringMatching(/First, annotate .*prune: disabled.*move it/),
      },
    ]);
  });

  test('is not protected by a mark or a setting that comes in the same commit', () => {
    const late = repo({ old: [], next: [web({ metadata: KEEP })] }, { old: { prune: false } });
    expect(findingsOf(repo({ old: [web()], next: [] }), late)).toEqual(['error moved-unprotected']);
  });

  test('is an error when its Kustomization is renamed, unless that orphans', () => {
    expect(findingsOf(repo({ old: [web()] }), repo({ next: [web()] }))).toEqual(['error moved-unprotected']);
    expect(findingsOf(repo({ old: [web()] }, { old: { deletionPolicy: 'Orphan' } }), repo({ next: [web()] }))).toEqual(
      [],
    );
  });

  test('is quiet once it is marked, if nothing prunes, or if the first waits for the second', () => {
    expect(findingsOf(repo({ old: [web({ metadata: KEEP })], next: [] }), moved)).toEqual([]);
    for (const old of [{ prune: false }, { dependsOn: [{ name: 'next' }] }]) {
      expect(findingsOf(repo({ old: [web()], next: [] }, { old }), repo({ old: [], next: [web()] }, { old }))).toEqual(
        [],
      );
    }
  });
});

describe("a Kustomization's spec", () => {
  const after = { app: { dependsOn: [{ name: 'db' }] } };
  const [before, next] = [repo({ app: [web()], db: [] }), web({ image: 'web:2' })];

  test('cannot gain a dependency in the commit that it should order', () => {
    expect(findingsOf(before, repo({ app: [next], db: [job()] }, after))).toEqual([
      'error dependency-added-with-change',
    ]);
  });

  test('can gain one while either side has no change, and can keep one', () => {
    expect(findingsOf(before, repo({ app: [web()], db: [job()] }, after))).toEqual([]);
    expect(findingsOf(before, repo({ app: [next], db: [] }, after))).toEqual([]);
    expect(findingsOf(repo({ app: [web()], db: [] }, after), repo({ app: [next], db: [job()] }, after))).toEqual([]);
  });

  test('is a warning when its path changes with its objects, and only then', () => {
    const at = (path: string, object: object) => ({
      'flux/all.yaml': [kustomization('app', { path })],
      [`${path}/all.yaml`]: [object],
    });
    expect(findingsOf(at('one', web()), at('two', next))).toEqual(['warning path-changed-with-files']);
    expect(findingsOf(at('one', web()), at('two', web()))).toEqual([]);
    expect(findingsOf(at('one', web()), at('./one/', next))).toEqual([]);
  });
});

describe('a Secret that a workload uses', () => {
  const secret = (name: string) => manifest('v1/Secret', name, { stringData: { a: '1' } });
  const using = (name: string, optional?: boolean) =>
    web({ pod: { volumes: [{ name: 'a', secret: { secretName: name, optional } }] } });

  test('can be renamed with the workload in one Kustomization, as kustomize does', () => {
    expect(findingsOf(repo({ app: [secret('a'), using('a')] }), repo({ app: [secret('b'), using('b')] }))).toEqual([]);
  });

  test('is a warning when it is removed and still named, unless it is optional or has a new maker', () => {
    expect(findingsOf([secret('a'), using('a')], [using('a')])).toEqual(['warning removed-while-in-use']);
    expect(findingsOf([secret('a'), using('a', true)], [using('a', true)])).toEqual([]);
    expect(
      findingsOf([secret('a'), using('a')], [manifest('bitnami.com/v1alpha1/SealedSecret', 'a'), using('a')]),
    ).toEqual([]);
  });

  test('can go under Flagger, whose primary has a copy, while a ServiceAccount cannot', () => {
    expect(findingsOf([secret('a'), using('a'), canary()], [secret('b'), using('b'), canary()])).toEqual([]);
    const as = (name: string) => [
      manifest('v1/ServiceAccount', name),
      web({ pod: { serviceAccountName: name } }),
      canary(),
    ];
    expect(findingsOf(as('a'), as('b'))).toEqual(['error removed-while-in-use']);
  });
});

describe('a live Deployment', () => {
  const sized = (replicas: number) => web({ spec: { replicas } });

  test("cannot lose 'replicas', even to a new autoscaler or Canary", () => {
    for (const beside of [[], [hpa(6, 10)], [canary()]])
      expect(findingsOf([sized(6)], [web(), ...beside])).toEqual(['error replicas-dropped']);
    expect(findingsOf([sized(6), hpa(6, 10)], [web(), hpa(6, 10)])).toEqual(['warning replicas-dropped']);
  });

  test("can lose 'replicas' at one pod, or when Flagger's primary already serves", () => {
    expect(findingsOf([sized(1)], [web()])).toEqual([]);
    expect(findingsOf([sized(6), canary()], [web(), canary()])).toEqual([]);
  });

  test("can lose 'replicas' only under an entry of 'ignore' that covers the field and targets it", () => {
    const under = (paths: string[], target?: object) => {
      const specs = { app: { ignore: [{ paths, target }] } };
      return findingsOf(repo({ app: [sized(6)] }, specs), repo({ app: [web()] }, specs));
    };
    expect(under(['/spec/replicas'])).toEqual([]);
    expect(under(['/spec/replicas'], { kind: 'Deployment', name: 'web' })).toEqual([]);
    expect(under(['/spec'], { name: 'w.*' })).toEqual([]);
    expect(under(['/spec/replicas'], { kind: 'Deployment', name: 'cart' })).toEqual(['error replicas-dropped']);
    expect(under(['/spec/replicas'], { kind: 'StatefulSet' })).toEqual(['error replicas-dropped']);
    expect(under(['/spec/paused'], { name: 'web' })).toEqual(['error replicas-dropped']);
  });

  test('cannot get new labels in the commit in which its Service selects by them', () => {
    const labels = { app: 'web', tier: 'front' };
    expect(findingsOf([web(), service()], [web({ labels }), service(labels)])).toEqual(['error service-loses-pods']);
    expect(findingsOf([web({ labels }), service()], [web({ labels }), service(labels)])).toEqual([]);
  });

  test('can lose its Service to another that runs, as in a blue/green switch', () => {
    const both = [web(), web({ name: 'green', labels: { app: 'green' } })];
    expect(findingsOf([...both, service()], [...both, service({ app: 'green' })])).toEqual([]);
  });

  test('gets a Canary only with its Service protected and its pods unchanged', () => {
    expect(findingsOf([web(), service()], [web(), canary()])).toEqual(['error canary-added']);
    expect(findingsOf([web()], [web({ image: 'web:2' }), canary()])).toEqual(['warning canary-added']);
    expect(findingsOf([web(), service(undefined, KEEP)], [web(), canary()])).toEqual([]);
  });

  test("loses its Canary only after 'revertOnDeletion', and with its Service declared", () => {
    const reverting = canary(undefined, { revertOnDeletion: true });
    expect(findingsOf([web(), canary()], [web(), service()])).toEqual(['error canary-removed']);
    expect(findingsOf([web(), canary()], [web(), canary(undefined, {}, 'renamed')])).toEqual(['error canary-removed']);
    expect(findingsOf([web(), reverting], [web()])).toEqual(['warning canary-removed']);
    expect(findingsOf([web(), reverting], [web(), service()])).toEqual([]);
    expect(findingsOf([web(), canary()], [idle('rest')])).toEqual([]);
    expect(findingsOf([web(), reverting], [idle('rest')])).toEqual(['warning canary-removed-with-target']);
  });
});

describe('Knative', () => {
  const knative = (kind: string, name: string, spec: object) =>
    manifest(`serving.knative.dev/v1/${kind}`, name, { spec });
  const template = (name: string | undefined, container: object = {}) => ({
    metadata: { name },
    spec: { containers: [{ image: 'web:1', ...container }] },
  });
  const named = (name: string | undefined, container?: object, traffic?: object[]) => [
    knative('Service', 'web', { template: template(name, container), traffic }),
  ];
  const two = { image: 'web:2' };

  test('a template changes only with its name, or with none', () => {
    expect(findingsOf(named('web-a'), named('web-a', two))).toEqual(['error revision-name-kept']);
    expect(findingsOf(named('web-a'), named('web-b', two))).toEqual([]);
    expect(findingsOf(named(undefined), named(undefined, two))).toEqual([]);
  });

  test("writing out Knative's defaults is no change of a named revision", () => {
    const defaults = { name: 'user-container', readinessProbe: { successThreshold: 1, tcpSocket: { port: 0 } } };
    expect(findingsOf(named('web-a'), named('web-a', defaults))).toEqual([]);
  });

  test("a template that takes an older revision's name is a warning", () => {
    const split = [
      { revisionName: 'web-a', percent: 90 },
      { revisionName: 'web-b', percent: 10 },
    ];
    expect(findingsOf(named('web-b', two, split), named('web-a', two))).toEqual(['warning revision-name-reused']);
    expect(findingsOf(named('web-b', two, split), named('web-c', two))).toEqual([]);
  });

  test('a Configuration goes only after its traffic has', () => {
    const [a, b] = ['a', 'b'].map((name) => knative('Configuration', name, { template: template(undefined) }));
    const route = (...percents: number[]) =>
      knative('Route', 'web', { traffic: percents.map((percent, i) => ({ configurationName: 'ab'[i], percent })) });
    expect(findingsOf([a, b, route(90, 10)], [a, route(100)])).toEqual(['error configuration-pruned-while-serving']);
    expect(findingsOf([a, b, route(90, 10)], [a, b, route(100)])).toEqual([]);
    expect(findingsOf([a, b, route(100, 0)], [a, route(100)])).toEqual([]);
  });

  test.each([
    ['1.18', '1.21', 'Go through 1.19 and 1.20,'],
    ['1.21.3', '1.19', 'Go through 1.20,'],
    ['0.25', '1.1', 'Go through 0.26 and 1.0,'],
    ['1.18', '1.19.4', undefined],
    ['0.26', '1.0', undefined],
    ['1.18', 'latest', undefined],
  ])('the Operator moves one minor at a time: %s to %s', (from, to, fix) => {
    const at = (version: string) => [
      manifest('operator.knative.dev/v1beta1/KnativeEventing', 'eventing', { spec: { version } }),
    ];
    const expected = fix ? [{ rule: 'history/knative-skips-minors', fix: expect.stringContaining(fix) }] : [];
    expect(planOf(at(from), at(to)).findings).toMatchObject(expected);
  });

  test.skipIf(!hasShared).each([
    ['template-changed-name-kept', "its revision name 'search-a' did not"],
    ['upgrade-skips-minors', 'one minor at a time'],
  ])('the case %s gets its error', (name, words) => {
    const { findings } = planFolders(sharedPath('cases', name, 'base'), sharedPath('cases', name, 'now'));
    expect(findings).toMatchObject([{ severity: 'error', message: expect.stringContaining(words) }]);
  });
});
