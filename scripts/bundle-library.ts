import { readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { buildSync } from 'esbuild';

// Every synth loads the constructs. One file, with only the parts of zod that it uses, loads in a third of the time.
const folder = 'build/constructs';
for (const path of readdirSync(folder, { recursive: true, encoding: 'utf8' })) {
  if (path.endsWith('.js')) rmSync(join(folder, path));
}

const { dependencies, peerDependencies, name } = JSON.parse(readFileSync('package.json', 'utf8'));
const licence = readFileSync('node_modules/zod/LICENSE', 'utf8');
buildSync({
  entryPoints: ['constructs/index.ts'],
  outfile: join(folder, 'index.js'),
  bundle: true,
  platform: 'node',
  target: 'node20',
  external: [name, ...Object.keys({ ...dependencies, ...peerDependencies })].filter((one) => one !== 'zod'),
  footer: { js: `/* This file holds parts of zod, under this licence:\n\n${licence}*/` },
});
