import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'yaml';
import { tempFolder } from '../../support/app';
import { ROLLOUTS } from '../../support/cli';
import { git } from '../../support/git';
import { TOKEN } from '../../support/git-host';
import { checkout } from '../../support/shared';
import type { Forge, Request } from './forge';

export const NAME = 'rollouts-deploy';

/** In the place of `npm ci`. */
export function linkPackages(folder: string) {
  const modules = join(folder, 'node_modules');
  mkdirSync(join(modules, '.bin'), { recursive: true });
  symlinkSync(checkout, join(modules, 'cdk8s-rollouts'));
  symlinkSync(join(checkout, 'node_modules/cdk8s'), join(modules, 'cdk8s'));
  writeFileSync(join(modules, '.bin/rollouts'), `#!/bin/sh\nexec node "${ROLLOUTS}" "$@"\n`, { mode: 0o755 });
}

/** Runs a job's commands as its file has them, in a fresh clone and with the variables that its host would set. */
export async function runJob(forge: Forge, job: 'review' | 'update', { request, approve = '' }: Options = {}) {
  const { kind, origin, bare } = forge;
  const clone = tempFolder();
  const isMerge = request && kind === 'github';
  git(bare, 'update-ref', 'refs/job', isMerge ? forge.mergeOf(request.branch) : (request?.branch ?? 'main'));
  const file = kind === 'gitlab' ? `.gitlab/${NAME}.yml` : `.github/workflows/${NAME}${request ? '' : '-update'}.yml`;
  const { depth, folder, lines, variables } = DEFINITIONS[kind](
    parse(git(bare, 'show', `refs/job:${file}`)),
    job,
    approve,
  );
  git(clone, 'init');
  git(clone, 'fetch', ...(depth > 0 ? [`--depth=${depth}`] : []), `file://${bare}`, 'refs/job');
  git(clone, 'checkout', 'FETCH_HEAD');
  linkPackages(join(clone, 'deploy'));

  const [event, summary] = ['event.json', 'summary.md'].map((name) => join(clone, '.git', name));
  const head = { repo: { full_name: request?.isFromFork ? 'acme/fork' : 'acme/deploy' } };
  writeFileSync(event, JSON.stringify({ pull_request: { number: request?.number, head } }));
  writeFileSync(summary, '');
  const predefined = {
    github: {
      GITHUB_ACTIONS: 'true',
      GITHUB_SERVER_URL: origin,
      GITHUB_API_URL: `${origin}/api/v3`,
      GITHUB_REPOSITORY: 'acme/deploy',
      GITHUB_EVENT_NAME: request ? 'pull_request' : 'schedule',
      GITHUB_EVENT_PATH: event,
      GITHUB_STEP_SUMMARY: summary,
      GITHUB_REF: request ? `refs/pull/${request.number}/merge` : 'refs/heads/main',
    },
    gitlab: {
      GITLAB_CI: 'true',
      CI_SERVER_HOST: 'gitlab.example',
      CI_PROJECT_URL: `${origin}/acme/deploy`,
      CI_API_V4_URL: `${origin}/api/v4`,
      CI_PROJECT_ID: request?.isFromFork ? '8' : '7',
      ...(request
        ? {
            CI_MERGE_REQUEST_IID: String(request.number),
            CI_MERGE_REQUEST_PROJECT_ID: '7',
            CI_MERGE_REQUEST_DIFF_BASE_SHA: git(bare, 'merge-base', 'main', request.branch),
            ROLLOUTS_COMMENT_TOKEN: TOKEN,
          }
        : { CI_COMMIT_BRANCH: 'main', GITLAB_TOKEN: TOKEN, ROLLOUTS_APPROVE: approve }),
    },
  };
  const env = { PATH: process.env.PATH, HOME: clone, npm_config_offline: 'true', ...predefined[kind], ...variables };
  const script = lines.filter((line) => line !== 'npm ci').join('\n');
  const child = spawn('bash', ['-ec', script], { cwd: join(clone, folder), env });
  let log = '';
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (text) => (log += text));
  const [status] = await once(child, 'close');
  return { status, log: log + readFileSync(summary, 'utf8') };
}

interface Options {
  readonly request?: Request;
  /** What a person has typed to approve an environment. */
  readonly approve?: string;
}

const DEFINITIONS = {
  github({ jobs }, name: string, approve: string) {
    const { steps, defaults } = jobs[name];
    const variables = Object.entries(Object.assign({}, ...steps.map(({ env }) => env))).map(([key, expression]) => [
      key,
      /github\.token }}$/.test(String(expression)) ? TOKEN : /inputs\.approve/.test(String(expression)) ? approve : '',
    ]);
    return {
      depth: steps[0].with['fetch-depth'],
      folder: defaults.run['working-directory'],
      lines: steps.flatMap(({ run }) => run ?? []),
      variables: Object.fromEntries(variables),
    };
  },
  gitlab(file, name: string) {
    const job = file[`${NAME}-${name}`];
    const { variables, before_script: before } = file[job.extends];
    return { depth: Number(variables.GIT_DEPTH), folder: '.', lines: [...before, ...job.script], variables };
  },
};
