/** The percentage of the requests that canary pods get when they share a Service with stable ones. */
export function shareOf(canary: number, stable: number): number {
  return canary === 0 ? 0 : (100 * canary) / (canary + stable);
}

/**
 * The canary pods that come nearest to a percentage beside this many stable pods: never none, never above the cap,
 * and on a tie the fewer. With no cap, the canary is at most as large as the stable Deployment.
 */
export function canaryPods(percent: number, stable: number, cap: number = stable): number {
  const exact = percent >= 100 ? Infinity : (percent * stable) / (100 - percent);
  const within = (pods: number): number => Math.max(1, Math.min(cap, pods));
  const [fewer, more] = [within(Math.floor(exact)), within(Math.ceil(exact))];
  // Whole numbers, so that a tie is exact: the target lies at or below the mean of the two shares.
  const [a, b] = [fewer + stable, more + stable];
  return stable === 0 ? 1 : 2 * percent * a * b <= 100 * (fewer * b + more * a) ? fewer : more;
}

/** How many pods each version has during a step. */
export interface Pods {
  readonly canary: number;
  readonly stable: number;
}

/**
 * The pods of a worker's step. The canary gets what the cap leaves, which can be none. When it replaces stable pods,
 * the two together never exceed what the worker had.
 */
export function workerPods(wanted: number, stable: number, replaceStable: boolean, cap = Infinity): Pods {
  if (!replaceStable) return { canary: Math.max(0, Math.min(wanted, cap - stable)), stable };
  const total = Math.min(Math.max(stable, 1), cap);
  const canary = Math.min(wanted, total);
  return { canary, stable: total - canary };
}
