import { join } from 'node:path';
import { ApiObject, Chart } from 'cdk8s';
import { GitOpsApp } from 'cdk8s-rollouts';
import { Node } from 'constructs';
import fc from 'fast-check';
import { expect, onTestFinished, test, vi } from 'vitest';
import { ObjectIndex } from '../../../lib/kube/object-index';
import { readTree, tempFolder } from '../../support/app';
import { add } from '../../support/objects';
import { project } from '../../support/project';

test('the order in which charts, objects, keys and dependencies are made changes no byte', () => {
  const order = (...items: string[]) => fc.shuffledSubarray(items, { minLength: items.length });
  const treeOf = ([ids, names, keys, dependencies]: string[][]) => {
    const app = new GitOpsApp({ outdir: tempFolder() });
    const charts = Object.fromEntries(ids.map((id) => [id, new Chart(app, id, { namespace: 'shared' })]));
    for (const [id, chart] of Object.entries(charts)) {
      for (const name of names) {
        add(chart, 'acme.example/v1/Thing', `${id}${name}`, { spec: Object.fromEntries(keys.map((key) => [key, 1])) });
      }
    }
    for (const id of dependencies) charts.a.addDependency(charts[id]);
    app.synth();
    return readTree(app.outdir);
  };
  const given = [
    ['a', 'b', 'c', 'd'],
    ['x', 'X', 'y'],
    ['k', 'K', '10', '9'],
    ['b', 'c'],
  ];
  const expected = treeOf(given);

  fc.assert(
    fc.property(fc.tuple(...given.map((items) => order(...items))), (shuffled) => {
      expect(treeOf(shuffled)).toEqual(expected);
    }),
    { seed: 3, numRuns: 25 },
  );
});

test('the locale, the time zone and CDK8S_DISABLE_SORT change no byte', () => {
  // Czech sorts 'ch' after 'h', Danish 'aa' after 'z', and Turkish has a lower case of its own for 'I'.
  const main = `
    const { ApiObject, Chart } = require('cdk8s');
    const app = new (require('cdk8s-rollouts').GitOpsApp)();
    const names = ['z', 'ch', 'd', 'aa', 'I'];
    for (const id of names) {
      const chart = new Chart(app, id, { namespace: 'shared' });
      const spec = Object.fromEntries(names.map((key) => [key, 1234.5]));
      for (const name of names) new ApiObject(chart, name, { apiVersion: 'a.b/v1', kind: 'Item', metadata: { name: id + name }, spec });
    }
    app.synth();`;
  const [plain, ...others] = [
    { LC_ALL: 'C', TZ: 'UTC' },
    { LC_ALL: 'cs_CZ.UTF-8', TZ: 'Pacific/Kiritimati' },
    { LC_ALL: 'da_DK.UTF-8', CDK8S_DISABLE_SORT: '1' },
    { LC_ALL: 'tr_TR.UTF-8' },
  ].map((env) => {
    const { folder, node } = project({ 'main.js': main });
    expect(node(['main.js'], env)).toMatchObject({ status: 0, stderr: '' });
    return readTree(join(folder, 'dist'));
  });

  for (const tree of others) expect(tree).toEqual(plain);
});

/** How often a synth of a chain of charts calls what stock cdk8s calls once for each pair of charts. */
function callsFor(charts: number) {
  const app = new GitOpsApp();
  let previous: Chart | undefined;
  for (let i = 0; i < charts; i++) {
    const chart = new Chart(app, `chart-${i}`, { namespace: 'shared' });
    add(chart, 'v1/ConfigMap', `settings-${i}`);
    if (previous) chart.addDependency(previous);
    previous = chart;
  }

  onTestFinished(() => void vi.restoreAllMocks());
  const spies = {
    render: vi.spyOn(ApiObject.prototype, 'toJson'),
    validate: vi.spyOn(Node.prototype, 'validate'),
    children: vi.spyOn(Node.prototype, 'children', 'get'),
    dependencies: vi.spyOn(Node.prototype, 'dependencies', 'get'),
    lookups: vi.spyOn(ObjectIndex.prototype, 'get'),
    lists: vi.spyOn(ObjectIndex.prototype, 'ofType'),
  };
  for (const spy of Object.values(spies)) spy.mockClear();
  app.synthYaml();
  return Object.fromEntries(Object.entries(spies).map(([name, spy]) => [name, spy.mock.calls.length]));
}

test('each object is rendered once, and every further chart costs the same', () => {
  // The first 21 charts of a chain wait by content, and each of those costs more than the one before.
  const [small, middle, large] = [30, 45, 60].map(callsFor);

  expect(large.render).toBe(60);
  for (const name of Object.keys(small)) expect(large[name] - middle[name], name).toBe(middle[name] - small[name]);
});

test('a chain of dependencies can be longer than the call stack is deep', () => {
  expect(callsFor(6000).render).toBe(6000);
});
