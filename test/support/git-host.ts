import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';

export const TOKEN = 'made-up-token-5f1c';

export interface PostedStatus {
  readonly sha: string;
  readonly name: string;
  readonly state: 'success' | 'failure' | 'pending';
  readonly description: string;
  readonly time: number;
}

export interface Answer {
  readonly status: number;
  readonly headers?: Record<string, string>;
  readonly body?: unknown;
}

export type HostKind = 'github' | 'gitlab';

const PATHS: readonly (readonly [HostKind, RegExp])[] = [
  ['github', /^\/api\/v3\/repos\/acme\/deploy\/(?:commits\/(\w+)\/statuses|statuses\/(\w+))$/],
  ['gitlab', /^\/api\/v4\/projects\/(?:7|acme%2Fdeploy)\/(?:repository\/commits\/(\w+)\/statuses|statuses\/(\w+))$/],
];

/**
 * The commit statuses of the repository `acme/deploy` on loopback, in the APIs of GitHub Enterprise Server and of
 * GitLab. Flux's notification-controller can post to it. Each host has statuses of its own.
 */
export async function startGitHost() {
  const statuses: Record<HostKind, PostedStatus[]> = { github: [], gitlab: [] };
  const requests: { method: string; url: string; agent: string }[] = [];
  /** Given first, one for each request. */
  const interruptions: Answer[] = [];

  const answer = async (request: IncomingMessage): Promise<Answer> => {
    const { method = '', headers } = request;
    const url = new URL(request.url ?? '', origin);
    requests.push({ method, url: url.pathname + url.search, agent: headers['user-agent'] ?? '' });
    const interruption = interruptions.shift();
    if (interruption) return interruption;
    if (headers.authorization !== `Bearer ${TOKEN}` && headers['private-token'] !== TOKEN)
      return { status: 401, body: { message: 'Bad credentials' } };

    const [kind, path] = PATHS.find(([, pattern]) => pattern.test(url.pathname)) ?? [];
    const [, listed, posted] = path?.exec(url.pathname) ?? [];
    if (kind && listed && method === 'GET') return list(kind, listed, url);
    if (!kind || !posted || method !== 'POST') return { status: 404, body: { message: 'Not Found' } };

    const { state, context, name = context, description } = JSON.parse(await text(request));
    if (!['success', 'pending', kind === 'github' ? 'failure' : 'failed'].includes(state))
      return { status: 422, body: { message: 'Validation Failed' } };
    const status = { sha: posted, name, state: state === 'failed' ? 'failure' : state, description, time: Date.now() };
    return { status: 201, body: shown(kind, status, statuses[kind].push(status)) };
  };

  const list = (kind: HostKind, sha: string, url: URL): Answer => {
    const query = (key: string) => url.searchParams.get(key);
    let found = statuses[kind].map((status, i) => ({ status, id: i + 1 })).filter(({ status }) => status.sha === sha);
    if (kind === 'github') found.reverse();
    else {
      if (query('name')) found = found.filter(({ status }) => status.name === query('name'));
      const latest = new Map(found.map((one) => [one.status.name, one]));
      if (query('all') !== 'true') found = [...latest.values()];
    }
    const size = Math.min(100, Number(query('per_page') ?? (kind === 'github' ? 30 : 20)));
    const page = Number(query('page') ?? 1);
    url.searchParams.set('page', String(page + 1));
    return {
      status: 200,
      headers: found.length > page * size ? { link: `<${url}>; rel="next"` } : {},
      body: found.slice((page - 1) * size, page * size).map(({ status, id }) => shown(kind, status, id)),
    };
  };

  const server = createServer(async (request: IncomingMessage, response: ServerResponse) => {
    const { status, headers, body } = await answer(request);
    response.writeHead(status, { 'content-type': 'application/json', ...headers });
    response.end(typeof body === 'string' ? body : JSON.stringify(body ?? {}));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return {
    /** For Flux's Provider. */
    address: `${origin}/acme/deploy`,
    /** What each host's CI sets, and a token. */
    env: {
      GITHUB_API_URL: `${origin}/api/v3`,
      GITHUB_REPOSITORY: 'acme/deploy',
      GITHUB_TOKEN: TOKEN,
      CI_API_V4_URL: `${origin}/api/v4`,
      CI_PROJECT_ID: '7',
      GITLAB_TOKEN: TOKEN,
    },
    statuses,
    requests,
    interruptions,
    stop: () => server.close().closeAllConnections(),
  };
}

export type MockGitHost = Awaited<ReturnType<typeof startGitHost>>;

function shown(kind: HostKind, { sha, name, state, description, time }: PostedStatus, id: number): object {
  const created = new Date(time).toISOString();
  return kind === 'github'
    ? { id, context: name, state, description, created_at: `${created.slice(0, 19)}Z` }
    : { id, sha, name, status: state === 'failure' ? 'failed' : state, description, created_at: created };
}
