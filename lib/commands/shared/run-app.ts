import { spawn } from 'node:child_process';
import { CliError } from '../../base/errors';
import { type Staging, stagingVariables } from '../../synth/staging';
import type { Project } from './config';
import type { Io } from './io';

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

/** What a shell exits with when it cannot find or start a program. */
const NOT_STARTED = [126, 127];

/** Runs `work` and turns termination signals into an abort, so that synchronous code is never interrupted. */
export async function withSignalsCaught<T>(work: (interrupted: AbortSignal) => Promise<T>): Promise<T> {
  const controller = new AbortController();
  const abort = (): void => controller.abort();
  for (const signal of SIGNALS) process.on(signal, abort);
  try {
    return await work(controller.signal);
  } finally {
    for (const signal of SIGNALS) process.off(signal, abort);
  }
}

/** Runs the app as `cdk8s synth` does, with all that it prints going to stderr. Says whether it succeeded. */
export function runApp(project: Project, staging: Staging, io: Io, interrupted: AbortSignal): Promise<boolean> {
  const env = { CDK8S_RECORD_CONSTRUCT_METADATA: 'false', ...io.env, ...stagingVariables(staging) };
  // In a group of its own, so that an interruption reaches whatever the shell has started.
  const detached = process.platform !== 'win32';
  const child = spawn(project.app, {
    cwd: project.folder,
    env,
    shell: true,
    detached,
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  for (const stream of [child.stdout, child.stderr]) stream.setEncoding('utf8').on('data', io.err);

  const stop = (): void => {
    try {
      if (child.pid) process.kill(detached ? -child.pid : child.pid, 'SIGKILL');
    } catch {
      // It has ended already.
    }
  };
  interrupted.addEventListener('abort', stop);
  return new Promise((resolve, reject) => {
    const notStarted = (): void =>
      reject(
        new CliError(`'${project.app}' could not be started.`, "Check 'app' in cdk8s.yaml, and run 'npm install'."),
      );
    child.on('error', notStarted).on('close', (code, signal) => {
      interrupted.removeEventListener('abort', stop);
      if (interrupted.aborted) reject(new CliError('Interrupted. Nothing was changed.'));
      else if (signal) reject(new CliError(`The app was terminated by ${signal}. Nothing was changed.`));
      else if (NOT_STARTED.includes(code ?? 0)) notStarted();
      else resolve(code === 0);
    });
  });
}
