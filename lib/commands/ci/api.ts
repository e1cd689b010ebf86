import { CliError } from '../../base/errors';
import { at, type Json, toText } from '../../base/json';
import { clip } from '../../base/text';
import type { GitHost } from '../evidence/git-hosts';
import { askHost } from '../evidence/host-request';

const PAGE_SIZE = 100;

export interface Answer {
  readonly ok: boolean;
  readonly status: number;
  readonly body: Json | undefined;
  /** What the host says of a refusal. */
  readonly message: string;
}

/** Requests about one repository. None is repeated: the next run of the job starts from what it finds. */
export class Api {
  constructor(
    private readonly host: GitHost,
    /** What to do when the host refuses the token. */
    private readonly rightsFix: string,
  ) {}

  /**
   * `path` starts at the repository, or is a whole address.
   *
   * @throws CliError for a refusal whose status is not `expected`
   */
  async send(method: string, path: string, body?: object, expected: readonly number[] = []): Promise<Answer> {
    const { title, token, repositoryApi } = this.host;
    const url = new URL(path.startsWith('/') ? repositoryApi + path : path);
    const answer = await askHost(url, token, method, body);
    if ('unreachable' in answer)
      throw new CliError(`${title} at ${url.origin} cannot be reached: ${answer.unreachable}.`);

    const { status } = answer;
    const said = at(answer.body, 'message') ?? at(answer.body, 'error') ?? '';
    const message = clip(typeof said === 'object' ? JSON.stringify(said) : toText(said), 300);
    const ok = status >= 200 && status < 300;
    if (ok || expected.includes(status)) return { ok, status, body: answer.body, message };
    throw new CliError(
      `${title} answers ${method} ${url.pathname} with ${status}${message && ` (${message})`}.`,
      [401, 403, 404].includes(status) ? this.rightsFix : undefined,
    );
  }

  /** The first entry of a list that fits, on whichever page. */
  async find(path: string, query: Record<string, string>, fits: (entry: Json) => boolean): Promise<Json | undefined> {
    for (let page = 1; ; page++) {
      const search = new URLSearchParams({ ...query, per_page: String(PAGE_SIZE), page: String(page) });
      const { body } = await this.send('GET', `${path}?${search}`);
      if (!Array.isArray(body)) throw new CliError(`${this.host.title} does not answer GET ${path} with a list.`);
      const found = body.find(fits);
      if (found !== undefined || body.length < PAGE_SIZE) return found;
    }
  }
}

/** @throws CliError with `fix`, if the variable is not set */
export function required(env: NodeJS.ProcessEnv, name: string, fix: string): string {
  const value = env[name]?.trim();
  if (value) return value;
  throw new CliError(`The variable ${name} is not set.`, fix);
}
