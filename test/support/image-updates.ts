import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { GitOpsApp } from 'cdk8s-rollouts';
import { readTree } from './app';

const MARKED = /^(\s*(?:- )?[\w.-]+: )("?)\S*?\2( # \{"\$imagepolicy": "([^":]+:[^":]+)(?::(\w+))?"\})$/gm;

/**
 * A stand-in for Flux's image automation: sets each scalar that carries a policy's marker, and keeps its quotes.
 * Gives the files that it changed.
 */
export function updateMarkers(folder: string, policy: string, image: { name: string; tag: string; digest?: string }) {
  const parts = { digest: '', ...image, whole: `${image.name}:${image.tag}${image.digest ? `@${image.digest}` : ''}` };
  const files = ['rollouts.lock.yaml', ...Object.keys(readTree(join(folder, 'dist'))).map((path) => `dist/${path}`)];
  return files.filter((file) => {
    const before = readFileSync(join(folder, file), 'utf8');
    const after = before.replace(MARKED, (line, key, quote, marker, named, part = 'whole') =>
      named === policy ? `${key}${quote}${parts[part]}${quote}${marker}` : line,
    );
    if (after !== before) writeFileSync(join(folder, file), after);
    return after !== before;
  });
}

/** Synthesizes an app as if it were run in a folder, which holds its lock. Gives that folder's files. */
export function synthIn(folder: string, define: () => GitOpsApp) {
  const before = process.cwd();
  process.chdir(folder);
  try {
    define().synth();
  } finally {
    process.chdir(before);
  }
  return readTree(folder);
}
