import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { checkout } from './shared';

export const ROLLOUTS = join(checkout, 'build/lib/cli/main.js');

/** Runs the built `rollouts` command. */
export function rollouts(args: readonly string[], options: { cwd?: string; input?: string; env?: object } = {}) {
  const env = { ...process.env, ...options.env };
  const { status, stdout, stderr } = spawnSync(process.execPath, [ROLLOUTS, ...args], {
    ...options,
    env,
    encoding: 'utf8',
  });
  return { status, stdout, stderr };
}
