import { mkdirSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { Manifests } from 'cdk8s-rollouts';
import { beforeAll, expect, test, vi } from 'vitest';
import { errorsOf, readTree, shop, synth, tempFolder } from '../support/app';
import { cdk8sSynth } from '../support/examples';
import { checkout } from '../support/shared';
import { findTools } from './harness/tools';

const example = join(checkout, 'examples/manifests-helm');

beforeAll(() => {
  vi.stubEnv('PATH', `${findTools()}${delimiter}${process.env.PATH}`);
});

test('the Helm example synthesizes its committed output, with no warning', () => {
  const output = tempFolder();

  expect(cdk8sSynth(example, output)).toMatchObject({ status: 0, stderr: '' });
  expect(readTree(output)).toEqual(readTree(join(example, 'dist')));
});

test("Helm's values stay text, and its failure is a finding", () => {
  const { app, chart } = shop();
  const image = 'acme/web:1.0.0';
  new Manifests(chart, 'web', {
    helm: { chart: join(example, 'chart'), values: { image, unused: '{{ fail "x" }},a=b' } },
  });
  expect(synth(app).one('Deployment', 'web').spec.template.spec.containers[0].image).toBe(image);

  new Manifests(chart, 'other', { helm: { chart: '--help' } });
  expect(errorsOf(app)).toMatchObject([
    { rule: 'manifests/unreadable', message: expect.stringContaining('helm failed') },
  ]);
});

test('an overlay is built by the real kustomize', () => {
  const folder = tempFolder();
  mkdirSync(join(folder, 'overlay'));
  writeFileSync(
    join(folder, 'base.yaml'),
    'apiVersion: v1\nkind: ConfigMap\nmetadata: { name: config }\ndata:\n  last: |\n    no line break',
  );
  writeFileSync(join(folder, 'overlay/kustomization.yaml'), 'resources: [../base.yaml]\nnamePrefix: prod-\n');
  const { app, chart } = shop();
  new Manifests(chart, 'built', { path: join(folder, 'overlay') });
  new Manifests(chart, 'read', { path: join(folder, 'base.yaml') });

  const { one } = synth(app);
  expect(one('ConfigMap', 'prod-config').data).toEqual({ last: 'no line break' });
  expect(one('ConfigMap', 'config').data).toEqual({ last: 'no line break' });
});
