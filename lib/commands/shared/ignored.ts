import { basename, dirname, relative, resolve, sep } from 'node:path';
import { append, entryIn } from '../../base/maps';
import { realPathOf, repositoryTopOf } from '../../base/paths';
import { runProgram } from '../../sources/programs/run';
import type { Io } from './io';

/** A file that `git add` would leave out. */
export interface IgnoredFile {
  /** As it was given. */
  readonly path: string;
  readonly pattern: string;
  /** The file and the line of the pattern, such as `.gitignore:3`. */
  readonly source: string;
}

/**
 * Prints which of these files Git ignores, and gives them. Flux reads only what is committed, so it would never see
 * one. The paths start at `io.cwd`, and need not exist yet. Outside a Git repository, nothing is ignored.
 */
export function reportIgnored(paths: readonly string[], severity: 'error' | 'warning', io: Io): IgnoredFile[] {
  const ignored = [...byRepository(paths, io.cwd)].flatMap(([root, files]) => ignoredIn(root, files, io));
  const byPattern = new Map<string, string[]>();
  for (const { path, pattern, source } of ignored) append(byPattern, `'${pattern}' (${source})`, path);
  for (const [pattern, [first, ...more]] of byPattern) {
    const files = more.length > 0 ? `${first} and ${more.length} more` : first;
    io.err(
      `${severity}: Git ignores ${files}, because of the pattern ${pattern}. Flux sees only what is committed.\n` +
        "  Fix: Remove the pattern or narrow it, or add a line after it that starts with '!' and names what it matches.\n",
    );
  }
  return ignored;
}

/** The given paths by their path in a repository, for each repository: the output may be a clone of its own. */
function byRepository(paths: readonly string[], cwd: string): Map<string, Map<string, string>> {
  const places = new Map<string, { root: string | undefined; inner: string }>();
  const placeOf = (given: string): { root: string | undefined; inner: string } => {
    const folder = realPathOf(resolve(cwd, given));
    const root = repositoryTopOf(folder);
    return { root, inner: relative(root ?? folder, folder).replaceAll(sep, '/') };
  };

  const repositories = new Map<string, Map<string, string>>();
  for (const path of paths) {
    const { root, inner } = entryIn(places, dirname(path), placeOf);
    if (root !== undefined)
      entryIn(repositories, root, () => new Map()).set(`${inner && `${inner}/`}${basename(path)}`, path);
  }
  return repositories;
}

function ignoredIn(root: string, files: ReadonlyMap<string, string>, io: Io): IgnoredFile[] {
  const git = (args: readonly string[], input?: string): string[] => {
    const result = runProgram('git', args, { cwd: root, env: io.env, input });
    if (result.ok) return result.stdout.toString().split('\0');
    // check-ignore exits with 1 when it finds nothing.
    if (result.reason !== 'exit code 1')
      io.err(`warning: Git could not say whether it ignores the output: ${result.reason.split('\n')[0]}\n`);
    return [];
  };

  // With the index, Git would search all of it for each path. Without './', it would take a ':' for an option.
  const input = [...files.keys()].map((path) => `./${path}\0`).join('');
  const fields = git(['check-ignore', '--no-index', '--verbose', '--stdin', '-z'], input);
  const matched = new Map<string, IgnoredFile>();
  for (let start = 0; start + 3 < fields.length; start += 4) {
    const [file = '', line, pattern = '', listed = ''] = fields.slice(start, start + 4);
    const path = files.get(listed.slice(2));
    if (path === undefined || pattern.startsWith('!')) continue;
    const source = `${relative(realPathOf(io.cwd), resolve(root, file)).replaceAll(sep, '/')}:${line}`;
    matched.set(listed.slice(2), { path, pattern, source });
  }
  // A file that Git already tracks is committed whatever the patterns say.
  if (matched.size > 0) for (const tracked of git(['ls-files', '-z'])) matched.delete(tracked);
  return [...matched.values()];
}
