import { Chart, Duration } from 'cdk8s';
import { KnativeUpgrade, Metric, ReleaseJob, ReplicaRollout, Task, Upgrade } from 'cdk8s-rollouts';
import { describe, expect, test } from 'vitest';
import { job } from '../../rules/history-updates';
import {
  type Commit,
  canary,
  checkoutOf,
  consequencesOf,
  type Define,
  declare,
  hpa,
  KEEP,
  kustomization,
  manifest,
  planFolders,
  planOf,
  web,
} from './commits';
import { writeFiles } from './repository';

const said = (before: Commit, after: Commit) =>
  consequencesOf(planOf(before, after)).map(({ kind, text }) => `${kind}: ${text}`);
const config = (value: string, name = 'settings') => manifest('v1/ConfigMap', name, { data: { value } });
const mounting = (name = 'settings') => web({ pod: { volumes: [{ name: 'a', configMap: { name } }] } });
const applied = (objects: object[], spec = {}) => ({
  'flux/app.yaml': [kustomization('app', spec)],
  'app/all.yaml': [config('', 'stays'), ...objects],
});

describe("on anyone's YAML", () => {
  test('the same objects, in another order or file, are no change', () => {
    expect(planOf([web(), config('a')], { 'a.yaml': [config('a')], 'b.yaml': [web()] }).clusters).toEqual([]);
  });

  test('a new image restarts pods, a new size scales, and a spelt-out default does neither', () => {
    expect(said([web()], [web({ image: 'web:2' })])).toEqual([
      'restarts: restarts the pods of Deployment shop/web (web 1 → 2) with no canary',
    ]);
    expect(said([web({ spec: { replicas: 2 } })], [web({ spec: { replicas: 4 } })])).toEqual([
      'scales: scales Deployment shop/web from 2 to 4',
    ]);
    expect(said([web()], [web({ pod: { dnsPolicy: 'ClusterFirst' } })])).toEqual([
      'updates: updates Deployment shop/web',
    ]);
  });

  test('a changed ConfigMap starts a Flagger canary, and restarts no other pods', () => {
    expect(said([config('a'), mounting(), canary()], [config('b'), mounting(), canary()])).toContain(
      "canary: starts Flagger's canary of Deployment shop/web (for ConfigMap shop/settings)",
    );
    expect(said([config('a'), mounting()], [config('b'), mounting()])).toContain(
      'keeps-pods: changes ConfigMap shop/settings, and does not restart the pods of Deployment shop/web',
    );
  });

  test('a Canary that is edited, suspended or skips analysis starts no canary', () => {
    const kinds = (after: object[]) => consequencesOf(planOf([web(), canary()], after)).map(({ kind }) => kind);
    expect(kinds([web(), canary({ stepWeight: 5 })])).toEqual(['updates']);
    expect(kinds([web({ image: 'web:2' }), canary(undefined, { suspend: true })])).toEqual(['updates', 'keeps-pods']);
    expect(kinds([web({ image: 'web:2' }), canary(undefined, { skipAnalysis: true })])).toEqual([
      'updates',
      'restarts',
    ]);
  });

  test('a Knative template makes a revision, with the share that it gets', () => {
    const at = (name: string, traffic?: object[]) => [
      manifest('serving.knative.dev/v1/Service', 'web', {
        spec: { template: { metadata: { name }, spec: { containers: [{ image: name }] } }, traffic },
      }),
    ];
    expect(
      said(
        at('web-a'),
        at('web-b', [
          { revisionName: 'web-a', percent: 90 },
          { revisionName: 'web-b', percent: 10, tag: 'next' },
        ]),
      ),
    ).toEqual([
      'revision: makes the revision web-b of Knative Service shop/web (now web-b), which gets 10% of the traffic',
      'traffic: splits the traffic of Knative Service shop/web: 90% web-a, 10% web-b as next (was 100% latest)',
    ]);
  });

  test('what leaves Git is deleted with what it holds, unless it is protected', () => {
    const space = (metadata = {}) => manifest('v1/Namespace', 'shop', {}, { namespace: undefined, ...metadata });
    expect(said(applied([space()]), applied([]))).toEqual([
      'prunes: deletes Namespace shop, and with it everything in it',
    ]);
    expect(said(applied([space(KEEP)]), applied([]))).toEqual([expect.stringMatching(/^leaves: /)]);
    expect(said(applied([space()], { prune: false }), applied([], { prune: false }))).toEqual([
      expect.stringMatching(/^leaves: /),
    ]);
  });

  test("a generated name's successor is shown as a change of it, and not as a deletion", () => {
    const at = (value: string, hash: string) =>
      applied([config(value, `settings-${hash}`), mounting(`settings-${hash}`)]);
    const { stages, changes } = planOf(at('a', 'g2fk8m4c9t'), at('b', '7hd5bb26kt')).clusters[0];
    expect(changes[0]).toMatchObject({ action: 'replace', fields: [{ field: 'data.value', before: 'a', after: 'b' }] });
    expect(stages[0].consequences.map(({ kind }) => kind)).toEqual(['updates', 'restarts']);
  });

  test('an immutable field blocks its Kustomization, or under force re-creates the object', () => {
    expect(said(applied([job()]), applied([job({ image: 'app:2' })]))).toEqual([
      expect.stringMatching(/^immutable: fails on Job shop\/migrate/),
    ]);
    expect(said(applied([job()], { force: true }), applied([job({ image: 'app:2' })], { force: true }))).toEqual([
      expect.stringMatching(/^recreates: .* runs again/),
    ]);
  });

  test('stages follow dependsOn, through a Kustomization that has nothing to do', () => {
    const at = (value: string) => ({
      'flux/all.yaml': [
        kustomization('a', { dependsOn: [{ name: 'b' }] }),
        kustomization('b', { dependsOn: [{ name: 'c' }] }),
        kustomization('c'),
      ],
      ...{ 'a/all.yaml': [config(value, 'a')], 'b/all.yaml': [config('', 'b')], 'c/all.yaml': [config(value, 'c')] },
    });
    expect(planOf(at('1'), at('2')).clusters[0].stages).toMatchObject([
      { kustomization: 'flux-system/c', waitsFor: [] },
      { kustomization: 'flux-system/a', waitsFor: ['flux-system/c'] },
    ]);
  });

  test('a clash between two plain files, once fixed, deletes nothing that stays', () => {
    const rest = { 'a/web.yaml': [web()], 'a/one.yaml': [config('1')], 'b/other.yaml': [config('', 'other')] };
    const clashing = { ...rest, 'b/two.yaml': [config('2')] };
    const touched = (before: Commit, after: Commit) =>
      planOf(before, after).clusters.flatMap(({ changes }) => changes.map(({ object }) => object.name));
    expect([...touched(clashing, rest), ...touched(rest, clashing)].filter((name) => name !== 'settings')).toEqual([]);
  });

  test('a file that no longer parses is an error, and its objects are not said to be deleted', () => {
    const after = checkoutOf(applied([web()]));
    writeFiles(after, { 'app/all.yaml': 'kind: [' });
    const report = planFolders(checkoutOf(applied([web()])), after);
    expect(report.findings).toMatchObject([
      { rule: 'kubernetes/unreadable-file', severity: 'error', file: 'app/all.yaml' },
    ]);
    expect(report.clusters).toEqual([]);
  });
});

