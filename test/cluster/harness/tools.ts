import { spawnSync } from 'node:child_process';
import { closeSync, existsSync, mkdirSync, openSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { checkout } from '../../support/shared';

const PACKAGES = [
  'kubernetes-server=1.34.3',
  'kubernetes-client=1.34.3',
  'etcd=3.4.16',
  'flux=2.8.8',
  'prometheus=2.34.0',
  'kustomize=5.8.1',
  'kubernetes-helm=4.2.0',
  'actionlint=1.7.12',
  'shellcheck=0.11.0',
];
const PROGRAMS = [
  'etcd',
  'kube-apiserver',
  'kube-controller-manager',
  'kubectl',
  'flux',
  'prometheus',
  'kustomize',
  'helm',
] as const;

export type Program = (typeof PROGRAMS)[number];

/** The tier cannot start. The message says what to do, so it is shown without a stack trace. */
export class SetupError extends Error {}

/** The folder that holds the programs: `ROLLOUTS_TOOLS` (or its `bin`), or else `.tools/bin`, installed on first use. */
export function findTools(more: readonly string[] = []): string {
  const given = process.env.ROLLOUTS_TOOLS;
  const prefix = given ? resolve(given) : installFromConda(join(checkout, '.tools'), PACKAGES);
  const folder = existsSync(join(prefix, 'bin')) ? join(prefix, 'bin') : prefix;
  const missing = [...PROGRAMS, ...more].filter((program) => !existsSync(join(folder, program)));
  if (missing.length === 0) return folder;

  const fix = given ? 'Add them, or unset ROLLOUTS_TOOLS to have them installed' : `Delete ${prefix} and run again`;
  throw new SetupError(`${folder} lacks ${missing.join(', ')}. ${fix}.`);
}

/** Has `fill` put the packages in an empty folder, unless they are there. Runs side by side take turns. */
export function installOnce(prefix: string, packages: readonly string[], fill: () => void): string {
  // Written last, so that an install that was cut short, or is of other versions, is made again.
  const stamp = join(prefix, 'packages.txt');
  const wanted = packages.join(' ');
  mkdirSync(prefix, { recursive: true });
  const lock = openSync(prefix, 'r');
  try {
    // The lock belongs to the open folder, so it outlasts the program that takes it.
    spawnSync('flock', ['3'], { stdio: ['ignore', 2, 2, lock] });
    if (existsSync(stamp) && readFileSync(stamp, 'utf8') === wanted) return prefix;
    console.error(`Installing ${wanted} into ${prefix}`);
    for (const name of readdirSync(prefix)) rmSync(join(prefix, name), { recursive: true });
    fill();
    writeFileSync(stamp, wanted);
    return prefix;
  } finally {
    closeSync(lock);
  }
}

export function installFromConda(prefix: string, packages: readonly string[]): string {
  return installOnce(prefix, packages, () => {
    if (spawnSync('micromamba', ['--version']).error) {
      throw new SetupError(
        'These tests install their programs with micromamba, which is not on the PATH. Install it ' +
          '(https://mamba.readthedocs.io). For the cluster tests, you can instead set ROLLOUTS_TOOLS to a folder ' +
          `that holds ${PROGRAMS.join(', ')}.`,
      );
    }
    // `create` would replace the folder, and its lock with it.
    mkdirSync(join(prefix, 'conda-meta'));
    writeFileSync(join(prefix, 'conda-meta/history'), '');
    const args = ['install', '--yes', '--quiet', '--prefix', prefix, '--override-channels', '-c', 'conda-forge'];
    if (spawnSync('micromamba', [...args, ...packages], { stdio: ['ignore', 2, 2] }).status !== 0) {
      throw new SetupError(`micromamba could not install ${packages.join(' ')}; its output is above.`);
    }
  });
}
