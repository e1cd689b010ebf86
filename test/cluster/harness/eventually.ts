import { setTimeout as sleep } from 'node:timers/promises';

export interface WaitOptions {
  /** Milliseconds until the wait gives up. @default 60000 */
  readonly timeout?: number;
  /** Milliseconds between tries. @default 100 */
  readonly interval?: number;
}

/**
 * Calls `check` until it neither throws nor returns `false`, and returns its result. At the deadline, it throws the
 * last error. `undefined` passes, so that a block of `expect` calls works as a check.
 */
export async function eventually<T>(check: () => T | Promise<T>, options: WaitOptions = {}): Promise<T> {
  const { timeout = 60_000, interval = 100 } = options;
  const deadline = Date.now() + timeout;
  for (;;) {
    try {
      const result = await check();
      if (result === false) throw new Error(`Still false after ${timeout} ms: ${check}`);
      return result;
    } catch (error) {
      if (Date.now() >= deadline) throw error;
    }
    await sleep(interval);
  }
}
