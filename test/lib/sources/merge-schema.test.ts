import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Disk } from '../../../lib/sources/files/disk';
import { Builder } from '../../../lib/sources/folders/build';
import { fitsMergeSchema, MERGE_SCHEMA, MERGED_LISTS } from '../../../lib/sources/folders/merge-schema';
import { patchesIn } from '../../../lib/sources/folders/origin';
import { buildOffline, findKustomize } from '../../../lib/sources/programs/kustomize';
import { manifest } from '../../support/objects';
import { checkoutOf, withTools } from '../../support/repository';

/** Every list that some type merges, and some that none does. Two of these share one entry of each list. */
function listsOf(side: string, number: number) {
  const list = (key: string, inner = {}) => ['shared', side].map((id) => ({ [key]: id, [side]: 'x', ...inner }));
  const ports = (key: string) => [
    { [key]: 53, protocol: 'TCP', [side]: 'x' },
    { [key]: 53, protocol: number === 1 ? 'UDP' : 'SCTP' },
    { [key]: number, protocol: 'TCP' },
  ];
  const metadata = { finalizers: ['shared', side], ownerReferences: list('uid') };
  const containers = list('name', {
    env: list('name'),
    envFrom: list('prefix'),
    args: [side],
    ports: ports('containerPort'),
    volumeMounts: list('mountPath'),
    volumeDevices: list('devicePath'),
    resources: { claims: list('name') },
  });
  const pod = {
    containers,
    initContainers: containers,
    ephemeralContainers: containers,
    volumes: list('name', { ephemeral: { volumeClaimTemplate: { metadata } } }),
    imagePullSecrets: list('name'),
    hostAliases: list('ip'),
    topologySpreadConstraints: list('topologyKey', { whenUnsatisfiable: side }),
    tolerations: list('key'),
    resourceClaims: list('name'),
    schedulingGates: list('name'),
  };
  const template = { metadata, spec: pod };
  return {
    metadata,
    spec: { template, jobTemplate: { metadata, spec: { template } }, ports: ports('port'), rules: list('host') },
    secrets: list('name'),
    imagePullSecrets: list('name'),
    status: { conditions: list('type') },
  };
}

test.skipIf(!findKustomize(withTools))("patches merge as they do with kustomize's own schema", () => {
  const types = [...Object.keys(MERGED_LISTS), 'example.com/v1/Deployment'];
  const all = (side: string, number: number) =>
    JSON.parse(JSON.stringify(types.map((type) => manifest(type, 'a', listsOf(side, number)))));
  const folder = checkoutOf({ 'all.yaml': all('old', 1) });
  const patches = all('new', 2).map((patch) => ({ patch: JSON.stringify(patch) }));
  const file = join(folder, 'all.yaml');
  const build = (schema?: string) =>
    buildOffline(findKustomize(withTools), {
      folder,
      overlay: { resources: ['all.yaml'], namespace: 'shop', patches },
      files: new Map([[file, file]]),
      schema,
    });

  const expected = build();
  expect(expected).toMatchObject({ ok: true });
  expect(build(MERGE_SCHEMA)).toEqual(expected);
  expect(build('{"definitions":{}}')).not.toEqual(expected);
});

const [pod, release] = [manifest('v1/Pod', 'a', { spec: {} }), manifest('example.com/v1/Release', 'a')];
const patch = (value: object, target?: object) => ({ patches: [{ patch: JSON.stringify(value), target }] });

test.each([
  ['a patch of a custom resource', patch(release), true],
  ['a JSON patch of any type', patch([{ op: 'remove', path: '/spec/a' }], { kind: 'Pod' }), true],
  ['a patch of a type that it lacks', patch(pod), false],
  ['a target of such a type', patch(release, { kind: 'Pod' }), false],
  ['a target of any kind', patch(release, { name: 'a' }), false],
  ['a target with a pattern', patch(release, { kind: 'P.*' }), false],
  ['such a type inside a custom resource', patch({ ...release, spec: { pod } }), false],
  ['a change of type', patch([{ op: 'replace', path: '/kind', value: 'Pod' }], { kind: 'Release' }), false],
  ["the user's own schema", { openapi: { version: 'v1.21.2' } }, false],
])('whether the small schema is enough for %s', (_, fields, expected) => {
  const overlay = { resources: ['all.yaml'], ...fields };
  const folder = checkoutOf({ 'all.yaml': [pod, release], 'kustomization.yaml': overlay });
  const disk = new Disk(folder);
  const builder = new Builder(disk, undefined);
  const inputs = builder.preview({ folder, tree: builder.wholeDisk });
  expect(fitsMergeSchema({}, inputs, patchesIn({}, inputs, disk))).toBe(expected);
});
