import { existsSync, mkdirSync, realpathSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { CliError } from '../../base/errors';
import { isWithin } from '../files/disk';
import { type ProgramResult, runProgram } from './run';

function git(cwd: string, args: readonly string[], input?: string): ProgramResult {
  return runProgram('git', args, { cwd, input });
}

/** The top folder of the repository that holds `folder`. `base` is for the error message. */
export function gitRootOf(folder: string, base: string): string {
  const result = git(folder, ['rev-parse', '--show-toplevel']);
  if (result.ok) return realpathSync(result.stdout.toString().replace(/\r?\n$/, ''));
  throw new CliError(
    `The base '${base}' is not a folder, and git cannot look it up: ${result.reason.split('\n')[0]}`,
    'Run this in a git repository, or give a folder with the earlier files: --base DIR.',
  );
}

/** The ref is passed on standard input, so that git cannot mistake it for an option. */
export function commitOf(ref: string, root: string): string | undefined {
  if (/[\r\n\0]/.test(ref)) return undefined;
  const lookUp = (name: string): string | undefined => {
    const result = git(root, ['cat-file', '--batch-check'], `${name}\n`);
    return result.ok ? /^([0-9a-f]{40,64}) (?:commit|tag) \d+$/m.exec(result.stdout.toString())?.[1] : undefined;
  };
  const object = lookUp(ref);
  return object && lookUp(`${object}^{commit}`);
}

/** Any other file can only be input to a ConfigMap or a Secret, which is limited to 1 MiB. */
const MANIFEST = /\.(ya?ml|json)$/i;

const MAX_OTHER_BYTES = 2 ** 20;

const LINK = '120000';

/** Writes the whole commit, since a Flux Kustomization or an overlay can name any folder. No filter or hook runs. */
export function checkOut(commit: string, root: string, copy: string): void {
  const outputOf = (args: readonly string[], input?: string): Buffer => {
    const result = git(root, args, input);
    if (result.ok) return result.stdout;
    throw new CliError(
      `git cannot read the commit ${commit.slice(0, 7)}: ${result.reason}`,
      'Fetch it, or give --base DIR.',
    );
  };
  const files = `${outputOf(['ls-tree', '-r', '-l', '-z', '--full-tree', commit])}`.split('\0').flatMap((line) => {
    const [, mode, id, size, path = ''] = /^(\d+) blob (\w+) +(\d+)\t(.*)$/s.exec(line) ?? [];
    const isWanted = id && (MANIFEST.test(path) || Number(size) <= MAX_OTHER_BYTES) && isWithin(join(copy, path), copy);
    return isWanted && !/(^|\/)(node_modules|\.git)\//i.test(path) ? { mode, id, size: Number(size), path } : [];
  });
  const blobs = outputOf(['cat-file', '--batch'], files.map(({ id }) => `${id}\n`).join(''));

  // It marks the top of the repository, which Flux's paths are relative to.
  mkdirSync(join(copy, '.git'));
  const links: [target: string, file: string][] = [];
  let offset = 0;
  for (const { mode, size, path } of files) {
    const start = blobs.indexOf('\n', offset) + 1;
    const [content, file] = [blobs.subarray(start, start + size), join(copy, path)];
    offset = start + size + 1;
    mkdirSync(dirname(file), { recursive: true });
    if (mode === LINK) links.push([content.toString(), file]);
    else writeFileSync(file, content);
  }
  // Links come last, so that nothing is written through one. Flux follows none that leaves the repository.
  for (const [target, file] of links) {
    if (isWithin(resolve(dirname(file), target), copy) && !existsSync(file)) symlinkSync(target, file);
  }
}
