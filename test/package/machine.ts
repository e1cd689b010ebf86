import { exec } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { engines } from '../../package.json';
import { installFromConda } from '../cluster/harness/tools';
import { checkout } from '../support/shared';

/** Each Node.js comes with its own npm, and gets the newest pnpm that runs on it. */
export const NODES = {
  lowest: { version: engines.node.replace('>=', ''), pnpm: '10' },
  newest: { version: '26', pnpm: '12' },
};

/** Runs a command line in a folder, and gives its stdout. */
export type Shell = (command: string, cwd: string) => Promise<string>;

/** A user's shell, with these folders first on the PATH. */
export function shellWith(...folders: string[]): Shell {
  // `npm run` points these at the checkout, where a user has nothing.
  const { npm_config_local_prefix, npm_config_user_agent, npm_execpath, INIT_CWD, NODE_PATH, ...inherited } =
    process.env;
  const others = inherited.PATH.split(delimiter).filter((folder) => !folder.endsWith(join('node_modules', '.bin')));
  const env = {
    ...inherited,
    PATH: [...folders, ...others].join(delimiter),
    npm_config_audit: 'false',
    npm_config_prefer_offline: 'true',
    GIT_AUTHOR_NAME: 'test',
    GIT_AUTHOR_EMAIL: 'test@example.com',
    GIT_COMMITTER_NAME: 'test',
    GIT_COMMITTER_EMAIL: 'test@example.com',
  };
  return (command, cwd) =>
    promisify(exec)(command, { cwd, env }).then(
      ({ stdout }) => stdout,
      (error) => Promise.reject(new Error(`${error.message}\n${error.stdout}`)),
    );
}

/** A shell with that Node.js, which is kept in `.tools-package`, and with pnpm. */
export async function shellOn(node: keyof typeof NODES, scratch: string): Promise<Shell> {
  const { version, pnpm } = NODES[node];
  const prefix = installFromConda(join(checkout, '.tools-package', node), [`nodejs=${version}`]);
  const tools = join(scratch, `tools-${node}`);
  const sh = shellWith(join(prefix, 'bin'), join(tools, 'bin'));
  await sh(`npm install --global --prefix "${tools}" pnpm@${pnpm}`, scratch);
  return sh;
}

/** The package as a tarball and as a Git URL, from the files as they are now, committed or not. */
export async function publish(scratch: string) {
  const sh = shellWith();
  const repository = join(scratch, 'repository');
  for (const path of (await sh('git ls-files -z --cached --others --exclude-standard', checkout)).split('\0')) {
    if (path && existsSync(join(checkout, path))) cpSync(join(checkout, path), join(repository, path));
  }
  await sh('git init -q && git add -A && git -c commit.gpgsign=false commit -qm all', repository);
  const commit = (await sh('git rev-parse HEAD', repository)).trim();
  await sh(`npm pack --pack-destination "${scratch}"`, checkout);
  const tarball = readdirSync(scratch).find((name) => name.endsWith('.tgz'));
  return { tarball: join(scratch, tarball), git: `git+${pathToFileURL(repository)}#${commit}` };
}

export function writeInto(folder: string, files: Record<string, string>) {
  mkdirSync(folder, { recursive: true });
  for (const [name, text] of Object.entries(files)) writeFileSync(join(folder, name), text);
}
