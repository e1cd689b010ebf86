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
  return nearestWith('.git', folder);
}

/** The nearest folder that has an entry of this name, from `folder` upwards. */
export function nearestWith(name: string, folder: string): string | undefined {
  if (existsSync(join(folder, name))) return folder;
  return dirname(folder) === folder ? undefined : nearestWith(name, dirname(folder));
}
