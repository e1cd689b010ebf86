import { spawnSync } from 'node:child_process';
import { mkdirSync, readdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { tempFolder } from './app';
import { checkout } from './shared';

/** A folder outside the checkout in which the built package and its peers can be imported. It goes when the test ends. */
export function projectFolder() {
  const folder = tempFolder();
  const modules = join(folder, 'node_modules');
  mkdirSync(modules);
  for (const name of readdirSync(join(checkout, 'node_modules')))
    symlinkSync(join(checkout, 'node_modules', name), join(modules, name));
  symlinkSync(checkout, join(modules, 'cdk8s-rollouts'));
  return folder;
}

/** What a strict compiler says of the TypeScript files in a folder. */
export function typeErrors(folder: string) {
  const compilerOptions = {
    target: 'es2022',
    module: 'nodenext',
    types: ['node'],
    strict: true,
    noEmit: true,
    skipLibCheck: true,
  };
  writeFileSync(join(folder, 'tsconfig.json'), JSON.stringify({ compilerOptions, include: ['*.ts'] }));
  const tsc = join(checkout, 'node_modules/typescript/bin/tsc');
  const { status, stdout, stderr } = spawnSync(process.execPath, [tsc, '-p', folder, '--pretty', 'false'], {
    cwd: folder,
    encoding: 'utf8',
  });
  return status === 0 ? '' : stdout || stderr;
}

/** A user's project with these files, and a way to run Node in it. */
export function project(files: Record<string, string>) {
  const folder = projectFolder();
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
