import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { CliError } from '../../base/errors';
import { LOCK_FILE } from '../../lock/lock';
import { runProgram } from '../../sources/programs/run';
import type { Project } from '../shared/config';

/** The files with conflicts in the project's repository, from its top folder. */
export function conflictedFiles(project: Project, env: NodeJS.ProcessEnv): string[] {
  const listed = git(project, env, ['ls-files', '--unmerged', '--full-name', '-z', '--', ':/']);
  return [...new Set(listed.split('\0').flatMap((line) => line.split(/\t(.*)/s)[1] ?? []))];
}

/** Stages the output and the lock, which tells Git that their conflicts are resolved. */
export function stageOutput(project: Project, env: NodeJS.ProcessEnv): void {
  const paths = [project.output, join(project.folder, LOCK_FILE)].filter(existsSync);
  git(project, env, ['--literal-pathspecs', 'add', '--all', '--', ...paths]);
}

function git({ folder }: Project, env: NodeJS.ProcessEnv, args: readonly string[]): string {
  const result = runProgram('git', args, { cwd: folder, env });
  if (result.ok) return result.stdout.toString();
  throw new CliError(`git failed: ${result.reason.split('\n')[0]}`, 'Use --resolve in a Git repository.');
}
