import { Duration } from 'cdk8s';
import { Metric, WorkerRollout } from 'cdk8s-rollouts';
import { describe, expect, test } from 'vitest';
import { canary, type Define, declare, findingsOf, manifest, planOf, web } from '../commands/plan/commits';

const [ERROR, WARNING] = ['error', 'warning'].map((severity) => [`${severity} removed-while-in-use`]);

const data = (keys: string[]) => Object.fromEntries(keys.map((key) => [key, 'MQ==']));
const secret = (...keys: string[]) => manifest('v1/Secret', 'db', { data: data(keys) });
const configMap = (...keys: string[]) => manifest('v1/ConfigMap', 'db', { data: data(keys) });

const running = (container: object, volumes?: object[]) =>
  web({ pod: { containers: [{ name: 'web', image: 'web:1', ...container }], volumes } });
const mounting = (source: object, subPath?: string) =>
  running({ volumeMounts: [{ name: 'v', mountPath: '/v', subPath }] }, [{ name: 'v', ...source }]);

/** Each way to use one key of the Secret `db`. */
const USES: Record<string, (key: string, optional?: boolean) => object> = {
  env: (key, optional) => running({ env: [{ name: 'A', valueFrom: { secretKeyRef: { name: 'db', key, optional } } }] }),
  envFrom: (key, optional) =>
    running({ args: [`--a=$(DB_${key})`], envFrom: [{ prefix: 'DB_', secretRef: { name: 'db', optional } }] }),
  items: (key, optional) => mounting({ secret: { secretName: 'db', items: [{ key, path: 'a' }], optional } }),
  projected: (key, optional) =>
    mounting({ projected: { sources: [{ secret: { name: 'db', items: [{ key, path: 'a' }], optional } }] } }),
  subPath: (key, optional) => mounting({ secret: { secretName: 'db', optional } }, key),
};

const analysis = {
  interval: Duration.minutes(1),
  threshold: 2,
  metrics: [Metric.promql({ name: 'up', query: 'up', min: 1 })],
};
const gated =
  (config: object, workload: object): Define =>
  (chart) => {
    declare(chart, config);
    new WorkerRollout(chart, 'rollout', { target: declare(chart, workload), steps: [{ pods: 1 }], analysis });
  };

describe.each(Object.entries(USES))('a key that is used by %s', (_, using) => {
  test('cannot be renamed while the workload still names it, unless it is optional', () => {
    expect(findingsOf([secret('a'), using('a')], [secret('b'), using('a')])).toEqual(ERROR);
    expect(findingsOf([secret('a'), using('a', true)], [secret('b'), using('a', true)])).toEqual([]);
    expect(findingsOf([secret('a', 'b'), using('a')], [secret('a'), using('a')])).toEqual([]);
  });

  test('can be renamed with the workload only if no gate holds that back', () => {
    expect(findingsOf([secret('a'), using('a')], [secret('b'), using('b')])).toEqual([]);
    expect(findingsOf(gated(secret('a'), using('a')), gated(secret('b'), using('b')))).toEqual(ERROR);
  });
});

test('the two commits that the fix asks for pass, and a key that is still named is reported once', () => {
  const [one, two, three] = [
    gated(secret('a'), USES.env('a')),
    gated(secret('a', 'b'), USES.env('b')),
    gated(secret('b'), USES.env('b')),
  ];
  expect([findingsOf(one, two), findingsOf(two, three)]).toEqual([[], []]);
  expect(planOf(one, gated(secret('b'), USES.env('a'))).findings).toMatchObject([
    { message: "Secret shop/db loses the key 'a', which this still uses. A new pod does not start." },
  ]);
});

test('a ConfigMap is judged too, and its key can be renamed behind a gate, which holds both', () => {
  const using = (key: string) => mounting({ configMap: { name: 'db', items: [{ key, path: 'a' }] } });
  expect(findingsOf([configMap('a'), using('a')], [configMap('b'), using('a')])).toEqual(ERROR);
  expect(findingsOf([configMap('a'), using('a')], [using('a')])).toEqual(WARNING);
  expect(findingsOf(gated(configMap('a'), using('a')), gated(configMap('b'), using('b')))).toEqual([]);
});

test('where the pods take all keys, a rename that a held release goes with is a warning', () => {
  const all = (image: string) => running({ image, envFrom: [{ secretRef: { name: 'db' } }] });
  const before = gated(secret('a', 'c'), all('web:1'));
  expect(findingsOf(before, gated(secret('b', 'c'), all('web:2')))).toEqual(WARNING);
  expect(findingsOf(before, gated(secret('c'), all('web:2')))).toEqual([]);
});

test('a variable that another source may give is not missed', () => {
  const envFrom = [{ secretRef: { name: 'db' } }, { configMapRef: { name: 'db' } }];
  const both = running({ args: ['$(a)'], envFrom });
  const after = (...others: object[]) =>
    findingsOf([secret('a'), configMap('x'), both], [secret('b'), ...others, both]);
  expect([after(configMap('x')), after(configMap('a', 'x'))]).toEqual([ERROR, []]);
});

test("Flagger's primary has its own copy of the keys, unless tracking is off", () => {
  const untracked = (key: string) =>
    manifest('v1/Secret', 'db', { data: data([key]) }, { annotations: { 'flagger.app/config-tracking': 'disabled' } });
  const sealed = (key: string) =>
    manifest('bitnami.com/v1alpha1/SealedSecret', 'db', { spec: { encryptedData: data([key]) } });
  const renamed = (config: (key: string) => object) =>
    findingsOf([config('a'), USES.env('a'), canary()], [config('b'), USES.env('b'), canary()]);
  expect([secret, sealed, untracked].map(renamed)).toEqual([[], [], ERROR]);
});

test('the keys of an ExternalSecret count where Git lists them all', () => {
  const external = (spec: object) => manifest('external-secrets.io/v1/ExternalSecret', 'db', { spec });
  const after = (spec: object) =>
    findingsOf([external({ data: [{ secretKey: 'a' }] }), USES.env('a')], [external(spec), USES.env('a')]);
  const renamed = [{ secretKey: 'b' }];
  expect(after({ data: renamed })).toEqual(ERROR);
  expect(after({ data: renamed, dataFrom: [{ extract: { key: 'db' } }] })).toEqual([]);
  expect(after({ data: renamed, target: { template: { data: { a: '{{ .b }}' } } } })).toEqual([]);
});
