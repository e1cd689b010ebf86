import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { type JsonObject, textAt } from '../../base/json';
import { yaml } from '../../yaml/library';

export interface PackageManager {
  readonly name: string;
  readonly lockFile: string;
  /** For a new project, where there is no lock file yet. */
  readonly firstInstall: readonly string[];
  /** For CI: the lines that install exactly what the lock file says. */
  readonly install: readonly string[];
  /** How to run our command. None of these would fetch a package of that name. */
  readonly rollouts: string;
}

export const PACKAGE_MANAGERS: readonly [PackageManager, ...PackageManager[]] = [
  {
    name: 'npm',
    lockFile: 'package-lock.json',
    firstInstall: ['install', '--no-audit', '--no-fund'],
    install: ['npm ci'],
    rollouts: 'npx --no-install rollouts',
  },
  {
    name: 'pnpm',
    lockFile: 'pnpm-lock.yaml',
    firstInstall: ['install', '--no-frozen-lockfile'],
    install: ['corepack enable', 'pnpm install --frozen-lockfile'],
    rollouts: 'pnpm exec rollouts',
  },
  {
    name: 'yarn',
    lockFile: 'yarn.lock',
    firstInstall: ['install'],
    // Yarn 2 and later call the flag `--immutable`, and take this name too.
    install: ['corepack enable', 'yarn install --frozen-lockfile'],
    rollouts: 'yarn run rollouts',
  },
];

/** The one that the project names, or whose lock file is nearest in its repository, or that has started this command. */
export function detectPackageManager(
  manifest: JsonObject,
  folder: string,
  top: string,
  env: NodeJS.ProcessEnv,
): PackageManager {
  const named = (text = ''): PackageManager | undefined =>
    PACKAGE_MANAGERS.find(({ name }) => name === text.split(/[@/]/)[0]);
  const [locked] = foldersUp(folder, top).flatMap((place) =>
    PACKAGE_MANAGERS.filter(({ lockFile }) => existsSync(join(place, lockFile))),
  );
  return named(textAt(manifest, 'packageManager')) ?? locked ?? named(env.npm_config_user_agent) ?? PACKAGE_MANAGERS[0];
}

/** Runs a package manager, which on Windows is a script. Its output goes to stderr. */
export function runManager(name: string, args: readonly string[], cwd: string, isQuiet = false): boolean {
  const shell = process.platform === 'win32';
  return spawnSync(name, args, { cwd, shell, stdio: ['ignore', isQuiet ? 'ignore' : 2, 2] }).status === 0;
}

/** What a new project needs to work with a package manager. */
export interface SetUp {
  readonly manifest: JsonObject;
  readonly files: ReadonlyMap<string, string>;
  readonly ignored: readonly string[];
}

const PNPM_SETTINGS = 'pnpm-workspace.yaml';

/** A project in a workspace has all of this from there. */
export function setUpFor({ name, lockFile }: PackageManager, folder: string, top: string): SetUp {
  const has = (file: string): boolean => foldersUp(folder, top).some((place) => existsSync(join(place, file)));
  // A lock file in the project's own folder is no sign of a workspace: installing this package writes one.
  const [, ...above] = foldersUp(folder, top);
  const isAbove = (file: string): boolean => above.some((place) => existsSync(join(place, file)));
  const version = name === 'npm' || isAbove(lockFile) ? undefined : versionOf(name, top);
  const files = new Map<string, string>();
  if (version === undefined) return { manifest: {}, files, ignored: [] };

  // Yarn 2 and later make no node_modules by default, where tsx and the compiler look.
  const isModernYarn = name === 'yarn' && !version.startsWith('1.');
  if (isModernYarn && !has('.yarnrc.yml')) files.set('.yarnrc.yml', 'nodeLinker: node-modules\n');
  // A package that cdk8s-cli brings along asks for Node.js 22. Only Yarn 1 takes that for an error.
  if (name === 'yarn' && !isModernYarn && !has('.yarnrc')) files.set('.yarnrc', 'ignore-engines true\n');
  if (name === 'pnpm' && Number.parseInt(version, 10) >= 11 && !isAbove(PNPM_SETTINGS)) {
    const settings = withoutEsbuildScript(join(folder, PNPM_SETTINGS));
    if (settings !== undefined) files.set(PNPM_SETTINGS, settings);
  }
  // Corepack gives CI the version that has written the lock file.
  return {
    manifest: { packageManager: `${name}@${version}` },
    files,
    ignored: isModernYarn ? ['.yarn/install-state.gz'] : [],
  };
}

/**
 * pnpm 11 and later refuse to install until told whether a package's script may run. esbuild works without its own.
 * Gives nothing if the file already decides this, or has a mistake, which pnpm reports.
 */
function withoutEsbuildScript(file: string): string | undefined {
  const { parseDocument, isMap } = yaml();
  const settings = parseDocument(existsSync(file) ? readFileSync(file, 'utf8') : '');
  if (settings.errors.length > 0 || !isMap(settings.contents ?? settings.createNode({}))) return undefined;
  if (settings.has('allowBuilds') && !isMap(settings.get('allowBuilds'))) return undefined;
  if (settings.hasIn(['allowBuilds', 'esbuild']) || settings.get('dangerouslyAllowAllBuilds')) return undefined;
  settings.setIn(['allowBuilds', 'esbuild'], false);
  return settings.toString({ lineWidth: 0 });
}

function versionOf(name: string, top: string): string | undefined {
  const cwd = existsSync(top) ? top : undefined;
  const { stdout } = spawnSync(name, ['--version'], { cwd, shell: process.platform === 'win32', encoding: 'utf8' });
  return /^\d+\.\d+\.\d+$/m.exec(stdout ?? '')?.[0];
}

function foldersUp(folder: string, top: string): string[] {
  return folder === top ? [folder] : [folder, ...foldersUp(dirname(folder), top)];
}
