import {
  accessSync,
  constants,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join, posix } from 'node:path';
import { compareText } from '../../base/names';
import { entries, isCheckoutOf, isGenerated, removeFile } from './write';

/** By path, with '/'. */
export type Files = ReadonlyMap<string, string | Buffer>;

/** How an output folder differs from what it should hold. Each list is sorted. */
export interface TreeChanges {
  readonly added: readonly string[];
  readonly changed: readonly string[];
  readonly removed: readonly string[];
  /** Files that synth did not write. They are kept. */
  readonly foreign: readonly string[];
}

type EntryKind = 'file' | 'folder' | 'link';

/** Everything under a folder. Links are not followed. */
export function listFolder(root: string): Map<string, EntryKind> {
  const found = new Map<string, EntryKind>();
  const visit = (prefix: string): void => {
    for (const entry of entries(join(root, prefix))) {
      if (entry.name === '.git') continue;
      found.set(prefix + entry.name, entry.isDirectory() ? 'folder' : entry.isFile() ? 'file' : 'link');
      if (entry.isDirectory()) visit(`${prefix}${entry.name}/`);
    }
  };
  visit('');
  return found;
}

/** @throws when a file could only be written through a link, or in the place of a folder */
export function compareTree(root: string, files: Files): TreeChanges {
  const existing = listFolder(root);
  const changes = { added: [] as string[], changed: [] as string[], removed: [] as string[], foreign: [] as string[] };
  for (const [path, content] of files) {
    if (existing.get(path) !== 'file') {
      checkWay(path, existing);
      changes.added.push(path);
    } else if (!holds(`${root}/${path}`, content)) changes.changed.push(path);
  }
  for (const [path, kind] of existing) {
    if (kind === 'folder' || files.has(path)) continue;
    changes[kind === 'file' && isGenerated(readFileSync(join(root, path), 'utf8')) ? 'removed' : 'foreign'].push(path);
  }
  for (const list of Object.values(changes)) list.sort(compareText);
  return changes;
}

function holds(file: string, content: string | Buffer): boolean {
  if (typeof content === 'string') return isCheckoutOf(readFileSync(file, 'utf8'), content);
  return isCheckoutOf(readFileSync(file, 'latin1'), content.toString('latin1'));
}

function checkWay(path: string, existing: ReadonlyMap<string, EntryKind>): void {
  for (let step = path; step !== '.'; step = posix.dirname(step)) {
    const kind = existing.get(step);
    if (kind === 'link') throw new Error(`'${step}' is a link, which may lead out of the output folder`);
    if (kind && (step === path || kind === 'file')) throw new Error(`the ${kind} '${step}' is in the way`);
  }
}

/**
 * Makes the changes. Every new file is written aside first, so a full disk or a throw from `onReady` changes nothing,
 * and what follows is only renames. Drafts that a killed process leaves carry our header, so the next swap removes
 * them.
 */
export function swapTree(root: string, files: Files, changes: TreeChanges, onReady: () => void): void {
  const paths = [...changes.added, ...changes.changed];
  mkdirSync(root, { recursive: true });
  const drafts = paths.length > 0 ? mkdtempSync(join(root, '.draft-')) : undefined;
  try {
    for (const [i, path] of paths.entries()) writeFileSync(`${drafts}/${i}`, files.get(path) ?? '');
    for (const folder of new Set(paths.map(dirname))) {
      mkdirSync(join(root, folder), { recursive: true });
      accessSync(join(root, folder), constants.W_OK);
    }
    onReady();
    for (const [i, path] of paths.entries()) renameSync(`${drafts}/${i}`, join(root, path));
  } finally {
    if (drafts) rmSync(drafts, { recursive: true, force: true });
  }
  for (const path of changes.removed) removeFile(root, path);
}
