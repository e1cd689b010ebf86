import { parseDuration } from '../../base/duration';
import { at, type Json, listAt, mapAt, numberAt, textAt } from '../../base/json';
import { exactly, type Range, type Timeline, type TimelineStep } from '../../base/timeline';
import type { KubeObject } from '../../kube/object';
import { MIN_INTERVAL_MILLIS } from './canary';

type Stretch = Pick<TimelineStep, 'asked' | 'rounds' | 'note'>;

/**
 * What Flagger does with a new version, counted in ticks from the one at which it notices. Gives nothing for a Canary
 * that would never advance.
 */
export function flaggerTimeline(
  canary: KubeObject,
  provider: string | undefined,
  canaryPods?: Range,
): Timeline | undefined {
  const analysis = mapAt(canary, 'spec', 'analysis');
  const intervalMs = intervalOf(canary);
  const timing = { asks: 'percent', intervalMs } as const;
  if (!analysis || at(canary, 'spec', 'skipAnalysis') === true)
    return { ...timing, steps: [], promotionMs: intervalMs };

  const stretches = stretchesOf(analysis, provider);
  if (stretches.length === 0) return undefined;
  // The first tick runs the pre-rollout hooks and sets the first weight. Each later one begins with a check.
  let tick = 1;
  const steps = stretches.map((stretch): TimelineStep => {
    const atMs = tick * intervalMs;
    tick += stretch.rounds;
    return { ...stretch, share: exactly(stretch.asked), canaryPods, atMs };
  });

  const back = provider === 'kubernetes' ? 0 : (numberAt(analysis, 'stepWeightPromotion') ?? 0);
  const shifting = back > 0 ? Math.max(1, Math.ceil((stretches.at(-1)?.asked ?? 0) / back)) : 1;
  const threshold = Math.max(numberAt(analysis, 'threshold') ?? 1, 1);
  return {
    ...timing,
    steps,
    promotionMs: (tick + shifting + 1) * intervalMs,
    // The rollback comes on the tick after the one that reaches the threshold.
    rollbackMs: { atOnce: (threshold + 2) * intervalMs, latest: (tick + threshold) * intervalMs },
  };
}

function stretchesOf(analysis: Json, provider: string | undefined): Stretch[] {
  const iterations = numberAt(analysis, 'iterations') ?? 0;
  const isMirrored = at(analysis, 'mirror') === true;
  if (provider === 'kubernetes')
    return [
      { asked: 0, rounds: iterations < 1 ? 10 : iterations, note: 'tests only' },
      { asked: 0, rounds: 1, note: 'last check' },
    ];
  if (iterations > 0 && listAt(analysis, 'match').length > 0)
    return [{ asked: 0, rounds: iterations, note: 'matching requests only' }];
  if (iterations > 0) {
    return [
      { asked: 0, rounds: iterations, note: isMirrored ? 'mirrored' : 'tests only' },
      { asked: 100, rounds: 1 },
    ];
  }
  const weights = weightsOf(analysis).map((asked) => ({ asked, rounds: 1 }));
  return isMirrored && weights.length > 0 ? [{ asked: 0, rounds: 1, note: 'mirrored' }, ...weights] : weights;
}

/** A fixed step is capped at 100, and not at `maxWeight`. */
function weightsOf(analysis: Json): number[] {
  const step = numberAt(analysis, 'stepWeight') ?? 0;
  const listed = listAt(analysis, 'stepWeights').filter((weight) => typeof weight === 'number');
  const max = Math.min(listed.at(-1) ?? (numberAt(analysis, 'maxWeight') || 100), 100);
  const all = step >= 1 ? Array.from({ length: Math.ceil(100 / step) }, (_, i) => (i + 1) * step) : listed;
  return all.slice(0, all.findIndex((weight) => weight >= max) + 1).map((weight) => Math.min(weight, 100));
}

/** The milliseconds between Flagger's ticks. */
export function intervalOf(canary: KubeObject): number {
  return Math.max(parseDuration(textAt(canary, 'spec', 'analysis', 'interval') ?? '') ?? 60_000, MIN_INTERVAL_MILLIS);
}
