import { beforeAll, expect, test } from 'vitest';
import { builtInShapes } from '../../lib/rules/kubernetes/schemas/built-in';
import { FIELD_CASES, inNamespace, WIDGET_CRD } from '../support/field-cases';
import { ApiError, eventually, freshNamespace, kube } from './harness';

let namespace: string;
beforeAll(async () => {
  namespace = await freshNamespace();
  await kube.apply(WIDGET_CRD);
  await eventually(() => kube.list('acme.example/v1/Widget'));
});

test.for(FIELD_CASES)('server-side apply agrees on %s: %s', async ([, outcome, object]) => {
  const refusal = await kube.apply(inNamespace(object, namespace), { dryRun: true }).then(
    () => undefined,
    (error) => {
      if (!(error instanceof ApiError)) throw error;
      return error.message;
    },
  );

  expect(refusal === undefined, refusal).toBe(outcome === 'valid');
});

test('the built-in schemas have every field of the API server, with its type', async () => {
  const { definitions } = await kube.request('GET', '/openapi/v2');
  const differences = new Set<string>();
  const compared = new Set<string>();

  function compare(given, shape, path: string): void {
    compared.add(path);
    if (!shape) return void differences.add(`${path} is missing`);
    if (shape.type === 'any') return;
    const name = given.$ref?.split('/').at(-1);
    const schema = definitions[name] ?? given;
    const scalar = name?.endsWith('.Quantity') ? 'quantity' : schema.format === 'int-or-string' && schema.format;
    const type = scalar || { array: 'list', object: 'map' }[schema.type] || schema.type;
    if (type !== shape.type) return void differences.add(`${path} is ${type}, not ${shape.type}`);
    const rest = schema.items ?? schema.additionalProperties;
    if (rest) compare(rest, shape.rest, `${path}[]`);
    for (const [key, inner] of Object.entries(schema.properties ?? {})) {
      compare(inner, shape.fields.get(key), `${name}.${key}`);
    }
  }
  for (const [name, schema] of Object.entries(definitions)) {
    for (const { group, version, kind } of schema['x-kubernetes-group-version-kind'] ?? []) {
      const shape = builtInShapes().ofKind({ apiVersion: group ? `${group}/${version}` : version, kind });
      if (shape) compare({ $ref: name }, shape, name);
    }
  }

  expect([...differences]).toEqual([]);
  expect(compared.size).toBeGreaterThan(1000);
});
