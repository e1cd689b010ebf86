const QUIET_MS = 2000;
const TICK_MS = 250;
const CLEAR_LINE = '\r\x1b[K';

/** After two seconds, keeps one line on a terminal up to date. Returns a function that removes it for good. */
export function showProgress(
  builds: { readonly requested: number; readonly finished: number },
  write: (text: string) => void,
): () => void {
  const start = Date.now();
  let isShown = false;
  const timer = setInterval(() => {
    const elapsed = Date.now() - start;
    if (elapsed < QUIET_MS) return;
    const count = builds.requested > 0 ? `, kustomize builds: ${builds.finished}/${builds.requested}` : '';
    write(`${CLEAR_LINE}Working: ${Math.floor(elapsed / 1000)}s${count}`);
    isShown = true;
  }, TICK_MS);
  return () => {
    clearInterval(timer);
    if (isShown) write(CLEAR_LINE);
    isShown = false;
  };
}
