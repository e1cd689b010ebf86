import { existsSync, mkdirSync, statSync, writeFileSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { CliError } from '../base/errors';
import { textAt } from '../base/json';
import { toKebabCase } from '../base/names';
import { pathWithin, repositoryTopOf } from '../base/paths';
import { CI_HOSTS, ciFiles, detectCiHost } from '../commands/init/ci-files';
import { ATTRIBUTES, addLines } from '../commands/init/git-files';
import {
  completeManifest,
  packSelf,
  plusPackageOf,
  readManifest,
  usableSource,
  VENDORED,
} from '../commands/init/package';
import {
  detectPackageManager,
  PACKAGE_MANAGERS,
  type PackageManager,
  runManager,
  setUpFor,
} from '../commands/init/package-managers';
import { scaffold } from '../commands/init/scaffold';
import { readProject } from '../commands/shared/config';
import type { Io } from '../commands/shared/io';
import { noSuch } from '../commands/shared/output';
import { LOCK_FILE } from '../lock';
import { NEW_LOCK } from '../lock/format';
import { printJson } from './changes';
import type { Call, Command, ExitCode } from './command';

const MANAGERS = PACKAGE_MANAGERS.map(({ name }) => name);

export const command: Command = {
  operands: '[DIR]',
  minOperands: 0,
  maxOperands: 1,
  description:
    'Makes a project in DIR (default: here), installs it and synthesizes it: an app with one rollout, a test, the lock,\n' +
    'the Flux object that points at the output, and CI for GitHub or GitLab. It adds to a package.json, .gitignore or\n' +
    '.gitattributes that is there, and replaces no file.',
  flags: {
    ci: {
      value: CI_HOSTS.join('|'),
      help: 'Which CI to write. The default is gitlab in a repository of GitLab, or else github',
    },
    'package-manager': { value: MANAGERS.join('|'), help: 'The default is the one that the project has, or else npm' },
    'only-ci': { help: 'Only write the CI, for a project that exists' },
    'no-install': { help: 'Only write the files' },
  },
  formats: ['text', 'json'],
  examples: ['rollouts init deploy', 'rollouts init --only-ci --ci gitlab --package-manager pnpm'],
  run,
};

function run(call: Call, io: Io): ExitCode {
  const given = call.operands[0] ?? '.';
  const folder = resolve(io.cwd, given);
  if (existsSync(folder) && !statSync(folder).isDirectory())
    throw new CliError(`${given} is a file.`, 'Give a folder.');
  const isNew = !call.has('only-ci');
  if (!isNew) readProject(folder);

  // Outside a repository, the folder is taken to become the top of one.
  const top = repositoryTopOf(folder) ?? folder;
  const prefix = top === folder ? '' : `${pathWithin(top, folder)}/`;
  const manifest = readManifest(folder);
  const named = choice(call, 'package-manager', MANAGERS);
  const manager =
    PACKAGE_MANAGERS.find(({ name }) => name === named) ?? detectPackageManager(manifest, folder, top, io.env);
  const hasTests = isNew || /^(?!.*no test specified)./.test(textAt(manifest, 'scripts', 'test') ?? '');
  const ci = ciFiles(choice(call, 'ci', CI_HOSTS) ?? detectCiHost(top), top, { prefix, manager, hasTests });

  const files = new Map<string, string | Buffer>([
    ...(isNew ? scaffold(prefix, [LOCK_FILE, NEW_LOCK], plusPackageOf(manifest)) : []),
    ...ci.files,
  ]);
  const taken = [...files.keys()].filter((path) => existsSync(join(folder, path)));
  if (taken.length > 0) {
    const fix = isNew
      ? 'Give a new folder, or move those away. To add CI to a project, use --only-ci.'
      : 'Move those away.';
    throw new CliError(`${given} already has ${taken.join(', ')}.`, fix);
  }

  const ignored = ['node_modules/'];
  if (isNew) {
    if (!usableSource(manifest) && !existsSync(join(folder, VENDORED))) files.set(VENDORED, packSelf());
    const setUp = setUpFor(manager, folder, top);
    const completed = completeManifest({ ...setUp.manifest, ...manifest }, toKebabCase(basename(folder)) || 'app');
    for (const [path, text] of setUp.files) files.set(path, text);
    files.set('package.json', `${JSON.stringify(completed, null, 2)}\n`);
    ignored.push(...setUp.ignored);
  }
  for (const [path, content] of files) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content);
  }
  const extended = new Map<string, readonly string[]>(
    isNew
      ? [
          ['.gitignore', ignored],
          ['.gitattributes', ATTRIBUTES],
        ]
      : [],
  );
  for (const [path, lines] of extended) addLines(join(folder, path), lines);

  const installs = isNew && !call.has('no-install');
  if (installs) install(manager, folder, io);
  const written = [...files.keys(), ...extended.keys()].sort();
  const steps = isNew ? firstSteps(manager, installs, ci.steps) : [...ci.steps, 'Commit these files.'];
  if (call.format === 'json') printJson(io, { folder: given, files: written, installed: installs });
  else io.out(report(given, written, steps));
  return 0;
}

function choice<T extends string>(call: Call, flag: string, known: readonly T[]): T | undefined {
  const value = call.value(flag);
  const found = known.find((one) => one === value);
  if (value === undefined || found) return found;
  throw noSuch(`--${flag} cannot be '${value}'.`, value, known);
}

function install({ name, firstInstall, rollouts }: PackageManager, folder: string, io: Io): void {
  io.err(`Installing with ${name}…\n`);
  const again = `The files are written. Fix the error above, and run '${name} install' and '${rollouts} synth' in the project.`;
  if (!runManager(name, firstInstall, folder)) throw new CliError(`${name} install failed.`, again);
  const [program = '', ...args] = rollouts.split(' ');
  if (!runManager(program, [...args, 'synth'], folder)) throw new CliError('The first synth failed.', again);
}

function firstSteps({ name, rollouts }: PackageManager, isInstalled: boolean, ciSteps: readonly string[]): string[] {
  const run = rollouts.replace(' --no-install', '');
  return [
    ...(isInstalled ? [] : [`Run '${name} install' and '${run} synth'.`]),
    "Commit everything, dist/ included, and add flux.yaml to what your cluster's Flux applies.",
    `Change the image tag in main.ts. '${run} synth' and '${run} plan' then show your first rollout.`,
    ...ciSteps,
  ];
}

function report(folder: string, files: readonly string[], steps: readonly string[]): string {
  const where = folder === '.' ? '' : `, in ${folder}`;
  return `${files.map((file) => `  ${join(folder, file)}\n`).join('')}\nNext${where}:\n${steps.map((step, i) => `  ${i + 1}. ${step}\n`).join('')}`;
}
