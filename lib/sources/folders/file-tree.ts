import type { Disk, Entries } from '../files/disk';

/** The files that a build can see: those on disk, or those that a source of Flux holds. Paths are absolute. */
export interface FileTree {
  entries(folder: string): Entries;
  kindOf(path: string): 'file' | 'folder' | undefined;
  /** Where a path of this tree is on disk. */
  onDisk(path: string): string;
  /** The files and folders whose contents come from somewhere else, and so cannot be seen. */
  readonly unseen: readonly string[];
}

export function wholeDisk(disk: Disk): FileTree {
  return {
    entries: (folder) => disk.entries(folder),
    kindOf: (path) => disk.kindOf(path),
    onDisk: (path) => path,
    unseen: [],
  };
}
