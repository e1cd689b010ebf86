import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { formatPath } from '../../../lib/base/json';
import { manifest, running } from '../../support/objects';
import { findingsIn } from '../../support/rules';

const POD = 'spec.template.spec';
const named = (type, name, metadata = {}) => manifest(type, name, { metadata: { namespace: 'shop', ...metadata } });
const withMetadata = (metadata) => named('v1/ConfigMap', 'a', metadata);
const deployment = (content) => ({ ...named('apps/v1/Deployment', 'web'), ...content });
const withContainer = (container) => deployment(running(container));
const withPod = (spec) => deployment({ spec: { template: { spec } } });
const mounting = (...mounts) => ({ name: 'a', volumeMounts: mounts.map(([name, mountPath]) => ({ name, mountPath })) });
const cpu = (request, limit) => withContainer({ resources: { requests: { cpu: request }, limits: { cpu: limit } } });

/** For each rule: the field, the objects on which it fires, and the nearest ones on which it does not. */
const CASES = {
  'kubernetes/duplicate-object': [
    [
      'metadata.name',
      [named('v1/Secret', 'x'), named('v1/Secret', 'x')],
      [named('v1/Secret', 'x'), named('v1/Secret', 'x', { namespace: 'other' })],
    ],
    [
      'metadata.name',
      [named('a.b/v1/Service', 'x'), named('a.b/v2/Service', 'x')],
      [named('a.b/v1/Service', 'x'), named('v1/Service', 'x')],
    ],
  ],
  'kubernetes/invalid-kind': [
    ['kind', named('v1/Configmap', 'a'), named('v1/ConfigMap', 'a')],
    ['kind', named('v1/configmap', 'a'), named('acme.io/v1/configmap', 'a')],
    ['kind', named('flagger.app/v1beta1/CANARY', 'a'), named('flagger.app/v1beta1/Canary2', 'a')],
    ['kind', named('acme.io/v1/Widget.', 'a'), named('acme.io/v1/Big-Widget', 'a')],
  ],
  'kubernetes/invalid-name': [
    ['metadata.name', named('v1/ConfigMap', 'My_Map'), named('v1/ConfigMap', 'my.map')],
    ['metadata.name', named('v1/ConfigMap', 'a:b'), named('rbac.authorization.k8s.io/v1/Role', 'a:b')],
    ['metadata.name', named('v1/Service', '1web'), named('v1/Service', 'web1')],
    ['metadata.name', named('apps/v1/StatefulSet', 'db.v2'), named('apps/v1/Deployment', 'db.v2')],
    ['metadata.name', named('batch/v1/Job', 'x'.repeat(64)), named('batch/v1/Job', 'x'.repeat(63))],
    ['metadata.name', named('batch/v1/CronJob', 'x'.repeat(53)), named('batch/v1/CronJob', 'x'.repeat(52))],
    ['metadata.namespace', withMetadata({ namespace: 'a.b' }), withMetadata({ namespace: 'a-b' })],
  ],
  'kubernetes/invalid-metadata': [
    ['metadata.labels.v', withMetadata({ labels: { v: 1 } }), withMetadata({ labels: { v: '1' } })],
    ['metadata.labels.v', withMetadata({ labels: { v: '1+a' } }), withMetadata({ annotations: { v: '1+a' } })],
    [
      'metadata.labels["A.io/b"]',
      withMetadata({ labels: { 'A.io/b': '' } }),
      withMetadata({ annotations: { 'A.io/b': '' } }),
    ],
    [
      'spec.template.metadata.annotations.scrape',
      ...[true, 'true'].map((scrape) => deployment({ spec: { template: { metadata: { annotations: { scrape } } } } })),
    ],
  ],
  'kubernetes/invalid-image': [
    [`${POD}.containers[0].image`, withContainer({ image: 'acme/Web:1' }), withContainer({ image: 'acme/web:V1' })],
    [`${POD}.initContainers[0].image`, ...['a:', 'a'].map((image) => withPod({ initContainers: [{ image }] }))],
    [
      `spec.jobTemplate.${POD}.containers[0].image`,
      ...['a b', 'a'].map((image) => ({
        ...named('batch/v1/CronJob', 'a'),
        spec: { jobTemplate: running({ image }) },
      })),
    ],
  ],
  'kubernetes/container-or-volume-name': [
    [`${POD}.containers[0].name`, withContainer({ name: 'Main' }), withContainer({ name: '1main' })],
    [
      `${POD}.containers[0].name`,
      withPod({ initContainers: [{ name: 'a' }], containers: [{ name: 'a' }] }),
      withPod({ volumes: [{ name: 'a' }], containers: [{ name: 'a' }] }),
    ],
    [`${POD}.volumes[1].name`, ...['a', 'b'].map((name) => withPod({ volumes: [{ name: 'a' }, { name }] }))],
  ],
  'kubernetes/invalid-mount': [
    [
      `${POD}.containers[0].volumeMounts[0].name`,
      withContainer(mounting(['data', '/data'])),
      {
        ...named('apps/v1/StatefulSet', 'db'),
        ...running(mounting(['data', '/data']), { volumeClaimTemplates: [{ metadata: { name: 'data' } }] }),
      },
    ],
    [
      `${POD}.containers[0].volumeMounts[1].mountPath`,
      ...['/a', '/b'].map((path) =>
        withPod({ volumes: [{ name: 'v' }], containers: [mounting(['v', '/a'], ['v', path])] }),
      ),
    ],
  ],
  'kubernetes/invalid-pod-setting': [
    ...[
      ['imagePullPolicy', (imagePullPolicy) => ({ imagePullPolicy }), 'always', 'Always'],
      ['terminationMessagePolicy', (terminationMessagePolicy) => ({ terminationMessagePolicy }), 'Never', 'File'],
      ['securityContext.runAsUser', (runAsUser) => ({ securityContext: { runAsUser } }), -1, 0],
      ['readinessProbe.periodSeconds', (periodSeconds) => ({ readinessProbe: { periodSeconds } }), -1, 0],
      ['livenessProbe.successThreshold', (successThreshold) => ({ livenessProbe: { successThreshold } }), 2, 1],
      ['env[0].name', (name) => ({ env: [{ name }] }), '', 'A'],
      ['env[0].value', (value) => ({ env: [{ name: 'A', value }] }), 1, '1'],
      ['envFrom[0]', (source) => ({ envFrom: [source] }), { prefix: 'A' }, { secretRef: { name: 'a' } }],
    ].map(([field, make, ...values]) => [
      `${POD}.containers[0].${field}`,
      ...values.map((one) => withContainer(make(one))),
    ]),
    [`${POD}.volumes[0]`, ...[{}, null].map((emptyDir) => withPod({ volumes: [{ name: 'a', secret: {}, emptyDir }] }))],
  ],
  'kubernetes/invalid-resources': [
    [`${POD}.containers[0].resources.requests.cpu`, cpu('101m', 0.1), cpu('100m', 0.1)],
    [`${POD}.containers[0].resources.requests.cpu`, cpu('-1', null), cpu('0', null)],
    [`${POD}.containers[0].resources.limits.cpu`, cpu(1, '2 cores'), cpu(1, '2')],
  ],
};

