import { at, type Json, type JsonObject, listAt, mapAt, textAt } from '../base/json';

/** One condition of a label selector. An entry of `matchLabels` is an `In` with one value. */
export interface Requirement {
  readonly key: string;
  readonly operator: string;
  readonly values: readonly (Json | undefined)[];
}

export function requirementsOf(selector: Json | undefined): Requirement[] {
  return [
    ...Object.entries(mapAt(selector, 'matchLabels') ?? {}).map(([key, value]) => ({
      key,
      operator: 'In',
      values: [value],
    })),
    ...listAt(selector, 'matchExpressions').map((entry) => ({
      key: textAt(entry, 'key') ?? '',
      operator: textAt(entry, 'operator') ?? '',
      values: listAt(entry, 'values'),
    })),
  ];
}

/** Whether labels meet every requirement. With none, any labels do. */
export function meetsAll(requirements: readonly Requirement[], labels: JsonObject): boolean {
  return requirements.every(({ key, operator, values }) => {
    const value = at(labels, key);
    const isPresent = value !== undefined && (operator.endsWith('In') ? values.includes(value) : true);
    return isPresent === (operator === 'In' || operator === 'Exists');
  });
}
