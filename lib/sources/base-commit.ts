import { existsSync, mkdtempSync, realpathSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, dirname, join, relative, resolve } from 'node:path';
import { CliError } from '../base/errors';
import { isWithin, upFrom } from './files/disk';
import { checkOut, commitOf, gitRootOf } from './programs/git';

/** Some paths as they were before a change. */
export interface Base {
  /** The name to show: `HEAD (973098a)`, or a folder. */
  readonly label: string;
  /** The folder that corresponds to the working directory. */
  readonly cwd: string;
  /** Where each path is in the base. One that did not exist yet is left out, so the list can be empty. */
  readonly paths: readonly string[];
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
  const root = gitRootOf([...upFrom(places[0] ?? cwd)].find(isFolder) ?? cwd, base);
  const outside = places.findIndex((place) => !isWithin(place, root));
  if (outside >= 0) {
    throw new CliError(
      `'${paths[outside]}' is not in the git repository of '${paths[0]}'.`,
      'Give paths from one repository at a time.',
    );
  }
  const commit = commitOf(base, root);
  if (commit === undefined && base === 'HEAD') return read({ label: 'an empty repository', cwd, paths: [] });
  if (commit === undefined) {
    throw new CliError(
      `The base '${base}' is neither a folder nor a commit of this repository.`,
      "Check its spelling. A shallow clone, as in CI, must fetch it first: 'git fetch origin BRANCH'.",
    );
  }

  const copy = realpathSync(mkdtempSync(join(tmpdir(), 'rollouts-base-')));
  try {
    checkOut(commit, root, copy);
    const moved = (place: string): string => join(copy, relative(root, place));
    return read({
      label: commit.startsWith(base) ? commit.slice(0, 7) : `${base} (${commit.slice(0, 7)})`,
      cwd: isWithin(realPath(cwd), root) ? moved(realPath(cwd)) : copy,
      paths: places.map(moved).filter(existsSync),
    });
  } finally {
    rmSync(copy, { recursive: true, force: true });
  }
}

/** A folder is either a copy of the working directory, which has the paths in it, or the counterpart of the one path. */
function inFolder(base: string, paths: readonly string[], cwd: string): Base {
  const folder = resolve(cwd, base);
  const places = paths.map((path) => resolve(cwd, path));
  const within = places
    .filter((place) => isWithin(place, resolve(cwd)))
    .map((place) => join(folder, relative(cwd, place)));
  if (within.some(existsSync)) return { label: base, cwd: folder, paths: within.filter(existsSync) };

  const [only] = places;
  if (only !== undefined && places.length === 1 && !isFolder(only) && isFolder(folder)) {
    return { label: base, cwd, paths: [join(folder, basename(only))].filter(existsSync) };
  }
  return { label: base, cwd, paths: [folder] };
}

function isFolder(path: string): boolean {
  return existsSync(path) && statSync(path).isDirectory();
}

/** A path with its links resolved, as far as it exists. */
function realPath(path: string): string {
  return existsSync(path) ? realpathSync(path) : join(realPath(dirname(path)), basename(path));
}
