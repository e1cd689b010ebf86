import { spawnSync } from 'node:child_process';
import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { tempFolder } from './app';
import { checkout } from './shared';

/** A user's project in a temporary folder, with the built package and its peers linked in. */
export function project(files: Record<string, string>) {
  const folder = tempFolder();
  const modules = join(folder, 'node_modules');
  mkdirSync(modules);
  symlinkSync(checkout, join(modules, 'cdk8s-rollouts'), 'junction');
  for (const name of ['cdk8s', 'cdk8s-plus-34', 'constructs', 'tsx']) {
    symlinkSync(join(checkout, 'node_modules', name), join(modules, name), 'junction');
  }
  for (const [name, content] of Object.entries(files)) writeFileSync(join(folder, name), content);

  const node = (args: string[], env: NodeJS.ProcessEnv = {}) =>
    spawnSync(process.execPath, args, {
      cwd: folder,
      env: { ...process.env, ...env },
      encoding: 'utf8',
      maxBuffer: 2 ** 26,
    });
  return { folder, node };
}
