import { join, relative, resolve, sep } from 'node:path';
import { listAt, textAt } from '../../base/json';
import { entryIn } from '../../base/maps';
import type { KubeObject } from '../../kube/object';
import { type Disk, type Entries, isWithin } from '../files/disk';
import type { FileTree } from '../folders/file-tree';
import { ignorer } from './ignore';

/** A path of a source, which cannot lead out of it. */
export function inside(root: string, path: string): string {
  return resolve(root, `.${join(sep, path)}`);
}

/** The settings of a GitRepository, an OCIRepository or a Bucket that decide which files it holds. */
export function selectionOf(source: KubeObject | undefined): { ignore?: string; only: string[]; included: string[] } {
  return {
    ignore: textAt(source, 'spec', 'ignore'),
    only: listAt(source, 'spec', 'sparseCheckout').map(String),
    included: listAt(source, 'spec', 'include').map(
      (one) => textAt(one, 'toPath') ?? textAt(one, 'repository', 'name') ?? '',
    ),
  };
}

/** The files of a checkout that a source holds. */
export function sourceFiles(root: string, source: KubeObject | undefined, disk: Disk): FileTree {
  const { ignore, only, included } = selectionOf(source);
  const isIgnored = ignorer(root, ignore, disk);
  const sparse = only.map((path) => inside(root, path));
  const holds = (path: string, kind: 'file' | 'folder'): boolean => {
    if (path === root || !isWithin(path, root)) return true;
    if (sparse.length > 0 && !sparse.some((one) => isWithin(path, one) || isWithin(one, path))) return false;
    if (kind === 'file') return !isIgnored(path);
    // A pattern can take a file of an ignored folder back in.
    return !isIgnored(join(path, '.keep')) || entries(path).size > 0;
  };
  const listings = new Map<string, Entries>();
  const entries = (folder: string): Entries =>
    entryIn(listings, folder, () => {
      // A loop of links ends where the system stops following them.
      const all = [...disk.entries(folder)];
      return new Map(
        all.filter(([name, kind]) => name !== '.git' && name !== 'node_modules' && holds(join(folder, name), kind)),
      );
    });

  return {
    entries,
    kindOf: (path) => {
      const kind = disk.kindOf(path);
      return kind && holds(path, kind) ? kind : undefined;
    },
    onDisk: (path) => path,
    unseen: [...included.map((path) => inside(root, path)), ...absentSubmodules(root, disk)],
  };
}

function absentSubmodules(root: string, disk: Disk): string[] {
  return [...disk.plainText(join(root, '.gitmodules')).matchAll(/^\s*path\s*=\s*(.+?)\s*$/gm)]
    .map(([, path = '']) => inside(root, path))
    .filter((path) => disk.kindOf(path) !== 'folder' || disk.entries(path).size === 0);
}

/** A path from the top of its source, as patterns name it. */
export function nameIn(root: string, path: string): string {
  return relative(root, path).replaceAll(sep, '/');
}
