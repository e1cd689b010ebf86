import { append } from '../../base/maps';
import { nameOf } from '../../forecast/consequence';
import { RECORDS_FOLDER } from '../../protocol/output-layout';
import { isOverlayFile } from '../../sources/folders/overlay';
import { isUnder, losesObjects } from './sides';
import type { Unseen } from './unseen';
import { type Comparison, DOCUMENTATION } from './unseen-builds';

/**
 * The changed files under `path` that could not be read, or were skipped. `known` is what the plan says already, and
 * `shown` the files whose changes it shows.
 */
export function unseenFiles(
  comparison: Comparison,
  path: string,
  known: readonly Unseen[],
  shown: ReadonlySet<string | undefined>,
): Unseen[] {
  const { sides, pairs, changed, inputs, sources } = comparison;
  const builds = sides.flatMap((side) => side.builds);
  const named = new Set(known.map(({ file }) => file));
  const covered = new Set(
    builds.flatMap(({ folder, files, isComplete }) => (!isComplete && named.has(folder) ? files : [])),
  );
  const folders = new Set(builds.map(({ folder }) => folder));
  const skipped = sides.flatMap(({ unchecked }) => unchecked).filter(({ file }) => !folders.has(file));
  const hidden = new Map<string, ReturnType<typeof nameOf>[]>();
  for (const { file, object } of pairs.flatMap((pair) => pair.hidden)) append(hidden, file, nameOf(object));

  const hasGaps = pairs.some(({ view, before }) => view?.unread.size || before?.unread.size);
  return changed.flatMap(({ file, isManifest, obstacle }): Unseen | [] => {
    if (obstacle) {
      const matters =
        hasGaps || isUnder(file, path) || isUnder(path, file) || [...inputs].some((one) => isUnder(one, file));
      const objects = [...hidden].flatMap(([other, own]) => (isUnder(other, file) ? own : []));
      return matters ? { file, reason: obstacle, isChanged: true, objects } : [];
    }
    if (covered.has(file) || named.has(file) || DOCUMENTATION.test(file) || file.includes(`/${RECORDS_FOLDER}/`))
      return [];

    for (const { problems, isBase } of sides) {
      const problem = problems.find((one) => one.file === file && losesObjects(one));
      if (!problem) continue;
      const reason = `The file cannot be read in full${isBase ? ' at the base' : ''}. Line ${problem.line}: ${problem.message}`;
      return { file, reason, isChanged: true, objects: hidden.get(file) };
    }
    if (shown.has(file)) return [];
    const skip = skipped.find((one) => isUnder(file, one.file));
    // A note on one object of a file that was read is not about the file.
    if (skip && !(sources.has(file) && inputs.has(file))) return { ...skip, isChanged: true };
    const isIdle = isManifest && isUnder(file, path) && !inputs.has(file) && !sources.has(file);
    return isIdle ? { file, reason: 'The file changes, but no object is read from it.' } : [];
  });
}

/** The changed manifests that lie outside `path`, and that nothing under it leads to. */
export function filesOutside({ changed, inputs, sources }: Comparison, path: string): string[] {
  return changed.flatMap(({ file, isManifest, obstacle }) =>
    (isManifest || obstacle || isOverlayFile(file)) && !isUnder(file, path) && !inputs.has(file) && !sources.has(file)
      ? file
      : [],
  );
}
