import { parseDuration } from '../../base/duration';
import { at, mapAt, textAt } from '../../base/json';
import { healthOfAll, LASTING_MS } from '../../kube/health';
import type { KubeObject } from '../../kube/object';
import { conditionOf } from '../../kube/readiness';
import { ledgerRef } from '../../protocol/conventions';
import { markOf } from '../../protocol/gate-mark';
import { parseLedger, type ReleaseOutcome } from '../../protocol/ledger';
import type { OutputChart } from '../shared/output';
import type { Place } from '../status/checkout';
import { nameOf } from '../status/kubectl';
import type { ChartAtWork, ClusterLook } from './cluster-look';
import { type Outcome, sentence, timeText } from './evidence';
import { type Reconciled, type Stay, stayOf } from './flux-history';
import { hasUnwatchedCanary, isCheckedByFlux } from './stored';

/** One release of a chart, and the cluster that is asked about it. */
export interface Inquiry {
  readonly look: ClusterLook;
  readonly chart: OutputChart;
  /** The time of the release's first commit. */
  readonly committedAt: number;
  /** The time of the next release's first commit, if the checkout has one. */
  readonly replacedAt?: number;
  placeOf(revision: string | undefined): Place;
}

/** The release that the cluster is at: its verdict, as `status` gives it, and the health of its workloads now. */
export async function outcomeAtWork(inquiry: Inquiry, { status, workloads, missing }: ChartAtWork): Promise<Outcome> {
  const { look, chart, committedAt } = inquiry;
  const [gate, release] = [look.live(chart.gate), look.live(chart.release)];
  const stays = [gate, release].map((one) => stayIn(inquiry, one));
  const failure = stays.flatMap((stay) => (stay && !stay.isGood ? stay.failure : []))[0];
  if (status.state === 'failed') {
    const isFinal = !status.mayRecover || (failure !== undefined && isLasting(failure));
    return { state: isFinal ? 'failed' : 'running', detail: sentence(status.detail) };
  }
  const suspended = [gate, release].find((one) => at(one, 'spec', 'suspend') === true);
  if (suspended) {
    const detail = `The Kustomization ${suspended.metadata.name} is suspended, so what runs may differ from Git.`;
    return { state: 'unknown', detail };
  }
  // Flux's health check can fail on what an earlier release has left in a Canary's status.
  if (failure && chart.canaries.length === 0) {
    const isFinal = failure.result === 'HealthCheckFailed' || isLasting(failure);
    const unready = [gate, release]
      .map((one) => conditionOf(one, 'Ready'))
      .find(({ detail }) => detail.startsWith(failure.result));
    return {
      state: isFinal ? 'failed' : 'running',
      detail: sentence(`Flux reports ${unready?.detail ?? failure.result}`),
    };
  }
  if (status.state !== 'promoted') {
    const parts = status.parts.filter(({ state }) => state === 'running' || state === 'paused');
    const detail = status.detail || parts.map(({ name, detail }) => `${name}: ${detail}`).join('; ');
    return { state: 'running', detail: sentence(detail || 'It is in progress') };
  }

  const [gone] = missing;
  if (gone)
    return { state: 'running', detail: `It has passed, but ${gone.kind} ${gone.namespace}/${gone.name} is gone.` };
  const health = healthOfAll(workloads, Date.now());
  if (!health.isHealthy) {
    const detail = sentence(`It has passed, but is not healthy now: ${health.why}`);
    return { state: health.isLasting ? 'failed' : 'running', detail };
  }

  const canary = await look.reader.get(chart.canaries.map(nameOf));
  const recorded = await recordOf(inquiry);
  const isRunnersAlone = !isCheckedByFlux(chart) && inquiry.placeOf(recorded?.revision) === 'current';
  const times = [
    chart.runner && markOf(gate, chart.runner.job.metadata.name)?.at,
    ...chart.canaries.map((one) => textAt(canary(nameOf(one)), 'status', 'lastTransitionTime')),
  ].map((text) => Date.parse(text ?? '') || 0);
  const applied = isRunnersAlone ? [] : stays.map((stay) => (stay?.isGood ? stay.since : 0));
  if (Math.max(0, ...times, ...applied) === 0) {
    return {
      state: 'unknown',
      detail: 'It is healthy, but Flux does not say since when. That needs Flux 2.7 or later.',
    };
  }
  const since = Math.max(committedAt, health.since, ...times, ...applied);
  const verdict = status.detail.startsWith('The gate') ? status.detail : 'The cluster has passed it.';
  return { state: 'passed', since, detail: `${verdict} It is healthy since ${timeText(since)}.` };
}

