import { randomUUID } from 'node:crypto';
import { rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { MessageChannel, Worker } from 'node:worker_threads';
import type { Io } from '../commands/shared/io';
import { BuildQueue } from '../sources/programs/build-queue';
import type { Supervisor } from '../sources/programs/supervisor';
import { showProgress } from './progress';

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;
/** A thread that waits for another program, or for a pipe, cannot be stopped. */
const PATIENCE_MS = 2000;

export interface Assignment {
  readonly args: readonly string[];
  readonly settings: Omit<Io, 'out' | 'err' | 'env'>;
  readonly supervisor: Supervisor;
}

export type Said = readonly [stream: 'out' | 'err', text: string];

/**
 * Runs a command that reads a repository in a second thread. This one stays free to run kustomize for it, to show
 * progress, and to clean up after a signal.
 */
export async function supervise(args: readonly string[], { out, err, env, ...settings }: Io): Promise<number> {
  const { port1, port2: port } = new MessageChannel();
  const shared = {
    replies: new Int32Array(new SharedArrayBuffer(4)),
    scratch: join(tmpdir(), `rollouts-${randomUUID()}`),
  };
  const builds = new BuildQueue({ ...shared, port: port1 });
  const workerData: Assignment = { args, settings, supervisor: { ...shared, port } };
  const stdin = args.includes('-');
  const worker = new Worker(join(__dirname, 'supervised.js'), { workerData, transferList: [port], env, stdin });
  if (worker.stdin) process.stdin.pipe(worker.stdin);

  // Someone who types the input must not have it overwritten.
  const hasProgress = process.stderr.isTTY && env.TERM !== 'dumb' && !(stdin && process.stdin.isTTY);
  const endProgress = hasProgress ? showProgress(builds, err) : () => undefined;
  worker.on('message', ([stream, text]: Said) => {
    endProgress();
    ({ out, err })[stream](text);
  });

  const end = await new Promise<number | NodeJS.Signals>((resolve) => {
    for (const signal of SIGNALS) process.on(signal, resolve);
    worker.on('exit', resolve).on('error', (error) => {
      endProgress();
      err(`error: ${error.message}\n`);
      resolve(2);
    });
  });
  worker.removeAllListeners('message');
  endProgress();
  if (stdin) process.stdin.destroy();
  await Promise.all([builds.stop(), Promise.race([worker.terminate(), sleep(PATIENCE_MS, 0, { ref: false })])]);
  try {
    rmSync(shared.scratch, { recursive: true, force: true });
  } catch {
    // Where the folder could not be made, it may not be possible to look for it either.
  }
  for (const signal of SIGNALS) process.removeAllListeners(signal);
  if (typeof end === 'number') return end;
  // A shell stops its script only if the signal is what ended the program.
  process.kill(process.pid, end);
  return 2;
}
