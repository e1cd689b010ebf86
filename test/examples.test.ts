import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { readTree, tempFolder } from './support/app';
import { rollouts } from './support/cli';
import { allExamples, cdk8sSynth, nodeExamples } from './support/examples';
import { checkout } from './support/shared';

test('every folder in examples/ is an app with a main.ts', () => {
  const folders = readdirSync(join(checkout, 'examples'), { withFileTypes: true }).filter((entry) =>
    entry.isDirectory(),
  );

  expect(allExamples.map(({ name }) => name)).toEqual(folders.map(({ name }) => name));
});

test.each(nodeExamples)('$name synthesizes its committed output, with no warning', ({ project }) => {
  const output = tempFolder();

  const { status, stderr } = cdk8sSynth(project, output);

  expect({ status, stderr }).toEqual({ status: 0, stderr: '' });
  expect(readTree(output), "Run 'npm run examples' and review the change").toEqual(readTree(join(project, 'dist')));
});

test('the fleet has 200 canaries in each environment, on every shard, with its overrides', { timeout: 180_000 }, () => {
  const output = tempFolder();

  const { status, stderr } = cdk8sSynth(join(checkout, 'examples/fleet'), output);

  expect({ status, stderr }).toEqual({ status: 0, stderr: '' });
  const files = Object.entries(readTree(output));
  const texts = (pattern: RegExp) => files.filter(([path]) => pattern.test(path)).map(([, text]) => text);
  for (const [environment, shards] of Object.entries({ staging: 2, production: 4 })) {
    expect(texts(new RegExp(`^${environment}/.*/canary\\.`))).toHaveLength(200);
    const keys = texts(new RegExp(`^${environment}/flux/`)).flatMap((text) => text.match(/key: shard\d/) ?? []);
    expect([keys.length, new Set(keys).size]).toEqual([400, shards]);
  }
  expect(texts(/^production\/checkout-1\/.*autoscaler/)[0]).toContain('minReplicas: 12');
  expect(texts(/^staging\/checkout-1\/.*autoscaler/)[0]).toContain('minReplicas: 1\n');
});

test.each(nodeExamples)("$name gives the same bytes under 'rollouts synth'", ({ project }) => {
  expect(rollouts(['synth', '--verify'], { cwd: project })).toEqual({
    status: 0,
    stdout: 'The output is up to date.\n',
    stderr: '',
  });
});
