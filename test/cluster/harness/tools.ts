import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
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
export function findTools(): string {
  const given = process.env.ROLLOUTS_TOOLS;
  const prefix = given ? resolve(given) : install(join(checkout, '.tools'));
  const folder = existsSync(join(prefix, 'bin')) ? join(prefix, 'bin') : prefix;
  const missing = PROGRAMS.filter((program) => !existsSync(join(folder, program)));
  if (missing.length === 0) return folder;

  const fix = given ? 'Add them, or unset ROLLOUTS_TOOLS to have them installed' : `Delete ${prefix} and run again`;
  throw new SetupError(`${folder} lacks ${missing.join(', ')}. ${fix}.`);
}

function install(prefix: string): string {
  // Written last, so that an install that was cut short, or is of other versions, is made again.
  const stamp = join(prefix, 'packages.txt');
  const wanted = PACKAGES.join(' ');
  if (existsSync(stamp) && readFileSync(stamp, 'utf8') === wanted) return prefix;

  if (spawnSync('micromamba', ['--version']).error) {
    throw new SetupError(
      'The cluster tests install their programs with micromamba, which is not on the PATH. Install it ' +
        `(https://mamba.readthedocs.io), or set ROLLOUTS_TOOLS to a folder that holds ${PROGRAMS.join(', ')}.`,
    );
  }
  console.error(`Installing ${wanted} from conda-forge into ${prefix}`);
  rmSync(prefix, { recursive: true, force: true });
  const args = ['create', '--yes', '--quiet', '--prefix', prefix, '--override-channels', '-c', 'conda-forge'];
  if (spawnSync('micromamba', [...args, ...PACKAGES], { stdio: ['ignore', 2, 2] }).status !== 0) {
    throw new SetupError(`micromamba could not install ${wanted}; its output is above.`);
  }
  writeFileSync(stamp, wanted);
  return prefix;
}
