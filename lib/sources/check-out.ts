import { existsSync, mkdirSync, readdirSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { isWithin } from './files/disk';
import { commitOf, entriesOfCommit, type GitEntries, readBlobs, storeOfSubmodule } from './programs/git';

export const MANIFEST_FILE = /\.(ya?ml|json)$/i;

/** Any other file can only be input to a ConfigMap or a Secret, which is limited to 1 MiB. */
export const MAX_OTHER_BYTES = 2 ** 20;

/** A commit, written to a folder. */
export interface Checkout {
  readonly folder: string;
  /** Also those of its submodules, as far as they were written. */
  readonly entries: GitEntries;
  /** The submodules whose files were not written. */
  readonly missing: ReadonlySet<string>;
}

export function isCheckedOut(submodule: string): boolean {
  return existsSync(join(submodule, '.git'));
}

function isEmptyFolder(path: string): boolean {
  return statSync(path, { throwIfNoEntry: false })?.isDirectory() === true && readdirSync(path).length === 0;
}

/** Writes the whole commit with its submodules, since a Flux Kustomization or an overlay can name any folder. */
export function checkOut(commit: string, root: string, folder: string): Checkout {
  const [entries, missing]: [GitEntries, Set<string>] = [new Map(), new Set()];
  const links: [target: string, file: string][] = [];

  const write = (id: string, store: string, prefix: string): void => {
    // It marks the top of a repository, which Flux's paths are relative to.
    mkdirSync(join(folder, prefix, '.git'), { recursive: true });
    const own = [...entriesOfCommit(id, store)].filter(([path]) => isWithin(join(folder, prefix, path), folder));
    for (const [path, entry] of own) entries.set(prefix + path, entry);

    const wanted = own.filter(
      ([path, { kind, size = 0 }]) => kind !== 'submodule' && (MANIFEST_FILE.test(path) || size <= MAX_OTHER_BYTES),
    );
    const blobs = readBlobs(
      wanted.map(([, entry]) => entry),
      id,
      store,
    );
    for (const [position, [path, { kind }]] of wanted.entries()) {
      const [content = '', file] = [blobs[position], join(folder, prefix, path)];
      mkdirSync(dirname(file), { recursive: true });
      if (kind === 'link') links.push([content.toString(), file]);
      else writeFileSync(file, content);
    }

    for (const [path, { id: pinned = '' }] of own.filter(([, { kind }]) => kind === 'submodule')) {
      const place = join(root, prefix, path);
      // One that is only not checked out must be as empty here as it is there, or its objects would look deleted.
      const inner = isCheckedOut(place) ? place : isEmptyFolder(place) ? undefined : storeOfSubmodule(path, store);
      mkdirSync(join(folder, prefix, path), { recursive: true });
      if (inner && commitOf(pinned, inner)) write(pinned, inner, `${prefix}${path}/`);
      else missing.add(prefix + path);
    }
  };
  write(commit, root, '');

  // Links come last, so that nothing is written through one. Flux follows none that leaves the repository.
  for (const [target, file] of links) {
    if (isWithin(resolve(dirname(file), target), folder) && !existsSync(file)) symlinkSync(target, file);
  }
  return { folder, entries, missing };
}
