import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vitest/config';

const alias = { 'cdk8s-rollouts': fileURLToPath(new URL('constructs/index.ts', import.meta.url)) };

/** What starts many processes, and the sweeps that kill the runner at each of its writes. */
const SLOW = [
  'test/{compatibility,docs,examples,layers}.test.ts',
  'test/constructs/{core/process,flagger/table,flux/determinism,flux/fleet}.test.ts',
  'test/lib/cli/*.test.ts',
  'test/lib/commands/{advance,evidence,overview,rollback}/*.test.ts',
  'test/lib/commands/{check/command,import/import,plan/command,plan/evidence,plan/pipeline,plan/submodules}.test.ts',
  'test/lib/{lock/edit,lock/read,sources/side-by-side,synth/read-ahead}.test.ts',
  'test/lib/runner/{api-faults,gateway,kills,stateful-kills,two-runners}.test.ts',
];

export default defineConfig({
  resolve: { alias },
  test: {
    projects: [
      {
        extends: true,
        test: {
          name: 'unit',
          include: ['test/**/*.test.ts'],
          exclude: ['test/{cluster,e2e,node,package}/**', ...SLOW],
          // Loading the modules anew for each file would take as long as the tests do.
          isolate: false,
          restoreMocks: true,
          testTimeout: 60_000,
        },
      },
      { extends: true, test: { name: 'slow', include: SLOW, testTimeout: 60_000 } },
      {
        extends: true,
        test: {
          name: 'cluster',
          include: ['test/cluster/**/*.test.ts'],
          globalSetup: 'test/cluster/harness/global-setup.ts',
          // These tests mostly wait for controllers.
          maxWorkers: 3,
          sequence: { groupOrder: 1 },
          testTimeout: 600_000,
          hookTimeout: 240_000,
        },
      },
      {
        extends: true,
        test: {
          name: 'e2e',
          include: ['test/e2e/*.test.ts'],
          globalSetup: 'test/e2e/harness/global-setup.ts',
          // All files share Flux's four workers, and one of them measures how long those take.
          fileParallelism: false,
          // The scenarios of one file mostly wait for Flux's retries.
          maxConcurrency: 16,
          testTimeout: 1_800_000,
          hookTimeout: 900_000,
        },
      },
      {
        extends: true,
        test: {
          name: 'node',
          include: ['test/node/*.test.ts'],
          globalSetup: 'test/node/harness/global-setup.ts',
          // The scenarios mostly wait for scrapes and rounds, so all files run side by side.
          maxWorkers: 8,
          // More at once would starve the pods on two cores.
          maxConcurrency: 4,
          sequence: { groupOrder: 2 },
          testTimeout: 1_200_000,
          hookTimeout: 240_000,
        },
      },
      {
        extends: true,
        test: { name: 'package', include: ['test/package/*.test.ts'], testTimeout: 900_000, hookTimeout: 900_000 },
      },
    ],
  },
});
