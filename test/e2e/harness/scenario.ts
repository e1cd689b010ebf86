import { inject, type TestContext, test } from 'vitest';
import { type Need, nameOf } from './controllers';

// Each repository and kubelet removes its folder at exit, and many are alive at once.
process.setMaxListeners(100);

/** A test that runs beside the others of its file, or says what the cluster lacks for it. */
export function scenario(
  title: string,
  needs: readonly Need[],
  body: (context: TestContext) => Promise<void>,
  timeoutMs?: number,
): void {
  const missing = needs.filter((need) => !inject('present')[need]);
  test.concurrent(
    title,
    (context) => {
      context.skip(missing.length > 0, `NOT RUN. Missing: ${missing.map(nameOf).join('; ')}`);
      return body(context);
    },
    timeoutMs,
  );
}
