import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import type { SchemaTable } from '../lib/rules/kubernetes/schemas/built-in';

interface TypeReference {
  readonly primitive?: string;
  readonly fqn?: string;
  readonly collection?: { readonly kind: 'array' | 'map'; readonly elementtype: TypeReference };
}

/** `schema` is the name in Kubernetes' OpenAPI document, as in `io.k8s.api.core.v1.PodSpec#hostIPC`. */
interface Documented {
  readonly docs?: { readonly custom?: { readonly schema?: string } };
}

interface DeclaredType extends Documented {
  readonly name: string;
  readonly kind: 'class' | 'interface' | 'enum';
  readonly properties?: readonly (Documented & { readonly type: TypeReference })[];
}

const SCALARS: Readonly<Record<string, string>> = {
  string: 'string',
  date: 'string',
  boolean: 'boolean',
  // Only JSONSchemaProps has numbers with a fraction.
  number: 'integer',
  any: 'any',
  Quantity: 'quantity',
  IntOrString: 'int-or-string',
  // The schema inside a CRD is long, recursive and written by a program.
  JsonSchemaProps: 'any',
};

/** Where two API groups have a type of one name, cdk8s-plus keeps the first. Here that one has other fields. */
const MISTYPED = new Set(['PolicyRulesWithSubjects.subjects']);

/** The fields of the built-in kinds, from the type catalogue (`.jsii`) of the cdk8s-plus package in a folder. */
export function schemaTableOf(folder: string): SchemaTable {
  const catalogue: { name: string; types: Record<string, DeclaredType> } = JSON.parse(
    readFileSync(join(folder, '.jsii'), 'utf8'),
  );
  const classes: Record<string, { GVK?: { apiVersion: string; kind: string } }> = createRequire(__filename)(folder).k8s;
  const types: Record<string, Record<string, string>> = {};

  function nameOf({ primitive, fqn, collection }: TypeReference): string {
    if (collection) return `${collection.kind === 'array' ? '[]' : '{}'}${nameOf(collection.elementtype)}`;
    const declared = catalogue.types[fqn ?? ''];
    const scalar = SCALARS[primitive ?? declared?.name ?? ''];
    if (scalar) return scalar;
    if (declared?.kind === 'enum') return 'string';
    if (declared?.kind !== 'interface') throw new Error(`${catalogue.name} has the unknown type ${primitive ?? fqn}.`);

    const { name } = declared;
    if (types[name]) return name;
    // The props of a kind leave out what the class or the server fills in.
    const fields: Record<string, string> = /^Kube.*Props$/.test(name)
      ? { apiVersion: 'string', kind: 'string', status: 'any' }
      : {};
    types[name] = fields;
    for (const { docs, type } of declared.properties ?? []) {
      const key = docs?.custom?.schema?.split('#')[1];
      if (!key) throw new Error(`${catalogue.name} does not give the name of a field of ${name}.`);
      fields[key] = MISTYPED.has(`${name}.${key}`) ? 'any' : nameOf(type);
    }
    return name;
  }

  const kinds: Record<string, string> = {};
  for (const [name, { GVK }] of Object.entries(classes)) {
    if (!GVK || GVK.kind.endsWith('List')) continue;
    kinds[`${GVK.apiVersion}/${GVK.kind}`] = nameOf({ fqn: `${catalogue.name}.k8s.${name}Props` });
  }
  return { kubernetes: `1.${catalogue.name.split('-').at(-1)}`, kinds, types };
}
