import { execFile, type SpawnSyncOptions, type SpawnSyncReturns, spawnSync } from 'node:child_process';

export type ProgramResult =
  | { readonly ok: true; readonly stdout: Buffer }
  | {
      readonly ok: false;
      /** `exit`: it ran and exited with an error. `system`: it could not start, or was stopped. */
      readonly cause: 'not-installed' | 'timeout' | 'exit' | 'system';
      readonly reason: string;
    };

/** The YAML that a program printed, or the error to show to the user. */
export type Rendered =
  | { readonly ok: true; readonly stdout: Buffer }
  | { readonly ok: false; readonly message: string; readonly fix: string };

/** Runs a program without a shell, and waits for it. */
export function runProgram(
  program: string,
  args: readonly string[],
  options: Pick<SpawnSyncOptions, 'cwd' | 'env' | 'input' | 'timeout' | 'maxBuffer'> = {},
): ProgramResult {
  const ended = spawnSync(program, args, {
    maxBuffer: Infinity,
    killSignal: 'SIGKILL',
    ...options,
  });
  return resultOf(ended, options.timeout);
}

/** `runProgram` without blocking. It resolves once the program has ended, also if `stop` has ended it. */
export function startProgram(
  program: string,
  args: readonly string[],
  options: Pick<SpawnSyncOptions, 'env' | 'timeout' | 'maxBuffer'>,
  stop: AbortSignal,
): Promise<ProgramResult> {
  return new Promise((resolve) => {
    const kill = (): void => {
      child.kill('SIGKILL');
      // A program that it has started may hold these open.
      for (const stream of [child.stdout, child.stderr]) stream?.destroy();
    };
    const settings = { ...options, encoding: 'buffer', killSignal: 'SIGKILL' } as const;
    const child = execFile(program, args, settings, (failure, stdout, stderr) => {
      stop.removeEventListener('abort', kill);
      const isLate = failure?.killed && !stop.aborted;
      const error = isLate ? Object.assign(failure, { code: 'ETIMEDOUT' }) : failure;
      const ended = { stdout, stderr, status: child.exitCode, signal: child.signalCode };
      resolve(resultOf({ ...ended, error: typeof error?.code === 'string' ? error : undefined }, options.timeout));
    });
    child.stdin?.end();
    stop.addEventListener('abort', kill);
  });
}

function resultOf(
  { stdout, stderr, status, signal, error }: Omit<SpawnSyncReturns<Buffer>, 'pid' | 'output'>,
  timeoutMs = 0,
): ProgramResult {
  const { code }: Partial<NodeJS.ErrnoException> = error ?? {};
  if (code === 'ETIMEDOUT') {
    return { ok: false, cause: 'timeout', reason: `timed out after ${timeoutMs / 1000} seconds` };
  }
  // A program may exit before it has read its input. Its exit code then says what happened.
  if (error && code !== 'EPIPE') {
    return { ok: false, cause: code === 'ENOENT' ? 'not-installed' : 'system', reason: error.message };
  }
  if (status === 0) return { ok: true, stdout };
  if (signal) return { ok: false, cause: 'system', reason: `stopped by ${signal}` };
  return { ok: false, cause: 'exit', reason: stderr.toString().trim() || `exit code ${status}` };
}
