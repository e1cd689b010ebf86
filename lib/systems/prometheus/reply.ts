import { at, type Json, listAt, textAt } from '../../base/json';
import type { Sample } from '../../base/sample';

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
