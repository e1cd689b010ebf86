import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { runProgram } from '../../sources/programs/run';
import { ciNameOf } from '../ci/names';
import { githubWorkflows, gitlabPipeline, type WorkflowOptions } from './workflows';

export const CI_HOSTS = ['github', 'gitlab', 'none'] as const;
export type CiHost = (typeof CI_HOSTS)[number];

const GITLAB_FILE = '.gitlab-ci.yml';

export interface CiFiles {
  /** By path from the project's folder. */
  readonly files: ReadonlyMap<string, string>;
  /** What the user has to do for them to work. */
  readonly steps: readonly string[];
}

/** `top` is the top folder of the repository, which may not exist yet. */
export function detectCiHost(top: string): CiHost {
  if (existsSync(join(top, GITLAB_FILE))) return 'gitlab';
  const remote = runProgram('git', ['config', '--local', '--get', 'remote.origin.url'], { cwd: top });
  return remote.ok && /^(\w+:\/\/)?[^/]*gitlab[^/]*[:/]/.test(remote.stdout.toString()) ? 'gitlab' : 'github';
}

/** Both hosts read their files from the top of the repository. */
export function ciFiles(host: CiHost, top: string, options: WorkflowOptions): CiFiles {
  const up = '../'.repeat(options.prefix.split('/').length - 1);
  const name = ciNameOf(options.prefix);
  if (host === 'none') return { files: new Map(), steps: [] };
  if (host === 'github') {
    const files = [...githubWorkflows(options)].map(
      ([file, text]) => [`${up}.github/workflows/${file}`, text] as const,
    );
    const step = `On GitHub, let Actions create pull requests, and require the check '${name}' on the default branch.`;
    return { files: new Map(files), steps: [step] };
  }

  const path = `.gitlab/${name}.yml`;
  const files = new Map([[up + path, gitlabPipeline(options)]]);
  const steps = ['On GitLab, add the variable GITLAB_TOKEN and a pipeline schedule, and require pipelines to succeed.'];
  if (existsSync(join(top, GITLAB_FILE))) steps.unshift(`Add '- local: ${path}' under 'include' in ${GITLAB_FILE}.`);
  else files.set(up + GITLAB_FILE, `include:\n  - local: ${path}\n`);
  return { files, steps };
}
