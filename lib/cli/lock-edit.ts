import { CliError } from '../base/errors';
import type { Project } from '../commands/shared/config';
import { type Draft, draftProject } from '../commands/shared/draft';
import { reportIgnored } from '../commands/shared/ignored';
import type { Io } from '../commands/shared/io';
import { SYNTH_FIRST } from '../commands/shared/output';
import { DEFAULT_ENVIRONMENT, editLock, type LockEdit } from '../lock';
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
  const draft = await draftProject(project, io, (folder) => editLock(folder, environment, edits));
  if (!draft) return undefined;
  const ownTrees = draft.trees.filter((tree) => (tree.environment ?? DEFAULT_ENVIRONMENT) === environment);
  if (ownTrees.length > 0) return { ...draft, ownTrees };
  throw new CliError(`The app has no environment '${environment}'. Nothing was changed.`, SYNTH_FIRST);
}

/** What a command has done to the lock: as lines for people, and as fields for `--format json`. */
export interface Outcome {
  readonly lines: readonly string[];
  readonly fields: object;
}

export async function writeEdits(
  project: Project,
  draft: Draft,
  outcome: Outcome,
  call: Call,
  io: Io,
): Promise<ExitCode> {
  await draft.write();
  warnOfDifferences(project, draft, io);
  reportIgnored(filesToCommit(project, draft), 'warning', io);
  const files = fileChanges(project, draft);
  if (call.format === 'json') printJson(io, { ok: true, ...outcome.fields, files });
  else io.out(`${outcome.lines.join('\n')}\n${listChanges(files)}`);
  if (call.format !== 'json' && files.length > 0) io.err('Commit and push these files to apply the change.\n');
  return 0;
}
