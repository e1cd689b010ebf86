import { type Dirent, mkdirSync, readdirSync, readFileSync, rmdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { HEADER, IMAGES_FOLDER, RUNNER_FOLDER, VERDICT_FOLDER } from '../../protocol/output-layout';

/** Contents by path, with '/'. */
export type TreeFiles = ReadonlyMap<string, string>;

const AS_TEXT = { encoding: 'utf8' } as const;

/** The YAML files in the places that a tree uses. Another environment's tree lies one level deeper. */
export function readTree(root: string): TreeFiles {
  const files = new Map<string, string>();
  for (const top of entries(root)) {
    if (!top.isDirectory()) continue;
    for (const folder of top.name === 'flux' ? fluxFolders(root) : [`${top.name}/gate`, `${top.name}/release`]) {
      for (const entry of entries(`${root}/${folder}`)) {
        const path = `${folder}/${entry.name}`;
        if (entry.isFile() && path.endsWith('.yaml')) files.set(path, readFileSync(`${root}/${path}`, AS_TEXT));
      }
    }
  }
  return files;
}

/** Charts of different commits can have different scripts, each in a folder of its own. */
function fluxFolders(root: string): string[] {
  const scripts = entries(`${root}/${RUNNER_FOLDER}`).filter((entry) => entry.isDirectory());
  return [
    'flux',
    IMAGES_FOLDER,
    RUNNER_FOLDER,
    VERDICT_FOLDER,
    ...scripts.map(({ name }) => `${RUNNER_FOLDER}/${name}`),
  ];
}

/**
 * Brings a folder up to date with `files`. Unchanged files are not touched. Of all other files, only those that an
 * earlier synth wrote to the folders of a tree are removed.
 */
export function writeTree(root: string, files: Iterable<[path: string, content: string]>, old = readTree(root)): void {
  const left = new Map(old);
  const made = new Set<string>();
  for (const [path, content] of files) {
    const isSame = isCheckoutOf(left.get(path), content);
    left.delete(path);
    if (isSame) continue;
    const folder = dirname(path);
    if (!made.has(folder)) mkdirSync(join(root, folder), { recursive: true });
    made.add(folder);
    writeFileSync(`${root}/${path}`, content, AS_TEXT);
  }

  for (const [path, content] of left) if (isGenerated(content)) removeFile(root, path);
}

/** Whether a file holds this content. With `core.autocrlf`, as on Windows, Git checks it out with CRLF line ends. */
export function isCheckoutOf(found: string | undefined, content: string): boolean {
  return found === content || found?.replaceAll('\r\n', '\n') === content;
}

/** In a conflict, Git may put its marker above the header. */
export function isGenerated(content: string): boolean {
  return content.replace(/^<{7,} .*\r?\n/, '').startsWith(HEADER.trimEnd());
}

/** Removes a file, and each folder below `root` that this leaves empty. */
export function removeFile(root: string, path: string): void {
  rmSync(join(root, path), { force: true });
  try {
    for (let folder = dirname(path); folder !== '.'; folder = dirname(folder)) rmdirSync(join(root, folder));
  } catch {
    // This folder is not empty.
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
