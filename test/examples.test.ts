import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { readTree, tempFolder } from './support/app';
import { cdk8sSynth, examples } from './support/examples';
import { checkout } from './support/shared';

test('every folder in examples/ is an app with a main.ts', () => {
  const folders = readdirSync(join(checkout, 'examples'), { withFileTypes: true }).filter((entry) =>
    entry.isDirectory(),
  );

  expect(examples.map(({ name }) => name)).toEqual(folders.map(({ name }) => name));
});

test.each(examples)('$name synthesizes its committed output, with no warning', ({ project }) => {
  const output = tempFolder();

  const { status, stderr } = cdk8sSynth(project, output);

  expect({ status, stderr }).toEqual({ status: 0, stderr: '' });
  expect(readTree(output), "Run 'npm run examples' and review the change").toEqual(readTree(join(project, 'dist')));
});
