import { readFileSync } from 'node:fs';
import * as ours from 'cdk8s-rollouts';
import { expect, test } from 'vitest';
import { apiReport, publicDeclarations, REPORT } from '../scripts/api-report';

test('the public surface is the one in the committed report', () => {
  expect(apiReport(), "If the change is meant, run 'npm run api' and commit the report").toBe(
    readFileSync(REPORT, 'utf8'),
  );
});

test('the report misses no export', () => {
  const { exported, declarations } = publicDeclarations();

  expect(exported).toEqual(expect.arrayContaining(Object.keys(ours)));
  expect(exported.filter((name) => !declarations.has(name))).toEqual([]);
});
