import { formatDuration } from '../../base/duration';
import { NO_DATA } from '../../base/sample';
import type { ConfidencePlan } from '../../protocol/evidence/confidence-plan';
import { type EvidenceRound, judgeEvidence, type Verdict } from '../../protocol/evidence/judge-evidence';
import { judgeMissing, type Reading } from '../../protocol/judge-metric';
import type { PrometheusPlan } from '../../protocol/metrics/prometheus';
import type { MetricPlan } from '../../protocol/rollout-plan';
import type { Session } from '../core/session';
import { sampleFrom } from '../metrics';
import { type Counting, count, type Query } from '../metrics/count';
import { fillIn } from '../metrics/placeholders';
import { queryPrometheus } from '../metrics/prometheus';
import { explainNoData } from './explain-no-data';
import type { MetricRound } from './measure-metric';

export type CountedMetric = MetricPlan & { readonly confidence: ConfidencePlan; readonly source: PrometheusPlan };

export function isCounted(metric: MetricPlan): metric is CountedMetric {
  return metric.confidence !== undefined && metric.source.type === 'prometheus';
}

/** Counts the requests of a metric with `confidence`, and judges all of them so far. */
export async function measureEvidence(
  session: Session,
  metric: CountedMetric,
  round: MetricRound & EvidenceRound & Omit<Counting, 'cursor'>,
  firstDataMs: number,
): Promise<Reading> {
  const { name, confidence: plan, source, suspect } = metric;
  const { subjects, stage, position, earlyMs, traffic } = round;
  round.memory.confidence ??= {};
  round.memory.confidence[position] ??= {};
  const memory = round.memory.confidence[position];
  const query: Query = (text, time) => session.during(queryPrometheus(session.world, source, text, time));
  const counted = await count(query, metric.query, plan, { ...round, cursor: memory.cursor });
  if ('problem' in counted) return judgeMissing(metric, counted);

  const { cursor, now } = counted;
  const { requests, stableRequests } = now.totals;
  const isScraped = cursor.until - (cursor.seenAt ?? -Infinity) <= firstDataMs / 1000;
  const lacking =
    !isScraped || (requests === 0 && stage !== 'watch')
      ? subjects.canary
      : stableRequests === 0 && plan.limits.some(({ times }) => times > 0) && subjects.stable;

  let missing: Verdict | undefined;
  if (lacking) {
    const whose = lacking === subjects.canary ? '' : ' of the stable version';
    let { outcome, text } = judgeMissing({ ...metric, name: '' }, NO_DATA, whose);
    if (earlyMs) text += ` yet, which does not count in the first ${formatDuration(earlyMs)}`;
    else if (outcome !== 'pass') {
      const ask = (one: string) => session.during(sampleFrom(session.world, source, one, lacking));
      const cause = await explainNoData(metric.selectors ?? [], ask, (one) => fillIn(one, lacking));
      text += `${cause ? `: ${cause}` : ''}. Series: ${fillIn(plan.series, lacking)}`;
    }
    // At low traffic the first request can be long in coming. The comparison with stable tells that from a hang.
    if (earlyMs || (metric.readsRequests && traffic === 'wait' && outcome === 'fail')) outcome = 'wait';
    missing = { outcome, text: () => text };
  }

  // The cursor and the evidence change together, since any wait may save them.
  memory.cursor = cursor;
  const verdict = judgeEvidence(plan, memory, now, round, missing);
  const isSuspect =
    suspect &&
    verdict.outcome !== 'pass' &&
    now.totals.errors > 0 &&
    'value' in (await session.during(sampleFrom(session.world, source, suspect.query, subjects.canary)));
  return {
    metric: name,
    outcome: verdict.outcome,
    text: `${name}${verdict.text()}${isSuspect ? `: ${suspect.why}` : ''}`,
  };
}
