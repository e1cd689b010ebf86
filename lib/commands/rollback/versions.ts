import { CliError } from '../../base/errors';
import { type Hold, holdOf } from '../../protocol/hold';
import { versionOfChart } from '../../synth/stored/own-objects';
import { DamagedTree } from '../../synth/stored/parse';
import { chartNamesIn } from '../../synth/stored/split';
import type { StoredChart } from '../../synth/stored/stored-chart';
import type { OutputHistory, PlacedRelease } from '../releases/history';
import type { Commit } from '../releases/release';
import { noSuch } from '../shared/output';

/** One entry of a chart's history. */
export interface Version {
  /** How far back it is. 0 is what HEAD has. */
  readonly number: number;
  readonly release: PlacedRelease;
  /** The commit that brought it. */
  readonly commit: Commit;
  /** Absent where the tree does not have the chart, or has it damaged. */
  readonly stored?: StoredChart;
  /** Of what it runs. A rollback has that of the version which it restores. */
  readonly hash?: string;
  readonly hold?: Hold;
  readonly previous: Version | undefined;
}

/**
 * What HEAD has of a chart, from which `previous` leads back.
 *
 * @throws CliError if no commit has the chart
 */
export function currentVersion(history: OutputHistory, environment: string | undefined, chart: string): Version {
  const current = versionAt(history.currentRelease(environment, chart), 0);
  if (current) return current;
  const names = chartNamesIn(history.appliedAt(environment, 0));
  const where = environment ? ` in ${environment}` : '';
  if (names.length > 0) throw noSuch(`No commit has a chart '${chart}'${where}.`, chart, names);
  const next = history.isFollowerAt(environment, 0)
    ? "Run 'rollouts advance', and commit."
    : 'Commit the output first.';
  throw new CliError(`No commit has a chart '${chart}'${where}.`, next);
}

/** The time before a chart's first commit is no version. */
function versionAt(release: PlacedRelease | undefined, number: number): Version | undefined {
  const commit = release?.commits[0];
  if (!release || !commit || (release.content === undefined && !release.previous)) return undefined;
  let previous: Version | undefined;
  return {
    number,
    release,
    commit,
    ...contentsOf(release.read()),
    get previous() {
      previous ??= versionAt(release.previous, number + 1);
      return previous;
    },
  };
}

function contentsOf(stored: StoredChart | undefined): Pick<Version, 'stored' | 'hash' | 'hold'> {
  const hold = holdOf(stored?.kustomizations.gate);
  try {
    return { stored, hold, hash: hold?.version ?? (stored && versionOfChart(stored)) };
  } catch (error) {
    // A bad merge has left a file that cannot be read.
    if (error instanceof DamagedTree) return { hold };
    throw error;
  }
}

/** A version and all before it. The history is read only as far as they are asked for. */
export function* backFrom(first: Version | undefined): Iterable<Version> {
  for (let version = first; version; version = version.previous) yield version;
}

export function findBack(first: Version | undefined, test: (version: Version) => boolean): Version | undefined {
  for (const version of backFrom(first)) if (test(version)) return version;
  return undefined;
}

/** The newest version before this one that runs something else. */
export function otherBefore(version: Version): Version | undefined {
  return findBack(version.previous, ({ hash }) => hash !== version.hash);
}

/** The version as synth wrote it, where this one is a rollback to it. */
export function originalOf(version: Version): Version | undefined {
  return findBack(version, ({ hold, hash }) => !hold && hash === version.hash);
}
