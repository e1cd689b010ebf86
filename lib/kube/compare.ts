import { isMap, type Json, type JsonObject, listAt, mapAt, textAt } from '../base/json';
import type { KubeObject } from './object';
import { parseQuantity } from './quantity';

/**
 * Whether a live value has all that a manifest sets. The API server adds defaults, drops zeros and normalizes amounts.
 */
export function contains(live: Json | undefined, wanted: Json | undefined, isAmount = false): boolean {
  if (Array.isArray(wanted)) {
    const items = Array.isArray(live) ? live : [];
    return items.length === wanted.length && wanted.every((item, position) => contains(items[position], item));
  }
  if (isMap(wanted)) {
    return Object.entries(wanted).every(([key, value]) =>
      contains(isMap(live) ? live[key] : undefined, value, isAmount || /^(requests|limits|sizeLimit)$/.test(key)),
    );
  }
  if (live === undefined) return !wanted;
  return (
    live === wanted || (isAmount && parseQuantity(live) !== undefined && parseQuantity(live) === parseQuantity(wanted))
  );
}

/** The part of a live object that one manager has applied, or `undefined` if it has applied none. */
export function appliedBy(object: KubeObject, manager: string): JsonObject | undefined {
  const entry = listAt(object, 'metadata', 'managedFields').find(
    (one) => textAt(one, 'manager') === manager && textAt(one, 'operation') === 'Apply' && !textAt(one, 'subresource'),
  );
  const fields = mapAt(entry, 'fieldsV1');
  return fields && pick(object, fields);
}

/** A list is copied whole, which is correct for the atomic lists of Knative. */
function pick(value: JsonObject, fields: JsonObject): JsonObject {
  const picked: JsonObject = {};
  for (const [field, inner] of Object.entries(fields)) {
    const key = field.slice(2);
    const member = value[key];
    if (!field.startsWith('f:') || member === undefined) continue;
    picked[key] = isMap(member) && isMap(inner) && Object.keys(inner).length > 0 ? pick(member, inner) : member;
  }
  return picked;
}
