import { delimiter, join } from 'node:path';
import { Chart } from 'cdk8s';
import { ReleaseJob } from 'cdk8s-rollouts';
import { expect, test } from 'vitest';
import { identityOf } from '../../../lib/kube/object';
import { readManifests } from '../../../lib/sources/files/read-manifests';
import { buildFolder, findKustomize } from '../../../lib/sources/programs/kustomize';
import { readRepository } from '../../../lib/sources/read-repository';
import { readTree } from '../../support/app';
import { checked } from '../../support/repository';
import { checkoutOf } from '../commands/plan/commits';

const kustomize = findKustomize({
  PATH: [join(process.env.ROLLOUTS_TOOLS ?? '.', 'bin'), process.env.PATH].join(delimiter),
});

const twoGates = () =>
  checkoutOf((shop, app) => {
    for (const chart of [shop, new Chart(app, 'mail', { namespace: 'mail' })])
      new ReleaseJob(chart, 'migrate', { container: { image: 'db:1' } });
  });
const scriptsIn = (views) =>
  views.flatMap(({ objects }) => objects).filter(({ metadata }) => metadata.name.includes('runner'));

test.for(['.', 'dist', 'dist/flux'])('with no kustomize, each gate in %s has its own copy of the script', (path) => {
  const { views, findings, unchecked } = checked(readTree(twoGates()), { paths: [path] });

  expect([views.length, findings, unchecked]).toEqual([1, [], []]);
  const [mail, shop, third] = scriptsIn(views);
  expect([mail.metadata, shop.metadata, third]).toMatchObject([
    { namespace: 'mail', name: expect.stringMatching(/^mail-gate-runner-/) },
    { namespace: 'shop', name: expect.stringMatching(/^shop-gate-runner-/) },
    undefined,
  ]);
  // The same map, so the file was parsed once.
  expect(mail.data).toBe(shop.data);
});

test('any other patch is left to kustomize', () => {
  const files = readTree(twoGates());
  const listing = 'dist/shop/gate/kustomization.yaml';
  files[listing] = files[listing].replace('/metadata/namespace', '/data/namespace');

  expect(checked(files).unchecked).toEqual([
    { file: 'dist/shop/gate', reason: expect.stringContaining("Install 'kustomize'") },
  ]);
});

test.skipIf(!kustomize)('a gate is read as kustomize builds it', { timeout: 60_000 }, () => {
  const gate = join(twoGates(), 'dist/shop/gate');
  const byIdentity = (objects) => Object.fromEntries(objects.map((object) => [identityOf(object), object]));

  const built = buildFolder(kustomize, gate, {});
  const { views } = readRepository(['.'], { cwd: gate, env: {} });

  expect(scriptsIn(views)).toHaveLength(1);
  expect(byIdentity(views[0].objects)).toEqual(
    byIdentity(built.ok && readManifests(built.stdout, gate).manifests.map(({ object }) => object)),
  );
});
