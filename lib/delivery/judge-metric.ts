import { at, type Json, listAt, textAt } from '../manifest/object';
import type { Bounds, MetricPlan } from './rollout-plan';

/** What a query gave: a finite number, or why there is none. */
export type Sample =
  { readonly value: number } | { readonly problem: 'no-data' | 'unreachable' | 'unusable'; readonly why: string };

export interface Reading {
  readonly metric: string;
  readonly outcome: 'pass' | 'fail' | 'wait';
  readonly text: string;
}

/** Reads an answer of Prometheus's `/api/v1/query`. */
export function sampleOf(status: number, body: Json | undefined): Sample {
  if (textAt(body, 'status') !== 'success') {
    const why = `Prometheus answered ${status}${textAt(body, 'error') ? `: ${textAt(body, 'error')}` : ''}`;
    return { problem: status >= 500 || status === 429 ? 'unreachable' : 'unusable', why };
  }

  const type = textAt(body, 'data', 'resultType');
  const result = listAt(body, 'data', 'result');
  if (type !== 'vector' && type !== 'scalar')
    return { problem: 'unusable', why: `the query gives a ${type}, not a number` };
  if (result.length === 0) return { problem: 'no-data', why: 'no data' };
  if (type === 'vector' && result.length > 1) {
    return { problem: 'unusable', why: `the query gives ${result.length} series, and must give one; sum them up` };
  }

  const text = type === 'scalar' ? at(result, 1) : at(result, 0, 'value', 1);
  if (text === 'NaN') return { problem: 'no-data', why: 'no data (NaN, as from 0/0)' };
  const value = typeof text === 'string' && text !== '' ? Number(text) : Number.NaN;
  return Number.isFinite(value)
    ? { value }
    : { problem: 'unusable', why: `the query gives ${text ?? 'no plain number'}` };
}

/** Holds a metric to its bounds, which are inclusive. `stable` is needed for relative ones. */
export function judgeMetric(metric: MetricPlan, canary: Sample, stable?: Sample): Reading {
  const reading = (outcome: Reading['outcome'], text: string): Reading => ({
    metric: metric.name,
    outcome,
    text: `${metric.name}${text}`,
  });
  const missing = ({ problem, why }: Exclude<Sample, { value: number }>, whose: string): Reading => {
    const isExcused = problem === 'no-data' || (problem === 'unreachable' && metric.noData === 'wait');
    return reading(isExcused ? metric.noData : 'fail', `${whose}: ${why}`);
  };
  if ('problem' in canary) return missing(canary, '');

  const shown = (value: number): string => `${Number(value.toPrecision(6))}${metric.unit}`;
  const is = ` is ${shown(canary.value)}`;
  // Without rounding, the noise of a division can put a success rate of 100 below a minimum of 100.
  const isBelow = (a: number, b: number): boolean => Number(a.toPrecision(12)) < Number(b.toPrecision(12));
  const breach = ({ min, max }: Bounds, scale: number, name: (bound: number) => string): string | undefined => {
    if (min !== undefined && isBelow(canary.value, min * scale)) return `${is}, below the minimum of ${name(min)}`;
    return max !== undefined && isBelow(max * scale, canary.value)
      ? `${is}, above the maximum of ${name(max)}`
      : undefined;
  };

  const absolute = breach(metric, 1, shown);
  if (absolute) return reading('fail', absolute);
  if (!metric.ofStable) return reading('pass', is);

  const base = stable ?? { problem: 'no-data', why: 'no data' };
  if ('problem' in base) return missing(base, ' of the stable version');
  const relative = breach(metric.ofStable, base.value, (factor) => `${factor} times stable's ${shown(base.value)}`);
  return relative ? reading('fail', relative) : reading('pass', `${is} (stable: ${shown(base.value)})`);
}
