export type ScalarType = 'string' | 'integer' | 'number' | 'boolean' | 'int-or-string' | 'quantity';

/** What a field may hold. The schemas of built-in kinds and of CRDs are both turned into this. */
export interface Shape {
  readonly type: ScalarType | 'list' | 'map' | 'any';
  /** The declared fields of a map. */
  readonly fields?: ReadonlyMap<string, Shape>;
  /** The items of a list, or the values under a map's other keys. A map without it has no other keys. */
  readonly rest?: Shape;
  /** Go reads a null as a field left out, so only a CRD sets this. */
  readonly refusesNull?: boolean;
}

export const ANY: Shape = { type: 'any' };

/** A map with these fields, whose other keys are not checked. */
export function openMap(fields: Readonly<Record<string, Shape>>): Shape {
  return { type: 'map', fields: new Map(Object.entries(fields)), rest: ANY };
}
