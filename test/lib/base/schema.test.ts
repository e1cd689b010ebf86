import * as kplus from 'cdk8s-plus-34';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { propFor } from '../../../constructs/core/judge';
import { constructOf, duration, nameOf, referenceTo } from '../../../constructs/core/values';
import { envSchema } from '../../../constructs/pod/env';
import { volumeSchema } from '../../../constructs/pod/volume';
import { formatPath } from '../../../lib/base/json';
import { count, httpUrl, port, shapeFaults, strict, text } from '../../../lib/base/schema';
import { suggest } from '../../../lib/base/suggest';
import { shop } from '../../support/app';

const advice = (schema, value) =>
  shapeFaults(schema, value).map(({ path, rule, fix }) => [formatPath(path), rule, fix]);

test('each unknown, missing and wrong key is reported, at any depth', () => {
  const schema = strict({ name: text, ports: z.array(strict({ port, protocol: text.optional() })) });

  expect(
    advice(schema, {
      ports: [
        { port: 80, protocl: 'TCP' },
        { port: 0, colour: 1 },
      ],
    }),
  ).toEqual([
    ['name', 'props/missing', 'Give a string.'],
    ['ports[0].protocl', 'props/unknown', "Did you mean 'protocol'?"],
    ['ports[1].port', 'props/invalid', 'Give a number of at least 1.'],
    ['ports[1].colour', 'props/unknown', 'Remove it. The keys here are: port, protocol.'],
  ]);
});

test.each(
  [
    [text, '', 'text that is not empty'],
    [count, 1.5, 'a whole number'],
    [z.number(), Number.NaN, 'a finite number'],
    [port, 65536, 'a number of at most 65535'],
    [z.number().positive(), 0, 'a number above 0'],
    [z.string().max(3), 'abcd', 'text of at most 3 characters'],
    [z.boolean(), 'true', 'true or false'],
    [z.array(text).min(1), [], 'a list of at least 1'],
    [httpUrl, 'prometheus:9090', 'an http:// or https:// URL'],
    [duration, '30s', "cdk8s's Duration, such as Duration.seconds(30)"],
    [z.enum(['istio', 'nginx']), 'Istio', "'istio', or another of 'istio', 'nginx'"],
    [z.enum(['istio', 'nginx']), 'envoy', "one of 'istio', 'nginx'"],
    [z.union([text, strict({ hash: z.literal(true) })]), 7, 'a string, or an object { hash }'],
    [z.union([text, strict({ hash: z.literal(true) })]), { hash: false }, 'true'],
    [
      z.discriminatedUnion('on', [z.object({ on: z.literal('a') }), z.object({ on: z.literal('b') })]),
      { on: 'zzz' },
      "one of 'a', 'b'",
    ],
    [envSchema, { 'A=B': '' }, "a key that is printable ASCII with no '='"],
    [
      envSchema,
      { PORT: 8080 },
      'a string, or an object { secret, key, optional }, or an object { configMap, key, optional }, ' +
        'or an object { fieldPath }, or an object { resource, divisor }',
    ],
  ].map(([schema, value, expected]) => ({ schema, value, expected })),
)('for $value the fix asks for $expected', ({ schema, value, expected }) => {
  expect(shapeFaults(schema, value)).toMatchObject([{ rule: 'props/invalid', fix: `Give ${expected}.` }]);
});

test('in a union, the advice is that of the variant that was meant', () => {
  expect(advice(envSchema, { A: { configMap: 'settings' } })).toEqual([['A.key', 'props/missing', 'Give a string.']]);
  expect(advice(envSchema, { A: { configmap: 'settings', key: 'a' } })).toContainEqual([
    'A.configmap',
    'props/unknown',
    "Did you mean 'configMap'?",
  ]);
  expect(advice(volumeSchema, { name: 'a', emptydir: {} })).toContainEqual([
    'emptydir',
    'props/unknown',
    "Did you mean 'emptyDir'?",
  ]);
  expect(advice(volumeSchema, { name: 'a', emptyDir: { medium: 'memory' } })).toEqual([
    ['emptyDir.medium', 'props/invalid', "Give 'Memory'."],
  ]);
  expect(advice(volumeSchema, { name: 'a', csi: { drivr: 'a', readOnly: 1 } })).toContainEqual([
    'csi.drivr',
    'props/unknown',
    "Did you mean 'driver'?",
  ]);
});

test('a reference is a name, or a construct of the right kind', () => {
  const { chart } = shop();
  const references = [
    'db',
    new kplus.Secret(chart, 'a', { metadata: { name: 'db' } }),
    kplus.Secret.fromSecretName(chart, 'b', 'db'),
  ];

  expect(references.flatMap((reference) => shapeFaults(referenceTo('Secret'), reference))).toEqual([]);
  expect(references.map((reference) => nameOf(reference))).toEqual(['db', 'db', 'db']);
  expect(shapeFaults(referenceTo('Secret'), new kplus.ConfigMap(chart, 'c'))).toMatchObject([
    { fix: 'Give a string, or a construct that declares a Secret.' },
  ]);
  expect(shapeFaults(constructOf(), chart)).toHaveLength(1);
});

test.each([
  ['treshold', 'threshold'],
  ['stpes', 'steps'],
  ['STEPS', 'steps'],
  ['step', 'steps'],
  ['image', undefined],
  ['', undefined],
])('%j suggests %s', (word, meant) => {
  expect(suggest(word, ['threshold', 'steps', 'interval'])).toBe(meant);
});

test.each([
  [
    ['spec', 'traffic', 1, 'tag'],
    ['traffic', 1, 'tag'],
  ],
  [
    ['spec', 'traffic', 1, 'revisionName'],
    ['traffic', 1, 'revision'],
  ],
  [['spec', 'env', 2, 'value'], ['env']],
  [['spec', 'pod', 'volumes'], ['volumes']],
  [['metadata', 'name'], undefined],
])('the field %j comes from the prop %j', (field, prop) => {
  const props = {
    'spec.traffic': 'traffic',
    'spec.traffic.*.revisionName': 'traffic.*.revision',
    'spec.env': 'env!',
    'spec.pod': '',
  };

  expect(propFor(props, field)).toEqual(prop);
});
