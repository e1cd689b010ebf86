import { join } from 'node:path';
import { counted } from '../base/counted';
import { CliError } from '../base/errors';
import { liveFolderOf, type Project, readProject } from '../commands/shared/config';
import { type Draft, draftProject } from '../commands/shared/draft';
import { reportIgnored } from '../commands/shared/ignored';
import type { Io } from '../commands/shared/io';
import { describeDeletedTrees } from '../commands/synth/environments';
import type { Leftover } from '../commands/synth/leftovers';
import type { MissingTag } from '../commands/synth/missing-tags';
import { conflictedFiles, stageOutput } from '../commands/synth/resolve';
import { readText } from '../lock/file';
import { LOCK_FILE } from '../lock/lock';
import { PIPELINE_FILE } from '../protocol/output-layout';
import type { StagedTree } from '../synth/staging';
import {
  appFailed,
  countFiles,
  fileChanges,
  filesToCommit,
  listChanges,
  printJson,
  warnOfDifferences,
} from './changes';
import type { Command } from './command';

export const command: Command = {
  operands: '',
  minOperands: 0,
  maxOperands: 0,
  description: [
    "Runs the app that cdk8s.yaml names, and writes the same output as 'cdk8s synth'. If the app fails, the output",
    'stays as it was. Unchanged files and your own files are not touched. Entries of deleted services are removed',
    'from the lock.',
  ].join('\n'),
  flags: {
    verify: {
      help: 'Only check. Exit with 1 for a stale or Git-ignored file, an edit in live/, or a missing tag',
    },
    resolve: { help: "Resolve Git conflicts in the output: write it again, and 'git add' it" },
  },
  formats: ['text', 'json'],
  examples: ['rollouts synth', 'rollouts synth --verify', 'rollouts synth --resolve'],

  async run(call, io) {
    const [verifies, resolves] = [call.has('verify'), call.has('resolve')];
    if (verifies && resolves) throw new CliError('--resolve writes files, and --verify does not.', 'Give one of them.');
    const project = readProject(io.cwd);
    // Outside a repository this fails, and so before anything is written.
    if (resolves) conflictedFiles(project, io.env);

    // `cdk8s synth` cannot remove leftovers, and its result has to pass --verify.
    let removed: Leftover[] = [];
    const tidy = (lockFolder: string, trees: readonly StagedTree[]): void => {
      if (!verifies) removed = tidyLock(project, lockFolder, trees);
    };
    const draft = await draftProject(project, io, undefined, tidy);
    if (!draft) return appFailed(call.format, io);

    const deleted = describeDeletedTrees(project, draft);
    if (deleted) {
      io.err(
        `warning: This ${verifies ? 'would delete' : 'deletes'} ${deleted}, which the program no longer synthesizes.\n` +
          '  Fix: If that is not meant, do not commit it. One run of the program has to synthesize every environment.\n',
      );
    }
    if (!verifies) {
      await draft.write();
      warnOfEntryPoints(project, draft, io);
    }
    warnOfDifferences(project, draft, io);
    const severity = verifies ? 'error' : 'warning';
    const ignored = reportIgnored(filesToCommit(project, draft), severity, io);
    const missingTags = reportMissingTags(draft, severity, io);
    const editedLive = verifies ? reportEditedLive(project, draft, io) : [];
    if (resolves) resolveConflicts(project, io);

    const files = fileChanges(project, draft);
    const ok = !verifies || files.length + ignored.length + missingTags.length + editedLive.length === 0;
    const lists = Object.entries({ ignored, missingTags, editedLive, removedFromLock: removed }).filter(
      ([, list]) => list.length > 0,
    );
    if (call.format === 'json') printJson(io, { ok, files, ...Object.fromEntries(lists) });
    else if (files.length === 0 && editedLive.length > 0) io.out('The output is up to date, but live/ was edited.\n');
    else if (files.length === 0) {
      const lacks = verifies && missingTags.length > 0 ? `, but lacks ${counted(missingTags.length, 'tag')}` : '';
      io.out(`The output is up to date${ignored.length > 0 ? `, but Git ignores ${countFiles(ignored)}` : lacks}.\n`);
    } else if (verifies)
      io.out(`The output is stale. 'rollouts synth' would change ${countFiles(files)}:\n${listChanges(files)}`);
    else io.out(`Synthesized. ${countFiles(files)} changed:\n${listChanges(files)}${listRemoved(removed)}`);
    return ok ? 0 : 1;
  },
};

// The modules below are loaded only where they can find something, since they would double the time to start.

function tidyLock(project: Project, lockFolder: string, trees: readonly StagedTree[]): Leftover[] {
  if (!readText(join(lockFolder, LOCK_FILE))?.includes('environments')) return [];
  const { removeLeftovers }: typeof import('../commands/synth/leftovers') = require('../commands/synth/leftovers');
  return removeLeftovers(lockFolder, trees, liveFolderOf(project));
}

/** Only a tree that comes, goes, or starts or stops following others changes where Flux has to be pointed. */
function warnOfEntryPoints(project: Project, { changes: { added, removed } }: Draft, io: Io): void {
  const marksTree = (path: string): boolean => /^([^/]+\/)?flux\/(kustomization|pipeline)\.yaml$/.test(path);
  if (!added.some(marksTree) && !removed.some(marksTree)) return;
  const points: typeof import('../commands/shared/entry-points') = require('../commands/shared/entry-points');
  for (const { file, line, rule, message, fix } of points.entryProblems(project, io.cwd, io.env))
    io.err(`warning: ${file}:${line} [${rule}]\n  ${message}\n  Fix: ${fix}\n`);
}

function reportMissingTags({ trees }: Draft, severity: 'error' | 'warning', io: Io): MissingTag[] {
  if (trees.length < 2 || trees.every(({ untaggedImages }) => untaggedImages.length === 0)) return [];
  const tags: typeof import('../commands/synth/missing-tags') = require('../commands/synth/missing-tags');
  const found = tags.missingTags(trees);
  for (const one of found) io.err(`${severity}: ${tags.describeMissingTag(one)}`);
  return found;
}

/** Gives the charts in `live/` that are not as a command wrote them, as `environment/chart`. */
function reportEditedLive(project: Project, { trees }: Draft, io: Io): string[] {
  return trees.flatMap(({ environment, files }) => {
    if (environment === undefined || !files.some(([path]) => path === PIPELINE_FILE)) return [];
    const { Live }: typeof import('../commands/releases/live') = require('../commands/releases/live');
    const live = new Live(project, environment);
    return [...live.tree.charts.keys()].flatMap((chart) => {
      const edit = live.editOf(chart);
      if (edit) io.err(`error: ${edit}\n`);
      return edit ? `${environment}/${chart}` : [];
    });
  });
}

function resolveConflicts(project: Project, io: Io): void {
  stageOutput(project, io.env);
  const others = conflictedFiles(project, io.env);
  io.err(
    others.length === 0
      ? "No conflict is left. Go on with 'git revert --continue', or the same for a merge or a rebase.\n"
      : `warning: These files still have conflicts: ${others.join(', ')}\n` +
          '  Fix: Resolve them. If the app reads one of them, run this command again.\n',
  );
}

function listRemoved(removed: readonly Leftover[]): string {
  const lines = removed.map(({ environment, section, key }) => `  ${environment}: ${section}: ${key}\n`);
  return lines.length > 0 ? `Removed from the lock, since nothing uses them:\n${lines.join('')}` : '';
}
