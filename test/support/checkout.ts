import { join } from 'node:path';
import type { Chart } from 'cdk8s';
import type { GitOpsApp, GitOpsAppProps } from 'cdk8s-rollouts';
import type { Call, Command } from '../../lib/cli/command';
import { readTree } from '../../lib/synth/tree/write';
import { shop } from './app';

export type Define = (chart: Chart, app: GitOpsApp) => void;

/** Synthesizes an app with the chart `shop` as if it ran in a folder, with the lock and the holds there. Gives its tree. */
export function synthIn(folder: string, define: Define, props: GitOpsAppProps = {}) {
  const cwd = process.cwd();
  process.chdir(folder);
  try {
    const { app, chart } = shop({ outdir: 'dist', cluster: { prometheus: 'http://prometheus:9090' }, ...props });
    define(chart, app);
    app.synth();
    return readTree(join(folder, 'dist', props.environment ?? ''));
  } finally {
    process.chdir(cwd);
  }
}

/** Runs a command in this process. `flags` are by name: `true` for a switch. It rejects with the command's error. */
export async function runIn(
  cwd: string,
  command: Command,
  operands: string[],
  flags: Record<string, string | true> = {},
) {
  const printed = { out: '', err: '' };
  const call: Call = {
    operands,
    format: String(flags.format ?? 'text'),
    has: (flag) => flag in flags,
    value: (flag) => (flag in flags ? String(flags[flag]) : undefined),
    values: (flag) => (flag in flags ? [String(flags[flag])] : []),
  };
  const print = (stream: keyof typeof printed) => (text: string) => {
    printed[stream] += text;
  };
  const io = { cwd, env: process.env, out: print('out'), err: print('err'), isTerminal: false, hasColor: false };
  const status = await command.run(call, io);
  return { status, ...printed };
}
