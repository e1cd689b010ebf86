import { Chart, Duration, JsonPatch } from 'cdk8s';
import { ReleaseJob } from 'cdk8s-rollouts';
import { describe, expect, test } from 'vitest';
import { EMPTY_LOCK } from '../../../lib/lock';
import { composeTree } from '../../../lib/synth/stored/compose';
import { fitInto } from '../../../lib/synth/stored/fit';
import { restore } from '../../../lib/synth/stored/restore';
import { splitTree } from '../../../lib/synth/stored/split';
import { errorsOf, readTree, shop, synth, tempFolder } from '../../support/app';
import { add } from '../../support/objects';
import { settled } from '../../support/pipeline';

const OPTIONS = {
  postBuild: { substitute: { ZONE: 'a' }, substituteFrom: [{ kind: 'ConfigMap', name: 'cluster' }] },
  timeout: Duration.minutes(7),
  suspend: true,
  labels: { team: 'checkout' },
  annotations: { 'example.com/owner': 'Ann: "a"' },
  patches: {
    gate: [JsonPatch.remove('/spec/retryInterval')],
    release: [JsonPatch.add('/spec/deletionPolicy', 'Orphan'), JsonPatch.replace('/spec/prune', false)],
    verdict: [JsonPatch.replace('/spec/retryInterval', '1h'), JsonPatch.add('/metadata/labels/pages', 'on-call')],
  },
};

function configured(options, { hasRunner = true, tag = '1', props = {} } = {}) {
  const { app, chart } = shop(props);
  chart.addDependency(new Chart(app, 'base', { namespace: 'base' }));
  add(chart, 'v1/ConfigMap', 'settings', { data: { tag } });
  if (hasRunner) new ReleaseJob(chart, 'migrate', { container: { image: `app:${tag}`, args: ['${ZONE:=none}'] } });
  app.configure(chart, options);
  return app;
}

function expectOptions({ gate, release, verdict }) {
  for (const { metadata } of [gate, release, verdict])
    expect(metadata).toMatchObject({ labels: OPTIONS.labels, annotations: OPTIONS.annotations });
  for (const { spec } of [gate, release]) expect(spec).toMatchObject({ timeout: '7m', suspend: true });
  expect(gate.spec.retryInterval).toBeUndefined();
  expect(release.spec).toMatchObject({ deletionPolicy: 'Orphan', prune: false });
  expect(verdict).toMatchObject({
    metadata: { labels: { pages: 'on-call' } },
    spec: { retryInterval: '1h', timeout: '30s' },
  });
  expect(verdict.spec.suspend).toBeUndefined();
}

test('each option reaches the Kustomizations that it is for', () => {
  const { one } = synth(configured(OPTIONS));
  const [gate, release, verdict] = ['shop-gate', 'shop', 'shop-verdict'].map((name) => one('Kustomization', name));
  expectOptions({ gate, release, verdict });
});

test("a chart adds to the app's labels and patches, and can resume alone", () => {
  const flux = {
    suspend: true,
    labels: { a: '1' },
    patches: { release: [JsonPatch.add('/spec/deletionPolicy', 'Orphan')] },
  };
  const own = { suspend: false, labels: { b: '2' }, patches: { release: [JsonPatch.replace('/spec/prune', false)] } };
  const { one } = synth(configured(own, { props: { flux } }));
  expect(one('Kustomization', 'shop')).toMatchObject({
    metadata: { labels: { a: '1', b: '2' } },
    spec: { deletionPolicy: 'Orphan', prune: false },
  });
  expect(['shop', 'base'].map((name) => one('Kustomization', name).spec.suspend)).toEqual([undefined, true]);
});

test('options that say nothing change nothing', () => {
  const empty = {
    postBuild: { substitute: {} },
    suspend: false,
    labels: {},
    annotations: {},
    patches: { gate: [JsonPatch.test('/spec/prune', true)] },
  };
  expect(synth(configured(empty)).objects).toEqual(synth(configured({})).objects);
});

test("a release changes no Kustomization's spec", () => {
  const specsAt = (tag) =>
    synth(configured(OPTIONS, { tag }))
      .all('Kustomization')
      .map(({ spec }) => spec);
  expect(specsAt('2')).toEqual(specsAt('1'));
});

