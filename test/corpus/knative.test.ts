import { readdirSync, readFileSync } from 'node:fs';
import { KnativeService, type KnativeServiceProps } from 'cdk8s-rollouts';
import { describe, expect, test } from 'vitest';
import { synthEveryProp } from '../constructs/knative/every-prop';
import { shop, synth } from '../support/app';
import { findingsIn } from '../support/rules';
import { crdPath, hasCrds, hasShared, readShared, readYaml, sharedPath } from '../support/shared';

function synthesized(name: string, props: KnativeServiceProps) {
  const { app, chart } = shop();
  new KnativeService(chart, name, props);
  return synth(app).one('Service');
}

describe.skipIf(!hasShared)('the five stages of a blue/green release', () => {
  const colour = (value: string) => ({
    image: `gcr.io/knative-samples/knative-route-demo:${value}`,
    env: { T_VERSION: value },
  });
  const blue = { revision: '1', container: colour('blue') };
  const green = { revision: '2', container: colour('green') };
  const latest = { tag: 'latest', latestRevision: true, percent: 0 } as const;

  test.each([
    [1, blue],
    [
      2,
      {
        ...green,
        traffic: [{ tag: 'current', revision: '1', percent: 100 }, { tag: 'candidate', percent: 0 }, latest],
      },
    ],
    [
      3,
      {
        ...green,
        traffic: [{ tag: 'current', revision: '1', percent: 50 }, { tag: 'candidate', percent: 50 }, latest],
      },
    ],
    [
      4,
      { ...green, traffic: [{ tag: 'previous', revision: '1', percent: 0 }, { tag: 'current', percent: 100 }, latest] },
    ],
    [
      5,
      { ...blue, traffic: [{ tag: 'previous', percent: 100 }, { tag: 'current', revision: '2', percent: 0 }, latest] },
    ],
  ])('stage %i differs only in the defaults that a second apply needs', (stage, props) => {
    const [{ spec }] = readShared(`corpus/mchmarny-knative-demos/traffic-splitting/config/stage${stage}.yaml`);
    Object.assign(spec.template.spec.containers[0], {
      name: 'user-container',
      readinessProbe: { tcpSocket: {}, successThreshold: 1 },
    });

    expect(synthesized('bg', props).spec).toEqual(spec);
  });
});

describe.skipIf(!hasShared)('the whole corpus', () => {
  const files = () =>
    readdirSync(sharedPath('corpus'), { recursive: true, encoding: 'utf8' })
      .filter(
        (file) =>
          /\.ya?ml$/.test(file) && readFileSync(sharedPath('corpus', file), 'utf8').includes('serving.knative.dev/'),
      )
      .map((file) => ({ file, objects: readShared('corpus', file) }));

  test('every traffic block can be written with typed props, with no difference', () => {
    const services = files()
      .flatMap(({ objects }) => objects)
      .filter(({ apiVersion, spec }) => apiVersion.startsWith('serving.knative.dev/') && spec.traffic);
    expect(services.length).toBeGreaterThanOrEqual(8);

    for (const { metadata, spec } of services) {
      const revision = spec.template.metadata?.name;
      const traffic = spec.traffic.map(({ revisionName, ...target }) => ({
        ...target,
        revision: revisionName === revision ? undefined : revisionName,
      }));

      expect(synthesized(metadata.name, { container: { image: 'web:1' }, revision, traffic }).spec.traffic).toEqual(
        spec.traffic,
      );
    }
  });

  test('the only error is that of each named revision, none of which spells out its defaults', () => {
    for (const { file, objects } of files()) {
      const errors = findingsIn(objects).filter(
        ({ rule, severity }) => rule.startsWith('knative/') && severity === 'error',
      );
      const named = objects.filter(({ spec }) => spec?.template?.metadata?.name);

      expect(
        errors.map(({ rule }) => rule),
        file,
      ).toEqual(named.map(() => 'knative/named-revision-lacks-defaults'));
    }
  });
});

