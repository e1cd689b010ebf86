import { posix, relative } from 'node:path';
import { counted } from '../base/counted';
import { append } from '../base/maps';
import type { Project } from '../commands/shared/config';
import type { Draft } from '../commands/shared/draft';
import type { FileChange } from '../commands/shared/file-changes';
import type { Io } from '../commands/shared/io';
import { LOCK_FILE } from '../lock/lock';
import { heldCharts, holdPath } from '../synth/stored/hold-file';
import type { ExitCode } from './command';

const MAX_LISTED = 20;

function outputOf({ folder, output }: Project): string {
  return relative(folder, output).replaceAll('\\', '/');
}

export function fileChanges(project: Project, { changes, changesLock }: Draft): FileChange[] {
  const output = outputOf(project);
  const files = (['added', 'changed', 'removed'] as const).flatMap((change) =>
    changes[change].map((path) => ({ path: `${output}/${path}`, change })),
  );
  return changesLock ? [{ path: LOCK_FILE, change: 'changed' }, ...files] : files;
}

/** All that has to be committed, from the project's folder. */
export function filesToCommit(project: Project, { trees, paths, hasLock }: Draft): string[] {
  const output = outputOf(project);
  const holds = trees.flatMap(({ environment }) =>
    heldCharts(project.folder, environment).map((chart) => holdPath(environment, chart)),
  );
  return [...(hasLock ? [LOCK_FILE] : []), ...holds, ...paths.map((path) => `${output}/${path}`)];
}

/** A long list is cut short, but never by a deletion: many of those are given by their folders. */
export function listChanges(files: readonly FileChange[]): string {
  const line = (change: string, path: string): string => `  ${change.padEnd(7)}  ${path}\n`;
  const written = files.filter(({ change }) => change !== 'removed');
  const lines = written.slice(0, MAX_LISTED).map(({ path, change }) => line(change, path));
  if (written.length > MAX_LISTED) lines.push(`  and ${written.length - MAX_LISTED} more added or changed\n`);

  const removed = files.filter(({ change }) => change === 'removed');
  const groups = new Map<string, string[]>();
  for (const { path } of removed) append(groups, removed.length > MAX_LISTED ? posix.dirname(path) : path, path);
  for (const [folder, paths] of groups)
    lines.push(line('removed', paths.length === 1 ? String(paths) : `${countFiles(paths)} in ${folder}/`));
  return lines.join('');
}

export function countFiles({ length }: readonly unknown[]): string {
  return counted(length, 'file');
}

/** Warns where `cdk8s synth` would behave differently. */
export function warnOfDifferences(project: Project, { changes: { foreign } }: Draft, io: Io): void {
  if (project.hasValidations) io.err("warning: Only 'cdk8s synth' runs the validations of cdk8s.yaml.\n");
  if (foreign.length === 0) return;
  const example = `${outputOf(project)}/${foreign[0]}${foreign.length > 1 ? ` and ${foreign.length - 1} more` : ''}`;
  io.err(`warning: Kept files that the app does not write, which 'cdk8s synth' would delete: ${example}\n`);
}

/** The app has already printed its error. */
export function appFailed(format: string, io: Io): ExitCode {
  io.err('The app failed, so nothing was changed.\n');
  if (format === 'json') printJson(io, { ok: false, files: [] });
  return 1;
}

export function printJson(io: Io, result: object): void {
  io.out(`${JSON.stringify(result, null, 2)}\n`);
}
