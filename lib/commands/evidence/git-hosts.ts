import { CliError } from '../../base/errors';
import { type Json, numberAt, textAt } from '../../base/json';

/** A commit status, as either host gives it. */
export interface CommitStatus {
  /** It rises with each status, which tells apart those of one second. */
  readonly id: number;
  readonly name: string;
  readonly state: 'success' | 'failure' | 'other';
  readonly description: string;
  readonly time: number;
}

/** Where one repository's statuses are, and how to ask for them. */
export interface GitHost {
  readonly title: string;
  readonly token: string;
  /** What to do when the host refuses the token. */
  readonly tokenFix: string;
  /** The addresses of the API, and of the repository in it. */
  readonly api: string;
  readonly repositoryApi: string;
  urlOf(commit: string): URL;
  statusIn(entry: Json): CommitStatus;
}

const HOSTS = {
  github(env: NodeJS.ProcessEnv): GitHost {
    const api = addressIn(
      env,
      'GITHUB_API_URL',
      'https://api.github.com, or https://HOST/api/v3 for GitHub Enterprise Server',
    );
    const repository = variable(env, ['GITHUB_REPOSITORY'], 'Set it to OWNER/NAME.');
    if (!/^[\w-][\w.-]*\/(?!\.\.?$)[\w.-]+$/.test(repository))
      throw new CliError('GITHUB_REPOSITORY is not OWNER/NAME.');
    const tokenFix = "Set GITHUB_TOKEN to a token that may read commit statuses: in a workflow, 'statuses: read'.";
    const repositoryApi = `${api}/repos/${repository}`;
    return {
      title: 'GitHub',
      api,
      repositoryApi,
      token: tokenIn(env, ['GITHUB_TOKEN', 'GH_TOKEN'], tokenFix),
      tokenFix,
      urlOf: (commit) => new URL(`${repositoryApi}/commits/${commit}/statuses`),
      statusIn: (entry) => statusOf(entry, 'context', textAt(entry, 'state')),
    };
  },
  gitlab(env: NodeJS.ProcessEnv): GitHost {
    const api = addressIn(env, 'CI_API_V4_URL', 'https://gitlab.com/api/v4, or the same on your own host');
    const project = variable(env, ['CI_PROJECT_ID', 'CI_PROJECT_PATH'], "Set it to the project's number.");
    const tokenFix = "Set GITLAB_TOKEN to an access token with the scope 'read_api' or 'api'.";
    const repositoryApi = `${api}/projects/${encodeURIComponent(project)}`;
    return {
      title: 'GitLab',
      api,
      repositoryApi,
      token: tokenIn(env, ['GITLAB_TOKEN'], tokenFix),
      tokenFix,
      // Without `all`, a failure is hidden by the success that follows it.
      urlOf: (commit) => new URL(`${repositoryApi}/repository/commits/${commit}/statuses?all=true`),
      statusIn: (entry) => statusOf(entry, 'name', textAt(entry, 'status')),
    };
  },
};

/**
 * The host of a kind, from the variables that its CI sets. The address has no default, so that the token of a private
 * host cannot go to the public one.
 *
 * @throws CliError for a variable that is missing or wrong. It never holds a variable's value.
 */
export function gitHostOf(kind: string, env: NodeJS.ProcessEnv): GitHost {
  if (kind === 'github' || kind === 'gitlab') return HOSTS[kind](env);
  throw new CliError(`Commit statuses cannot be read from '${kind}'.`, 'Write --commit-statuses github, or gitlab.');
}

function statusOf(entry: Json, nameKey: string, state: string | undefined): CommitStatus {
  const isFailure = state === 'failure' || state === 'failed' || state === 'error';
  return {
    id: numberAt(entry, 'id') ?? 0,
    name: textAt(entry, nameKey) ?? '',
    state: state === 'success' ? state : isFailure ? 'failure' : 'other',
    description: textAt(entry, 'description') ?? '',
    time: Date.parse(textAt(entry, 'created_at') ?? ''),
  };
}

function variable(env: NodeJS.ProcessEnv, names: readonly string[], fix: string): string {
  const value = names.map((name) => env[name]?.trim()).find(Boolean);
  if (value) return value;
  throw new CliError(`--commit-statuses needs the variable ${names.join(' or ')}.`, fix);
}

function tokenIn(env: NodeJS.ProcessEnv, names: readonly string[], fix: string): string {
  const token = variable(env, names, fix);
  // `fetch` would refuse it with a message that quotes it.
  if (/[^!-~]/.test(token)) throw new CliError(`${names.join(' or ')} holds a character that no token has.`, fix);
  return token;
}

function addressIn(env: NodeJS.ProcessEnv, name: string, examples: string): string {
  const fix = `Set it to ${examples}.`;
  const address = variable(env, [name], fix);
  if (/^https?:\/\/[^\s@?#]+$/.test(address) && URL.canParse(address)) return address.replace(/\/+$/, '');
  throw new CliError(`${name} is not an http:// or https:// address with no user and no query.`, fix);
}
