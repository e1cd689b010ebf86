import { createRequire } from 'node:module';
import { ROLLOUTS } from '../../support/cli';

/** Runs the built command in this process, which saves starting one. */
export async function callRollouts(args: readonly string[], cwd: string, env: object = {}) {
  const said = { stdout: '', stderr: '' };
  const status: number = await createRequire(ROLLOUTS)('./dispatch').dispatch(args, {
    cwd,
    env: { ...process.env, ...env },
    out: (text: string) => (said.stdout += text),
    err: (text: string) => (said.stderr += text),
  });
  return { status, ...said };
}
