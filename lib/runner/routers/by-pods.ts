import type { OpenRollout } from '../../protocol/ledger';
import { shareOf } from '../../protocol/routers/pod-arithmetic';
import type { RoutedStep } from './router';

/** Records the share that follows from a step's pods. */
export function recordPods(open: OpenRollout, { placement: { pods } }: RoutedStep): void {
  if (!pods) return;
  open.pods = pods.canary;
  open.share = Math.round(shareOf(pods.canary, pods.stable) * 10) / 10;
}
