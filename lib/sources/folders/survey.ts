import { dirname, join } from 'node:path';
import { at } from '../../base/json';
import { type Disk, upFrom } from '../files/disk';
import { isOverlayFile, OVERLAY_FILES, overlayIn } from './overlay';

/** What lies under the paths that were given, before anything is built. */
export interface Survey {
  /** Every YAML and JSON file. */
  readonly files: readonly string[];
  /** The folders with a `kustomization.yaml` that no other one uses. */
  readonly overlays: readonly string[];
  /** The files that no `kustomization.yaml` uses. */
  readonly plain: readonly string[];
  /** The files that a `kustomization.yaml` uses as a patch or as data, and none as a resource. */
  readonly parts: ReadonlySet<string>;
}

export function survey(paths: readonly string[], disk: Disk): Survey {
  const named = new Set(paths.filter((path) => disk.kindOf(path) !== 'folder'));
  const files = [...new Set(paths.flatMap((path) => (named.has(path) ? path : filesUnder(path, disk))))];
  const folders = [...new Set(files.filter(isOverlayFile).map((path) => dirname(path)))];

  const [referenced, resources] = [new Set<string>(), new Set<string>()];
  for (const folder of folders) {
    for (const { role, path } of overlayIn(folder, disk)?.references ?? []) {
      if (path && path !== folder) referenced.add(path);
      if (path && role === 'resource') resources.add(path);
    }
  }
  // A patch is not a complete object, even if its overlay was not given.
  const above = new Set(paths.flatMap((path) => [...upFrom(dirname(path))].slice(0, 2)));
  const patches = new Set<string | undefined>();
  for (const folder of above) {
    if (!OVERLAY_FILES.some((name) => disk.kindOf(join(folder, name)))) continue;
    for (const { role, path } of overlayIn(folder, disk)?.references ?? []) if (role !== 'resource') patches.add(path);
  }

  const plain = files.filter((path) => !isOverlayFile(path) && !referenced.has(path));
  for (const path of plain) {
    if (patches.has(path)) disk.skip(disk.nameOf(path), 'The file is an input of an overlay. Check that folder.');
  }
  const overlays = folders.filter((folder) => !referenced.has(folder) || paths.includes(folder));
  const parts = new Set(files.filter((path) => (referenced.has(path) || patches.has(path)) && !resources.has(path)));
  return { files, overlays, parts, plain: plain.filter((path) => !patches.has(path)) };
}

export function isComponent(folder: string, disk: Disk): boolean {
  return at(overlayIn(folder, disk)?.value, 'kind') === 'Component';
}

function filesUnder(folder: string, disk: Disk): string[] {
  const enters = (inner: string): boolean => {
    if (disk.entries(inner).get('Chart.yaml') !== 'file') return true;
    disk.skip(disk.nameOf(inner), "The folder is a Helm chart. Pipe 'helm template' into 'rollouts check -'.");
    return false;
  };
  if (!enters(folder)) return [];
  return disk.walk(folder, enters).filter((path) => {
    if (/\.ya?ml$/i.test(path) || isOverlayFile(path)) return true;
    // Most JSON in a repository is for other programs, and some of it is large. UTF-16 has zeros between its letters.
    return /\.json$/i.test(path) && /"\0?a\0?p\0?i\0?V/.test(disk.plainText(path));
  });
}
