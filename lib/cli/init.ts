import { spawnSync } from 'node:child_process';
import { appendFileSync, existsSync, mkdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { basename, dirname, join, relative, resolve } from 'node:path';
import { CliError } from '../base/errors';
import { toKebabCase } from '../base/names';
import { completeManifest, npm, packSelf, readManifest, usableSource, VENDORED } from '../commands/init/package';
import { scaffold } from '../commands/init/scaffold';
import type { Io } from '../commands/shared/io';
import { LOCK_FILE } from '../lock';
import { NEW_LOCK } from '../lock/format';
import type { Call, Command, ExitCode } from './command';

export const command: Command = {
  operands: '[DIR]',
  minOperands: 0,
  maxOperands: 1,
  description:
    'Makes a project in DIR (default: here), installs it and synthesizes it: an app with one rollout, a test, the lock,\n' +
    'the Flux object that points at the output, and a GitHub Actions workflow. It adds to a package.json or .gitignore\n' +
    'that is there, and replaces no file.',
  flags: { 'no-install': { help: 'Only write the files' } },
  formats: ['text', 'json'],
  examples: ['rollouts init deploy'],
  run,
};

function run(call: Call, io: Io): ExitCode {
  const given = call.operands[0] ?? '.';
  const folder = resolve(io.cwd, given);
  if (existsSync(folder) && !statSync(folder).isDirectory())
    throw new CliError(`${given} is a file.`, 'Give a folder.');

  const files = new Map<string, string | Buffer>(scaffold(prefixInRepository(folder), [LOCK_FILE, NEW_LOCK]));
  const taken = [...files.keys()].filter((path) => existsSync(join(folder, path)));
  if (taken.length > 0)
    throw new CliError(`${given} already has ${taken.join(', ')}.`, 'Give a new folder, or move those away.');

  const manifest = readManifest(folder);
  if (!usableSource(manifest) && !existsSync(join(folder, VENDORED))) files.set(VENDORED, packSelf());
  files.set(
    'package.json',
    `${JSON.stringify(completeManifest(manifest, toKebabCase(basename(folder)) || 'app'), null, 2)}\n`,
  );
  for (const [path, content] of files) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content);
  }
  ignoreModules(join(folder, '.gitignore'));

  const installs = !call.has('no-install');
  if (installs) install(folder, io);
  const written = [...files.keys(), '.gitignore'].sort();
  io.out(
    call.format === 'json'
      ? `${JSON.stringify({ folder: given, files: written, installed: installs }, null, 2)}\n`
      : report(given, written, installs),
  );
  return 0;
}

/** The folder as Flux and GitHub will see it. Outside a repository, it is taken to become the root of one. */
function prefixInRepository(folder: string): string {
  for (let root = folder; root !== dirname(root); root = dirname(root)) {
    if (existsSync(join(root, '.git')))
      return root === folder ? '' : `${relative(root, folder).replaceAll('\\', '/')}/`;
  }
  return '';
}

function ignoreModules(file: string): void {
  const before = existsSync(file) ? readFileSync(file, 'utf8') : '';
  if (!/^\/?node_modules\/?\s*$/m.test(before))
    appendFileSync(file, `${/[^\n]$/.test(before) ? '\n' : ''}node_modules/\n`);
}

function install(folder: string, io: Io): void {
  io.err('Installing with npm…\n');
  const again =
    "The files are written. Fix the error above, and run 'npm install' and 'npx rollouts synth' in the project.";
  if (!npm(['install', '--no-audit', '--no-fund'], folder)) throw new CliError('npm install failed.', again);
  const rollouts = join(folder, 'node_modules/cdk8s-rollouts/build/lib/cli/main.js');
  const { status } = spawnSync(process.execPath, [rollouts, 'synth'], { cwd: folder, stdio: ['ignore', 2, 2] });
  if (status !== 0) throw new CliError('The first synth failed.', again);
}

function report(folder: string, files: readonly string[], isInstalled: boolean): string {
  const steps = [
    ...(isInstalled ? [] : ["Run 'npm install' and 'npx rollouts synth'."]),
    "Commit everything, dist/ included, and add flux.yaml to what your cluster's Flux applies.",
    "Change the image tag in main.ts. 'npx rollouts synth' and 'npx rollouts plan' then show your first rollout.",
  ];
  const where = folder === '.' ? '' : `, in ${folder}`;
  return `${files.map((file) => `  ${join(folder, file)}\n`).join('')}\nNext${where}:\n${steps.map((step, i) => `  ${i + 1}. ${step}\n`).join('')}`;
}
