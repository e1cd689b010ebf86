import { buildSync } from 'esbuild';

// Users review the runner in their own repositories, so it is not minified.
buildSync({
  entryPoints: ['lib/runner/main.ts'],
  outfile: 'build/runner.js',
  bundle: true,
  platform: 'node',
  target: 'node20',
  charset: 'utf8',
  banner: { js: '// The runner of cdk8s-rollouts. Its commented source is in that package, under lib/runner.' },
});
