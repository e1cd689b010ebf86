import { at, isMap, type Json, listAt, mapAt, textAt } from '../../../base/json';
import { append, entryIn } from '../../../base/maps';
import type { KubeObject } from '../../../kube/object';
import type { ObjectIndex } from '../../../kube/object-index';
import { builtInShapes } from './built-in';
import { ANY, type Shape } from './shape';

const SCALARS = ['string', 'integer', 'number', 'boolean'] as const;

/** A CustomResourceDefinition. Its schemas are long, so each is read when an object first needs it. */
export class Definition {
  private readonly shapes = new Map<string, Shape>();
  private readonly versions: readonly Json[];

  constructor(readonly crd: KubeObject) {
    this.versions = listAt(crd, 'spec', 'versions').filter((version) => at(version, 'served') !== false);
  }

  get served(): string[] {
    return this.versions.flatMap((version) => textAt(version, 'name') ?? []);
  }

  /** `undefined` for a version that is not served. */
  shapeOf(name: string): Shape | undefined {
    const version = this.versions.find((one) => at(one, 'name') === name);
    return version === undefined ? undefined : entryIn(this.shapes, name, () => shapeOfVersion(version));
  }
}

export const CRD = 'apiextensions.k8s.io/CustomResourceDefinition';

/** The CRDs among some objects, by the type that each defines, as `typeOf` names it. */
export function definitionsIn(index: ObjectIndex): ReadonlyMap<string, readonly Definition[]> {
  const byType = new Map<string, Definition[]>();
  for (const crd of index.ofType(CRD)) {
    // No release since 1.22 serves the older form.
    if (!crd.apiVersion.endsWith('/v1')) continue;
    append(byType, `${textAt(crd, 'spec', 'group')}/${textAt(crd, 'spec', 'names', 'kind')}`, new Definition(crd));
  }
  return byType;
}

function shapeOfVersion(version: Json): Shape {
  const shape = asResource(shapeOf(at(version, 'schema', 'openAPIV3Schema'), false));
  // Flux removes the status before it applies an object.
  return shape.fields ? { ...shape, fields: new Map([...shape.fields, ['status', ANY]]) } : shape;
}

/** Whatever its schema says, a whole object has the fields that name it. */
function asResource(shape: Shape): Shape {
  if (shape.type !== 'map') return shape;
  const [text, metadata] = [builtInShapes().named('string'), builtInShapes().named('ObjectMeta')];
  const fields = new Map([...(shape.fields ?? []), ['apiVersion', text], ['kind', text], ['metadata', metadata]]);
  return { ...shape, fields };
}

/** `isOpen`: a schema above this one preserves unknown fields. Server-side apply then refuses none below it. */
function shapeOf(schema: Json | undefined, isOpen: boolean): Shape {
  if (!isMap(schema)) return ANY;
  // A default takes the place of a null.
  const refusesNull = schema.nullable !== true && schema.default === undefined;
  if (schema['x-kubernetes-int-or-string'] === true) return { type: 'int-or-string', refusesNull };
  const scalar = SCALARS.find((type) => type === schema.type);
  if (scalar) return { type: scalar, refusesNull };

  const keepsUnknown = isOpen || schema['x-kubernetes-preserve-unknown-fields'] === true;
  if (schema.type === 'array') return { type: 'list', rest: shapeOf(schema.items, keepsUnknown), refusesNull };
  if (schema.type !== 'object') return ANY;

  const properties = Object.entries(mapAt(schema, 'properties') ?? {});
  const fields = new Map(properties.map(([key, inner]) => [key, shapeOf(inner, keepsUnknown)]));
  const { additionalProperties } = schema;
  const takesOtherKeys = Boolean(additionalProperties) || keepsUnknown || fields.size === 0;
  const rest = takesOtherKeys ? shapeOf(additionalProperties, keepsUnknown) : undefined;
  const shape: Shape = { type: 'map', fields, rest, refusesNull };
  return schema['x-kubernetes-embedded-resource'] === true ? asResource(shape) : shape;
}