/** A release that the cluster has left behind: what the ledger, and Flux's history, still say of it. */
export async function outcomeReplaced(inquiry: Inquiry): Promise<Outcome> {
  const { look, chart, committedAt, replacedAt = 0 } = inquiry;
  const unknown = (why: string): Outcome => ({
    state: 'unknown',
    detail: sentence(`It has been replaced, and ${why}`),
  });
  if (hasUnwatchedCanary(chart)) return unknown('with no runner nothing records whether Flagger had promoted it');

  const spans: { since: number; until: number }[] = [];
  const recorded = await recordOf(inquiry);
  const isOwnRecord = inquiry.placeOf(recorded?.revision) === 'current';
  if (chart.runner) {
    if (!recorded) return unknown('the ledger has no verdict on it');
    const { failure, unhealthy, recoveredAt = recorded.at, until } = recorded;
    if (failure !== undefined) return { state: 'failed', detail: sentence(failure) };
    if (unhealthy !== undefined) return unknown(`it was not healthy at that time: ${unhealthy}`);
    // The next runner's look is the last word on its health, unless Flux checks that too.
    const seenUntil = isCheckedByFlux(chart) ? Infinity : Date.parse(until ?? '');
    if (Number.isNaN(seenUntil)) return unknown('no later runner has recorded whether it had stayed healthy');
    spans.push({ since: Date.parse(recoveredAt), until: seenUntil });
  }
  // A change to a Secret, or an image that Flux updates, starts no runner. The verdict is then an earlier release's.
  if (isCheckedByFlux(chart) || !isOwnRecord) {
    const stay = stayIn(inquiry, look.live(isCheckedByFlux(chart) ? chart.release : chart.gate));
    if (!stay) return unknown("it is not among the five results in Flux's history");
    if (!stay.isGood)
      return { state: 'failed', detail: `Flux reported ${stay.failure.result} at ${timeText(stay.failure.last)}.` };
    // A result holds until Flux would look again, and no longer: it may have been down or suspended.
    const interval = parseDuration(textAt(chart.release, 'spec', 'interval') ?? '') ?? 0;
    spans.push({ since: stay.since, until: Math.max(stay.until, Math.min(stay.until + interval, replacedAt)) });
  }
  const gate = isOwnRecord ? undefined : stayIn(inquiry, look.live(chart.gate));
  const starts = [...spans.map(({ since }) => since), gate?.isGood ? gate.since : 0];
  const seenUntil = Math.min(...spans.map(({ until }) => until));
  if (!(Math.max(...starts) <= seenUntil)) return unknown('it was not seen healthy before that');
  const since = Math.min(Math.max(committedAt, ...starts), seenUntil);
  const detail = `The cluster has passed it. It was healthy from ${timeText(since)} to ${timeText(seenUntil)}.`;
  return { state: 'passed', since, seenUntil, detail };
}

/** The verdicts in a chart's ledger, the oldest first. */
export async function outcomesIn({ reader }: ClusterLook, { runner }: OutputChart): Promise<ReleaseOutcome[]> {
  if (!runner) return [];
  const named = ledgerRef(runner.plan);
  const ledger = parseLedger(mapAt((await reader.get([named]))(named), 'data'));
  return ('unreadable' in ledger ? undefined : ledger.outcomes) ?? [];
}

/** A revert brings back a Job's name, so the verdicts of later commits are left out. */
async function recordOf({ look, chart, placeOf }: Inquiry): Promise<ReleaseOutcome | undefined> {
  const name = chart.runner?.job.metadata.name;
  return (await outcomesIn(look, chart)).findLast(({ job, revision }) => job === name && placeOf(revision) !== 'later');
}

function stayIn({ placeOf }: Inquiry, kustomization: KubeObject | undefined): Stay | undefined {
  return stayOf(kustomization, (revision) => placeOf(revision) === 'current');
}

/** A webhook that is down for a moment fails an apply too. */
function isLasting({ first, last }: Reconciled): boolean {
  return last - first >= LASTING_MS;
}
