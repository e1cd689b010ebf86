import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { packSelf } from '../../../lib/commands/init/package';
import { checkout } from '../../support/shared';

/** The reader's shell. Its folder and its functions last from one script to the next. */
export interface Terminal {
  /** Stops at the first command that fails. It presses Ctrl-C once `isEnough` accepts the output so far. */
  run(script: string, isEnough?: (output: string) => boolean): Promise<{ exitCode: number; output: string }>;
  folder(): string;
}

const TIMEOUT_MS = 420_000;

// No registry can be reached, so `npm install` unpacks the tarball that it is given, and links the checkout's other
// packages. test/package has the real install.
const NPM = `#!/bin/bash
set -eu
[[ $1 == install ]] || PATH=\${PATH#*:} exec npm "$@"
[[ $2 == *.tgz ]] || exit 0
mkdir -p node_modules/{.bin,cdk8s-rollouts}
tar -xzf "$2" -C node_modules/cdk8s-rollouts --strip-components=1
ln -s "$CHECKOUT"/node_modules/* node_modules
ln -s "$CHECKOUT"/node_modules/.bin/* node_modules/.bin
ln -s "../cdk8s-rollouts/$(node -p 'require("cdk8s-rollouts/package.json").bin.rollouts')" node_modules/.bin/rollouts
chmod +x node_modules/.bin/rollouts
`;

/** Opens a shell in an empty folder, with the two variables that the page has its reader set. */
export function openTerminal(home: string, repository: string): Terminal {
  const write = (name: string, content: string | Buffer): string => {
    writeFileSync(join(home, name), content, { mode: 0o755 });
    return join(home, name);
  };
  for (const name of ['bin', 'work']) mkdirSync(join(home, name));
  write('bin/npm', NPM);
  write('.gitconfig', '[user]\nname = You\nemail = you@example.invalid\n');
  write('.npmrc', 'offline=true\nupdate-notifier=false\n');
  write('functions', '');
  const folderFile = write('folder', join(home, 'work'));
  const env = {
    HOME: home,
    PATH: `${join(home, 'bin')}:${process.env.PATH}`,
    TMPDIR: process.env.TMPDIR,
    KUBECONFIG: process.env.KUBECONFIG,
    CHECKOUT: checkout,
    REPOSITORY: repository,
    PACKAGE: write('package.tgz', packSelf()),
  };
  const prelude = `exec 2>&1; set -e -o pipefail; . ~/functions
    trap 'declare -f >~/functions; printf %s "$PWD" >~/folder' EXIT`;
  const folder = (): string => readFileSync(folderFile, 'utf8');

  return {
    folder,
    async run(script, isEnough) {
      // `set -e` alone overlooks a failure before `&&`.
      const commands = `${prelude}\n${script.replaceAll(' && ', '; ')}`;
      const shell = spawn('bash', ['-c', commands], { cwd: folder(), env, detached: true, stdio: 'pipe' });
      shell.stdin.end();
      const signal = (name: NodeJS.Signals): void => void process.kill(-Number(shell.pid), name);
      const deadline = setTimeout(signal, TIMEOUT_MS, 'SIGKILL');
      let output = '';
      let isInterrupted = false;
      shell.stdout.setEncoding('utf8').on('data', (text) => {
        if (isInterrupted) return;
        output += text;
        isInterrupted = isEnough?.(output) ?? false;
        if (isInterrupted) signal('SIGINT');
      });
      const [code] = await once(shell, 'close');
      clearTimeout(deadline);
      return { exitCode: isInterrupted ? 0 : (code ?? -1), output };
    },
  };
}
