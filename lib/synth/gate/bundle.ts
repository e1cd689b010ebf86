import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { packageFolder } from '../../base/package-folder';

let bundle: string | undefined;

/** The runner as one JavaScript file, which the build writes to `build/runner.js`. */
export function runnerBundle(): string {
  bundle ??= readFileSync(join(packageFolder(), 'build/runner.js'), 'utf8');
  return bundle;
}
