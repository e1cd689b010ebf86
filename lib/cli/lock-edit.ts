import { CliError } from '../base/errors';
import type { Project } from '../commands/shared/config';
import { type Draft, draftProject } from '../commands/shared/draft';
import type { FileChange } from '../commands/shared/file-changes';
import { reportIgnored } from '../commands/shared/ignored';
import type { Io } from '../commands/shared/io';
import { SYNTH_FIRST } from '../commands/shared/output';
import { withSignalsCaught } from '../commands/shared/run-app';
import { describeDeletedTrees, treesOf } from '../commands/synth/environments';
import { editLock, type LockEdit } from '../lock';
import type { StagedTree } from '../synth/staging';
import { fileChanges, filesToCommit, listChanges, printJson, warnOfDifferences } from './changes';
import type { Call, ExitCode } from './command';

export interface EditedDraft extends Draft {
  /** Those of the environment that was edited. */
  readonly ownTrees: readonly StagedTree[];
}

/** What the app gives with these edits to the lock. Nothing is written yet. */
export async function draftEdits(
  project: Project,
  environment: string,
  edits: readonly LockEdit[],
  io: Io,
): Promise<EditedDraft | undefined> {
  const draft = await draftAllEdits(project, new Map([[environment, edits]]), io);
  return draft && { ...draft, ownTrees: treesOf(draft.trees, environment) };
}

/** As `draftEdits`, with the edits of each of several environments. */
export async function draftAllEdits(
  project: Project,
  edits: ReadonlyMap<string, readonly LockEdit[]>,
  io: Io,
): Promise<Draft | undefined> {
  const draft = await draftProject(project, io, (folder) => {
    for (const [environment, own] of edits) editLock(folder, environment, own);
  });
  if (!draft) return undefined;
  const missing = [...edits.keys()].find((environment) => treesOf(draft.trees, environment).length === 0);
  if (missing) throw new CliError(`The app has no environment '${missing}'. Nothing was changed.`, SYNTH_FIRST);
  const deleted = describeDeletedTrees(project, draft);
  if (!deleted) return draft;
  throw new CliError(
    `This would delete ${deleted}, which the program no longer synthesizes. Nothing was changed.`,
    "Have one run of the program synthesize every environment. If the deletion is meant, run 'rollouts synth' first.",
  );
}

/** What a command has done to the lock: as lines for people, and as fields for `--format json`. */
export interface Outcome {
  readonly lines: readonly string[];
  readonly fields: object;
}

/** `writeMore` runs once the lock and the output are in place. */
export async function writeEdits(
  project: Project,
  draft: Draft,
  outcome: Outcome,
  call: Call,
  io: Io,
  writeMore?: () => Promise<readonly FileChange[]>,
): Promise<ExitCode> {
  const more = await withSignalsCaught(async () => {
    await draft.write();
    return (await writeMore?.()) ?? [];
  });
  warnOfDifferences(project, draft, io);
  reportIgnored(filesToCommit(project, draft), 'warning', io);
  const files = [...fileChanges(project, draft), ...more];
  if (call.format === 'json') printJson(io, { ok: true, ...outcome.fields, files });
  else io.out(`${outcome.lines.join('\n')}\n${listChanges(files)}`);
  if (call.format !== 'json' && files.length > 0) io.err('Commit and push these files to apply the change.\n');
  return 0;
}
