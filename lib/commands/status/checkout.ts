import { spawnSync } from 'node:child_process';
import { CliError } from '../../base/errors';

/**
 * How a revision of Flux's relates to this checkout, for one chart.
 * - `earlier`: it does not include the checkout's output, or nothing is known of it.
 * - `current`: it does, and has not changed the chart since.
 * - `later`: it does, and has changed the chart again.
 */
export type Place = 'earlier' | 'current' | 'later';

export type PlaceOf = (revision: string | undefined, chart: string) => Place;

/** A revision that could not be fetched is tried again after this long. */
const REFETCH_MS = 30_000;

/** For a source whose revisions are no commits of this repository. */
export function byRevision(wanted: string): PlaceOf {
  return (revision = '') => {
    const isHash = /^[0-9a-f]{7,}$/.test(wanted) && (revision.split(':').at(-1) ?? '').startsWith(wanted);
    return isHash || revision === wanted || revision.split('@').includes(wanted) ? 'current' : 'earlier';
  };
}

/**
 * Asks Git about the tree in `root`. A commit that the checkout lacks is fetched, which moves no branch.
 * A change to one of the `stamps`, given by their paths in the tree, is a change to another chart.
 *
 * @throws CliError if no commit holds that tree as it is
 */
export function byGit(root: string, env: NodeJS.ProcessEnv, stamps: ReadonlySet<string> = new Set()): PlaceOf {
  const git = (...args: string[]): string | undefined => {
    const quiet = { ...env, GIT_TERMINAL_PROMPT: '0', GIT_OPTIONAL_LOCKS: '0' };
    const options = { cwd: root, env: quiet, encoding: 'utf8', timeout: 60_000, maxBuffer: 2 ** 28 } as const;
    const { status, stdout } = spawnSync('git', args, options);
    return status === 0 ? stdout.trim() : undefined;
  };

  // Commits since then, which Flux may never see, change nothing that it applies.
  const base = git('log', '-1', '--no-show-signature', '--format=%H', '--', '.');
  if (!base) {
    const fix = 'Commit and push the output, or name what Flux should apply with --revision.';
    throw new CliError(`No Git commit holds ${root}, so its release cannot be told from an earlier one.`, fix);
  }
  if (git('status', '--porcelain', '--untracked-files=no', '--', '.')) {
    throw new CliError(
      'The output has changes that are not committed, so Flux cannot have them.',
      'Commit and push them.',
    );
  }

  const missedAt = new Map<string, number>();
  const obtain = (commit: string): boolean => {
    if (Date.now() - (missedAt.get(commit) ?? -Infinity) < REFETCH_MS) return false;
    if (git('cat-file', '-e', `${commit}^{commit}`) !== undefined) return true;
    const only = ['--quiet', '--no-tags', '--no-write-fetch-head', '--no-recurse-submodules', '--no-auto-gc'];
    const remotes = git('remote')?.split('\n').filter(Boolean) ?? [];
    if (remotes.some((remote) => git('fetch', ...only, '--', remote, commit) !== undefined)) return true;
    missedAt.set(commit, Date.now());
    return false;
  };

  const known = new Map<string, ReadonlySet<string> | undefined>();
  /** The charts that differ at a commit, if that includes the checkout's output. */
  const changedAt = (commit: string): ReadonlySet<string> | undefined => {
    if (!known.has(commit) && obtain(commit)) {
      const includes = git('merge-base', '--is-ancestor', base, commit) !== undefined;
      const paths = includes ? git('diff', '--name-only', '--no-renames', '--relative', '-z', base, commit) : undefined;
      const charts = paths?.split('\0').flatMap((path) => (stamps.has(path) ? [] : path.replace(/\/.*/s, '')));
      known.set(commit, charts && new Set(charts));
    }
    return known.get(commit);
  };

  return (revision = '', chart) => {
    const [, commit] = /(?:^|[/:])([0-9a-f]{40}|[0-9a-f]{64})$/.exec(revision) ?? [];
    const changed = commit === undefined ? undefined : changedAt(commit);
    if (!changed) return 'earlier';
    return changed.has(chart) ? 'later' : 'current';
  };
}
