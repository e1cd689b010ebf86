import { dirname, extname, resolve } from 'node:path';
import { CliError } from '../../base/errors';
import { nearestWith, pathWithin, repositoryTopOf } from '../../base/paths';
import { type Locks, readLocks } from '../../lock';
import { readManifest } from '../init/package';
import { CONFIG_FILE, readProject } from '../shared/config';

/** What the code has to fit in the project where it is written. */
export interface Destination {
  readonly locks: Locks;
  /** Where the output is in the repository, if the project is not at its top. */
  readonly path?: string;
  /** The main file's folder, from the folder in which the app runs. */
  readonly folder: string;
  /** How the import of a neighbouring file ends. */
  readonly extension: string;
}

export function destinationOf(file: string): Destination {
  const folder = dirname(resolve(file));
  const [project, inPackage] = [nearestWith(CONFIG_FILE, folder), nearestWith('package.json', folder)];
  const top = project && repositoryTopOf(project);
  // An ES module needs the extension, and ts-node, which `cdk8s init` sets up, fails on one.
  const isPlain = extname(file) === '.ts' && !(inPackage && readManifest(inPackage).type === 'module');
  return {
    locks: project ? readLocks(project) : new Map(),
    path: top && top !== project ? pathWithin(top, readProject(project).output) : undefined,
    folder: (project && pathWithin(project, folder)) ?? '',
    extension: isPlain ? '' : extname(file).replace('ts', 'js'),
  };
}

/** Whether the `app` line of the nearest cdk8s.yaml names this file. */
export function isRunBySynth(file: string): boolean {
  const project = nearestWith(CONFIG_FILE, dirname(resolve(file)));
  try {
    const words = project ? readProject(project).app.split(/\s+/) : [];
    return words.some((word) => resolve(project ?? '', word) === file);
  } catch (error) {
    // Synth reports a broken cdk8s.yaml, and import does not need it.
    if (error instanceof CliError) return false;
    throw error;
  }
}
