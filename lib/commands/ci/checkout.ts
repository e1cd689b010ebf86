import { existsSync } from 'node:fs';
import { join, relative } from 'node:path';
import { CliError } from '../../base/errors';
import { LOCK_FILE } from '../../lock/lock';
import { RECORDS_FOLDER } from '../../protocol/output-layout';
import { type ProgramResult, runProgram } from '../../sources/programs/run';
import { HOLDS_FOLDER } from '../../synth/stored/hold-file';
import { MARKER_KEY } from '../../systems/flux/marker';
import { liveFolderOf, type Project } from '../shared/config';
import type { Host } from './host';

/** The files that say which packages are installed. */
const PACKAGE_FILES = ['package.json', 'package-lock.json', 'pnpm-lock.yaml', 'yarn.lock'];

/** The job's clone. Paths start at the project's folder. */
export class Checkout {
  readonly output: string;
  readonly live: string;
  /** All that our commands write. Nothing else is ever committed. */
  private readonly generated: readonly string[];

  constructor(
    private readonly project: Project,
    private readonly env: NodeJS.ProcessEnv,
  ) {
    const inner = (path: string): string => relative(project.folder, path).replaceAll('\\', '/');
    this.output = inner(project.output);
    this.live = inner(liveFolderOf(project));
    this.generated = [this.output, this.live, LOCK_FILE, HOLDS_FOLDER];
  }

  /** The project's folder in the repository, ending in '/', or empty at its top. */
  prefix(): string {
    return this.git('rev-parse', '--show-prefix');
  }

  top(): string {
    return this.git('rev-parse', '--show-toplevel');
  }

  /** @throws CliError if the clone lacks that commit */
  commitOf(ref: string): string {
    const found = this.run(['rev-parse', '--verify', '--quiet', '--end-of-options', `${ref}^{commit}`]);
    if (found.ok) return found.stdout.toString().trim();
    throw new CliError(
      `The clone has no commit ${ref}.`,
      "Set 'fetch-depth: 0' on GitHub, or 'GIT_DEPTH: 0' on GitLab.",
    );
  }

  /** The folders of YAML that exist. */
  private trees(): string[] {
    return [this.output, this.live].filter((path) => existsSync(join(this.project.folder, path)));
  }

  isDirty(): boolean {
    return this.git('status', '--porcelain', '--untracked-files=all', '--', ...this.literal(this.generated)) !== '';
  }

  /** Whether a commit's output or `live/` has this text anywhere. */
  mentions(text: string): boolean {
    return this.run(['grep', '--quiet', '--fixed-strings', '-e', text, 'HEAD', '--', ...this.literal(this.trees())]).ok;
  }

  /** Whether HEAD differs from a commit only as Flux's image automation would make it: in lines that have a marker. */
  hasOnlyImageUpdatesSince(base: string): boolean {
    const names = this.git('diff', '--name-only', '--no-renames', '--no-relative', '-z', base, 'HEAD').split('\0');
    const diff = this.git(
      'diff',
      '--unified=0',
      '--no-renames',
      base,
      'HEAD',
      '--',
      ...this.literal([this.output, LOCK_FILE]),
    );
    const files = diff.split(/^diff --git /m).slice(1);
    const lines = files.flatMap((file) =>
      file
        .split(/^@@.*\n/m)
        .slice(1)
        .join('')
        .split('\n')
        .filter(Boolean),
    );
    const isMarked = (line: string): boolean => line.includes(`"${MARKER_KEY}"`);
    return lines.length > 0 && lines.every(isMarked) && files.length === names.filter(Boolean).length;
  }

  havePackagesChanged(from: string, to: string): boolean {
    return (
      this.git('diff', '--name-only', from, to, '--', ...PACKAGE_FILES.map((name) => `:(top,glob)**/${name}`)) !== ''
    );
  }

  /**
   * What a commit changes against the branch `target`, as a text to compare. Of a record in `live/` only the name
   * counts, since it words the same evidence differently as time passes.
   */
  changeOf(commit: string, target: string): string {
    const lines = this.git('diff', '--raw', '--no-abbrev', '--no-renames', '--no-relative', `${target}...${commit}`);
    return lines.replace(new RegExp(`^.*\\t(?=.*/${RECORDS_FOLDER}/)`, 'gm'), '');
  }

  switchTo(commit: string): void {
    this.git('checkout', '--quiet', '--detach', commit);
  }

  commit(message: string, { author }: Host): string {
    const isKnown = (path: string): boolean =>
      existsSync(join(this.project.folder, path)) || this.git('ls-files', '--', ...this.literal([path])) !== '';
    this.git('add', '--all', '--', ...this.literal(this.generated.filter(isKnown)));
    const identity = ['-c', `user.name=${author.name}`, '-c', `user.email=${author.email}`];
    this.outputOf(
      this.run([...identity, 'commit', '--quiet', '--no-verify', '--cleanup=whitespace', '--file=-'], {}, message),
    );
    return this.commitOf('HEAD');
  }

  /** Gives the branch's last commit. */
  fetch(host: Host, branch: string): string {
    this.outputOf(this.remote(host, 'fetch', ['--no-tags'], `refs/heads/${branch}`));
    return this.commitOf('FETCH_HEAD');
  }

  /** Adds HEAD to a branch, and gives the reason if that is refused. */
  tryToPush(host: Host, branch: string): ProgramResult {
    return this.remote(host, 'push', ['--no-verify'], `HEAD:refs/heads/${branch}`);
  }

  /** Only for a branch of our own. */
  replaceBranch(host: Host, branch: string): void {
    this.outputOf(this.remote(host, 'push', ['--no-verify', '--force'], `HEAD:refs/heads/${branch}`));
  }

  /** The host may have deleted it already. */
  deleteBranch(host: Host, branch: string): void {
    this.remote(host, 'push', ['--no-verify'], `:refs/heads/${branch}`);
  }

  /** The token goes through the environment, so it is in no file, and in no list of processes. */
  private remote({ remote }: Host, command: string, flags: readonly string[], refspec: string): ProgramResult {
    const header = `Authorization: Basic ${Buffer.from(`${remote.user}:${remote.token}`).toString('base64')}`;
    const count = Number(this.env.GIT_CONFIG_COUNT ?? 0);
    // An empty value drops a header that the checkout has left.
    const settings = ['', header].flatMap((value, i) => [
      [`GIT_CONFIG_KEY_${count + i}`, `http.${remote.url}.extraHeader`],
      [`GIT_CONFIG_VALUE_${count + i}`, value],
    ]);
    const env = { ...Object.fromEntries(settings), GIT_CONFIG_COUNT: String(count + 2), GIT_TERMINAL_PROMPT: '0' };
    return this.run([command, '--quiet', ...flags, '--', remote.url, refspec], env);
  }

  private literal(paths: readonly string[]): string[] {
    return paths.map((path) => `:(literal)${path}`);
  }

  private git(...args: string[]): string {
    return this.outputOf(this.run(args));
  }

  private outputOf(result: ProgramResult): string {
    if (result.ok) return result.stdout.toString().replace(/\n$/, '');
    throw new CliError(`git failed: ${result.reason}`);
  }

  private run(args: readonly string[], env: NodeJS.ProcessEnv = {}, input?: string): ProgramResult {
    return runProgram('git', args, { cwd: this.project.folder, env: { ...this.env, ...env }, input });
  }
}
