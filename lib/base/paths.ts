import { isAbsolute, relative, resolve, sep } from 'node:path';

/** A path as seen from a folder, with '/', or `undefined` if it lies outside. */
export function pathWithin(folder: string, path: string): string | undefined {
  const steps = relative(resolve(folder), resolve(path));
  return isAbsolute(steps) || steps.split(sep)[0] === '..' ? undefined : steps.replaceAll(sep, '/');
}
