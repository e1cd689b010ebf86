import { at, type Json, listAt, numberAt, textAt, toText } from '../../base/json';
import { NO_DATA, type Sample, severalSeries, unusable } from '../../base/sample';

const sum = (values: number[]): number => values.reduce((total, value) => total + value);

/** The ways to make one number of a window's points, of which there is at least one. */
const AGGREGATORS = {
  avg: (values: number[]) => sum(values) / values.length,
  sum,
  min: (values: number[]) => Math.min(...values),
  max: (values: number[]) => Math.max(...values),
  last: (values: number[]) => values.at(-1) ?? Number.NaN,
};

export type Aggregator = keyof typeof AGGREGATORS;

/**
 * Reads a 2xx answer of `/api/v1/query`. A point has the time at which its bucket starts. It counts if the bucket ends
 * inside the window: one that ends later is still filling, and would make a count look too low.
 */
export function datadogSample(body: Json | undefined, endMs: number, windowMs: number, aggregator: Aggregator): Sample {
  const series = at(body, 'series');
  if (textAt(body, 'status') !== 'ok' || !Array.isArray(series))
    return unusable(`Datadog gave no result: ${textAt(body, 'error') ?? toText(body)}`);
  if (series.length > 1) return severalSeries(series.length);

  const bucketMs = (numberAt(series, 0, 'interval') ?? 0) * 1000;
  if (bucketMs > windowMs)
    return unusable(`Datadog's points are ${bucketMs / 1000}s apart; set the metric's interval to at least that`);

  const values: number[] = [];
  for (const point of listAt(series, 0, 'pointlist')) {
    const [start, value] = listAt(point).map((one) => numberAt(one) ?? one);
    if (typeof start !== 'number' || (value !== null && typeof value !== 'number'))
      return unusable(`Datadog gave the point ${toText(point)}`);
    const age = endMs - (start + bucketMs);
    if (value !== null && age >= 0 && age < windowMs) values.push(value);
  }
  if (values.length === 0) return NO_DATA;
  const value = AGGREGATORS[aggregator](values);
  return Number.isFinite(value) ? { value } : unusable(`the query gives ${value}`);
}
