import { isMap, type Json } from '../../../base/json';
import { parseQuantity } from '../../../kube/quantity';
import type { Shape } from './shape';

/** A map or a list on the way down to a field. */
export interface Level {
  readonly shape: Shape;
  readonly value: Json;
  /** The key or the position that leads on. */
  readonly step: string | number;
}

/** A field that its shape does not allow. */
export interface Mismatch {
  /** From the top of the object to the map or list that holds the field. */
  readonly levels: Level[];
  readonly value: Json;
  /** Missing where the field is not declared. */
  readonly expected?: Shape;
}

/** Every mismatch in a value, in one pass. Synth runs this on each object, so a valid value allocates nothing. */
export function mismatchesIn(value: Json | undefined, shape: Shape): Mismatch[] | undefined {
  if (value === undefined || shape.type === 'any') return undefined;
  if (!hasType(value, shape)) return isFilledInLater(value) ? undefined : [{ levels: [], value, expected: shape }];
  if (value === null) return undefined;

  let found: Mismatch[] | undefined;
  if (shape.type === 'list' && Array.isArray(value) && shape.rest) {
    for (let step = 0; step < value.length; step++) {
      const inner = mismatchesIn(value[step], shape.rest);
      if (inner) found = withLevel(found, inner, { shape, value, step });
    }
  } else if (shape.type === 'map' && isMap(value)) {
    for (const step in value) {
      const member = value[step];
      const declared = shape.fields?.get(step) ?? shape.rest;
      const inner = declared ? mismatchesIn(member, declared) : undeclared(step, member);
      if (inner) found = withLevel(found, inner, { shape, value, step });
    }
  }
  return found;
}

function withLevel(found: Mismatch[] | undefined, inner: Mismatch[], level: Level): Mismatch[] {
  for (const mismatch of inner) {
    mismatch.levels.unshift(level);
    found?.push(mismatch);
  }
  return found ?? inner;
}

function undeclared(key: string, value: Json | undefined): Mismatch[] | undefined {
  // Such a key is a variable, a part of a template, or a directive of a patch, as in `$patch: delete`.
  return value === undefined || /[${]/.test(key) ? undefined : [{ levels: [], value }];
}

/** Flux substitutes in the text of a manifest, and SOPS restores a value's type, so either can become anything. */
function isFilledInLater(value: Json): boolean {
  return typeof value === 'string' && (value.includes('${') || value.startsWith('ENC['));
}

export function hasType(value: Json, { type, refusesNull }: Shape): boolean {
  if (value === null) return !refusesNull;
  switch (type) {
    case 'string':
    case 'boolean':
      return typeof value === type;
    case 'number':
      return typeof value === 'number' || isInteger(value);
    case 'integer':
      return isInteger(value);
    case 'int-or-string':
      return typeof value === 'string' || isInteger(value);
    case 'quantity':
      return isInteger(value) || parseQuantity(value) !== undefined;
    case 'list':
      return Array.isArray(value);
    case 'map':
      return isMap(value);
    case 'any':
      return true;
  }
}

function isInteger(value: unknown): boolean {
  return typeof value === 'bigint' || Number.isInteger(value);
}
