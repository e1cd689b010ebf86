import { at, type FieldPath, formatPath, type Json, listAt, numberAt, textAt, toText } from '../../base/json';
import { NO_DATA, type Sample, severalSeries, unusable } from '../../base/sample';
import type { HttpPlan } from '../../protocol/metrics/http';
import { ask, requiredKey, trustOf } from '../core/ask';
import type { World } from '../core/world';
import type { Subject } from '../workloads/workload';
import { fillIn } from './placeholders';

export async function sampleHttp(world: World, plan: HttpPlan, _query: string, subject: Subject): Promise<Sample> {
  const { method, path, timeoutMs } = plan;
  const url = fillIn(plan.url, subject, encodeURIComponent);
  const body = plan.body && fillIn(plan.body, subject, (text) => JSON.stringify(text).slice(1, -1));
  const headers: Record<string, string> = { accept: 'application/json' };
  if (body) headers['content-type'] = 'application/json';
  for (const [name, value] of Object.entries(plan.headers ?? {})) {
    headers[name.toLowerCase()] =
      typeof value === 'string'
        ? value
        : (value.prefix ?? '') + requiredKey(world, value.secret, value.key, value.file);
  }
  const request = { method, url, headers, body, timeoutMs, ...trustOf(world, plan) };
  return numberIn(await ask(world, new URL(url).host, request), path);
}

/** Only a null, or an empty list, is no data. A misspelt path is an error, so `noData: 'pass'` does not excuse it. */
function numberIn(body: Json | undefined, path: FieldPath): Sample {
  if (typeof body === 'string') return unusable(`the answer is not JSON: ${body || 'it is empty'}`);
  // GraphQL reports a failure under 200, perhaps beside part of the data.
  const errors = listAt(body, 'errors').flatMap((error) => textAt(error, 'message') ?? []);
  if (errors.length > 0) return unusable(`the answer has errors: ${errors.join('; ')}`);

  let value: Json | undefined = body;
  for (const [depth, step] of [...path, undefined].entries()) {
    if (Array.isArray(value)) {
      if (value.length === 0) return NO_DATA;
      if (typeof step !== 'number' && value.length > 1) return severalSeries(value.length);
      if (typeof step !== 'number') value = value[0];
    }
    if (step === undefined) break;
    const next = at(value, step);
    if (next === undefined)
      return unusable(`the answer has no ${formatPath(path.slice(0, depth + 1))}${keysOf(value)}`);
    value = next;
  }
  if (value === null) return NO_DATA;
  const number =
    typeof value === 'string' && /^-?\d+(\.\d+)?(e[-+]?\d+)?$/i.test(value) ? Number(value) : numberAt(value);
  if (number !== undefined && Number.isFinite(number)) return { value: number };
  const shown = value && typeof value === 'object' ? `an object${keysOf(value)}` : toText(value);
  return unusable(`${formatPath(path) || 'the answer'} is not a number, but ${shown}`);
}

/** The keys, and not the values, which may be private. */
function keysOf(value: Json | undefined): string {
  return value && typeof value === 'object' ? ` (found: ${Object.keys(value).join(', ')})` : '';
}
