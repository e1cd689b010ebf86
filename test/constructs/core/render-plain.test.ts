import { ApiObject, App, Chart, JsonPatch, Lazy } from 'cdk8s';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { rendererOf, renderPlain } from '../../../constructs/core/render-plain';
import { anyJson, anyText } from '../../support/json';

function thing(props: object, app = new App()) {
  const chart = new Chart(app, 'shop', { labels: { team: 'a' } });
  return new ApiObject(chart, 'thing', { apiVersion: 'acme.example/v1', kind: 'Thing', ...props });
}

function outcome(render: () => unknown) {
  try {
    return JSON.stringify(render());
  } catch (error) {
    return error;
  }
}

test('gives what cdk8s gives, in the same order of keys', () => {
  const map = fc.dictionary(anyText, fc.oneof(anyText, fc.constantFrom(undefined, null, 1)), { maxKeys: 20 });
  const metadata = fc.record(
    { name: anyText, namespace: anyText, labels: map, annotations: map, finalizers: fc.array(anyText), x: anyJson },
    { requiredKeys: [] },
  );
  const props = fc.record({ metadata, spec: anyJson, data: map, a: anyJson, 1: anyJson }, { requiredKeys: [] });
  let shortcuts = 0;

  fc.assert(
    fc.property(props, (given) => {
      const object = thing(structuredClone(given));
      if (renderPlain(object)) shortcuts++;
      expect(outcome(rendererOf(object))).toEqual(outcome(() => object.toJson()));
    }),
    { seed: 3, numRuns: 1000 },
  );

  expect(shortcuts).toBeGreaterThan(500);
});

class Token {
  resolve() {
    return 'new';
  }
}

const replacer = { resolve: (context) => context.value === 'old' && context.replaceValue('new') };

test.each([
  ['a lazy value', () => thing({ spec: Lazy.any({ produce: () => 'new' }) })],
  ['a token', () => thing({ spec: new Token() })],
  ['a token that is a plain object', () => thing({ spec: { resolve: () => 'new' } })],
  ["the app's own resolver", () => thing({ spec: 'old' }, new App({ resolvers: [replacer] }))],
  [
    'a patch',
    () => {
      const object = thing({ spec: 'old' });
      object.addJsonPatch(JsonPatch.replace('/spec', 'new'));
      return object;
    },
  ],
])('leaves %s to cdk8s', (_, make) => {
  expect(rendererOf(make())().spec).toBe('new');
});

test('resolves a lazy label', () => {
  const object = thing({ metadata: { labels: { version: Lazy.any({ produce: () => 'new' }) } } });

  expect(rendererOf(object)().metadata.labels).toEqual({ team: 'a', version: 'new' });
});
