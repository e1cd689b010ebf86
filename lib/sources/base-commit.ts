import { spawnSync } from 'node:child_process';
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  realpathSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, dirname, join, relative, resolve } from 'node:path';
import { CliError } from '../base/errors';
import { pathWithin } from '../base/paths';

/** Some paths as they were before a change. */
export interface Base {
  /** What it is, for people: `HEAD (973098a)`, or a folder. */
  readonly label: string;
  /** The folder that stands for the working directory. */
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
    if (!isCommit(base, cwd)) return read(inFolder(base, paths, cwd));
    throw new CliError(
      `The base '${base}' is both a path and a git ref.`,
      `Write './${base}' for the path, or '${base}^0' for the ref.`,
    );
  }

  const places = paths.map((path) => realPath(resolve(cwd, path)));
  const root = rootOf(places[0] ?? cwd, base);
  const outside = places.findIndex((place) => !isInside(root, place));
  if (outside >= 0) {
    throw new CliError(`'${paths[outside]}' is not in the git repository of '${paths[0]}'.`, 'Give one at a time.');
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
      cwd: isInside(root, realPath(cwd)) ? moved(realPath(cwd)) : copy,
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
  const within = places.filter((place) => isInside(cwd, place)).map((place) => join(folder, relative(cwd, place)));
  if (within.some(existsSync)) return { label: base, cwd: folder, paths: within.filter(existsSync) };

  const [only] = places;
  if (only !== undefined && places.length === 1 && !isFolder(only) && isFolder(folder)) {
    return { label: base, cwd, paths: [join(folder, basename(only))].filter(existsSync) };
  }
  return { label: base, cwd, paths: [folder] };
}

function git(cwd: string, args: readonly string[], input?: string): { stdout?: Buffer; why: string } {
  const { status, stdout, stderr, error } = spawnSync('git', args, { cwd, input, maxBuffer: 2 ** 31 });
  return { stdout: status === 0 ? stdout : undefined, why: error?.message ?? stderr.toString().trim() };
}

function rootOf(place: string, base: string): string {
  let folder = place;
  while (!isFolder(folder)) folder = dirname(folder);
  const { stdout, why } = git(folder, ['rev-parse', '--show-toplevel']);
  if (stdout) return realPath(stdout.toString().replace(/\r?\n$/, ''));
  throw new CliError(
    `The base '${base}' is not a folder, and git cannot look it up: ${why.split('\n')[0]}`,
    'Run this in a git repository, or give a folder with the earlier files: --base DIR.',
  );
}

function isCommit(ref: string, cwd: string): boolean {
  return commitOf(ref, cwd) !== undefined;
}

/** The ref goes in on standard input, where git cannot take it for an option. */
function commitOf(ref: string, root: string): string | undefined {
  if (/[\r\n\0]/.test(ref)) return undefined;
  const lookUp = (name: string): string | undefined =>
    /^([0-9a-f]{40,64}) (?:commit|tag) \d+$/m.exec(
      `${git(root, ['cat-file', '--batch-check'], `${name}\n`).stdout}`,
    )?.[1];
  const object = lookUp(ref);
  return object && lookUp(`${object}^{commit}`);
}

/** Any other file can only feed a ConfigMap or a Secret, which holds 1 MiB. */
const MANIFEST = /\.(ya?ml|json)$/i;
const MAX_OTHER_BYTES = 2 ** 20;
const LINK = '120000';

/** Writes the whole commit, since a Flux Kustomization or an overlay can name any folder. No filter or hook runs. */
function checkOut(commit: string, root: string, copy: string): void {
  const must = (args: readonly string[], input?: string): Buffer => {
    const { stdout, why } = git(root, args, input);
    if (stdout) return stdout;
    throw new CliError(`git cannot read the commit ${commit.slice(0, 7)}: ${why}`, 'Fetch it, or give --base DIR.');
  };
  const files = `${must(['ls-tree', '-r', '-l', '-z', '--full-tree', commit])}`.split('\0').flatMap((line) => {
    const [, mode, id, size, path = ''] = /^(\d+) blob (\w+) +(\d+)\t(.*)$/s.exec(line) ?? [];
    const isWanted = id && (MANIFEST.test(path) || Number(size) <= MAX_OTHER_BYTES) && isInside(copy, join(copy, path));
    return isWanted && !/(^|\/)(node_modules|\.git)\//i.test(path) ? { mode, id, size: Number(size), path } : [];
  });
  const blobs = must(['cat-file', '--batch'], files.map(({ id }) => `${id}\n`).join(''));

  // It marks the top of the repository, from which Flux counts its paths.
  mkdirSync(join(copy, '.git'));
  const links: [target: string, file: string][] = [];
  let offset = 0;
  for (const { mode, size, path } of files) {
    const start = blobs.indexOf('\n', offset) + 1;
    const [content, file] = [blobs.subarray(start, start + size), join(copy, path)];
    offset = start + size + 1;
    mkdirSync(dirname(file), { recursive: true });
    if (mode === LINK) links.push([content.toString(), file]);
    else writeFileSync(file, content);
  }
  // Links come last, so that nothing is written through one. Flux follows none that leaves the repository.
  for (const [target, file] of links) {
    if (isInside(copy, resolve(dirname(file), target)) && !existsSync(file)) symlinkSync(target, file);
  }
}

function isInside(folder: string, path: string): boolean {
  return pathWithin(folder, path) !== undefined;
}

function isFolder(path: string): boolean {
  return existsSync(path) && statSync(path).isDirectory();
}

/** A path with its links resolved, as far as it exists. */
function realPath(path: string): string {
  return existsSync(path) ? realpathSync(path) : join(realPath(dirname(path)), basename(path));
}
