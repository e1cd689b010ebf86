import { CliError } from '../../base/errors';
import { type Json, numberAt, textAt } from '../../base/json';
import { gitHostOf } from '../evidence/git-hosts';
import { Api, required } from './api';
import type { ChangeRequest, CiJob, Host } from './host';

const IN_GITLAB = 'Run this in GitLab CI.';
const RIGHTS =
  "Add GITLAB_TOKEN as a protected variable: an access token with the scopes 'api' and 'write_repository', whose " +
  'role may merge into the default branch.';
const COMMENT_RIGHTS = "Set ROLLOUTS_COMMENT_TOKEN to an access token with the scope 'api' and the role Reporter.";

const CHECKING = ['unchecked', 'checking', 'preparing', 'approvals_syncing', 'ci_still_running'];

export function gitlabJob(env: NodeJS.ProcessEnv): CiJob {
  return {
    kind: 'gitlab',
    reviewed() {
      const fix = 'Run this job in the pipeline of a merge request.';
      // A pipeline for merged results has a merge checked out. Any other has the branch itself.
      const isMerge = ['merged_result', 'merge_train'].includes(env.CI_MERGE_REQUEST_EVENT_TYPE ?? '');
      return {
        number: Number(required(env, 'CI_MERGE_REQUEST_IID', fix)),
        base: isMerge ? 'HEAD^1' : required(env, 'CI_MERGE_REQUEST_DIFF_BASE_SHA', fix),
        isFromFork: env.CI_MERGE_REQUEST_PROJECT_ID !== env.CI_PROJECT_ID,
      };
    },
    branch: () => required(env, 'CI_COMMIT_BRANCH', 'Run this job on the default branch.'),
    commenter() {
      const token = env.ROLLOUTS_COMMENT_TOKEN || env.GITLAB_TOKEN;
      return token ? gitlabHost({ ...env, GITLAB_TOKEN: token }, COMMENT_RIGHTS) : undefined;
    },
    host: () => gitlabHost(env, RIGHTS),
  };
}

/** GitLab takes a line that starts with '/' for a command, such as `/merge`. */
function inert(markdown: string): string {
  return markdown.replace(/^\//gm, ' /');
}

function gitlabHost(env: NodeJS.ProcessEnv, rightsFix: string): Host {
  required(env, 'GITLAB_TOKEN', rightsFix);
  const access = gitHostOf('gitlab', env);
  const api = new Api(access, rightsFix);
  const requestIn = (entry: Json | undefined): ChangeRequest => ({
    number: numberAt(entry, 'iid') ?? 0,
    url: textAt(entry, 'web_url') ?? '',
  });
  const mergeabilityOf = async ({ number }: ChangeRequest): Promise<{ sha: string; status: string }> => {
    const { body } = await api.send('GET', `/merge_requests/${number}`);
    return { sha: textAt(body, 'sha') ?? '', status: textAt(body, 'detailed_merge_status') ?? '' };
  };

  return {
    remote: { url: `${required(env, 'CI_PROJECT_URL', IN_GITLAB)}.git`, user: 'oauth2', token: access.token },
    author: { name: 'rollouts', email: `rollouts@noreply.${required(env, 'CI_SERVER_HOST', IN_GITLAB)}` },

    async comment(number, marker, body) {
      const user = numberAt((await api.send('GET', `${access.api}/user`)).body, 'id');
      const isOurs = (one: Json): boolean =>
        numberAt(one, 'author', 'id') === user && textAt(one, 'body')?.startsWith(marker) === true;
      const notes = `/merge_requests/${number}/notes`;
      const id = numberAt(await api.find(notes, {}, isOurs), 'id');
      await api.send(id === undefined ? 'POST' : 'PUT', id === undefined ? notes : `${notes}/${id}`, {
        body: inert(body),
      });
    },
    async find(branch, target) {
      const query = { state: 'opened', source_branch: branch, target_branch: target };
      const isOwn = (one: Json): boolean => numberAt(one, 'source_project_id') === numberAt(one, 'target_project_id');
      const found = await api.find('/merge_requests', query, isOwn);
      return found === undefined ? undefined : requestIn(found);
    },
    async open(branch, target, { title, body }) {
      const fields = { source_branch: branch, target_branch: target, title, description: inert(body) };
      return requestIn((await api.send('POST', '/merge_requests', fields)).body);
    },
    async edit({ number }, { title, body }) {
      await api.send('PUT', `/merge_requests/${number}`, { title, description: inert(body) });
    },
    async close({ number }) {
      await api.send('PUT', `/merge_requests/${number}`, { state_event: 'close' });
    },
    async setStatus(sha, { name, state, description }) {
      // With no `ref`, the status joins the commit's newest pipeline, which is the one that the request waits for.
      const fields = { name, state: state === 'failure' ? 'failed' : state, description };
      const { ok, message } = await api.send('POST', `/statuses/${sha}`, fields, [400]);
      // GitLab refuses to make a status pending that already is.
      if (!ok && !(state === 'pending' && message.includes('Cannot transition')))
        throw new CliError(`GitLab refuses the status of ${sha}: ${message}.`);
    },
    async mergeabilityOf(request) {
      const { sha, status } = await mergeabilityOf(request);
      const isOutdated = ['need_rebase', 'conflict'].includes(status);
      return { sha, state: CHECKING.includes(status) ? 'checking' : isOutdated ? 'outdated' : 'known' };
    },
    async merge(request, sha) {
      const { ok, status } = await api.send(
        'PUT',
        `/merge_requests/${request.number}/merge`,
        { sha },
        [401, 405, 406, 409, 422],
      );
      if (ok) return { ok };
      if (status === 401) return { ok, reason: 'The token may not merge into this branch.' };
      return { ok, reason: `Its merge status is '${(await mergeabilityOf(request)).status}'.` };
    },
  };
}
