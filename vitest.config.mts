import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vitest/config';

const alias = { 'cdk8s-rollouts': fileURLToPath(new URL('constructs/index.ts', import.meta.url)) };

export default defineConfig({
  resolve: { alias },
  test: {
    projects: [
      {
        extends: true,
        test: { name: 'unit', include: ['test/**/*.test.ts'], exclude: ['test/cluster/**'], testTimeout: 60_000 },
      },
    ],
  },
});
