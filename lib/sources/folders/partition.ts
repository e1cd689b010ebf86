import { basename, dirname, join, sep } from 'node:path';
import { append } from '../../base/maps';
import { describe, identityOf } from '../../kube/object';
import { type Disk, isWithin, upFrom } from '../files/disk';
import type { Item } from '../files/item';

/** Objects that belong together, and the folder or file that names them. */
export interface Group {
  readonly path: string;
  readonly items: readonly Item[];
}

/** Folders whose subfolders go to different clusters, even if no object appears in two of them. */
const ENVIRONMENT_PARENTS = /^(?:clusters|envs|environments|overlays|stages)$/;
/** Up to this many objects are checked again beside each alternative. */
const MAX_SHARED = 200;

/** The folder of a cluster or an environment that a path lies in, or ''. */
export function environmentOf(path: string, top: string): string {
  for (const folder of upFrom(path)) {
    if (folder === top || !isWithin(folder, top)) break;
    if (ENVIRONMENT_PARENTS.test(basename(dirname(folder)))) return folder;
  }
  return '';
}

/** Puts plain files together, and splits them by folder and then by file only where two describe one object. */
export function partition(files: readonly Group[], folder: string, disk: Disk): Group[] {
  const byEnvironment = new Map<string, Group[]>();
  for (const file of files) append(byEnvironment, environmentOf(dirname(file.path), folder), file);
  return [...byEnvironment].flatMap(([environment, inside]) => split(inside, environment || folder, disk));
}

function split(files: readonly Group[], folder: string, disk: Disk): Group[] {
  if (conflictsAmong(files).size === 0) return [{ path: folder, items: files.flatMap((file) => file.items) }];

  const here: Group[] = [];
  const below = new Map<string, Group[]>();
  for (const file of files) {
    const [first = '', second] = file.path.slice(folder.length).split(sep).filter(Boolean);
    if (second === undefined) here.push(file);
    else append(below, join(folder, first), file);
  }
  return [...splitFiles(here, folder, disk), ...[...below].flatMap(([inner, inside]) => split(inside, inner, disk))];
}

function splitFiles(files: readonly Group[], folder: string, disk: Disk): Group[] {
  const conflicts = conflictsAmong(files);
  const shared = files.filter((file) => !conflicts.has(file)).flatMap((file) => file.items);
  const repeated = conflicts.size > 0 && shared.length <= MAX_SHARED;
  const groups: Group[] = repeated || shared.length === 0 ? [] : [{ path: folder, items: shared }];

  for (const [file, pair] of conflicts) {
    groups.push({ path: file.path, items: repeated ? [...shared, ...file.items] : file.items });
    if (!pair) continue;
    const [first, { object, source }] = pair;
    disk.report({
      rule: 'kubernetes/alternative-manifests',
      file: source.file,
      line: source.lineOf(['metadata', 'name']),
      message: `${describe(object)} is in ${first.source.file} too. Flux would fail on a folder that holds both.`,
      fix: 'If both files go to one cluster, remove one of the two.',
      object,
    });
  }
  return groups;
}

/** The files that share an object with another. Each but the first comes with the two manifests. */
function conflictsAmong(files: readonly Group[]): Map<Group, readonly [Item, Item] | undefined> {
  const seen = new Map<string, readonly [Group, Item]>();
  const conflicts = new Map<Group, readonly [Item, Item] | undefined>();
  for (const file of files) {
    for (const item of file.items) {
      const id = identityOf(item.object);
      const first = seen.get(id);
      if (!first) seen.set(id, [file, item]);
      if (!first || first[0] === file) continue;
      if (!conflicts.has(first[0])) conflicts.set(first[0], undefined);
      conflicts.set(file, [first[1], item]);
    }
  }
  return conflicts;
}
