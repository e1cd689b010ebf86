import { relative } from 'node:path';
import { expect, test } from 'vitest';
import { Disk } from '../../../lib/sources/files/disk';
import { Builder } from '../../../lib/sources/folders/build';
import { patchesIn } from '../../../lib/sources/folders/origin';
import { namesTellOrigins, withOrigins } from '../../../lib/sources/folders/origin-by-name';
import { buildOffline, findKustomize, readOutput } from '../../../lib/sources/programs/kustomize';
import { manifest } from '../../support/objects';
import { checkoutOf, withTools } from '../../support/repository';

const objects = {
  'namespace.yaml': manifest('v1/Namespace', 'old'),
  'web.yaml': [manifest('v1/ConfigMap', 'web'), manifest('v1/Secret', 'web-api')],
  'web-api.yaml': manifest('v1/ConfigMap', 'web-api'),
};
const patch = (value: object, options?: object) => ({
  patches: [{ patch: JSON.stringify(value), target: { kind: 'ConfigMap', name: 'web' }, options }],
});

function buildOf(fields: object, more = {}) {
  const overlay = { resources: Object.keys({ ...objects, ...more }), ...fields };
  const folder = checkoutOf({ ...objects, ...more, 'kustomization.yaml': overlay });
  const disk = new Disk(folder);
  const builder = new Builder(disk, undefined);
  const inputs = builder.preview({ folder, tree: builder.wholeDisk });
  return { folder, overlay, inputs, isTold: namesTellOrigins({}, inputs, patchesIn({}, inputs, disk)) };
}

test.skipIf(!findKustomize(withTools))('names give the objects and the files that kustomize gives', () => {
  const { folder, overlay, inputs, isTold } = buildOf({
    namespace: 'shop',
    ...patch([{ op: 'add', path: '/data', value: { a: 'b' } }]),
  });
  const [noted, plain] = [false, true].map(
    (skipsOrigins) =>
      readOutput(buildOffline(findKustomize(withTools), { folder, overlay, files: inputs.files, skipsOrigins }).yaml)
        .objects,
  );
  expect(isTold).toBe(true);
  expect(plain.map(({ origin }) => origin)).toEqual(Array(4).fill(undefined));
  expect(withOrigins(plain, inputs).map((one) => ({ ...one, origin: relative(folder, one.origin) }))).toEqual(noted);
});

test.each([
  ['a prefix', { namePrefix: 'x-' }, {}],
  ['replacements', { replacements: [] }, {}],
  ['a JSON patch of the name', patch([{ op: 'replace', path: '/metadata/name', value: 'a' }]), {}],
  ['a patch that may change the name', patch(manifest('v1/ConfigMap', 'a'), { allowNameChange: true }), {}],
  ["a generator of a file's object", { configMapGenerator: [{ name: 'web', behavior: 'merge' }] }, {}],
  ['one name in two files', {}, { 'b.yaml': manifest('v1/ConfigMap', 'web', { metadata: { namespace: 'b' } }) }],
  ['Namespaces in two files', {}, { 'b.yaml': manifest('v1/Namespace', 'b') }],
])('kustomize is asked for the files of a build with %s', (_, fields, more) => {
  expect(buildOf(fields, more).isTold).toBe(false);
});
