import { dirname, join, relative, resolve, sep } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { append } from '../base/maps';
import type { PlacedMarker } from './file-facts';
import { Disk, isWithin, realPath, upFrom } from './files/disk';
import type { Item } from './files/item';
import { clustersIn } from './flux/clusters';
import { follow } from './flux/follow';
import { isStaged, Locator } from './flux/locate';
import { build, type Reading } from './flux/reading';
import { Targets } from './flux/targets';
import type { Tree } from './flux/tree';
import { unappliedTest } from './flux/unapplied';
import { Builder, type BuiltFolder } from './folders/build';
import { overlayIn } from './folders/overlay';
import { type Group, partition } from './folders/partition';
import { ReadCache } from './folders/read-cache';
import { isComponent, type Survey, survey } from './folders/survey';
import { plainFilesIn } from './plain-files';
import { findKustomize } from './programs/kustomize';
import type { ReadOptions, Repository } from './repository';
import { viewOf } from './view';

export type { Unchecked } from './files/problem';
export type { Repository, View } from './repository';
export { counterpartOf } from './view';

/** The name of standard input in sources and problems. */
const STDIN = '<stdin>';

/**
 * Reads files and folders as Flux would, and never throws for what is in them. It follows Flux Kustomizations and
 * `kustomization.yaml`, also out of the paths that were given. Nothing is fetched, and nothing is read later, so the
 * files may go once it returns. No paths give no views.
 */
export function readRepository(paths: readonly string[], options: ReadOptions): Repository {
  const { cache = new ReadCache() } = options;
  const disk = new Disk(realPath(options.cwd), options.cache?.parse);
  if (options.files) disk.imagine(options.files);
  const given = paths.map((path) => (path === '-' ? join(disk.cwd, STDIN) : realPath(resolve(disk.cwd, path))));
  if (paths.includes('-')) disk.add(join(disk.cwd, STDIN), options.stdin ?? '');

  const folders = given.filter((path) => disk.kindOf(path) === 'folder');
  const top = commonFolder(given.map((path) => (folders.includes(path) ? path : dirname(path))));
  const builder = new Builder(disk, options.files ? undefined : findKustomize(options.env ?? process.env), cache);
  const found = survey(given, disk);
  const written = found.files.flatMap((path) =>
    disk.read(path).manifests.map((source): Item => ({ object: source.object, path, source })),
  );
  const targets = Targets.of(written, top, new Locator(disk, folders), disk);
  const reading: Reading = { disk, builder, targets, used: new Set(), builds: [] };

  const clusters = clustersIn(found, written, top, reading);
  const applied = new Set(clusters.flatMap((tree) => (tree.isUnapplied ? [] : [...tree.files])));
  const isUnapplied = unappliedTest(clusters, written, given, reading);
  const loose = (path: string, items: readonly Item[]): Tree => ({ path, ...follow(items, reading) });
  const overlays = overlaysIn(found, reading).map(({ path, items, paths }) => {
    if (!isUnapplied(path)) for (const file of paths) applied.add(file);
    return { ...loose(path, items), isUnapplied: isUnapplied(path) };
  });
  const plain = plainFilesIn(found, given, top, (path) => !applied.has(path) && isUnapplied(path), reading);
  const sets = [false, true].flatMap((wanted) =>
    partition(
      plain.filter(({ path }) => isUnapplied(path) === wanted),
      top,
      disk,
    ).map(({ path, items }) => ({ ...loose(path, items), isUnapplied: wanted })),
  );
  const local = [...clusters.map((tree) => ({ ...tree, isStaged: isStaged(tree.path, disk) })), ...overlays, ...sets];
  const trees = [...local, ...remotesOf(local, top)];

  const markers = markersOn(disk);
  const texts = disk.texts();
  const helmfiles = [...texts].flatMap(([file, text]) => (file.includes('helmfile') ? text : []));
  const staged = clusters.flatMap(({ path }) => (isStaged(path, disk) ? path.replaceAll(sep, '/') : []));
  return {
    views: trees
      .filter(({ placed, unread }) => placed.length + unread.size > 0)
      .map((tree) => viewOf(tree, top, { markers, helmfiles, staged }, texts)),
    problems: [...disk.problems.values()],
    unapplied: new Set(
      found.files.filter((path) => !applied.has(path) && isUnapplied(path)).map((path) => disk.nameOf(path)),
    ),
    unchecked: [...disk.unchecked.values()],
    top: disk.nameOf(top),
    builds: reading.builds,
    textOf: (file) => texts.get(file),
  };
}

/** Overlays can make several Kustomizations of one manifest, each for another cluster. Those get longer names. */
function remotesOf(hubs: readonly Tree[], top: string): Tree[] {
  const byPath = new Map<string, { hub: Tree; remote: Tree['remotes'][number] }[]>();
  for (const hub of hubs) {
    for (const remote of hub.remotes) {
      if (!byPath.get(remote.path)?.some((one) => isDeepStrictEqual(one.remote.owner, remote.owner)))
        append(byPath, remote.path, { hub, remote });
    }
  }
  return [...byPath.values()].flatMap((namesakes) =>
    namesakes.map(({ hub, remote }) => {
      const where = `#${remote.owner.metadata.namespace ?? ''}#${relative(top, hub.path)}`;
      return { ...remote, path: remote.path + (namesakes.length > 1 ? where : ''), isUnapplied: hub.isUnapplied };
    }),
  );
}

/** The overlays that no cluster has used. */
function overlaysIn({ overlays }: Survey, reading: Reading): (Group & BuiltFolder)[] {
  const { disk, builder, used } = reading;
  const isUsed = (path: string): boolean => used.has(overlayIn(path, disk)?.path ?? '');
  for (const folder of overlays) {
    if (!isUsed(folder) && !isComponent(folder, disk)) builder.start({ folder, tree: builder.wholeDisk });
  }
  return overlays.flatMap((path) => {
    if (isUsed(path)) return [];
    if (!isComponent(path, disk)) return { path, ...build({ folder: path, tree: builder.wholeDisk }, reading) };
    disk.skip(disk.nameOf(path), 'The folder is a component that nothing here uses.');
    return [];
  });
}

function markersOn(disk: Disk): PlacedMarker[] {
  return [...disk.contents].flatMap(([path, { manifests, others }]) =>
    [...manifests, ...others].flatMap(({ markers }) => markers.map((marker) => ({ ...marker, path }))),
  );
}

function commonFolder(folders: readonly string[]): string {
  return [...upFrom(folders[0] ?? '/')].find((above) => folders.every((one) => isWithin(one, above))) ?? '/';
}
