import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

let bundle: string | undefined;

/** The runner as one JavaScript file, which the build writes to `build/runner.js`. */
export function runnerBundle(): string {
  const compiled = join(__dirname, '..', '..', 'runner.js');
  const fromSource = join(__dirname, '..', '..', 'build', 'runner.js');
  bundle ??= readFileSync(existsSync(compiled) ? compiled : fromSource, 'utf8');
  return bundle;
}
