import { relative } from 'node:path';
import { CliError } from '../../base/errors';
import { DEFAULT_ENVIRONMENT } from '../../lock/lock';
import { runProgram } from '../../sources/programs/run';
import type { Project } from '../shared/config';
import { chooseTree, type OutputTree, outputTrees } from '../shared/output';

/**
 * The environment that `--environment` names, or the only one. With `isEach` and no name, all of them.
 *
 * @throws CliError if the working folder lacks a tree that is committed, as after a `cdk8s synth` that failed
 */
export function environmentsOf(
  project: Project,
  asked: string | undefined,
  env: NodeJS.ProcessEnv,
  isEach = false,
): (string | undefined)[] {
  const listing = ':(glob)**/flux/kustomization.yaml';
  const deleted = runProgram('git', ['ls-files', '--deleted', '--', listing], { cwd: project.folder, env });
  const output = relative(project.folder, project.output).replaceAll('\\', '/');
  if (
    deleted.ok &&
    deleted.stdout
      .toString()
      .split('\n')
      .some((path) => path.startsWith(`${output}/`))
  ) {
    throw new CliError(
      `The working folder lacks a tree of ${output} that Git has. 'cdk8s synth' deletes the output when the app fails.`,
      `Run 'git restore ${output}'. If you have removed an environment, commit that first.`,
    );
  }
  const all = isEach && asked === undefined ? outputTrees(project) : [];
  const nameOf = ({ environment, root }: OutputTree): string | undefined =>
    environment === DEFAULT_ENVIRONMENT && root === project.output ? undefined : environment;
  return (all.length > 0 ? all : [chooseTree(project, asked)]).map(nameOf);
}
