import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { declareEverything } from '../constructs/flagger/everything';
import { shop, synth } from '../support/app';
import { crdPath, hasCrds } from '../support/shared';

const LEFT_OUT = {
  Canary: {
    'analysis.metrics[].threshold': "deprecated: 'min' and 'max' give thresholdRange, which says the same",
    'analysis.metrics[].query': 'deprecated: Metric.promql gives a MetricTemplate, which says the same',
  },
  MetricTemplate: {},
  AlertProvider: {},
};

/** The fields of a schema that none of these values has. */
function unreached(schema, values, path = ''): string[] {
  if (schema.properties) {
    return Object.entries(schema.properties).flatMap(([key, field]) =>
      unreached(
        field,
        values.flatMap((value) => (key in value ? [value[key]] : [])),
        `${path}.${key}`,
      ),
    );
  }
  if (schema.items) return unreached(schema.items, values.flat(), `${path}[]`);
  if (schema.additionalProperties)
    return unreached(schema.additionalProperties, values.flatMap(Object.values), `${path}.*`);
  return values.length > 0 ? [] : [path.slice(1)];
}

function schemaOf(kind: string) {
  // Some descriptions are indented less than YAML demands. Go's parser lets that pass, and no schema depends on them.
  const documents = parseAllDocuments(readFileSync(crdPath('flagger.yaml'), 'utf8'));
  const crd = documents.map((document) => document.toJS()).find(({ spec }) => spec.names.kind === kind);
  return crd.spec.versions.find(({ name }) => name === 'v1beta1').schema.openAPIV3Schema.properties.spec;
}

function specsOf(kind: string) {
  const { app, chart } = shop();
  declareEverything(chart);
  return synth(app)
    .all(kind)
    .map(({ spec }) => spec);
}

describe.skipIf(!hasCrds)("Flagger's CRDs", () => {
  test.each(Object.entries(LEFT_OUT))(
    'each field of %s is reached by a prop, or left out with a reason',
    (kind, leftOut) => {
      expect(unreached(schemaOf(kind), specsOf(kind)).sort()).toEqual(Object.keys(leftOut).sort());
    },
  );

  test.each([
    ['MetricTemplate', (spec) => spec.properties.provider.properties.type, (spec) => spec.provider.type],
    ['AlertProvider', (spec) => spec.properties.type, (spec) => spec.type],
    ['Canary', (spec) => spec.properties.targetRef.properties.kind, (spec) => spec.targetRef.kind],
    [
      'Canary',
      (spec) => spec.properties.analysis.properties.webhooks.items.properties.type,
      (spec) => spec.analysis.webhooks?.map(({ type }) => type) ?? [],
    ],
  ])('each type that a %s can name is reached by a prop', (kind, field, valueIn) => {
    expect(new Set(specsOf(kind).flatMap(valueIn))).toEqual(new Set(field(schemaOf(kind)).enum.filter(Boolean)));
  });
});