describe('refusals', () => {
  const errorsFor = (part, patch, hasRunner = true) =>
    errorsOf(configured({ patches: { [part]: [patch] } }, { hasRunner }));

  test.each([
    ['release', JsonPatch.remove('/spec/dependsOn/0'), false],
    ['release', JsonPatch.replace('/spec/path', './other'), false],
    ['release', JsonPatch.add('/spec/postBuild', { substitute: { A: 'b' } }), false],
    ['release', JsonPatch.replace('/metadata/name', 'other'), false],
    ['gate', JsonPatch.add('/spec/namePrefix', 'a-'), false],
    ['gate', JsonPatch.remove('/metadata/annotations'), false],
    ['release', JsonPatch.add('/spec/images', [{ name: 'app', newTag: '2' }]), true],
    ['release', JsonPatch.add('/spec/targetNamespace', 'other'), true],
    ['gate', JsonPatch.add('/spec/wait', true), true],
    ['gate', JsonPatch.replace('/spec/prune', false), true],
    ['verdict', JsonPatch.remove('/spec/healthChecks'), true],
  ])('a patch of the %s is refused: %j', (part, patch, isOnlyWithRunner) => {
    const refusal = { rule: 'flux/patch-breaks-gate', path: 'shop', prop: `patches.${part}` };
    expect(errorsFor(part, patch)[0]).toMatchObject(refusal);
    expect(errorsFor(part, patch, false)).toMatchObject(isOnlyWithRunner ? [] : [refusal]);
  });

  test('a patch that cannot be applied, or that adds an unknown field, is an error', () => {
    expect(errorsFor('release', JsonPatch.add('/spec/a/b', 1))).toMatchObject([
      { rule: 'synth/cannot-render', prop: 'patches.release' },
    ]);
    expect(errorsFor('release', JsonPatch.add('/spec/timout', '1m'))).toHaveLength(1);
  });

  test.each([
    { labels: { 'sharding.fluxcd.io/key': 'a' } },
    { labels: { team: 'a b' } },
    { annotations: { 'a b': 'c' } },
    { annotations: { 'cdk8s-rollouts/gate': 'a' } },
    { annotations: { 'kustomize.toolkit.fluxcd.io/reconcile': 'disabled' } },
    { postBuild: { substitute: { PORT: 80 } } },
    { postBuild: { substitute: { 'a-b': 'c' } } },
    { postBuild: { substitutefrom: [] } },
    { timeout: '5m' },
  ])('%j is refused', (options) => expect(errorsOf(configured(options))[0]).toMatchObject({ path: 'shop' }));
});

describe('stored charts', () => {
  function filesOf(options, more = {}) {
    const outdir = tempFolder();
    configured(options, { ...more, props: { outdir } }).synth();
    return readTree(outdir);
  }
  function rolledBack(earlier, present) {
    const [old, tree] = [earlier, present].map((files) => splitTree(Object.entries(files)));
    const { chart } = restore(old.charts.get('shop'), tree.charts.get('shop'), { to: 'a'.repeat(40) });
    return fitInto(tree, chart, EMPTY_LOCK);
  }

  test('a tree with every option is put together again with the same bytes', () => {
    const files = filesOf(OPTIONS);
    expect(Object.fromEntries(composeTree(splitTree(Object.entries(files))))).toEqual(files);
  });

  test('a rollback keeps the present options, and takes the inline variables of its version', () => {
    const old = {
      postBuild: { substitute: { ZONE: 'old' }, substituteFrom: [{ kind: 'ConfigMap', name: 'gone' }] },
      labels: { old: 'yes' },
    };
    const { kustomizations } = rolledBack(filesOf(old), filesOf(OPTIONS, { tag: '2' }));
    expectOptions(kustomizations);
    expect(kustomizations.gate.metadata.labels).toEqual(OPTIONS.labels);
    for (const { spec } of [kustomizations.gate, kustomizations.release])
      expect(spec.postBuild).toEqual({ ...OPTIONS.postBuild, substitute: { ZONE: 'old' } });
  });

  test('a version from before postBuild is not substituted, but the runner that it borrows is', () => {
    const present = filesOf({ ...OPTIONS, runner: { image: 'mirror.${ZONE}/node:24' } });
    const { gate, release } = rolledBack(filesOf({}, { hasRunner: false }), present).kustomizations;
    expect([gate.spec.postBuild, release.spec.postBuild]).toEqual([OPTIONS.postBuild, undefined]);
  });

  test('advance copies the options and the variables of the plan to live/', async () => {
    const declare = (chart) => {
      chart.node.root.configure(chart, OPTIONS);
      add(chart, 'apps/v1/DaemonSet', 'agent-${ZONE}', {
        id: 'agent',
        spec: {
          selector: { matchLabels: { a: 'b' } },
          template: { metadata: { labels: { a: 'b' } }, spec: { containers: [{ name: 'a', image: 'a:1' }] } },
        },
      });
    };
    const repository = await settled({ shop: { version: 'a', hasJob: true, declare } });
    const [reviewed, live] = ['dist/eu', 'live/eu'].map((path) => repository.tree(path));
    expectOptions(splitTree(Object.entries(live)).charts.get('shop').kustomizations);
    expect(live['shop/gate/runner.yaml']).toContain('text-');
    expect(live['shop/gate/runner.yaml']).toBe(reviewed['shop/gate/runner.yaml']);
  });
});
