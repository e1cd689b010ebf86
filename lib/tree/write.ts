import { type Dirent, mkdirSync, readdirSync, readFileSync, rmdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { HEADER } from './files';
import { IMAGES_FOLDER } from './folders';

/**
 * Brings a folder up to date with `files`, whose keys are paths with '/'. Unchanged files are not touched.
 * Of all other files, only those that an earlier synth wrote to the folders of a tree are removed.
 */
export function writeTree(root: string, files: ReadonlyMap<string, string>): void {
  const existing = new Set(treeFiles(root));
  const made = new Set<string>();
  for (const [path, content] of files) {
    const file = join(root, path);
    if (existing.has(path) && readFileSync(file, 'utf8') === content) continue;
    if (!made.has(dirname(file))) mkdirSync(dirname(file), { recursive: true });
    made.add(dirname(file));
    writeFileSync(file, content);
  }

  for (const path of existing) if (!files.has(path) && isGenerated(join(root, path))) removeFile(root, path);
}

export function isGenerated(file: string): boolean {
  return readFileSync(file, 'utf8').startsWith(HEADER.trimEnd());
}

/** Removes a file, and each folder below `root` that this leaves empty. */
export function removeFile(root: string, path: string): void {
  rmSync(join(root, path), { force: true });
  try {
    for (let folder = dirname(path); folder !== '.'; folder = dirname(folder)) rmdirSync(join(root, folder));
  } catch {
    // This folder holds more.
  }
}

/** The YAML files in the places that a tree uses. Another environment's tree lies one level deeper. */
function* treeFiles(root: string): Iterable<string> {
  for (const top of entries(root)) {
    if (!top.isDirectory()) continue;
    for (const folder of top.name === 'flux' ? ['flux', IMAGES_FOLDER] : [`${top.name}/gate`, `${top.name}/release`]) {
      for (const entry of entries(join(root, folder))) {
        if (entry.isFile() && entry.name.endsWith('.yaml')) yield `${folder}/${entry.name}`;
      }
    }
  }
}

/** What a folder holds, or nothing if there is no such folder. */
export function entries(folder: string): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch (error) {
    if (['ENOENT', 'ENOTDIR'].includes((error as NodeJS.ErrnoException).code ?? '')) return [];
    throw error;
  }
}
