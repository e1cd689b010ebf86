import { ApiObject, App, Chart, JsonPatch, Lazy } from 'cdk8s';
import fc from 'fast-check';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { renderPlain } from '../../../constructs/core/render-plain';
import { rendererOf } from '../../../constructs/core/renderer';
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

describe('the choice between cdk8s and the shortcut', () => {
  /** Renders with a fresh copy of the module, and says whether cdk8s did the work. */
  async function renderAfresh() {
    vi.resetModules();
    const fresh = await import('../../../constructs/core/renderer');
    const object = thing({ spec: { b: 1, a: 2 } });
    const metadata = vi.spyOn(object.metadata, 'toJson');
    const rendered = fresh.rendererOf(object)();
    return { rendered, byCdk8s: metadata.mock.calls.length > 0 };
  }

  function replace(holder, key, value) {
    const before = holder[key];
    holder[key] = value;
    onTestFinished(() => void Object.assign(holder, { [key]: before }));
  }

  test('the installed cdk8s gets the shortcut', async () => {
    expect((await renderAfresh()).byCdk8s).toBe(false);
  });

  test.each(['2.71.0', '2.700.1', undefined])('cdk8s %s renders objects itself', async (version) => {
    replace(ApiObject, Symbol.for('jsii.rtti'), version && { version });

    expect(await renderAfresh()).toMatchObject({ byCdk8s: true, rendered: { spec: { a: 2, b: 1 } } });
  });

  test('a known version whose output differs renders objects itself', async () => {
    const { toJson } = ApiObject.prototype;
    replace(ApiObject.prototype, 'toJson', function (this: ApiObject) {
      return { ...toJson.call(this), added: true };
    });

    expect(await renderAfresh()).toMatchObject({ byCdk8s: true, rendered: { added: true } });
  });
});
