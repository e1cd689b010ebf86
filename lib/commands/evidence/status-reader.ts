import { setTimeout as sleep } from 'node:timers/promises';
import { CliError } from '../../base/errors';
import { type Json, textAt } from '../../base/json';
import { append, entryIn } from '../../base/maps';
import { clip } from '../../base/text';
import type { CommitStatus, GitHost } from './git-hosts';
import { askHost } from './host-request';

/** A commit's statuses by name, each list with the oldest first. */
export type StatusesByName = ReadonlyMap<string, readonly CommitStatus[]>;

const PAGE_SIZE = 100;
const MAX_PAGES = 200;
const TRIES = 3;
/** A rate limit that ends later than this is left to the next run. */
const MAX_WAIT_MS = 60_000;

/**
 * Reads each commit's statuses once, for all charts and environments. It makes one request at a time, as GitHub asks,
 * and none after the first that has failed for good.
 */
export class StatusReader {
  private readonly commits = new Map<string, Promise<StatusesByName>>();
  private queue: Promise<unknown> = Promise.resolve();

  constructor(readonly host: GitHost) {}

  /** @throws CliError if the host does not answer */
  statusesOf(commit: string): Promise<StatusesByName> {
    return entryIn(this.commits, commit, () => {
      const read = this.queue.then(() => this.read(commit));
      this.queue = read;
      return read;
    });
  }

  private async read(commit: string): Promise<StatusesByName> {
    // A status that is posted between two pages moves the others, so one can come twice.
    const byId = new Map<number, CommitStatus>();
    for (let page = 1, hasNext = true; hasNext; page++) {
      if (page > MAX_PAGES)
        throw this.failure(`has more than ${MAX_PAGES} pages of statuses for ${commit}`, 'Push any commit.');
      // The address of the next page is not taken from the answer, so that the token can go nowhere else.
      const url = this.host.urlOf(commit);
      url.searchParams.set('per_page', String(PAGE_SIZE));
      url.searchParams.set('page', String(page));
      const answer = await this.get(url);
      for (const status of answer.entries.map(this.host.statusIn)) byId.set(status.id, status);
      hasNext = answer.hasNext;
    }
    const byName = new Map<string, CommitStatus[]>();
    const dated = [...byId.values()].filter(({ time }) => !Number.isNaN(time));
    for (const status of dated.sort((a, b) => a.id - b.id)) append(byName, status.name, status);
    return byName;
  }

  private async get(url: URL): Promise<{ entries: Json[]; hasNext: boolean }> {
    for (let tries = 1; ; tries++) {
      const answer = await askHost(url, this.host.token);
      if ('unreachable' in answer) {
        if (tries === TRIES) throw this.failure(`at ${url.origin} cannot be reached: ${answer.unreachable}`);
        await sleep(250 * tries);
        continue;
      }
      const { status, headers, body } = answer;
      if (status === 200 && Array.isArray(body))
        return { entries: body, hasNext: /rel="next"/.test(headers.get('link') ?? '') };
      const said = clip(textAt(body, 'message') ?? textAt(body, 'error') ?? '', 200);
      // A commit that is not pushed yet has no status.
      if ((status === 404 || status === 422) && /\b(commit|ref)\b/i.test(said)) return { entries: [], hasNext: false };

      const limitedFor = rateLimitIn(status, headers, said);
      const waitMs = limitedFor ?? (status >= 500 ? 250 * tries : Infinity);
      if (tries < TRIES && waitMs <= MAX_WAIT_MS) await sleep(waitMs);
      else if (limitedFor === undefined) throw this.refusal(status, said);
      else {
        const fix = 'Run this less often, or with a token that has a higher limit.';
        throw this.failure(`limits this token's requests for another ${Math.ceil(limitedFor / 1000)} seconds`, fix);
      }
    }
  }

  private refusal(status: number, said: string): CliError {
    const what = `answers ${status}${said && ` (${said})`}`;
    if (status >= 500) return this.failure(what);
    if (status >= 400) return this.failure(what, `Check the repository's name. ${this.host.tokenFix}`);
    const why = status >= 300 ? 'a redirect, which is not followed' : 'not with a list of statuses';
    return this.failure(`${what}, ${why}`, "Check the API's address and the repository's name.");
  }

  private failure(what: string, fix?: string): CliError {
    return new CliError(`${this.host.title} ${what}.`, fix);
  }
}

/** For how many milliseconds requests are limited, if that is what an answer says. */
function rateLimitIn(status: number, headers: Headers, said: string): number | undefined {
  if (status !== 403 && status !== 429) return undefined;
  const after = Number.parseFloat(headers.get('retry-after') ?? '');
  if (after >= 0) return after * 1000;
  const reset = Number(headers.get('x-ratelimit-reset'));
  if (headers.get('x-ratelimit-remaining') === '0' && reset > 0) return Math.max(1000, reset * 1000 - Date.now());
  return status === 429 || /rate limit/i.test(said) ? MAX_WAIT_MS : undefined;
}
