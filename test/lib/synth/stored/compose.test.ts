import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { ApiObject, Chart } from 'cdk8s';
import { GitOpsApp, ReleaseJob } from 'cdk8s-rollouts';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { composeTree } from '../../../../lib/synth/stored/compose';
import { splitTree } from '../../../../lib/synth/stored/split';
import { contentOf } from '../../../../lib/synth/stored/stored-chart';
import { readTree, tempFolder } from '../../../support/app';
import { examples } from '../../../support/examples';

interface Spec {
  version: number;
  hasJob: boolean;
  dependsOn: number[];
}

/** The files of charts `c0`, `c1`… A chart depends only on those before it. */
function filesOf(specs: Spec[], fluxVersion?: string) {
  const outdir = tempFolder();
  const cluster = { flux: { version: fluxVersion } };
  const app = new GitOpsApp({ outdir, cluster, flux: { dependsOn: [{ name: 'infra' }] } });
  const charts = specs.map((_, i) => new Chart(app, `c${i}`, { namespace: `n${i}` }));
  for (const [i, { version, hasJob, dependsOn }] of specs.entries()) {
    // It has the file name of a stamp.
    const metadata = { name: `c${i}-content` };
    new ApiObject(charts[i], 'config', { apiVersion: 'v1', kind: 'ConfigMap', metadata, data: { v: `${version}` } });
    if (hasJob && !fluxVersion)
      new ReleaseJob(charts[i], 'migrate', { container: { image: `example.com/m:${version}` } });
    for (const other of dependsOn) if (other < i) charts[i].addDependency(charts[other]);
  }
  app.synth();
  return readTree(outdir);
}

const split = (files: Record<string, string>) => splitTree(Object.entries(files));
const spec = fc.record({ version: fc.nat(3), hasJob: fc.boolean(), dependsOn: fc.array(fc.nat(3), { maxLength: 3 }) });
const SEEDED = { seed: 18, numRuns: 25 };

test.each(examples.filter(({ project }) => existsSync(join(project, 'dist/flux'))))(
  'the tree of the example $name is put together again with the same bytes',
  ({ project }) => {
    const files = readTree(join(project, 'dist'));

    expect(Object.fromEntries(composeTree(split(files)))).toEqual(files);
  },
);

test('any tree is put together again with the same bytes, also for a Flux with no readyExpr', () => {
  fc.assert(
    fc.property(fc.array(spec, { minLength: 1, maxLength: 5 }), fc.constantFrom(undefined, '2.6'), (specs, flux) => {
      const files = filesOf(specs, flux);
      expect(Object.fromEntries(composeTree(split(files)))).toEqual(files);
    }),
    SEEDED,
  );
});

test('charts from two commits give the tree that synth gives for those versions', () => {
  const pair = fc.tuple(spec, fc.nat(3), fc.boolean());
  fc.assert(
    fc.property(fc.array(pair, { minLength: 2, maxLength: 5 }), (pairs) => {
      const before = pairs.map(([one]) => one);
      const after = pairs.map(([one, version]) => ({ ...one, version }));
      const trees = [split(filesOf(before)), split(filesOf(after))];
      const charts = new Map(pairs.map(([, , isNew], i) => [`c${i}`, trees[Number(isNew)].charts.get(`c${i}`)]));

      const mixed = Object.fromEntries(composeTree({ ...trees[0], charts }));

      expect(mixed).toEqual(filesOf(pairs.map(([, , isNew], i) => (isNew ? after : before)[i])));
    }),
    { ...SEEDED, numRuns: 15 },
  );
});

test("a chart's content does not change with the charts before and after it", () => {
  const one = { version: 1, hasJob: false, dependsOn: [0, 1] };
  const contents = (specs: Spec[]) => [...split(filesOf(specs)).charts.values()].map(contentOf);
  const before = contents([one, one, one]);

  const after = contents([{ ...one, version: 2 }, one, { ...one, version: 2 }]);

  expect(after.map((content, i) => content === before[i])).toEqual([false, true, false]);
});

test('charts with the scripts of two releases of this package each keep their own', () => {
  const one = { version: 1, hasJob: true, dependsOn: [] };
  const tree = split(filesOf([one, one, one]));
  const old = tree.charts.get('c1');
  const charts = new Map(tree.charts).set('c1', {
    ...old,
    script: { ...old.script, file: `${old.script.file}# old\n` },
  });

  const files = composeTree({ ...tree, charts });

  const scripts = [...splitTree(files).charts.values()].map(({ script }) => script.file.endsWith('# old\n'));
  expect(scripts).toEqual([false, true, false]);
  expect(files.get('c1/gate/kustomization.yaml')).toMatch(/flux\/runner\/[0-9a-f]{10}"/);
});
