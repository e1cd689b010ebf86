import { basename, dirname, relative } from 'node:path';
import { append } from '../base/maps';
import type { KubeObject } from '../kube/object';
import type { Item } from './files/item';
import { plainFile } from './files/manifest-file';
import type { Reading } from './flux/reading';
import { isSetAside } from './flux/unapplied';
import { type Overlay, overlayIn } from './folders/overlay';
import type { Group } from './folders/partition';
import type { Survey } from './folders/survey';

/**
 * The objects of the files that no build has read. One beside a `kustomization.yaml` may be an unused patch, so it is
 * not checked. `isUnapplied` tells whether an overlay is left out of the repository's clusters.
 */
export function plainFilesIn(
  { plain, files }: Survey,
  given: readonly string[],
  top: string,
  isUnapplied: (path: string) => boolean,
  { disk, used }: Reading,
): Group[] {
  const [surveyed, named] = [new Set(files), new Set(given)];
  const unlisted = new Map<string, { overlay: Overlay; items: readonly Item[] }[]>();
  const groups = plain.flatMap((path) => {
    if (used.has(path)) return [];
    const { items } = plainFile(path, disk, named.has(path));
    if (!items[0]) return [];
    const overlay = named.has(path) ? undefined : overlayIn(dirname(path), disk);
    if (!overlay || !surveyed.has(overlay.path)) return { path, items };

    disk.skip(items[0].source.file, 'The kustomization.yaml in the same folder does not list this file.');
    // A comment that names the file shows that it was left out on purpose.
    const isMeant = disk.read(overlay.path).text.includes(basename(path)) || isSetAside(relative(top, path));
    if (!isMeant && !isUnapplied(overlay.path)) append(unlisted, overlay.path, { overlay, items });
    return [];
  });

  const read = unlisted.size === 0 ? [] : [...used].flatMap((path) => disk.contents.get(path)?.manifests ?? []);
  const keyOf = ({ object }: { object: KubeObject }): string => `${object.kind} ${object.metadata.name}`;
  const known = new Set(read.map(keyOf));
  // A copy of an object that is applied, or a Job to run by hand.
  const isSpare = (item: Item): boolean =>
    item.object.kind === 'Job' || (item.object.kind !== 'Namespace' && known.has(keyOf(item)));
  for (const inFolder of unlisted.values()) {
    for (const { overlay, items } of inFolder) {
      const [first] = items;
      if (!first) continue;
      // One new file is easily forgotten. Several were more likely left behind.
      const isLeftBehind = inFolder.length > 1 || items.some(isSpare);
      disk.report({
        rule: 'flux/file-not-listed',
        severity: isLeftBehind ? 'note' : undefined,
        file: first.source.file,
        line: first.source.lineOf(),
        message: `${overlay.source.file} does not list this file, so it is never applied.`,
        fix: "Add it to 'resources', or remove it.",
        object: first.object,
      });
    }
  }
  return groups;
}