describe.each(Object.keys(CASES))('%s', (id) => {
  const found = (objects) => findingsIn([objects].flat()).map(({ rule, field }) => [rule, formatPath(field)]);

  test.each(CASES[id])('fires on %s, and not on a near miss', (field, faulty, sound) => {
    expect(found(faulty)).toEqual([[id, field]]);
    expect(found(sound)).toEqual([]);
  });
});

test('the fix for a name offers one that is valid', () => {
  expect(findingsIn([named('v1/Service', 'MyShop')])[0].fix).toContain("such as 'my-shop'");
  expect(findingsIn([named('v1/Service', '1Shop')])[0].fix).not.toContain('such as');
});

test('the fix for a kind offers the one that was meant', () => {
  expect(findingsIn([named('v1/Config Map.', 'a')])[0].fix).toBe("Write 'ConfigMap'.");
});

test('no rule throws on an object of any shape', () => {
  const key = fc.constantFrom(
    ...'spec template metadata labels containers volumes volumeMounts resources limits requests name image dependsOn sourceRef'.split(
      ' ',
    ),
  );
  const { value } = fc.letrec((self) => ({
    value: fc.oneof(
      { maxDepth: 4 },
      fc.constantFrom(null, 1, 'a', true),
      fc.array(self('value'), { maxLength: 2 }),
      fc.dictionary(key, self('value')),
    ),
  }));
  const type = fc.constantFrom('apps/v1/Deployment', 'batch/v1/Job', 'kustomize.toolkit.fluxcd.io/v1/Kustomization');

  fc.assert(
    fc.property(type, value, value, (kind, outer, inner) => {
      const spec = {
        dependsOn: outer,
        sourceRef: inner,
        template: { metadata: outer, spec: { containers: [inner], volumes: outer } },
      };
      expect(() => findingsIn([{ ...named(kind, 'a'), spec }])).not.toThrow();
    }),
    { seed: 4, numRuns: 300 },
  );
});
