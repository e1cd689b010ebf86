import { realpathSync } from 'node:fs';
import { relative, sep } from 'node:path';
import { CliError } from '../../base/errors';
import { runProgram } from '../../sources/programs/run';
import type { Commit } from './release';

/** A file that a commit has added, changed or deleted. */
export interface FileChange {
  readonly path: string;
  /** The id of its content before the commit. */
  readonly before: string | undefined;
  readonly isDeleted: boolean;
}

const FIRST_PAGE = 64;

/** The first-parent line of a checkout, read as far back as it is asked for. Position 0 is HEAD. */
export class GitLog {
  private readonly commits: Commit[] = [];
  private readonly changes: FileChange[][] = [];
  private readonly texts = new Map<string, string>();
  private isComplete = false;
  private readonly top: string;
  private readonly head: string;
  private readonly paths: readonly string[];

  /** `watched` are the absolute paths whose changes matter. They need not exist. */
  constructor(
    private readonly folder: string,
    watched: readonly string[],
    private readonly env: NodeJS.ProcessEnv,
  ) {
    const found = runProgram('git', ['rev-parse', '--is-shallow-repository', '--show-toplevel', 'HEAD^{commit}'], {
      cwd: folder,
      env,
    });
    if (!found.ok) {
      const why = found.cause === 'not-installed' ? 'git is not installed' : found.reason.split('\n')[0];
      throw new CliError(
        `The history of the output cannot be read: ${why}`,
        'Run this in a Git repository in which the output is committed.',
      );
    }
    const [isShallow, top = '', head = ''] = found.stdout.toString().split(/\r?\n/);
    if (isShallow === 'true') {
      throw new CliError(
        'This is a shallow clone, and earlier versions of the charts are read from the history.',
        "Run 'git fetch --unshallow'. In GitHub Actions set 'fetch-depth: 0', and in GitLab CI 'GIT_DEPTH: 0'.",
      );
    }
    this.top = realpathSync(top);
    this.head = head;
    this.paths = watched.map((path) => this.pathOf(path));
  }

  /** An absolute path as Git names it. */
  pathOf(path: string): string {
    const real = path.replace(this.folder, () => realpathSync(this.folder));
    return relative(this.top, real).split(sep).join('/');
  }

  commitAt(position: number): Commit | undefined {
    while (position >= this.commits.length && !this.isComplete) this.readPage();
    return this.commits[position];
  }

  /** What the commit has changed in the watched paths. */
  changesAt(position: number): readonly FileChange[] {
    return (this.commitAt(position) && this.changes[position]) ?? [];
  }

  /** The id of each watched file at HEAD, by its path. */
  filesAtHead(): Map<string, string> {
    const listed = this.git(['ls-tree', '-r', '-z', this.head, '--', ...this.paths]).toString();
    return new Map([...listed.matchAll(/\d+ blob (\w+)\t([^\0]*)\0/g)].map(([, id = '', path = '']) => [path, id]));
  }

  /** Reads those that are not known yet in one call, and gives a way to look each up. Line ends become LF. */
  read(ids: Iterable<string>): (id: string) => string {
    const missing = [...new Set(ids)].filter((id) => !this.texts.has(id));
    const blobs = missing.length > 0 ? this.git(['cat-file', '--batch'], `${missing.join('\n')}\n`) : Buffer.of();
    let offset = 0;
    for (const id of missing) {
      const start = blobs.indexOf('\n', offset) + 1;
      const size = Number(blobs.toString('latin1', offset, start).split(' ')[2]);
      if (Number.isNaN(size)) throw unreadable(`the object ${id} is missing`);
      this.texts.set(id, blobs.toString('utf8', start, start + size).replaceAll('\r\n', '\n'));
      offset = start + size + 1;
    }
    return (id) => this.texts.get(id) ?? '';
  }

  private readPage(): void {
    const last = this.commits.at(-1)?.sha;
    const size = Math.max(FIRST_PAGE, this.commits.length);
    const range = last ? ['--skip=1', last] : [this.head];
    const listed = this.git([
      'rev-list',
      '--first-parent',
      `--max-count=${size}`,
      '--format=%P%x00%ct%x00%an%x00%s',
      ...range,
      '--',
    ]);
    const page = [...listed.toString().matchAll(/^commit (\w+)\n(\w*)[^\0]*\0(\d+)\0([^\0]*)\0([^\n]*)/gm)];
    this.isComplete = page.length < size;

    const pairs = page.map(([, sha, parent]) => `${sha}${parent && ` ${parent}`}\n`).join('');
    const options = ['--stdin', '--root', '-r', '-z', '--raw', '--no-renames', '--no-abbrev'];
    const fields = this.git(['diff-tree', ...options, '--', ...this.paths], pairs)
      .toString()
      .split('\0');
    const byCommit = new Map<string, FileChange[]>();
    for (let i = 0, current: FileChange[] = []; i < fields.length; i++) {
      const [, before = '', status] = /^:\d+ \d+ (\w+) \w+ (\w)/.exec(fields[i] ?? '') ?? [];
      if (status)
        current.push({
          path: fields[++i] ?? '',
          before: status === 'A' ? undefined : before,
          isDeleted: status === 'D',
        });
      else {
        current = [];
        byCommit.set(fields[i] ?? '', current);
      }
    }
    for (const [, sha = '', , time, author = '', subject = ''] of page) {
      this.commits.push({ sha, time: Number(time) * 1000, author, subject });
      this.changes.push(byCommit.get(sha) ?? []);
    }
  }

  private git(args: readonly string[], input?: string): Buffer {
    const result = runProgram('git', ['--literal-pathspecs', ...args], { cwd: this.top, env: this.env, input });
    if (result.ok) return result.stdout;
    throw unreadable(result.reason);
  }
}

function unreadable(reason: string): CliError {
  return new CliError(
    `git cannot read the history: ${reason}`,
    'Fetch the whole history, or clone the repository again.',
  );
}