describe.skipIf(!hasShared)('the cases', () => {
  test.each([
    [
      'revision-not-in-git',
      'warning',
      ({ spec }) => Object.assign(spec, { traffic: [{ revisionName: 'basket-b', percent: 100 }] }),
    ],
    ['tag-host-too-long', 'error', ({ spec }) => Object.assign(spec.traffic[0], { tag: 'next' })],
    [
      'named-revision-lacks-defaults',
      'error',
      ({ spec }) =>
        Object.assign(spec.template.spec.containers[0], {
          name: 'app',
          readinessProbe: { tcpSocket: {}, successThreshold: 1 },
        }),
    ],
  ])('%s gets its %s, and nothing once it is mended', (name, severity, mend) => {
    const objects = readShared('cases', name, 'now/app.yaml');
    expect(findingsIn(objects)).toMatchObject([{ rule: `knative/${name}`, severity }]);

    mend(objects[0]);

    expect(findingsIn(objects)).toEqual([]);
  });
});

describe.skipIf(!hasCrds)('each field of the CRDs is reached by a prop, or is left out for a reason', () => {
  const POD = 'template.spec';
  const DOWNWARD = `${POD}.volumes.projected.sources.downwardAPI.items`;
  const RARE = 'Rarely used; a JSON patch reaches it.';
  const TEMPLATE = {
    'template.metadata.finalizers': 'They would keep old revisions from being collected.',
    'template.metadata.namespace': 'A revision is in the namespace of its owner.',
    [`${POD}.containers.ports.protocol`]: 'Only the default is allowed.',
    [`${POD}.containers.securityContext.privileged`]: 'Only the default is allowed.',
    [`${POD}.containers.terminationMessagePath`]: RARE,
    [`${POD}.containers.terminationMessagePolicy`]: RARE,
    [`${POD}.containers.volumeMounts.mountPropagation`]: RARE,
    [`${POD}.volumes.ephemeral`]: RARE,
    [`${DOWNWARD}.fieldRef.apiVersion`]: 'Only the default is allowed.',
    [`${DOWNWARD}.mode`]: RARE,
    [`${DOWNWARD}.resourceFieldRef.containerName`]: RARE,
    [`${DOWNWARD}.resourceFieldRef.divisor`]: RARE,
    [`${DOWNWARD}.resourceFieldRef.resource`]: RARE,
  };
  const LEFT_OUT = {
    Service: { ...TEMPLATE, 'traffic.configurationName': 'Refused in a Service.', 'traffic.url': 'Refused in a spec.' },
    Route: {
      'traffic.latestRevision': 'It is always true for a Configuration.',
      'traffic.revisionName': 'Each version has a Configuration, which makes a pin needless.',
      'traffic.url': 'Refused in a spec.',
    },
    DomainMapping: {
      'ref.address': 'Knative Services and Routes have one address.',
      'ref.group': 'It is another way to give the API version.',
      'ref.namespace': 'Only its own is allowed.',
    },
  };

  function leaves(schema, path: string[] = []): string[][] {
    if (schema.items) return leaves(schema.items, path);
    return schema.properties
      ? Object.entries(schema.properties).flatMap(([key, inner]) => leaves(inner, [...path, key]))
      : [path];
  }
  const has = (value, path: string[]) =>
    path.length === 0 ? value !== undefined : [value].flat().some((one) => has(one?.[path[0]], path.slice(1)));

  test.each(Object.entries(LEFT_OUT))('%s', (kind, leftOut) => {
    const crd = readYaml(crdPath('knative-serving.yaml')).find(({ spec }) => spec.names.kind === kind);
    const { spec } = synthEveryProp().one(kind);

    const missed = leaves(crd.spec.versions[0].schema.openAPIV3Schema.properties.spec).filter(
      (path) => !has(spec, path),
    );

    expect(missed.map((path) => path.join('.')).sort()).toEqual(Object.keys(leftOut).sort());
  });
});
