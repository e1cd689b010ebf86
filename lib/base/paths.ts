import { existsSync, realpathSync } from 'node:fs';
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from 'node:path';

/** A path as seen from a folder, with '/', or `undefined` if it lies outside. */
export function pathWithin(folder: string, path: string): string | undefined {
  const steps = relative(resolve(folder), resolve(path));
  return isAbsolute(steps) || steps.split(sep)[0] === '..' ? undefined : steps.replaceAll(sep, '/');
}

/** An absolute path with its links followed, as far as it exists. */
export function realPathOf(path: string): string {
  try {
    return realpathSync.native(path);
  } catch {
    return dirname(path) === path ? path : join(realPathOf(dirname(path)), basename(path));
  }
}

/** The nearest folder, from this one up, that has a `.git`. The folder need not exist. */
export function repositoryTopOf(folder: string): string | undefined {
  if (existsSync(join(folder, '.git'))) return folder;
  return dirname(folder) === folder ? undefined : repositoryTopOf(dirname(folder));
}
