import { existsSync } from 'node:fs';
import { dirname, extname, join, resolve } from 'node:path';
import { pathWithin, repositoryTopOf } from '../../base/paths';
import { type Locks, readLocks } from '../../lock';
import { upFrom } from '../../sources/files/disk';
import { readManifest } from '../init/package';
import { readProject } from '../shared/config';

/** What the code has to fit in the project where it is written. */
export interface Destination {
  readonly locks: Locks;
  /** Where the output is in the repository, if the project is not at its top. */
  readonly path?: string;
  /** How the import of a neighbouring file ends. */
  readonly extension: string;
}

export function destinationOf(file: string): Destination {
  const nearest = (name: string): string | undefined =>
    [...upFrom(dirname(resolve(file)))].find((folder) => existsSync(join(folder, name)));
  const [project, inPackage] = [nearest('cdk8s.yaml'), nearest('package.json')];
  const top = project && repositoryTopOf(project);
  // An ES module needs the extension, and ts-node, which `cdk8s init` sets up, fails on one.
  const isPlain = extname(file) === '.ts' && !(inPackage && readManifest(inPackage).type === 'module');
  return {
    locks: project ? readLocks(project) : new Map(),
    path: top && top !== project ? pathWithin(top, readProject(project).output) : undefined,
    extension: isPlain ? '' : extname(file).replace('ts', 'js'),
  };
}
