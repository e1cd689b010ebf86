import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

export const checkout = join(__dirname, '..');

/** The compiled files of `apps/`. */
export const apps = join(checkout, 'build/bench');

export const rollouts = join(checkout, 'build/lib/cli/main.js');

export const scratch = mkdtempSync(join(tmpdir(), 'rollouts-bench-'));
process.on('exit', () => rmSync(scratch, { recursive: true, force: true }));
