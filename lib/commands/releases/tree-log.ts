import { entryIn } from '../../base/maps';
import { splitPath, type TreeFolders } from '../../synth/stored/split';
import type { FileChange, GitLog } from './git-log';

/** One folder of the repository, such as `dist/staging`, at each commit. */
export class TreeLog {
  private readonly snapshots = new Map<number, TreeFolders>();
  private readonly changes = new Map<number, ReadonlyMap<string, readonly FileChange[]>>();
  private readonly prefix: string;

  constructor(
    private readonly log: GitLog,
    root: string,
    private readonly head: ReadonlyMap<string, string>,
  ) {
    this.prefix = root === '' ? '' : `${root}/`;
  }

  /** What a commit has changed in one top folder, with the paths inside that. */
  changesAt(position: number, top: string): readonly FileChange[] {
    return (
      entryIn(this.changes, position, () => {
        const byTop = new Map<string, FileChange[]>();
        for (const change of this.log.changesAt(position)) {
          if (!change.path.startsWith(this.prefix)) continue;
          const [folder, path] = splitPath(change.path.slice(this.prefix.length));
          entryIn(byTop, folder, () => []).push({ ...change, path });
        }
        return byTop;
      }).get(top) ?? []
    );
  }

  /** The files at a commit. A top folder is the same object for as long as it does not change. */
  at(position: number): TreeFolders {
    return entryIn(this.snapshots, position, () => {
      if (position === 0) return this.changed(new Map(), this.head);
      let newer = position - 1;
      while (newer > 0 && !this.snapshots.has(newer)) newer--;
      const ids = new Map<string, string | undefined>();
      for (let i = newer; i < position; i++)
        for (const { path, before } of this.log.changesAt(i)) ids.set(path, before);
      return this.changed(this.at(newer), ids);
    });
  }

  private changed(folders: TreeFolders, all: ReadonlyMap<string, string | undefined>): TreeFolders {
    const ids = [...all].filter(([path]) => path.startsWith(this.prefix));
    if (ids.length === 0) return folders;
    const textOf = this.log.read(ids.flatMap(([, id]) => id ?? []));
    const copies = new Map<string, Map<string, string>>();
    for (const [path, id] of ids) {
      const [top, rest] = splitPath(path.slice(this.prefix.length));
      const files = entryIn(copies, top, () => new Map(folders.get(top)));
      if (id === undefined) files.delete(rest);
      else files.set(rest, textOf(id));
    }
    return new Map([...folders, ...copies]);
  }
}
