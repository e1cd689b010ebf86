import { type Dirent, readdirSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { basename, dirname, join, relative, sep } from 'node:path';
import { entryIn } from '../../base/maps';
import { compareText } from '../../base/names';
import type { Problem, Unchecked } from './problem';
import { type FileContents, type Parse, readManifestFile, readManifests } from './read-manifests';

export type Entries = ReadonlyMap<string, 'file' | 'folder'>;

/** Caches files and folder listings, and collects the problems found in them. Paths are absolute. */
export class Disk {
  readonly contents = new Map<string, FileContents>();
  readonly problems = new Map<string, Problem>();
  readonly unchecked = new Map<string, Unchecked>();
  private readonly folders = new Map<string, Entries>();
  private readonly otherTexts = new Map<string, string>();
  private readonly imagined = new Map<string, FileContents>();
  private readonly realFolders = new Map<string, string>();
  private isQuiet = false;

  constructor(
    readonly cwd: string,
    private readonly parse?: Parse,
  ) {}

  /** A path as the user sees it. */
  nameOf(path: string): string {
    const name = path.startsWith(this.cwd + sep) ? path.slice(this.cwd.length + 1) : relative(this.cwd, path);
    return name.replaceAll(sep, '/') || '.';
  }

  read(path: string): FileContents {
    return (
      this.contents.get(path) ??
      this.keep(path, this.imagined.get(path) ?? readManifestFile(path, this.nameOf(path), this.parse))
    );
  }

  /** Takes these files, whose names are paths from `cwd`, for all that is in it. Other programs cannot see them. */
  imagine(files: readonly FileContents[]): void {
    const folders = new Map<string, Map<string, 'file' | 'folder'>>();
    const enter = (path: string, kind: 'file' | 'folder'): void => {
      const folder = dirname(path);
      if (folder !== this.cwd && !folders.has(folder)) enter(folder, 'folder');
      entryIn(folders, folder, () => new Map()).set(basename(path), kind);
    };
    for (const contents of files) {
      const path = join(this.cwd, contents.file);
      if (!isWithin(path, this.cwd)) continue;
      this.imagined.set(path, contents);
      enter(path, 'file');
    }
    for (const [folder, entries] of folders)
      this.folders.set(folder, new Map([...entries].sort(([a], [b]) => compareText(a, b))));
  }

  add(path: string, input: Uint8Array | string): FileContents {
    return this.keep(path, readManifests(input, this.nameOf(path)));
  }

  /** The text of a small file that is not YAML, or nothing. */
  plainText(path: string): string {
    try {
      return this.kindOf(path) === 'file' ? readFileSync(path, 'utf8') : '';
    } catch {
      return '';
    }
  }

  /** Keeps the text of a file that is not YAML, so that a finding can show its line. Returns the file's name. */
  keepText(path: string): string {
    const file = this.nameOf(path);
    if (!this.otherTexts.has(file)) this.otherTexts.set(file, this.plainText(path).replaceAll('\r\n', '\n'));
    return file;
  }

  /** The text of each file that was read, by its name. */
  texts(): Map<string, string> {
    return new Map([...this.otherTexts, ...[...this.contents.values()].map(({ file, text }) => [file, text] as const)]);
  }

  /** Devices, pipes and broken links are neither. */
  kindOf(path: string): 'file' | 'folder' | undefined {
    const listed = this.folders.get(dirname(path))?.get(path.slice(path.lastIndexOf(sep) + 1));
    if (listed) return listed;
    try {
      const stats = statSync(path, { throwIfNoEntry: false });
      return stats && kindOf(stats);
    } catch {
      return undefined;
    }
  }

  entries(folder: string): Entries {
    let entries = this.folders.get(folder);
    if (!entries) {
      const found = new Map<string, 'file' | 'folder'>();
      for (const entry of this.list(folder).sort((a, b) => compareText(a.name, b.name))) {
        const kind = entry.isSymbolicLink() ? this.kindOf(join(folder, entry.name)) : kindOf(entry);
        if (kind) found.set(entry.name, kind);
      }
      entries = found;
      this.folders.set(folder, entries);
    }
    return entries;
  }

  /** A folder with its links resolved. An imagined one has none. */
  realFolder(folder: string): string {
    return this.imagined.size > 0 ? folder : entryIn(this.realFolders, folder, realPath);
  }

  /** The files under a folder, in order. Each real folder is entered once, which ends a loop of links. */
  walk(folder: string, enters: (folder: string) => boolean, found: string[] = [], seen = new Set<string>()): string[] {
    const real = this.realFolder(folder);
    if (seen.has(real)) return found;
    seen.add(real);
    for (const [name, kind] of this.entries(folder)) {
      const path = join(folder, name);
      if (kind === 'file') found.push(path);
      else if (name !== '.git' && name !== 'node_modules' && enters(path)) this.walk(path, enters, found, seen);
    }
    return found;
  }

  /** Runs a function and discards what it reports or skips. */
  quietly<T>(look: () => T): T {
    const wasQuiet = this.isQuiet;
    this.isQuiet = true;
    const result = look();
    this.isQuiet = wasQuiet;
    return result;
  }

  report(problem: Problem): void {
    if (!this.isQuiet) this.problems.set(`${problem.rule} ${problem.file} ${problem.line} ${problem.message}`, problem);
  }

  skip(file: string, reason: string): void {
    if (!this.isQuiet) this.unchecked.set(`${file} ${reason}`, { file, reason });
  }

  private keep(path: string, contents: FileContents): FileContents {
    this.contents.set(path, contents);
    return contents;
  }

  private list(folder: string): Dirent[] {
    try {
      return readdirSync(folder, { withFileTypes: true });
    } catch (error) {
      this.skip(this.nameOf(folder), `The folder cannot be opened (${(error as NodeJS.ErrnoException).code}).`);
      return [];
    }
  }
}

function kindOf(entry: { isFile(): boolean; isDirectory(): boolean }): 'file' | 'folder' | undefined {
  if (entry.isFile()) return 'file';
  return entry.isDirectory() ? 'folder' : undefined;
}

export function realPath(path: string): string {
  try {
    return realpathSync.native(path);
  } catch {
    return path;
  }
}

export function isWithin(path: string, folder: string): boolean {
  return path === folder || path.startsWith(folder.endsWith(sep) ? folder : folder + sep);
}

/** A folder and those above it, nearest first. */
export function* upFrom(folder: string): Iterable<string> {
  for (let next = folder; ; next = dirname(next)) {
    yield next;
    if (dirname(next) === next) return;
  }
}
