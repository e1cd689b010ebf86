import { formatDuration } from '../../base/duration';
import type { EvidenceRound } from '../../protocol/evidence/judge-evidence';
import type { Reading } from '../../protocol/judge-metric';
import { isComparing } from '../../protocol/judge-requests';
import type { MetricMemory } from '../../protocol/metric-memory';
import { earlyRounds } from '../../protocol/metrics';
import type { RolloutPlan } from '../../protocol/rollout-plan';
import type { Pods } from '../../protocol/routers/pod-arithmetic';
import type { Session } from '../core/session';
import type { Subjects } from '../workloads/workload';
import { countRequests } from './count-requests';
import { isCounted, measureEvidence } from './measure-evidence';
import { measureMetric } from './measure-metric';

/** What one round is about. */
export interface Round extends EvidenceRound {
  readonly subjects: Subjects;
  /** The judged pods' percentage of the load. */
  readonly share: number;
  /** Left out where the share does not follow from pods. */
  readonly pods?: Pods;
  /** The time since the pods have had this step's load. Left out in a watch. */
  readonly stepMs?: number;
  /** The time since the first of the pods can have had load. @default - `loadedMs` */
  readonly offeredMs?: number;
}

/** Reads and judges every metric of a rollout, and the number of requests behind them. */
export async function measureRound(
  session: Session,
  plan: RolloutPlan,
  memory: MetricMemory,
  round: Round,
): Promise<Reading[]> {
  const { firstDataMs = 0 } = plan;
  // Each query takes time, so the counts go by fixed points and not by how long ago those were.
  const now = (): number => Date.parse(session.timestamp());
  const at = now();
  const offeredAt = at - (round.offeredMs ?? round.loadedMs);
  const namedAt = Math.min(round.subjects.namedAt ?? at - round.loadedMs, at);
  if (round.share === 0) memory.unloadedMs = round.loadedMs;
  const dataMs = round.loadedMs - (round.share === 0 ? 0 : (memory.unloadedMs ?? 0));

  memory.requests ??= {};
  const requests = await countRequests(session, plan, memory.requests, round, dataMs);
  const traffic = isComparing(memory.requests, dataMs, firstDataMs) ? requests?.outcome : undefined;

  const readings: Reading[] = [];
  for (const [position, metric] of plan.metrics.entries()) {
    const early = earlyRounds(metric.source, plan.intervalMs);
    if (early > 0 && (round.stepMs ?? round.loadedMs) < (early + 1) * plan.intervalMs) {
      readings.push({ metric: metric.name, outcome: 'wait', text: `${metric.name}: no data from this load yet` });
      continue;
    }
    const { lookbackMs } = metric;
    const ageMs = lookbackMs === undefined ? undefined : at - namedAt;
    if (lookbackMs && ageMs !== undefined && ageMs < lookbackMs) {
      const text = `${metric.name}: waits until its window of ${formatDuration(lookbackMs)} holds only the new pods' data`;
      readings.push({ metric: metric.name, outcome: 'wait', text });
      continue;
    }
    const earlyMs = Math.min(dataMs, ageMs ?? dataMs) < firstDataMs ? firstDataMs : undefined;
    const own = { ...round, memory, position, earlyMs, ageMs, traffic };
    const times = { now, offeredAt, namedAt: lookbackMs === undefined ? undefined : namedAt };
    readings.push(
      await (isCounted(metric)
        ? measureEvidence(session, metric, { ...own, ...times }, firstDataMs)
        : measureMetric(session, metric, own)),
    );
  }
  if (!requests) return readings;
  // A long reason is cut, and too few requests explain whatever else is wrong.
  return requests.outcome === 'fail' && traffic ? [requests, ...readings] : [...readings, requests];
}
