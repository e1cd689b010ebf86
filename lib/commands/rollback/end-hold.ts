import { existsSync } from 'node:fs';
import { join, relative } from 'node:path';
import { CliError } from '../../base/errors';
import { readLock } from '../../lock';
import { type Hold, holdOf, shortCommit } from '../../protocol/hold';
import { endHoldIn } from '../../synth/staging';
import { holdPath, readHold } from '../../synth/stored/hold-file';
import { versionOfChart } from '../../synth/stored/own-objects';
import { restore } from '../../synth/stored/restore';
import { splitTree } from '../../synth/stored/split';
import { isRolledBack, type StoredChart } from '../../synth/stored/stored-chart';
import { removeFile } from '../../synth/tree/write';
import { OutputHistory } from '../releases/history';
import { imagesIn } from '../releases/images';
import { Live, readGenerated } from '../releases/live';
import type { Project } from '../shared/config';
import { type Draft, draftProject } from '../shared/draft';
import type { FileChange } from '../shared/file-changes';
import type { Io } from '../shared/io';
import { destinationOf } from './destination';
import { titleOf } from './roll-back';
import { currentVersion, findBack } from './versions';

export interface Held {
  readonly project: Project;
  readonly environment: string | undefined;
  readonly chart: string;
  readonly isForced: boolean;
}

export interface HoldEnded {
  /** What the cluster does next, in whole sentences. */
  readonly next: string;
  /** What synth has changed, where it ran. */
  readonly draft?: Draft;
  /** All other changes. */
  readonly files: readonly FileChange[];
}

/**
 * Lets a chart follow its code again. Gives `undefined` if the app fails.
 *
 * @throws CliError if that would bring back a version that was rolled back
 */
export async function endHold(held: Held, io: Io): Promise<HoldEnded | undefined> {
  const { project, environment, chart } = held;
  // An environment that began to follow others during a hold has it in both places. The one in the output goes first.
  if (existsSync(join(project.folder, holdPath(environment, chart)))) return endInOutput(held, io);
  const stored = environment === undefined ? undefined : new Live(project, environment).tree.charts.get(chart);
  if (environment !== undefined && stored && isRolledBack(stored)) return endInLive(held, environment, stored, io);
  throw new CliError(`${titleOf(held)} is not held.`, `'rollouts history ${chart}' shows its rollbacks.`);
}

async function endInOutput(held: Held, io: Io): Promise<HoldEnded | undefined> {
  const { project, environment, chart, isForced } = held;
  const path = holdPath(environment, chart);
  const restored = isForced ? undefined : readHold(project.folder, environment, chart);
  const hold = holdOf(restored?.kustomizations.gate);
  const draft = await draftProject(project, io, (folder) => endHoldIn(folder, path));
  if (!draft) return undefined;
  const files = draft.trees.findLast((tree) => tree.environment === environment)?.files;
  const given = files && splitTree(files).charts.get(chart);
  if (hold) refuseReplaced(held, hold, given, 'the app');
  if (hold && restored && given) refuseAutomated(held, hold, restored, given);

  // The file goes last: with it still there, the next synth holds the chart again.
  await draft.write();
  removeFile(project.folder, path);
  const isSame = given && versionOfChart(given) === hold?.version;
  const next = !given
    ? 'The app no longer has this chart, so Flux deletes it.'
    : isSame
      ? 'The app gives the version that was restored, so no release Job runs and no canary starts.'
      : 'What the app gives rolls out as any change does.';
  return { next, draft, files: [{ path, change: 'removed' }] };
}

/** The chart stays at its version, and is judged again from now on. Only `advance` brings a newer one. */
async function endInLive(held: Held, environment: string, stored: StoredChart, io: Io): Promise<HoldEnded> {
  const { project, chart, isForced } = held;
  const hold = holdOf(stored.kustomizations.gate);
  const output = join(project.output, environment);
  if (hold && !isForced)
    refuseReplaced(held, hold, splitTree(readGenerated(output)).charts.get(chart), relative(project.folder, output));

  const history = new OutputHistory(project, io.env);
  const source = findBack(
    currentVersion(history, environment, chart),
    (one) => !one.hold && one.hash === hold?.version,
  );
  if (!source?.stored) {
    throw new CliError(
      `The history no longer has the version of commit ${shortCommit(hold?.to ?? '')}, to which ${titleOf(held)} was rolled back.`,
      `Roll back to another version first, with 'rollouts rollback ${chart} --to'.`,
    );
  }
  const replacement = { chart: restore(source.stored, stored).chart, source, why: 'Restored by a rollback.' };
  const files = await destinationOf(history, environment).write([replacement]);
  return { next: "It keeps the version that was restored, until 'rollouts advance' brings a newer one.", files };
}

function refuseReplaced(held: Held, hold: Hold, given: StoredChart | undefined, giver: string): void {
  if (!hold.replaced.includes(given ? versionOfChart(given) : '')) return;
  const state = given ? 'still gives the version that was rolled back' : 'still lacks the chart';
  throw new CliError(
    `${titleOf(held)} stays held, since ${giver} ${state}.`,
    'Fix or revert the change first. To end the hold all the same, add --force.',
  );
}

/** A revert of the lock does not last where a policy picks the tag. */
function refuseAutomated(held: Held, hold: Hold, restored: StoredChart, given: StoredChart): void {
  const { images } = readLock(held.project.folder, held.environment);
  const [then, now] = [imagesIn(restored), imagesIn(given)];
  for (const repository of hold.images) {
    const locked = images.get(repository);
    if (!locked?.policy || locked.hold || !now.has(repository) || now.get(repository) !== then.get(repository))
      continue;
    const flag = held.environment ? ` --environment ${held.environment}` : '';
    throw new CliError(
      `${titleOf(held)} stays held, since Flux's image automation could pick the tag of ${repository} that was rolled back.`,
      `Push a newer tag, or run 'rollouts set-image ${repository}:${locked.tag} --hold${flag}'. If the policy no longer picks that tag, add --force.`,
    );
  }
}
