import { lstatSync, readFileSync, readlinkSync, statSync } from 'node:fs';
import { join, relative } from 'node:path';
import { compareText } from '../base/names';
import { type Checkout, isCheckedOut, MANIFEST_FILE, MAX_OTHER_BYTES } from './check-out';
import { Disk, isWithin, realPath } from './files/disk';
import { commitOf, entriesOfWorkTree, type GitEntries } from './programs/git';

/** A file that was added, edited or removed since the base, whatever it holds. */
export interface ChangedFile {
  /** As sources and problems name it. */
  readonly file: string;
  /** Its path from the top of the repository. */
  readonly path: string;
  /** It is, or was, YAML or JSON with an `apiVersion` and a `kind`. */
  readonly isManifest: boolean;
  /** Why one side does not have its real content. It can then be a folder. */
  readonly obstacle?: string;
}

const LFS_POINTER = 'version https://git-lfs.github.com/spec/';

/** How the work tree of `root` differs from a commit, or from none. Ignored files do not count. */
export function changedSince(base: Checkout | undefined, root: string, cwd: string): ChangedFile[] {
  const disk = new Disk(realPath(cwd));
  const now = workTreeOf(root);
  const missing = [...(base?.missing ?? [])];
  const paths = [...new Set([...(base?.entries.keys() ?? []), ...now.keys()])].sort(compareText);
  return paths.flatMap((path): ChangedFile | [] => {
    const [old, entry, place] = [base?.entries.get(path), now.get(path), join(root, path)];
    const named = { file: disk.nameOf(place), path };
    if (missing.some((submodule) => path.startsWith(`${submodule}/`))) return [];
    if ([old, entry].some((one) => one?.kind === 'submodule')) {
      const obstacle = obstacleIn(place, old?.id, entry?.id, missing.includes(path));
      return obstacle ? { ...named, isManifest: false, obstacle } : [];
    }

    const before = base && old && contentOf(join(base.folder, path));
    if (old && (before === undefined || typeof before === 'number')) {
      // It was too large to be written, or it is a link that leaves the repository.
      const size = lstatSync(place, { throwIfNoEntry: false })?.size;
      if (old.id === entry?.id && old.size === size) return [];
      return { ...named, isManifest: false };
    }
    return compared(named, before, contentOf(place));
  });
}

/** How a folder or a file differs from an earlier copy. */
export function changedBetween(before: string, now: string, cwd: string): ChangedFile[] {
  const disk = new Disk(realPath(cwd));
  const pathsIn = (top: string, other: string): string[] => {
    if (disk.kindOf(top) !== 'folder') return [''];
    // Either may lie inside the other.
    const files = disk.walk(top, (folder) => !isWithin(folder, other) || isWithin(top, other));
    return files.map((file) => relative(top, file).replaceAll('\\', '/'));
  };
  return [...new Set([...pathsIn(before, now), ...pathsIn(now, before)])].sort(compareText).flatMap((path) => {
    const [old, content] = [before, now].map((top) => contentOf(realPath(join(top, path))));
    return compared({ file: disk.nameOf(join(now, path)), path }, old, content);
  });
}

function workTreeOf(root: string): GitEntries {
  const entries = entriesOfWorkTree(root);
  for (const [path, { kind }] of [...entries]) {
    if (kind !== 'submodule' || !isCheckedOut(join(root, path))) continue;
    for (const [inner, entry] of workTreeOf(join(root, path))) entries.set(`${path}/${inner}`, entry);
  }
  return entries;
}

/** Why the change of a submodule cannot be seen. `before` and `staged` are its commits in the base and in the index. */
function obstacleIn(
  folder: string,
  before: string | undefined,
  staged: string | undefined,
  isMissing: boolean,
): string | undefined {
  const head = isCheckedOut(folder) ? commitOf('HEAD', folder) : undefined;
  const [old, next] = [before, staged].map((commit) => commit?.slice(0, 7));
  if (staged !== undefined && staged !== before && staged !== head) {
    const change = old ? `moves from ${old} to ${next}` : `is added at ${next}`;
    return `The submodule ${change}, which is not checked out. Run 'git submodule update --init --recursive'.`;
  }
  if (!isMissing || (head ?? staged) === before) return undefined;
  return `The base has this submodule at ${old}, and this clone lacks that commit. Fetch it in the submodule.`;
}

/** The bytes of a file, the target of a link, or the size of a file that is too large to be an input. */
type Content = Buffer | number | undefined;

function contentOf(path: string): Content {
  try {
    if (lstatSync(path).isSymbolicLink()) return readlinkSync(path, 'buffer');
    const stats = statSync(path);
    if (!stats.isFile()) return undefined;
    return MANIFEST_FILE.test(path) || stats.size <= MAX_OTHER_BYTES ? readFileSync(path) : stats.size;
  } catch {
    return undefined;
  }
}

function compared(named: Pick<ChangedFile, 'file' | 'path'>, before: Content, now: Content): ChangedFile | [] {
  if (before === now || (Buffer.isBuffer(before) && Buffer.isBuffer(now) && before.equals(now))) return [];
  // A checkout may have other line ends than the commit.
  const texts = [before, now].map((one) =>
    Buffer.isBuffer(one) ? one.toString('latin1').replaceAll('\r\n', '\n') : one?.toString(),
  );
  if (texts[0] === texts[1]) return [];

  const isYaml = MANIFEST_FILE.test(named.file);
  const isManifest = isYaml && texts.some(looksLikeObject);
  return isYaml && texts.some((text) => text?.startsWith(LFS_POINTER))
    ? { ...named, isManifest, obstacle: 'The file is stored in Git LFS, so Git and Flux have only a pointer to it.' }
    : { ...named, isManifest };
}

/** The lock, for one, has an `apiVersion` and a `kind`, and is marked as no object for a cluster. */
function looksLikeObject(text = ''): boolean {
  return /\bapiVersion"?\s*:/.test(text) && /\bkind"?\s*:/.test(text) && !/\/local-config"?:\s*["']?true/.test(text);
}
