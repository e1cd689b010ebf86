import { writeFileSync } from 'node:fs';
import { buildSync } from 'esbuild';

// The runner stands in users' repositories once for each chart, so it has to be both readable and small.
const { outputFiles } = buildSync({
  entryPoints: ['lib/runner/main.ts'],
  bundle: true,
  platform: 'node',
  target: 'node20',
  charset: 'utf8',
  // Joins statements, and keeps every name and line break.
  minifySyntax: true,
  write: false,
});

const code = (outputFiles[0]?.text ?? '')
  .replace(/^ +\/\*\*[\s\S]*?\*\/\n/gm, '')
  .replace(/\/\* @__PURE__ \*\/ /g, '')
  .replace(/!([01])\b/g, (_, digit) => String(digit === '0'))
  .replace(/^(?: {2})+/gm, (indent) => '\t'.repeat(indent.length / 2));
writeFileSync(
  'build/runner.js',
  `// The runner of cdk8s-rollouts. Its commented source is in that package, under lib/runner.\n${code}`,
);
