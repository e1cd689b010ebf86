import { CliError } from '../../base/errors';
import { runProgram } from '../../sources/programs/run';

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
  const git = gitIn(root, env);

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

  const obtain = fetcherOf(git);
  const known = new Map<string, ReadonlySet<string> | undefined>();
  /** The charts that differ at a commit, if that includes the checkout's output. */
  const changedAt = (commit: string): ReadonlySet<string> | undefined => {
    if (!known.has(commit) && obtain(commit)) {
      const includes = git('merge-base', '--is-ancestor', base, commit) !== undefined;
      const paths = includes ? changedPaths(git, base, commit) : undefined;
      const charts = paths?.flatMap((path) => (stamps.has(path) ? [] : path.replace(/\/.*/s, '')));
      known.set(commit, charts && new Set(charts));
    }
    return known.get(commit);
  };

  return (revision, chart) => {
    const commit = commitIn(revision);
    const changed = commit === undefined ? undefined : changedAt(commit);
    if (!changed) return 'earlier';
    return changed.has(chart) ? 'later' : 'current';
  };
}

/** The commit in a revision such as `main@sha1:…`. */
export function commitIn(revision = ''): string | undefined {
  return /(?:^|[/:])([0-9a-f]{40}|[0-9a-f]{64})$/.exec(revision)?.[1];
}

/** Gives what Git prints, or nothing if it fails. */
export type Git = (...args: string[]) => string | undefined;

export function gitIn(cwd: string, env: NodeJS.ProcessEnv): Git {
  const quiet = { ...env, GIT_TERMINAL_PROMPT: '0', GIT_OPTIONAL_LOCKS: '0' };
  return (...args) => {
    const result = runProgram('git', args, { cwd, env: quiet, timeout: 60_000 });
    return result.ok ? result.stdout.toString().trim() : undefined;
  };
}

/** The files in Git's working folder that differ between two commits. */
export function changedPaths(git: Git, from: string, to: string): string[] | undefined {
  return git('diff', '--name-only', '--no-renames', '--relative', '-z', from, to)?.split('\0');
}

/** Says whether the repository has a commit, after fetching it from its remotes if need be. */
export function fetcherOf(git: Git): (commit: string) => boolean {
  const missedAt = new Map<string, number>();
  return (commit) => {
    if (Date.now() - (missedAt.get(commit) ?? -Infinity) < REFETCH_MS) return false;
    if (git('cat-file', '-e', `${commit}^{commit}`) !== undefined) return true;
    const only = ['--quiet', '--no-tags', '--no-write-fetch-head', '--no-recurse-submodules', '--no-auto-gc'];
    const remotes = git('remote')?.split('\n').filter(Boolean) ?? [];
    if (remotes.some((remote) => git('fetch', ...only, '--', remote, commit) !== undefined)) return true;
    missedAt.set(commit, Date.now());
    return false;
  };
}
