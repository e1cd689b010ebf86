import { span } from '../../base/duration';
import type { Decision, EvidenceEstimate, Timeline } from '../../base/timeline';

const ENDINGS = { fail: 'fails', pause: 'pauses', pass: 'passes' } as const;
const OUTCOMES = { promoted: 'passes', 'rolled-back': 'is rolled back', paused: 'pauses' } as const;

/** What the metrics with `confidence` add to a timeline: a line for each, and one for their timeout. */
export function evidenceLines({ evidence = [] }: Timeline): string[] {
  const [first] = evidence;
  if (!first) return [];
  const hint = first.decisions
    ? 'The times are typical ones, plus a scrape interval.'
    : 'For times, give --requests-per-minute.';
  return [
    ...evidence.map(metricLine),
    `A step waits for evidence for up to ${span(first.timeoutMs)}, and then ${ENDINGS[first.onTimeout]}. ${hint}`,
  ];
}

function metricLine({ metric, requests, decisions }: EvidenceEstimate): string {
  const needs = `Evidence for ${metric} takes about ${Number(requests.toPrecision(2))} requests to the canary, if all are good.`;
  if (!decisions) return needs;
  const { requestsPerMinute, noErrors, halfTheLimit } = decisions;
  const ends = ({ outcome, atMs }: Decision): string => `${OUTCOMES[outcome]} after ${span(atMs)}`;
  const cases = [
    `such a canary ${ends(noErrors)}${noErrors.outcome === 'promoted' ? '' : ' for lack of evidence'}`,
    halfTheLimit && `one with half the allowed errors ${ends(halfTheLimit)}`,
  ];
  return `${needs} At ${requestsPerMinute} requests a minute ${cases.filter(Boolean).join('; ')}.`;
}