describe('on our own output', () => {
  const analysis = { interval: Duration.minutes(1), threshold: 2, metrics: [Metric.successRate({ min: 99 })] };
  const shop =
    (image: string, { steps = [25, 50], replicas = 3, isAutoscaled = false } = {}): Define =>
    (chart) => {
      if (isAutoscaled) declare(chart, hpa(3, 9));
      new ReleaseJob(chart, 'migrate', { container: { image } });
      new ReplicaRollout(chart, 'rollout', {
        target: declare(chart, web({ image, spec: { replicas } })),
        port: 80,
        steps,
        analysis,
      });
    };
  const kinds = (before: Commit, after: Commit) => consequencesOf(planOf(before, after)).map(({ kind }) => kind);

  test('a first install runs its Jobs, and has no canary', () => {
    expect(kinds([], shop('web:1')).filter((kind) => kind !== 'creates')).toEqual(['job']);
  });

  test("a canary runs beside the base's pods, since the gate holds the release", () => {
    const [, { timeline }] = consequencesOf(planOf(shop('web:1'), shop('web:2', { replicas: 9 })));
    expect(timeline?.steps[0]).toMatchObject({
      share: { min: 25, max: 25 },
      canaryPods: { max: 1 },
      stablePods: { max: 3 },
    });
  });

  test('under an autoscaler the share is a range', () => {
    const [, { timeline }] = consequencesOf(
      planOf(shop('web:1', { isAutoscaled: true }), shop('web:2', { isAutoscaled: true })),
    );
    expect(timeline?.steps[0]).toMatchObject({ share: { min: 20, max: 28.6 }, canaryPods: { min: 1, max: 3 } });
  });

  test('the rollouts of a chart are promoted when the slowest is through', () => {
    const both =
      (image: string): Define =>
      (chart, app) => {
        shop(image)(chart, app);
        new ReplicaRollout(chart, 'second', {
          target: declare(chart, web({ image, name: 'api', labels: { app: 'api' } })),
          port: 80,
          steps: [50],
          analysis,
        });
      };
    const times = consequencesOf(planOf(both('web:1'), both('web:2'))).flatMap(
      ({ timeline }) => timeline?.promotionMs ?? [],
    );
    expect(times).toEqual([120_000, 120_000]);
  });

  test('new steps alone start nothing', () => {
    expect(said(shop('web:1'), shop('web:1', { steps: [25] }))).toContain(
      'updates: changes the steps of the rollout rollout, and starts no canary',
    );
    expect(kinds(shop('web:1'), shop('web:1', { steps: [25] }))).not.toContain('canary');
  });

  test('a new runner alone has no finding, no diff and no other consequence', () => {
    const report = planFolders(
      checkoutOf(shop('web:1')),
      checkoutOf(shop('web:1'), { runner: { image: 'node:24-alpine' } }),
    );
    expect(report).toMatchObject({ findings: [], clusters: [{ changes: [] }] });
    expect(consequencesOf(report).map(({ kind }) => kind)).toEqual(['runner']);
  });

  test('a chart waits for the one that it depends on', () => {
    const both =
      (image: string): Define =>
      (chart, app) => {
        shop(image)(chart, app);
        const db = new Chart(app, 'db', { namespace: 'db' });
        declare(db, web({ image }));
        chart.addDependency(db);
      };
    expect(
      planOf(both('web:1'), both('web:2')).clusters[0].stages.map(
        ({ kustomization, waitsFor }) => `${waitsFor} > ${kustomization}`,
      ),
    ).toEqual([
      ' > flux-system/db',
      'flux-system/db > flux-system/shop-gate',
      'flux-system/shop-gate > flux-system/shop',
    ]);
  });

  test("a mark that synth puts on a task is not shown as the author's change", () => {
    const versions = [{ version: '1', upgrade: Task.job({ image: 'db:1' }) }];
    const schema =
      (onInstall: 'run' | 'skip'): Define =>
      (chart) =>
        new Upgrade(chart, 'schema', { to: '1', onInstall, versions });
    const [{ changes, derived }] = planOf(schema('run'), schema('skip')).clusters;
    expect(changes).toEqual([]);
    expect(derived).toBeGreaterThan(0);
  });

  test('Knative is walked minor by minor', () => {
    const knative =
      (to: string): Define =>
      (chart) =>
        new KnativeUpgrade(chart, 'knative', { from: '1.19', to });
    expect(said(knative('1.19'), knative('1.22'))[0]).toBe('upgrade: walks Knative up: 1.19 → 1.20 → 1.21 → 1.22');
  });
});
