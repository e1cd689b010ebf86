import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vitest/config';

const alias = { 'cdk8s-rollouts': fileURLToPath(new URL('constructs/index.ts', import.meta.url)) };

export default defineConfig({
  resolve: { alias },
  test: {
    projects: [
      {
        extends: true,
        test: {
          name: 'unit',
          include: ['test/**/*.test.ts'],
          exclude: ['test/{cluster,package}/**'],
          testTimeout: 60_000,
        },
      },
      {
        extends: true,
        test: {
          name: 'cluster',
          include: ['test/cluster/**/*.test.ts'],
          globalSetup: 'test/cluster/harness/global-setup.ts',
          testTimeout: 240_000,
          hookTimeout: 240_000,
        },
      },
      { test: { name: 'package', include: ['test/package/*.test.ts'], testTimeout: 300_000, hookTimeout: 900_000 } },
    ],
  },
});
