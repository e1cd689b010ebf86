import type { Fault, Severity } from '../../../base/fault';
import { type FieldPath, formatPath, isMap, type Json } from '../../../base/json';
import { resolvePlain } from '../../../yaml/read-scalar';
import type { Guess } from './guess';
import { REFUSED } from './outcome';
import type { Shape } from './shape';

/** Where a schema is from. */
export interface Origin {
  /** As in "'spec.size' is not a field in the CRD of Widget". */
  readonly name: string;
  readonly isCrd: boolean;
  /** The cluster has this very schema, and no newer one. */
  readonly isExact: boolean;
  /** What happens to a field that the cluster does not know, as a clause. */
  readonly effect: string;
}

export function unknownField(field: FieldPath, guess: Guess | undefined, { name, isExact, effect }: Origin): Fault {
  const isSure = isExact || guess?.isSure === true;
  const start = `'${formatPath(field)}' is not a field ${name}`;
  let fix = 'Remove it, or check its spelling and its indentation.';
  if (guess?.kind === 'misspelt') fix = `Did you mean '${guess.field.at(-1)}'?`;
  else if (guess) fix = `Did you mean '${formatPath(guess.field)}'?`;
  return isSure
    ? { field, message: `${start}, so ${effect}.`, fix }
    : {
        field,
        severity: 'warning',
        message: `${start}. Unless the cluster has a newer version that adds it, ${effect}.`,
        fix,
      };
}

const EXPECTED: Readonly<Record<Shape['type'], string>> = {
  string: 'a string',
  integer: 'a whole number',
  number: 'a number',
  boolean: 'true or false',
  'int-or-string': 'a whole number or a string',
  quantity: 'a quantity',
  list: 'a list',
  map: 'a map',
  any: 'any value',
};

/** It never repeats the value, which may be a secret. */
export function wrongType(field: FieldPath, value: Json, { type }: Shape, severity: Severity): Fault {
  const given = type === 'quantity' && typeof value === 'string' ? 'does not parse as one' : `is ${typeName(value)}`;
  const unless = severity === 'error' ? '' : ', unless kubectl, Helm or a webhook changes the value first';
  const message = `'${formatPath(field)}' must be ${EXPECTED[type]}, and ${given}, so ${REFUSED}${unless}.`;
  return { field, message, fix: fixFor(value, type) };
}

function typeName(value: Json): string {
  if (value === null) return 'empty (null)';
  if (typeof value === 'object') return isMap(value) ? 'a map' : 'a list';
  if (typeof value === 'string' || typeof value === 'boolean') return `a ${typeof value}`;
  return typeof value === 'number' && !Number.isInteger(value) ? 'a number with a fraction' : 'a number';
}

function fixFor(value: Json, type: Shape['type']): string {
  if (value === null) return 'Give it a value, or remove it.';
  if (type === 'list') return "Make it a list. In YAML, each item starts with '- '.";
  if (type === 'map')
    return `Write it as 'key: value' pairs${Array.isArray(value) ? ", with no '- ' before them" : ''}.`;
  if (type === 'quantity') return "Write it as Kubernetes does, such as 2, '250m' or '512Mi'.";
  if (typeof value === 'object') return `Give ${EXPECTED[type]}.`;
  if (type === 'string' || type === 'int-or-string') return 'Put the value in quotes.';
  if (type === 'boolean') return 'Write true or false, without quotes.';
  const isQuoted = typeof value === 'string' && typeof resolvePlain(value) === 'number';
  return isQuoted ? 'Remove the quotes.' : `Give ${EXPECTED[type]}, with no unit.`;
}
