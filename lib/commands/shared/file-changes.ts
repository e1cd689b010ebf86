import type { TreeFiles } from '../../synth/tree/write';

export interface FileChange {
  /** From the project's folder. */
  readonly path: string;
  readonly change: 'added' | 'changed' | 'removed';
}

/** How the tree in the folder `name` changes. */
export function changesBetween(name: string, before: TreeFiles, after: TreeFiles): FileChange[] {
  return [...new Set([...before.keys(), ...after.keys()])].sort().flatMap((path): FileChange | [] => {
    if (before.get(path) === after.get(path)) return [];
    return { path: `${name}/${path}`, change: !before.has(path) ? 'added' : after.has(path) ? 'changed' : 'removed' };
  });
}
