import { execFileSync } from 'node:child_process';

/** Runs Git with none of the user's settings, and gives what it prints. */
export function git(cwd: string, ...args: string[]) {
  const env = { ...process.env, GIT_CONFIG_GLOBAL: '/dev/null', GIT_CONFIG_NOSYSTEM: '1' };
  const identity = ['-c', 'user.name=Test', '-c', 'user.email=test@example.com', '-c', 'init.defaultBranch=main'];
  return execFileSync('git', [...identity, ...args], { cwd, env, encoding: 'utf8', stdio: 'pipe' }).trim();
}

/** Commits all that a folder holds, and gives the revision as Flux names it. */
export function commitAll(cwd: string) {
  git(cwd, 'add', '--all');
  git(cwd, 'commit', '--allow-empty', '--message', 'Change');
  return `main@sha1:${git(cwd, 'rev-parse', 'HEAD')}`;
}
