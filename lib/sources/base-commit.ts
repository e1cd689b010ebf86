import { existsSync, realpathSync, rmSync, statSync } from 'node:fs';
import { basename, dirname, join, relative, resolve } from 'node:path';
import { CliError } from '../base/errors';
import { type ChangedFile, changedBetween, changedSince } from './changed-files';
import { checkOut } from './check-out';
import { isWithin, upFrom } from './files/disk';
import { commitOf, gitRootOf, superprojectOf } from './programs/git';
import { temporaryFolder } from './programs/supervisor';

/** Some paths as they were before a change. */
export interface Base {
  /** The name to show: `HEAD (973098a)`, or a folder. */
  readonly label: string;
  /** The folder that corresponds to the working directory. */
  readonly cwd: string;
  /** Where each path is in the base. One that did not exist yet is left out, so the list can be empty. */
  readonly paths: readonly string[];
  /** The files that differ from the base, also outside the paths. */
  changedFiles(): ChangedFile[];
  /** Either side has submodules, whose changes this clone may not be able to show. */
  readonly hasSubmodules?: boolean;
}

/**
 * Calls `read` with `paths` as they were at a git ref, or as they are in a folder. The files of a ref are gone once
 * `read` has returned. The work tree and the index are never touched.
 */
export function loadBase<T>(base: string, paths: readonly string[], cwd: string, read: (base: Base) => T): T {
  if (existsSync(resolve(cwd, base))) {
    if (commitOf(base, cwd) === undefined) return read(inFolder(base, paths, cwd));
    throw new CliError(
      `The base '${base}' is both a path and a git ref.`,
      `Write './${base}' for the path, or '${base}^0' for the ref.`,
    );
  }

  const places = paths.map((path) => realPath(resolve(cwd, path)));
  const root = repositoryOf(places[0] ?? cwd, realPath(cwd), base);
  const outside = places.findIndex((place) => !isWithin(place, root));
  if (outside >= 0) {
    throw new CliError(
      `'${paths[outside]}' is not in the git repository of '${paths[0]}'.`,
      'Give paths from one repository at a time.',
    );
  }
  const commit = commitOf(base, root);
  if (commit === undefined && base === 'HEAD')
    return read({
      label: 'an empty repository',
      cwd,
      paths: [],
      changedFiles: () => changedSince(undefined, root, cwd),
    });
  if (commit === undefined) {
    throw new CliError(
      `The base '${base}' is neither a folder nor a commit of this repository.`,
      "Check its spelling. A shallow clone, as in CI, must fetch it first: 'git fetch origin BRANCH'.",
    );
  }

  const copy = temporaryFolder('rollouts-base-');
  try {
    const checkout = checkOut(commit, root, copy);
    const moved = (place: string): string => join(copy, relative(root, place));
    return read({
      label: commit.startsWith(base) ? commit.slice(0, 7) : `${base} (${commit.slice(0, 7)})`,
      cwd: isWithin(realPath(cwd), root) ? moved(realPath(cwd)) : copy,
      paths: places.map(moved).filter(existsSync),
      changedFiles: () => changedSince(checkout, root, cwd),
      hasSubmodules: checkout.missing.size > 0 || existsSync(join(root, '.gitmodules')),
    });
  } finally {
    rmSync(copy, { recursive: true, force: true });
  }
}

/** The repository that holds a path. A ref is one of the working directory's, if the path is in a submodule of that. */
function repositoryOf(place: string, cwd: string, base: string): string {
  const own = gitRootOf([...upFrom(place)].find(isFolder) ?? cwd, base);
  let root: string | undefined = own;
  while (root !== undefined && !isWithin(cwd, root)) root = superprojectOf(root);
  return root ?? own;
}

/** A folder is either a copy of the working directory, which has the paths in it, or the counterpart of the one path. */
function inFolder(base: string, paths: readonly string[], cwd: string): Base {
  const folder = resolve(cwd, base);
  const places = paths.map((path) => resolve(cwd, path));
  const comparing = (before: string, now: string): Pick<Base, 'label' | 'changedFiles'> => ({
    label: base,
    changedFiles: () => changedBetween(realPath(before), realPath(now), cwd),
  });
  const within = places
    .filter((place) => isWithin(place, resolve(cwd)))
    .map((place) => join(folder, relative(cwd, place)));
  if (within.some(existsSync)) return { ...comparing(folder, cwd), cwd: folder, paths: within.filter(existsSync) };

  const [first = cwd] = places;
  if (places.length === 1 && !isFolder(first) && isFolder(folder)) {
    const file = join(folder, basename(first));
    return { ...comparing(file, first), cwd, paths: [file].filter(existsSync) };
  }
  // Under `old/clusters/prod` and `new/clusters/prod`, Kustomizations can lead anywhere in `old` and `new`.
  let [before, now] = [folder, first];
  while (before !== now && basename(before) === basename(now)) [before, now] = [dirname(before), dirname(now)];
  return { ...comparing(before, now), cwd, paths: [folder] };
}

function isFolder(path: string): boolean {
  return existsSync(path) && statSync(path).isDirectory();
}

/** A path with its links resolved, as far as it exists. */
function realPath(path: string): string {
  return existsSync(path) ? realpathSync(path) : join(realPath(dirname(path)), basename(path));
}
