import { execFile, spawn } from 'node:child_process';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { promisify } from 'node:util';
import { listen } from '../../cluster/harness/processes';

/** A checkout, and its origin, which is served over HTTP on loopback. */
export interface GitRemote {
  readonly url: string;
  readonly checkout: string;
  /** Runs git in the checkout, and gives its output. */
  git(...args: string[]): Promise<string>;
  stop(): void;
}

// The user's own settings, such as signing and hooks, stay out of it.
const ENV = { PATH: process.env.PATH, GIT_CONFIG_GLOBAL: '/dev/null', GIT_CONFIG_NOSYSTEM: '1' };
const AUTHOR = ['-c', 'user.name=test', '-c', 'user.email=test@example.invalid'];

export async function startGit(folder: string): Promise<GitRemote> {
  const run = async (cwd: string, args: readonly string[]): Promise<string> =>
    (await promisify(execFile)('git', [...AUTHOR, ...args], { cwd, env: ENV, maxBuffer: 2 ** 28 })).stdout.trimEnd();
  await run(folder, ['init', '--bare', '--initial-branch=main', 'origin.git']);
  await run(folder, ['clone', 'origin.git', 'checkout']);

  const server = createServer(async (request, response) => {
    const { pathname, search } = new URL(request.url ?? '', 'http://127.0.0.1');
    const backend = spawn('git', ['http-backend'], {
      env: {
        ...ENV,
        GIT_PROJECT_ROOT: folder,
        GIT_HTTP_EXPORT_ALL: '1',
        // Git takes a push only from a named user, and image automation pushes.
        REMOTE_USER: 'flux',
        PATH_INFO: pathname,
        QUERY_STRING: search.slice(1),
        REQUEST_METHOD: request.method,
        CONTENT_TYPE: request.headers['content-type'],
        HTTP_CONTENT_ENCODING: request.headers['content-encoding'],
      },
    });
    request.pipe(backend.stdin).on('error', () => response.destroy());
    const answer = await buffer(backend.stdout);
    const end = answer.indexOf('\r\n\r\n');
    if (end < 0) return void response.writeHead(500).end();
    const lines = answer.subarray(0, end).toString().split('\r\n');
    const { Status = '200', ...headers } = Object.fromEntries(lines.map((line) => line.split(': ')));
    response.writeHead(Number.parseInt(Status, 10), headers).end(answer.subarray(end + 4));
  });
  const checkout = join(folder, 'checkout');
  return {
    url: `http://127.0.0.1:${await listen(server)}/origin.git`,
    checkout,
    git: (...args) => run(checkout, args),
    stop: () => server.close().closeAllConnections(),
  };
}
