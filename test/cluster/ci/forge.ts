import { spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { createServer, type IncomingMessage } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import { tempFolder } from '../../support/app';
import { git } from '../../support/git';
import { type Answer, type HostKind, startGitHost, TOKEN } from '../../support/git-host';

/** The user that the token belongs to. On GitHub, all workflows are this one. */
export const BOT = 1;

export interface Request {
  readonly number: number;
  readonly branch: string;
  readonly isFromFork?: boolean;
  title: string;
  body: string;
  state: 'open' | 'closed' | 'merged';
  isApproved?: boolean;
}

/**
 * The repository `acme/deploy` on loopback: real Git over HTTP, and the part of GitHub's or GitLab's API that our jobs
 * use. While `main` is protected it takes no push, and a request needs the status `check`, and perhaps an approval.
 */
export class Forge {
  readonly root = tempFolder();
  readonly bare = join(this.root, 'acme/deploy.git');
  readonly requests: Request[] = [];
  readonly comments: { id: number; number: number; author: number; body: string }[] = [];
  needsApproval = false;
  origin = '';
  statuses: Awaited<ReturnType<typeof startGitHost>>;

  constructor(
    readonly kind: HostKind,
    private readonly check: string,
  ) {
    mkdirSync(this.bare, { recursive: true });
    git(this.bare, 'init', '--bare');
    git(this.bare, 'config', 'http.receivepack', 'true');
  }

  async start() {
    this.statuses = await startGitHost();
    const server = createServer(async (request, response) => {
      const { status, headers, body } = await this.answer(request, await buffer(request));
      response.writeHead(status, headers).end(Buffer.isBuffer(body) ? body : JSON.stringify(body ?? {}));
    });
    await once(server.listen(0, '127.0.0.1'), 'listening');
    this.origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
    onTestFinished(() => {
      server.close().closeAllConnections();
      this.statuses.stop();
    });
    return this;
  }

  /** Only what comes over HTTP is refused, so that a test can push as an administrator. */
  protect(isProtected = true) {
    const hook = join(this.bare, 'hooks/update');
    mkdirSync(join(this.bare, 'hooks'), { recursive: true });
    if (!isProtected) return rmSync(hook);
    writeFileSync(hook, '#!/bin/sh\ntest "$1" != refs/heads/main || test -z "$REQUEST_METHOD"\n', { mode: 0o755 });
  }

  shaOf(branch: string) {
    return git(this.bare, 'rev-parse', branch);
  }

  add(branch: string, fields: Partial<Request> = {}) {
    const request: Request = {
      number: this.requests.length + 1,
      branch,
      title: '',
      body: '',
      state: 'open',
      ...fields,
    };
    this.requests.push(request);
    return request;
  }

  checkOf({ branch }: Request) {
    const sha = this.shaOf(branch);
    return this.statuses.statuses[this.kind].findLast((one) => one.sha === sha && one.name === this.check)?.state;
  }

  /** A merge commit of a branch into `main`, which no branch has yet. */
  mergeOf(branch: string) {
    const tree = git(this.bare, 'merge-tree', '--write-tree', 'main', branch);
    return git(this.bare, 'commit-tree', tree, '-p', 'main', '-p', branch, '-m', `Merge ${branch}`);
  }

  merge(request: Request) {
    git(this.bare, 'update-ref', 'refs/heads/main', this.mergeOf(request.branch));
    request.state = 'merged';
  }

  private async answer(request: IncomingMessage, input: Buffer): Promise<Answer> {
    const { method, headers } = request;
    const url = new URL(request.url, this.origin);
    if (url.pathname.startsWith('/acme/deploy.git/')) return this.serveGit(request, url, input);
    if (url.pathname.includes('/statuses')) {
      const forwarded = {
        method,
        headers: { authorization: headers.authorization },
        body: method === 'GET' ? undefined : input,
      };
      const answer = await fetch(new URL(request.url, this.statuses.address), forwarded);
      return { status: answer.status, body: await answer.json() };
    }
    if (headers.authorization !== `Bearer ${TOKEN}`) return { status: 401, body: { message: 'Bad credentials' } };
    if (url.pathname === '/api/v4/user') return { status: 200, body: { id: BOT } };
    const prefix = this.kind === 'github' ? '/api/v3/repos/acme/deploy/' : '/api/v4/projects/7/';
    const path = url.pathname.startsWith(prefix) ? url.pathname.slice(prefix.length) : '';
    const [first, last] = path.match(/\d+/g)?.map(Number) ?? [];
    const fields = input.length > 0 ? JSON.parse(input.toString()) : Object.fromEntries(url.searchParams);
    const route = this[this.kind](this.requests[first - 1], fields, last ?? first)[
      `${method} ${path.replace(/\d+/g, 'N')}`
    ];
    const body = route?.();
    return { status: body?.refused ?? (route ? 200 : 404), body };
  }

  private github(request: Request, fields, id: number) {
    const shown = ({ number, isFromFork, branch }: Request) => ({
      number,
      html_url: `${this.origin}/pull/${number}`,
      mergeable_state: 'blocked',
      head: {
        sha: isFromFork ? '' : this.shaOf(branch),
        repo: { full_name: isFromFork ? 'acme/fork' : 'acme/deploy' },
      },
    });
    const { title, body } = fields;
    return {
      'GET issues/N/comments': () =>
        this.pageOf(request, fields).map((one) => ({ ...one, user: { type: one.author === BOT ? 'Bot' : 'User' } })),
      'POST issues/N/comments': () => this.addComment(request, body),
      'PATCH issues/comments/N': () => Object.assign(this.comments[id - 1], { body }),
      'GET pulls': () => this.openFrom(fields.head.replace('acme:', '')).map(shown),
      'POST pulls': () => shown(this.add(fields.head, { title, body })),
      'GET pulls/N': () => shown(request),
      'PATCH pulls/N': () => shown(Object.assign(request, fields)),
      'PUT pulls/N/merge': () =>
        fields.merge_method === 'merge'
          ? this.tryToMerge(request, fields.sha)
          : { refused: 405, message: 'Not allowed.' },
    };
  }

  private gitlab(request: Request, fields, id: number) {
    const shown = ({ number, isFromFork, branch }: Request) => ({
      iid: number,
      web_url: `${this.origin}/merge_requests/${number}`,
      sha: isFromFork ? '' : this.shaOf(branch),
      detailed_merge_status: 'not_approved',
      source_project_id: isFromFork ? 8 : 7,
      target_project_id: 7,
    });
    const text = { title: fields.title, body: fields.description };
    return {
      'GET merge_requests/N/notes': () =>
        this.pageOf(request, fields).map((one) => ({ ...one, author: { id: one.author } })),
      'POST merge_requests/N/notes': () => this.addComment(request, fields.body),
      'PUT merge_requests/N/notes/N': () => Object.assign(this.comments[id - 1], { body: fields.body }),
      'GET merge_requests': () => this.openFrom(fields.source_branch).map(shown),
      'POST merge_requests': () => shown(this.add(fields.source_branch, text)),
      'GET merge_requests/N': () => shown(request),
      'PUT merge_requests/N': () =>
        shown(Object.assign(request, fields.state_event === 'close' ? { state: 'closed' } : text)),
      'PUT merge_requests/N/merge': () => this.tryToMerge(request, fields.sha),
    };
  }

  private openFrom(branch: string) {
    return this.requests.filter((one) => one.branch === branch && one.state === 'open');
  }

  private pageOf({ number }: Request, { page, per_page: size }) {
    return this.comments.filter((one) => one.number === number).slice((page - 1) * size, page * size);
  }

  addComment({ number }: Request, body: string, author = BOT) {
    this.comments.push({ id: this.comments.length + 1, number, author, body });
    return {};
  }

  private tryToMerge(request: Request, sha: string) {
    if (sha !== this.shaOf(request.branch)) return { refused: 409, message: 'Head branch was modified.' };
    if (this.checkOf(request) !== 'success') return { refused: 405, message: 'A required check is missing.' };
    if (this.needsApproval && !request.isApproved) return { refused: 405, message: 'A review is required.' };
    this.merge(request);
    return {};
  }

  private serveGit({ method, headers }: IncomingMessage, url: URL, input: Buffer): Answer {
    const password = Buffer.from(headers.authorization?.split(' ')[1] ?? '', 'base64').toString();
    if (!password.endsWith(`:${TOKEN}`)) return { status: 401 };
    const env = {
      PATH: process.env.PATH,
      GIT_PROJECT_ROOT: this.root,
      GIT_HTTP_EXPORT_ALL: '1',
      REQUEST_METHOD: method,
      PATH_INFO: url.pathname,
      QUERY_STRING: url.search.slice(1),
      CONTENT_TYPE: headers['content-type'],
      HTTP_CONTENT_ENCODING: headers['content-encoding'],
    };
    const { stdout } = spawnSync('git', ['http-backend'], { env, input, maxBuffer: Infinity });
    const end = stdout.indexOf('\r\n\r\n');
    const lines = stdout.subarray(0, end).toString().split('\r\n');
    return {
      status: 200,
      headers: Object.fromEntries(lines.map((line) => line.split(': '))),
      body: stdout.subarray(end + 4),
    };
  }
}
