import { existsSync, realpathSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { CliError } from '../../base/errors';
import { type ProgramResult, runProgram } from './run';

function git(cwd: string, args: readonly string[], input?: string): ProgramResult {
  // The store of a removed submodule still names its work tree, which git would try to enter.
  const place =
    existsSync(join(cwd, 'objects')) && existsSync(join(cwd, 'HEAD')) ? ['--git-dir=.', '--work-tree=.'] : [];
  return runProgram('git', [...place, ...args], { cwd, input });
}

/** The top folder of the repository that holds `folder`. `base` is for the error message. */
export function gitRootOf(folder: string, base: string): string {
  const result = git(folder, ['rev-parse', '--show-toplevel']);
  if (result.ok) return realpathSync(result.stdout.toString().replace(/\r?\n$/, ''));
  throw new CliError(
    `The base '${base}' is not a folder, and git cannot look it up: ${result.reason.split('\n')[0]}`,
    'Run this in a git repository, or give a folder with the earlier files: --base DIR.',
  );
}

/** The ref is passed on standard input, so that git cannot mistake it for an option. */
export function commitOf(ref: string, root: string): string | undefined {
  if (/[\r\n\0]/.test(ref)) return undefined;
  const lookUp = (name: string): string | undefined => {
    const result = git(root, ['cat-file', '--batch-check'], `${name}\n`);
    return result.ok ? /^([0-9a-f]{40,64}) (?:commit|tag) \d+$/m.exec(result.stdout.toString())?.[1] : undefined;
  };
  const object = lookUp(ref);
  return object && lookUp(`${object}^{commit}`);
}

/** The repository that has `root` as a submodule. */
export function superprojectOf(root: string): string | undefined {
  const result = git(root, ['rev-parse', '--show-superproject-working-tree']);
  const folder = result.ok ? result.stdout.toString().replace(/\r?\n$/, '') : '';
  return folder ? realpathSync(folder) : undefined;
}

/** A file, a link or a submodule, in a commit or in the index. */
export interface GitEntry {
  readonly kind: 'file' | 'link' | 'submodule';
  /** The blob, or for a submodule its commit. An untracked file has none. */
  readonly id?: string;
  /** Known only in a commit. */
  readonly size?: number;
}

/** By their paths from the top of the repository. */
export type GitEntries = Map<string, GitEntry>;

function kindOf(mode: string | undefined): GitEntry['kind'] {
  return mode === '160000' ? 'submodule' : mode === '120000' ? 'link' : 'file';
}

function outputOf(root: string, what: string, args: readonly string[], input?: string): Buffer {
  const result = git(root, args, input);
  if (result.ok) return result.stdout;
  throw new CliError(`git cannot read ${what}: ${result.reason}`, 'Fetch it, or give --base DIR.');
}

/** Folders that no reader enters, and names that no checkout can have. */
const LEFT_OUT = /(^|\/)(node_modules|\.git|\.\.)(\/|$)/i;

export function entriesOfCommit(commit: string, root: string): GitEntries {
  const listing = outputOf(root, `the commit ${commit.slice(0, 7)}`, [
    'ls-tree',
    '-r',
    '-l',
    '-z',
    '--full-tree',
    commit,
  ]);
  return new Map(
    `${listing}`.split('\0').flatMap((line): [string, GitEntry][] => {
      const [, mode, id, size, path] = /^(\d+) \w+ (\w+) +(\S+)\t(.*)$/s.exec(line) ?? [];
      return path && !LEFT_OUT.test(path) ? [[path, { kind: kindOf(mode), id, size: Number(size) || 0 }]] : [];
    }),
  );
}

/** What is in the index, and the untracked files that are not ignored. */
export function entriesOfWorkTree(root: string): GitEntries {
  const args = ['-c', 'core.fsmonitor=false', 'ls-files', '-z', '--stage', '--others', '--exclude-standard'];
  return new Map(
    `${outputOf(root, 'the index', args)}`.split('\0').flatMap((line): [string, GitEntry][] => {
      const [, mode, id, path] = /^(?:(\d{6}) (\w+) \d\t)?(.+)$/s.exec(line) ?? [];
      return path && !LEFT_OUT.test(path) ? [[path, { kind: kindOf(mode), id }]] : [];
    }),
  );
}

/** The folder where git keeps the commits of a submodule, also once it has left the work tree. */
export function storeOfSubmodule(path: string, root: string): string | undefined {
  const result = git(root, ['rev-parse', '--git-path', `modules/${path}`]);
  const folder = result.ok ? resolve(root, result.stdout.toString().replace(/\r?\n$/, '')) : '';
  return existsSync(join(folder, 'HEAD')) ? folder : undefined;
}

/** The contents of some blobs, in order. No filter or hook runs. */
export function readBlobs(blobs: readonly GitEntry[], commit: string, root: string): Buffer[] {
  const ids = blobs.map(({ id }) => `${id}\n`).join('');
  const output = outputOf(root, `the commit ${commit.slice(0, 7)}`, ['cat-file', '--batch'], ids);
  let offset = 0;
  return blobs.map(({ size = 0 }) => {
    const start = output.indexOf('\n', offset) + 1;
    offset = start + size + 1;
    return output.subarray(start, start + size);
  });
}
