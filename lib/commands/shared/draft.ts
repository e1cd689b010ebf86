import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { CliError } from '../../base/errors';
import { pathWithin } from '../../base/paths';
import { readText, replaceText } from '../../lock/file';
import { LOCK_FILE, LockError } from '../../lock/lock';
import { PIPELINE_FILE } from '../../protocol/output-layout';
import { handedOver, type StagedTree, type Staging, scratchOutput } from '../../synth/staging';
import { compareTree, type Files, listFolder, swapTree, type TreeChanges } from '../../synth/tree/swap';
import type { Project } from './config';
import type { Io } from './io';
import { runApp, withSignalsCaught } from './run-app';

/** What the app gives now, with nothing written yet. */
export interface Draft {
  readonly trees: readonly StagedTree[];
  /** Of every file in the output folder that the app writes, changed or not. */
  readonly paths: readonly string[];
  readonly changes: TreeChanges;
  readonly hasLock: boolean;
  readonly changesLock: boolean;
  /** Puts the lock and the files in place. An interruption waits until both are. */
  write(): Promise<void>;
}

/**
 * Runs the app on a copy of the lock, which `edit` may change before the run and `tidy` after it. Gives `undefined` if
 * the app fails.
 */
export function draftProject(
  project: Project,
  io: Io,
  edit?: (lockFolder: string) => void,
  tidy?: (lockFolder: string, trees: readonly StagedTree[]) => void,
): Promise<Draft | undefined> {
  return withSignalsCaught(async (interrupted) => {
    const lockFile = join(project.folder, LOCK_FILE);
    const before = readText(lockFile);
    const staging = { folder: realpathSync(mkdtempSync(join(tmpdir(), 'rollouts-'))), output: project.output };
    try {
      mkdirSync(scratchOutput(staging));
      if (before !== undefined) writeFileSync(join(staging.folder, LOCK_FILE), before);
      edit?.(staging.folder);
      if (!(await runApp(project, staging, io, interrupted))) return undefined;

      const trees = handedOver(staging);
      const files = filesOf(staging, trees);
      checkPipelines(trees);
      tidy?.(staging.folder, trees);
      const after = readText(join(staging.folder, LOCK_FILE));
      const changes = inOutput(project, () => compareTree(project.output, files));
      const writeLock = (): void => {
        const ifUnchanged = (): string | undefined => {
          if (readText(lockFile) === before) return after;
          throw new CliError(`${LOCK_FILE} changed while the app ran. Nothing was written.`, 'Run the command again.');
        };
        if (after === before) ifUnchanged();
        else replaceText(lockFile, ifUnchanged);
      };
      const write = (): Promise<void> =>
        withSignalsCaught(async () => inOutput(project, () => swapTree(project.output, files, changes, writeLock)));
      return {
        trees,
        paths: [...files.keys()],
        changes,
        hasLock: after !== undefined,
        changesLock: after !== before,
        write,
      };
    } finally {
      rmSync(staging.folder, { recursive: true, force: true, maxRetries: 3 });
    }
  });
}

/** One app cannot see the others, so only here can a misspelt environment or a cycle be found. */
function checkPipelines(trees: readonly StagedTree[]): void {
  const texts = trees.flatMap(({ files }) => files.flatMap(([path, text]) => (path === PIPELINE_FILE ? text : [])));
  if (texts.length === 0) return;
  const { inOrder, pipelineIn }: typeof import('../../synth/stored/pipeline') = require('../../synth/stored/pipeline');
  inOrder(
    texts.map((text) => pipelineIn(text)),
    trees.flatMap(({ environment }) => environment ?? []),
  );
}

function filesOf(staging: Staging, trees: readonly StagedTree[]): Files {
  const files = new Map<string, string | Buffer>();
  const scratch = scratchOutput(staging);
  for (const [path, kind] of listFolder(scratch))
    if (kind === 'file') files.set(path, readFileSync(join(scratch, path)));

  // As under `cdk8s synth`, the later of two apps with one folder replaces the earlier.
  for (const [root, tree] of new Map(trees.map((one) => [one.root, one]))) {
    const folder = pathWithin(staging.output, root);
    if (folder === undefined) {
      const message = `The app would write to ${root}, outside the output folder ${staging.output}.`;
      throw new CliError(message, "Remove 'outdir' from the app, and set 'output' in cdk8s.yaml.");
    }
    for (const [path, content] of tree.files) files.set(folder === '' ? path : `${folder}/${path}`, content);
  }
  if (files.size > 0) return files;
  throw new CliError('The app synthesized nothing, so the output stays as it is.', "End it with 'app.synth()'.");
}

function inOutput<T>({ output }: Project, work: () => T): T {
  try {
    return work();
  } catch (error) {
    if (error instanceof CliError || error instanceof LockError) throw error;
    const fix = 'Move any conflicting file away, and check that you can write to the folder.';
    throw new CliError(`${output} cannot be updated: ${(error as Error).message}.`, fix);
  }
}
