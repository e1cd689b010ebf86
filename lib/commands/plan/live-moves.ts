import { posix, resolve } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { CliError } from '../../base/errors';
import type { KubeObject } from '../../kube/object';
import { LIVE_FOLDER } from '../../protocol/output-layout';
import type { Repository, View } from '../../sources/read-repository';
import { composeTree } from '../../synth/stored/compose';
import { DamagedTree } from '../../synth/stored/parse';
import { splitTree } from '../../synth/stored/split';
import { contentOf, type StoredChart, type StoredTree } from '../../synth/stored/stored-chart';
import type { TreeFiles } from '../../synth/tree/write';
import type { Snapshot } from '../../systems/flux/snapshot';
import { readGenerated } from '../releases/live';
import { TreeReader } from '../releases/tree-reader';
import { comparable } from '../shared/views';
import { isUnder, losesObjects } from './sides';

/** A follower's tree in `live/`, before and after the charts that a change touches have advanced. */
export interface LiveMove {
  readonly live: {
    readonly folder: string;
    /** The touched charts that are not there as the base's output has them. */
    readonly differs: readonly string[];
  };
  /** The follower's output folder. */
  readonly root: string;
  readonly before: Snapshot;
  readonly after: Snapshot;
  /** The file of an object in the output, or of one that is gone, in `live/`. */
  fileOf(object: KubeObject, isGone: boolean): string | undefined;
}

/** Both are by the view of a follower's output. */
export interface LiveMoves {
  /** The folder in `live/` of each follower that has a tree there. */
  readonly liveFolders: ReadonlyMap<View, string>;
  /** What `advance` would do with this change. Absent for an output that cannot be read in full. */
  readonly moves: ReadonlyMap<View, LiveMove>;
}

/** The output folder of each environment that follows others, from the working directory. */
export function stagedRoots({ views, top }: Repository): Map<View, string> {
  return new Map(views.filter(({ isStaged }) => isStaged).map((view) => [view, posix.join(top, view.name, '..')]));
}

/** The files of those folders, by the name of their view. */
export function stagedOutputs(repository: Repository, cwd: string): Map<string, TreeFiles> {
  return new Map([...stagedRoots(repository)].map(([{ name }, root]) => [name, readGenerated(resolve(cwd, root))]));
}

/**
 * A follower runs `live/`, which can be behind the base's output or ahead of it. One with no tree there is left out.
 *
 * @throws CliError if a tree in `live/` is damaged
 */
export function liveMoves(now: Repository, base: ReadonlyMap<string, TreeFiles>, cwd: string): LiveMoves {
  const [liveFolders, moves] = [new Map<View, string>(), new Map<View, LiveMove>()];
  for (const [view, root] of stagedRoots(now)) {
    const folder = posix.join(root, '../..', LIVE_FOLDER, posix.basename(resolve(cwd, root).replaceAll('\\', '/')));
    const files = readGenerated(resolve(cwd, folder));
    if (files.size === 0) continue;
    liveFolders.set(view, folder);
    // What is wrong with the output itself is among the findings.
    const isWhole = view.unread.size === 0 && !now.problems.some((one) => losesObjects(one) && isUnder(one.file, root));
    if (!isWhole) continue;
    const [live, output, earlier] = [files, readGenerated(resolve(cwd, root)), base.get(view.name) ?? new Map()].map(
      treeOf,
    );
    if (!live)
      throw new CliError(`${folder} was changed after it was generated, and cannot be read.`, 'Restore it from Git.');
    if (output) moves.set(view, moveOf({ live, output, earlier: earlier ?? live }, folder, root));
  }
  return { liveFolders, moves };
}

function treeOf(files: TreeFiles): StoredTree | undefined {
  try {
    return splitTree(files);
  } catch (error) {
    if (error instanceof DamagedTree) return undefined;
    throw error;
  }
}

function moveOf(
  { live, output, earlier }: Record<'live' | 'output' | 'earlier', StoredTree>,
  folder: string,
  root: string,
): LiveMove {
  const differ = (name: string, a: StoredTree, b: StoredTree): boolean =>
    !isDeepStrictEqual(versionOf(a.charts.get(name)), versionOf(b.charts.get(name)));
  const touched = [...new Set([...output.charts.keys(), ...earlier.charts.keys()])].filter((name) =>
    differ(name, output, earlier),
  );
  const charts = new Map(live.charts);
  for (const name of touched) {
    const chart = output.charts.get(name);
    if (chart) charts.set(name, chart);
    else charts.delete(name);
  }
  const { objects } = isDeepStrictEqual(output.objects, earlier.objects) ? live : output;

  const reader = new TreeReader();
  const [before, after] = [live, { ...live, charts, objects }].map((tree) => {
    const { top, views } = reader.read(composeTree(tree));
    return { top, view: views.find(({ name }) => name === 'flux') };
  });
  const differs = earlier.charts.size > 0 ? touched.filter((name) => differ(name, live, earlier)).sort() : [];
  return {
    live: { folder, differs },
    root,
    before: comparable(before?.view, after?.view),
    after: comparable(after?.view, before?.view),
    fileOf: (object, isGone) => {
      const { top = '', view } = (isGone ? before : after) ?? {};
      return view && posix.join(isGone ? folder : root, posix.relative(top, view.sourceOf(object).file));
    },
  };
}

function versionOf(chart: StoredChart | undefined): unknown {
  return chart && [contentOf(chart), chart.dependencies.toSorted(), chart.outside];
}
