import { CliError } from '../../base/errors';
import { type Hold, shortCommit } from '../../protocol/hold';
import { movedNotes } from '../../synth/stored/moved';
import { restore } from '../../synth/stored/restore';
import { chartNamesIn } from '../../synth/stored/split';
import type { Evidence } from '../evidence/evidence';
import type { OutputHistory } from '../releases/history';
import { imagesIn } from '../releases/images';
import type { Commit } from '../releases/release';
import type { FileChange } from '../shared/file-changes';
import { type Destination, destinationOf, type Replacement } from './destination';
import { type Differences, differencesOf } from './differences';
import { limitsOf, refuseKnativeDowngrade } from './limits';
import { defaultTarget, namedTarget, type Target } from './target';
import { currentVersion, findBack, originalOf, type Version } from './versions';

/** One chart's rollback. */
export interface Rollback extends Differences {
  readonly environment?: string;
  readonly chart: string;
  /** The commits that brought the version which is replaced, and the one that is restored. */
  readonly from: Commit;
  readonly to: Commit;
  /** Why the replaced version counts as failed, under `--failed`. */
  readonly failure?: string;
  /** The evidence shows that the restored version has passed in this environment. */
  readonly verified: boolean;
  readonly evidence: string;
  readonly cannotUndo: readonly string[];
}

export interface RolledBack {
  readonly rollbacks: readonly Rollback[];
  /** The evidence that could not be read, and the failed charts that could not be rolled back. */
  readonly errors: readonly string[];
  readonly files: readonly FileChange[];
}

interface Prepared {
  readonly rollback: Rollback;
  readonly replacement: Replacement;
}

/** Takes one chart back, by default to its last good version. */
export async function rollBack(
  history: OutputHistory,
  { environment, chart, to }: { environment: string | undefined; chart: string; to?: string },
  evidence: Evidence | undefined,
): Promise<RolledBack> {
  const current = currentVersion(history, environment, chart);
  const destination = destinationOf(history, environment);
  const target = await (to === undefined
    ? defaultTarget(current, evidence)
    : namedTarget(history, current, to, evidence));
  const { rollback, replacement } = prepare(current, target, destination);
  return { rollbacks: [rollback], errors: [], files: await destination.write([replacement]) };
}

/** Rolls back every chart of these environments whose current release has failed. */
export async function rollBackFailed(
  history: OutputHistory,
  environments: readonly (string | undefined)[],
  evidence: Evidence,
): Promise<RolledBack> {
  const errors = new Set<string>();
  const planned: { destination: Destination; charts: Prepared[] }[] = [];
  for (const environment of environments) {
    let destination: Destination | undefined;
    const charts: Prepared[] = [];
    for (const chart of chartNamesIn(history.appliedAt(environment, 0))) {
      const outcome = await evidence.outcomeOf(history.currentRelease(environment, chart));
      if (outcome.state === 'unknown' && outcome.isError) errors.add(outcome.detail);
      if (outcome.state !== 'failed') continue;
      try {
        const current = currentVersion(history, environment, chart);
        // The cause may lie outside the chart, and each run would then go one version further back.
        if (current.hold)
          throw new CliError('It is rolled back already.', `To go further, run 'rollouts rollback ${chart}'.`);
        destination ??= destinationOf(history, environment);
        const { rollback, replacement } = prepare(current, await defaultTarget(current, evidence), destination);
        charts.push({ rollback: { ...rollback, failure: outcome.detail }, replacement });
      } catch (error) {
        if (!(error instanceof CliError)) throw error;
        errors.add(`${titleOf({ environment, chart })} has failed. ${error.message} ${error.fix ?? ''}`.trimEnd());
      }
    }
    if (destination && charts.length > 0) planned.push({ destination, charts });
  }

  const files: FileChange[] = [];
  for (const { destination, charts } of planned)
    files.push(...(await destination.write(charts.map(({ replacement }) => replacement))));
  const rollbacks = planned.flatMap(({ charts }) => charts.map(({ rollback }) => rollback));
  return { rollbacks, errors: [...errors], files };
}

export function titleOf({ chart, environment }: Pick<Rollback, 'chart' | 'environment'>): string {
  return environment ? `${chart} in ${environment}` : chart;
}

function prepare(current: Version, { version, isVerified, evidence }: Target, destination: Destination): Prepared {
  const { environment, chart } = current.release;
  const { stored: earlier, hash = '', commit: to } = version;
  if (!earlier || (current.hold && hash === current.hash))
    throw new CliError(`${titleOf({ environment, chart })} is rolled back to commit ${shortCommit(to.sha)} already.`);

  // Where HEAD is a revert, the cluster may still run the version before it.
  const replaced = findBack(current, (one) => one.hash !== hash) ?? current;
  const written = (originalOf(replaced) ?? replaced).stored;
  refuseKnativeDowngrade(earlier, replaced.stored);
  const [then, now] = [imagesIn(earlier), imagesIn(written)];
  const images = [...now].flatMap(([repository, tag]) => (then.get(repository) === tag ? [] : repository));
  const hold: Hold = {
    to: to.sha,
    version: hash,
    // An empty hash stands for a chart that was deleted.
    replaced: [...new Set([...(current.hold?.replaced ?? []), replaced.hash ?? ''])].filter((one) => one !== hash),
    images: [...new Set([...(current.hold?.images ?? []), ...images])],
  };

  const restored = restore(earlier, replaced.stored, hold);
  const cannotUndo = [
    ...limitsOf({ ...restored, chart: destination.fit(restored.chart) }, replaced.stored),
    ...movedNotes(restored.chart, destination.tree),
  ];
  const why = `Rolled back from the version of commit ${shortCommit(replaced.commit.sha)}.`;
  return {
    replacement: { chart: restored.chart, source: version, why },
    rollback: {
      ...{ environment, chart, from: replaced.commit, to, verified: isVerified, evidence },
      ...differencesOf(written, earlier),
      cannotUndo,
    },
  };
}
