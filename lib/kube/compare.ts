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
  return fields && ownedPart(object, fields);
}

/** The part of a map that a `fieldsV1` names. In a list with keys, an item that it does not name is left empty. */
export function ownedPart(value: JsonObject, fields: JsonObject): JsonObject {
  const picked: JsonObject = {};
  for (const [field, inner] of Object.entries(fields)) {
    const key = field.slice(2);
    const member = value[key];
    if (!field.startsWith('f:') || member === undefined) continue;
    if (!isMap(inner) || Object.keys(inner).length === 0) picked[key] = member;
    else if (Array.isArray(member)) picked[key] = member.map((item) => ownedItem(item, inner));
    else picked[key] = isMap(member) ? ownedPart(member, inner) : member;
  }
  return picked;
}

function ownedItem(item: Json, fields: JsonObject): Json {
  if (!isMap(item)) return item;
  const [, inner] =
    Object.entries(fields).find(([field]) => field.startsWith('k:') && contains(item, JSON.parse(field.slice(2)))) ??
    [];
  if (!isMap(inner)) return {};
  return Object.keys(inner).length > 0 ? ownedPart(item, inner) : item;
}
