import { type ChartStatus, hasFailed } from './state';

/** How long to wait for Flux to recover from a failed apply. It tries a gate, or a release with a runner, each minute. */
const RECOVERY_MS = 90_000;

/** Says, look after look, when a chart's failure is final. */
export class Patience {
  private readonly failingSince = new Map<string, number>();

  isOver(status: ChartStatus): boolean {
    const { chart, mayRecover, recoverBy } = status;
    if (!hasFailed(status)) return false;
    if (!mayRecover) return true;
    if (recoverBy !== undefined) return Date.now() >= Date.parse(recoverBy);
    // Never reset, since Flux shows no failure while it tries again.
    const since = this.failingSince.get(chart) ?? Date.now();
    this.failingSince.set(chart, since);
    return Date.now() - since >= RECOVERY_MS;
  }
}
