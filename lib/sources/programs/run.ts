import { type SpawnSyncOptions, spawnSync } from 'node:child_process';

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
  const { stdout, stderr, status, signal, error } = spawnSync(program, args, {
    maxBuffer: Infinity,
    killSignal: 'SIGKILL',
    ...options,
  });
  const { code }: Partial<NodeJS.ErrnoException> = error ?? {};
  if (code === 'ETIMEDOUT') {
    return { ok: false, cause: 'timeout', reason: `timed out after ${(options.timeout ?? 0) / 1000} seconds` };
  }
  // A program may exit before it has read its input. Its exit code then says what happened.
  if (error && code !== 'EPIPE') {
    return { ok: false, cause: code === 'ENOENT' ? 'not-installed' : 'system', reason: error.message };
  }
  if (status === 0) return { ok: true, stdout };
  if (signal) return { ok: false, cause: 'system', reason: `stopped by ${signal}` };
  return { ok: false, cause: 'exit', reason: stderr.toString().trim() || `exit code ${status}` };
}
