import { readFileSync } from 'node:fs';
import { CliError, messageOf } from '../../base/errors';
import { at, type Json, numberAt, textAt } from '../../base/json';
import { gitHostOf } from '../evidence/git-hosts';
import { Api, required } from './api';
import type { ChangeRequest, CiJob, Host } from './host';

const IN_ACTIONS = 'Run this in GitHub Actions.';
const RIGHTS =
  "Give the job the permissions that 'rollouts init' writes. To open pull requests, also turn on 'Allow GitHub " +
  "Actions to create and approve pull requests' under Settings > Actions > General.";

export function githubJob(env: NodeJS.ProcessEnv): CiJob {
  const host = (): Host => githubHost(env);
  return {
    kind: 'github',
    reviewed() {
      const request = env.GITHUB_EVENT_NAME === 'pull_request' ? at(readEvent(env), 'pull_request') : undefined;
      const number = numberAt(request, 'number');
      if (number === undefined) throw new CliError('This job is not for a pull request.', "Run it on 'pull_request'.");
      // The checkout is a merge into the branch as it is now. The event's `base.sha` can be older, and a comparison
      // with that would show other people's changes too.
      const isFromFork = textAt(request, 'head', 'repo', 'full_name') !== env.GITHUB_REPOSITORY;
      return { number, base: 'HEAD^1', isFromFork };
    },
    branch() {
      const [, branch] = /^refs\/heads\/(.+)$/.exec(env.GITHUB_REF ?? '') ?? [];
      if (branch) return branch;
      throw new CliError('This job is not for a branch.', 'Run it on a push to the default branch, or on a schedule.');
    },
    commenter: () => (env.GITHUB_TOKEN ? host() : undefined),
    host,
  };
}

function readEvent(env: NodeJS.ProcessEnv): Json {
  const file = required(env, 'GITHUB_EVENT_PATH', IN_ACTIONS);
  try {
    return JSON.parse(readFileSync(file, 'utf8'));
  } catch (error) {
    throw new CliError(`The job's event cannot be read: ${messageOf(error)}.`, IN_ACTIONS);
  }
}

function githubHost(env: NodeJS.ProcessEnv): Host {
  required(env, 'GITHUB_TOKEN', "Set it to 'github.token' in the step's env.");
  const access = gitHostOf('github', env);
  const api = new Api(access, RIGHTS);
  const repository = required(env, 'GITHUB_REPOSITORY', IN_ACTIONS);
  const requestIn = (entry: Json | undefined): ChangeRequest => ({
    number: numberAt(entry, 'number') ?? 0,
    url: textAt(entry, 'html_url') ?? '',
  });

  return {
    remote: {
      url: `${required(env, 'GITHUB_SERVER_URL', IN_ACTIONS)}/${repository}.git`,
      user: 'x-access-token',
      token: access.token,
    },
    author: { name: 'github-actions[bot]', email: '41898282+github-actions[bot]@users.noreply.github.com' },

    async comment(number, marker, body) {
      // All workflows comment as one bot, so only the marker tells ours from theirs. A person could copy the marker.
      const isOurs = (one: Json): boolean =>
        textAt(one, 'user', 'type') === 'Bot' && textAt(one, 'body')?.startsWith(marker) === true;
      const id = numberAt(await api.find(`/issues/${number}/comments`, {}, isOurs), 'id');
      if (id === undefined) await api.send('POST', `/issues/${number}/comments`, { body });
      else await api.send('PATCH', `/issues/comments/${id}`, { body });
    },
    async find(branch, target) {
      const query = { state: 'open', base: target, head: `${repository.split('/')[0]}:${branch}` };
      const found = await api.find('/pulls', query, (one) => textAt(one, 'head', 'repo', 'full_name') === repository);
      return found === undefined ? undefined : requestIn(found);
    },
    async open(branch, target, text) {
      return requestIn((await api.send('POST', '/pulls', { ...text, head: branch, base: target })).body);
    },
    async edit({ number }, text) {
      await api.send('PATCH', `/pulls/${number}`, text);
    },
    async close({ number }) {
      await api.send('PATCH', `/pulls/${number}`, { state: 'closed' });
    },
    async setStatus(sha, { name, state, description }) {
      await api.send('POST', `/statuses/${sha}`, { context: name, state, description });
    },
    async mergeabilityOf({ number }) {
      const { body } = await api.send('GET', `/pulls/${number}`);
      const state = textAt(body, 'mergeable_state') ?? 'unknown';
      const isOutdated = ['behind', 'dirty'].includes(state);
      return {
        sha: textAt(body, 'head', 'sha') ?? '',
        state: state === 'unknown' ? 'checking' : isOutdated ? 'outdated' : 'known',
      };
    },
    async merge({ number }, sha) {
      const refusals: string[] = [];
      // A repository can forbid any two of these, and each gives the branch one commit.
      for (const method of ['squash', 'rebase', 'merge']) {
        const { ok, message } = await api.send(
          'PUT',
          `/pulls/${number}/merge`,
          { sha, merge_method: method },
          [405, 409],
        );
        if (ok) return { ok };
        refusals.push(message);
      }
      return { ok: false, reason: [...new Set(refusals)].join(' ') };
    },
  };
}
