import { symlinkSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { checkRepository } from '../../../lib/commands/check/check';
import { findKustomize } from '../../../lib/sources/programs/kustomize';
import { readRepository } from '../../../lib/sources/read-repository';
import { running } from '../../support/objects';
import { applying, checked, checkoutOf, inShop } from '../../support/repository';
import { checkout } from '../../support/shared';

const web = (container = {}) => inShop('apps/v1/Deployment', 'web', running(container));
const cluster = (name) => ({
  [`clusters/${name}/flux-system/sync.yaml`]: applying('flux-system', { path: `./clusters/${name}` }),
  [`clusters/${name}/apps.yaml`]: applying('apps', { targetNamespace: name }),
});

test('each cluster is a view, in which each object has the Kustomization that applies it', () => {
  const { views, findings } = checked({ ...cluster('prod'), ...cluster('test'), 'apps/web.yaml': web() });
  const lines = views.map(({ name, objects, appliedBy }) => [
    name,
    ...objects.map((one) => `${one.metadata.namespace}/${one.metadata.name} by ${appliedBy(one)?.metadata.name}`),
  ]);
  const own = ['flux-system/flux-system by flux-system', 'flux-system/apps by flux-system'];
  expect(lines).toEqual([
    ['clusters/prod', ...own, 'prod/web by apps'],
    ['clusters/test', ...own, 'test/web by apps'],
  ]);
  expect(findings).toEqual([]);
});

test('a Kustomization is followed out of the path that was given', () => {
  const files = { ...cluster('prod'), 'apps/web.yaml': web({ image: 'A B' }) };
  expect(checked(files, { paths: ['clusters/prod'] }).findings).toMatchObject([{ file: 'apps/web.yaml', line: 11 }]);
});

test('one object in two Kustomizations is an error where they differ', () => {
  const files = { 'flux/all.yaml': [applying('a'), applying('b')], 'a/web.yaml': web() };
  const severities = (other) => checked({ ...files, 'b/web.yaml': other }).findings.map(({ severity }) => severity);
  expect([severities(web({ image: 'app:2' })), severities(web())]).toEqual([['error'], ['warning']]);
});

test("a folder that has the name of another source's path is not taken for it", () => {
  const tenant = applying('team', { path: './prod', sourceRef: { kind: 'GitRepository', name: 'team' } });
  const { findings, unchecked } = checked({ 'flux/a.yaml': applying('tenants'), 'tenants/prod/team.yaml': tenant });
  expect([findings, unchecked.map(({ file }) => file)]).toEqual([[], ['tenants/prod/team.yaml']]);
});

test.each([
  ['a variable', { 'a.yaml': web({ image: `\${IMAGE}` }) }],
  ['a placeholder', { 'a.yaml': web({ image: '<your-image>' }) }],
  ['a Helm chart', { 'chart/Chart.yaml': 'name: a', 'chart/templates/a.yaml': 'kind: [' }],
  ['an encrypted Secret', { 'a.yaml': inShop('v1/Secret', 'a', { data: { a: 'ENC[AES256_GCM,data:x]' }, sops: {} }) }],
  ['a remote base', { 'kustomization.yaml': { resources: ['https://git.invalid/base'] } }],
  [
    'a patch, with no kustomize',
    { 'kustomization.yaml': { patches: [{ path: 'p.yaml' }] }, 'p.yaml': web({ image: '' }) },
  ],
])('%s is unchecked, and no finding', (_, files) => {
  const { findings, unchecked } = checked(files);
  expect([findings, unchecked.length > 0]).toEqual([[], true]);
});

test('loops of links and of overlays end', () => {
  const cwd = checkoutOf({ 'a/web.yaml': web(), 'b/kustomization.yaml': { resources: ['.'] } });
  symlinkSync(cwd, join(cwd, 'a/up'), 'junction');
  const { objects, findings } = checkRepository(readRepository(['.'], { cwd, env: {} }), {});
  expect([objects, findings.map(({ rule }) => rule)]).toEqual([1, ['flux/build-fails']]);
});

test('our own output is clean, and all of it is applied by its Kustomizations', () => {
  const repository = readRepository(['dist'], { cwd: checkout, env: {} });
  const [{ objects, appliedBy }] = repository.views;
  expect(new Set(objects.filter((one) => !appliedBy(one)).map(({ kind }) => kind))).toEqual(new Set(['Kustomization']));
  expect(checkRepository(repository, {}).findings).toEqual([]);
});

const env = { PATH: [join(process.env.ROLLOUTS_TOOLS ?? '.', 'bin'), process.env.PATH].join(delimiter) };

describe.skipIf(!findKustomize(env))('with kustomize', { timeout: 60_000 }, () => {
  const base = { 'base/kustomization.yaml': { resources: ['web.yaml'] }, 'base/web.yaml': web() };
  const overlay = (name, more) => ({ [`${name}/kustomization.yaml`]: { resources: ['../base'], ...more } });

  test('overlays are apart, and an error is shown in the patch that makes it', () => {
    const patched = { ...overlay('prod', { patches: [{ path: 'p.yaml' }] }), 'prod/p.yaml': web({ image: 'A B' }) };
    const { views, findings } = checked({ ...base, ...patched, ...overlay('test', { namePrefix: 't-' }) }, { env });
    expect(views.map(({ objects }) => objects.map(({ metadata }) => metadata.name))).toEqual([['web'], ['t-web']]);
    expect(findings).toMatchObject([{ rule: 'kubernetes/invalid-image', file: 'prod/p.yaml', line: 11 }]);
  });

  test("a Kustomization's own patches are applied, and one that fails is an error", () => {
    const patch = (path) => [
      { target: { kind: 'Deployment' }, patch: JSON.stringify([{ op: 'replace', path, value: 'A B' }]) },
    ];
    const rules = (path) =>
      checked({ ...base, 'flux/a.yaml': applying('base', { patches: patch(path) }) }, { env }).rules;
    expect(rules('/spec/template/spec/containers/0/image')).toEqual(['kubernetes/invalid-image']);
    expect(rules('/spec/none/at/all')).toEqual(['flux/build-fails']);
  });

  test('an overlay with a plugin is not built', () => {
    const plugin = { ...overlay('prod', { generators: ['g.yaml'] }), 'prod/g.yaml': inShop('acme.io/v1/Exec', 'g') };
    expect(checked({ ...base, ...plugin }, { env })).toMatchObject({ views: [], findings: [] });
  });
});
