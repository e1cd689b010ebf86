import { existsSync, linkSync, mkdirSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { CliError } from '../../base/errors';

/** Writes all the files or none. They are given by their paths from `cwd`. */
export function writeSources(files: ReadonlyMap<string, string>, cwd: string, replaces: boolean): void {
  if (!replaces) refuseExisting([...files.keys()], cwd);
  const draftOf = (path: string): string => `${resolve(cwd, path)}.${process.pid}.tmp`;
  const linked: string[] = [];
  let current = '';
  try {
    for (const [path, text] of files) {
      current = path;
      if (statSync(resolve(cwd, path), { throwIfNoEntry: false })?.isDirectory())
        throw Object.assign(new Error(), { code: 'EISDIR' });
      mkdirSync(dirname(draftOf(path)), { recursive: true });
      writeFileSync(draftOf(path), text);
    }
    for (const path of files.keys()) {
      current = path;
      // A link, unlike a rename, fails if the file was created in the meantime.
      (replaces ? renameSync : linkSync)(draftOf(path), resolve(cwd, path));
      if (!replaces) linked.push(resolve(cwd, path));
    }
  } catch (error) {
    for (const file of linked) rmSync(file);
    const { code } = error as NodeJS.ErrnoException;
    if (code === 'EEXIST') refuseExisting([current], cwd);
    throw new CliError(`${current} cannot be written (${code}).`, 'Give a file in a folder that you can write to.');
  } finally {
    for (const draft of [...files.keys()].map(draftOf)) if (existsSync(draft)) rmSync(draft);
  }
}

export function refuseExisting(paths: readonly string[], cwd: string): void {
  const [first, ...more] = paths.filter((path) => existsSync(resolve(cwd, path)));
  if (first === undefined) return;
  throw more.length === 0
    ? new CliError(`${first} already exists.`, 'Give another name, or add --force to replace it.')
    : new CliError(
        `${first} and ${more.length} more already exist.`,
        'Give another folder, or add --force to replace them.',
      );
}
