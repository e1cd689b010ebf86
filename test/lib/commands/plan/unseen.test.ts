import { rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { headline } from '../../../../lib/commands/plan/headline';
import { renderMarkdown } from '../../../../lib/commands/plan/markdown';
import { planAgainst } from '../../../../lib/commands/plan/plan-against';
import { hasChanges, type Report } from '../../../../lib/commands/plan/report';
import { renderText } from '../../../../lib/commands/plan/text';
import { findKustomize } from '../../../../lib/sources/programs/kustomize';
import { checkoutOf } from '../../../support/repository';
import { consequencesOf, kustomization, manifest, web } from './commits';
import { repository } from './repository';

type Files = Record<string, unknown>;

/** By default there is no kustomize. */
const plan = (before: Files, edits: Files, { path = '.', env = {} } = {}) => {
  const after = Object.entries({ ...before, ...edits }).filter(([, content]) => content !== undefined);
  return planAgainst(checkoutOf(before), path, { cwd: checkoutOf(Object.fromEntries(after)), env }, { cluster: {} });
};
const unseenIn = ({ unchecked }: Report) => unchecked.filter(({ isChanged }) => isChanged);
const changesIn = ({ clusters }: Report) =>
  clusters.flatMap(({ changes }) => changes.map(({ action, object }) => `${action} ${object.name}`));

const config = (name: string, data: object, namespace = 'shop') =>
  manifest('v1/ConfigMap', name, { data }, { namespace });
const flux = (spec = {}, ...more: object[]) => ({ 'flux/all.yaml': [kustomization('app', spec), ...more] });
const app = { ...flux(), 'app/web.yaml': web() };
const newImage = { 'app/web.yaml': web({ image: 'web:2' }) };
const listing = (resources: string[], more = {}) => ({ 'app/kustomization.yaml': { resources, ...more } });
const patched = listing(['web.yaml'], { namePrefix: 'a-' });
const remote = (ref: string) => `https://git.example/base?ref=${ref}`;
const source = (tag: string, kind = 'OCIRepository') =>
  manifest(`source.toolkit.fluxcd.io/v1/${kind}`, 'far', { spec: { ref: { tag } } }, { namespace: 'flux-system' });
const far = (spec = {}) =>
  kustomization('far', { path: './deploy', sourceRef: { kind: 'OCIRepository', name: 'far' }, ...spec });
const release = (spec: object) => manifest('helm.toolkit.fluxcd.io/v2/HelmRelease', 'db', { spec });
const local = release({ chart: { spec: { chart: './charts/db', sourceRef: { kind: 'GitRepository', name: 'a' } } } });
const chart = { 'charts/db/Chart.yaml': 'name: db', 'charts/db/templates/a.tpl': '1' };
const withVariable = (kind: string, value: string) => ({
  ...flux(
    { postBuild: { substituteFrom: [{ kind, name: 'vars' }] } },
    manifest(`v1/${kind}`, 'vars', { data: { TAG: value, OTHER: 'a b' } }, { namespace: 'flux-system' }),
  ),
  'app/web.yaml': [web({ image: 'web:${TAG}' }), config('other', { a: '${OTHER}' })],
});
const spoke = flux({ kubeConfig: { secretRef: { name: 'spoke' } } });
const sealed = (text: string) => ({ 'app/secret.yaml': { kind: `ENC[${text}]`, sops: { mac: text } } });
const pointer = (oid: string) => `version https://git-lfs.github.com/spec/v1\noid sha256:${oid}\nsize 9\n`;

describe('a change that cannot be seen is said to be one', () => {
  test.each<[string, Files, Files, RegExp, string?]>([
    [
      'a typo in the base, which this commit fixes',
      { ...app, ...listing(['wbe.yaml']) },
      { ...listing(['web.yaml']), ...newImage },
      /does not build at the base.*'wbe.yaml' does not exist/,
    ],
    ['a file of the base that is not YAML', { ...app, 'app/web.yaml': 'kind: [' }, newImage, /at the base/],
    ['the same with no Flux', { 'app/web.yaml': 'kind: [' }, newImage, /cannot be read in full at the base/],
    [
      'the same in an overlay',
      { 'app/web.yaml': web(), ...listing(['wbe.yaml']) },
      listing(['web.yaml']),
      /at the base/,
    ],
    [
      'a base whose typo leaves out the Kustomization that applies it',
      { 'app/sync.yaml': kustomization('app'), 'app/web.yaml': web(), ...listing(['web.yaml', 'snyc.yaml']) },
      listing(['web.yaml', 'sync.yaml']),
      /does not build at the base/,
    ],
    [
      'an object that the base holds twice',
      { ...app, 'app/copy.yaml': web() },
      { 'app/copy.yaml': undefined },
      /twice/,
    ],
    ["a typo in the base's path", { ...app, ...flux({ path: './ap' }) }, flux(), /no folder '.\/ap'/],
    ['a build that fails now', { ...app, ...listing(['web.yaml']) }, listing(['wbe.yaml']), /none of its changes/],
    ['a build that fails at both commits', { ...app, ...listing(['web.yaml', 'a.yaml']) }, newImage, /not build/],
    ['a file that is broken at both commits', { 'a.yaml': 'kind: [1' }, { 'a.yaml': 'kind: [2' }, /cannot be read/],
    ['a missing kustomize', { ...app, ...patched }, newImage, /Install 'kustomize'/],
    ['the same with no Flux', { 'app/web.yaml': web(), ...patched }, newImage, /Install 'kustomize'/],
    ['the first patch, with no kustomize', { 'app/web.yaml': web(), ...listing(['web.yaml']) }, patched, /kustomize/],
    ["Flux's own images, with no kustomize", app, flux({ images: [{ name: 'web', newTag: '2' }] }), /kustomize/],
    ['a remote base', { ...flux(), ...listing([remote('v1')]) }, listing([remote('v2')]), /never fetched/],
    [
      'the values of a chart in an overlay',
      { ...flux(), ...listing([], { helmCharts: [{ name: 'a', valuesFile: 'v.txt' }] }), 'app/v.txt': 'a: 1' },
      { 'app/v.txt': 'a: 2' },
      /Helm chart/,
    ],
    ['a chart in the repository', { ...app, ...chart }, { 'charts/db/templates/a.tpl': '2' }, /Helm chart/],
    [
      'a chart outside the path',
      { ...app, 'app/db.yaml': local, ...chart },
      { 'charts/db/templates/a.tpl': '2' },
      /chart of HelmRelease shop\/db changes/,
      'flux',
    ],
    ['a new HelmRelease', app, { 'app/db.yaml': local }, /not rendered/],
    ['a new tag of another source', flux({}, far(), source('1')), flux({}, far(), source('2')), /gives other files/],
    ['a switch to another source', app, flux({ sourceRef: { kind: 'GitRepository', name: 'fork' } }), /instead of/],
    [
      'a first cluster, for files that move',
      { 'old/web.yaml': web() },
      { ...app, 'old/web.yaml': undefined },
      /creates any/,
    ],
    ['a new path in it', flux({}, far(), source('1')), flux({}, far({ path: './v2' }), source('1')), /'far' changes/],
    ['a Kustomization on it that is added', app, flux({}, far()), /'far' is new/],
    ['or removed', { ...app, ...flux({}, far()) }, flux(), /'far' is removed/],
    ['a missing kustomize, for another cluster', { ...app, ...spoke, ...patched }, newImage, /Install 'kustomize'/],
    ['a build for another cluster that fails', { ...app, ...spoke }, listing(['wbe.yaml']), /none of its changes/],
    ['a variable from a Secret', withVariable('Secret', 'MQ=='), withVariable('Secret', 'Mg=='), /variable TAG/],
    ['an encrypted file', { ...app, ...sealed('a') }, sealed('b'), /encrypted/],
    ['a template', { ...app, 't.yaml': 'kind: {{ a }} x' }, { 't.yaml': 'kind: {{ b }} x' }, /template/],
    ['a file in Git LFS', { ...app, 'big.yaml': pointer('a') }, { 'big.yaml': pointer('b') }, /Git LFS/],
  ])('%s', (_, before, edits, reason, path) => {
    const report = plan({ 'README.md': '', ...before }, edits, { path });

    expect(unseenIn(report).map((one) => one.reason)).toContainEqual(expect.stringMatching(reason));
    expect(hasChanges(report)).toBe(true);
    for (const output of [renderText(report, { hasColor: false, width: Infinity }), renderMarkdown(report)]) {
      expect(output).toMatch(/^.* that could not be seen/);
      expect(output).toContain('Changed, but not seen');
      expect(output).not.toMatch(/no changes|no pod restarts/);
    }
    expect(changesIn(report)).not.toContainEqual(expect.stringMatching(/^(create|prune) web/));
  });

  test('it names the objects that may change', () => {
    const typo = plan({ ...app, ...listing(['wbe.yaml']) }, listing(['web.yaml']));
    const variable = plan(withVariable('Secret', 'MQ=='), withVariable('Secret', 'Mg=='));

    for (const report of [typo, variable]) expect(unseenIn(report)).toMatchObject([{ objects: [{ name: 'web' }] }]);
  });

  test.skipIf(!findKustomize(process.env))('an overlay that kustomize refuses deletes nothing', () => {
    const broken = listing(['web.yaml'], { patches: [{ patch: 'nonsense', target: { kind: 'Deployment' } }] });
    const report = plan({ 'app/web.yaml': web(), ...listing(['web.yaml']) }, broken, { env: process.env });

    expect(changesIn(report)).toEqual([]);
    expect(unseenIn(report)).toMatchObject([{ file: 'app', objects: [{ name: 'web' }] }]);
  });

  test('a link that left the repository at the base', () => {
    const { folder, commit } = repository(checkoutOf({ ...flux(), ...listing(['web.yaml']) }));
    symlinkSync(join(checkoutOf({ 'web.yaml': web() }), 'web.yaml'), join(folder, 'app/web.yaml'));
    commit();
    rmSync(join(folder, 'app/web.yaml'));
    commit({ 'app/web.yaml': JSON.stringify(web()) });

    const report = planAgainst('HEAD~1', '.', { cwd: folder, env: {} }, { cluster: {} });
    expect(unseenIn(report)).toMatchObject([{ objects: [{ name: 'web' }] }]);
  });
});

describe('what the change does not touch is no change', () => {
  test.each<[string, Files]>([
    ['a folder that needs kustomize', { ...app, ...patched }],
    ['a folder that does not build', { ...app, ...listing(['wbe.yaml']) }],
    ['another source', { ...app, ...flux({}, far(), source('1')) }],
    ['a source with two manifests', { ...app, ...flux({}, far(), source('1')), 'app/far.yaml': source('2') }],
    ['a chart', { ...app, ...chart }],
  ])('%s', (_, before) => {
    const report = plan(before, { 'README.md': 'a', 'charts/db/README.md': 'b', 'ci.yaml': 'on: push' });

    expect(hasChanges(report)).toBe(false);
    expect(headline(report)).toBe('no changes in what was seen');
  });

  test('a file beside a remote base is seen', () => {
    const report = plan({ ...app, ...listing(['web.yaml', remote('v1')]) }, newImage);
    expect([changesIn(report), unseenIn(report)]).toEqual([['update web'], []]);
  });

  test('other line ends', () => {
    const text = 'kind: [\n1\n';
    expect(hasChanges(plan({ ...app, 'a.yaml': text }, { 'a.yaml': text.replaceAll('\n', '\r\n') }))).toBe(false);
  });
});

test('a path that is narrower than the change names what it leaves out', () => {
  const report = plan({ ...app, 'other/a.yaml': config('a', {}) }, newImage, { path: 'other' });

  expect(report.outside).toEqual(['app/web.yaml']);
  expect(headline(report)).toBe('1 changed file outside other, and none in it');
  expect(hasChanges(report)).toBe(false);
  expect(plan(app, newImage, { path: 'flux' }).outside).toEqual([]);
});

test('a HelmRelease is upgraded for its values and its chart, wherever those are', () => {
  const at = (tag: string, value: string) => ({
    'all.yaml': [
      release({
        chartRef: { kind: 'OCIRepository', name: 'far', namespace: 'flux-system' },
        valuesFrom: [{ kind: 'ConfigMap', name: 'values' }],
      }),
      source(tag),
      config('values', { 'values.yaml': value }),
    ],
  });
  const upgrades = (edits: Files) => consequencesOf(plan(at('1', 'a'), edits)).filter(({ kind }) => kind === 'helm');

  expect(upgrades(at('2', 'a'))).toMatchObject([{ text: expect.stringContaining('shop/db to chart 2') }]);
  expect(upgrades(at('1', 'b'))).toMatchObject([{ text: expect.stringContaining('(for ConfigMap shop/values)') }]);
});

test("nothing is promised about what an operator's object does", () => {
  const at = (image: string) => ({ 'db.yaml': manifest('postgresql.cnpg.io/v1/Cluster', 'db', { spec: { image } }) });
  expect(headline(plan(at('pg:16'), at('pg:17')))).toBe('1 changed object');
});

test('a restart by Reloader, and a new number of pods, are in the headline', () => {
  const at = (value: string, replicas: number) => {
    const metadata = { annotations: { 'reloader.stakater.com/auto': 'true' } };
    const pod = { volumes: [{ name: 'a', configMap: { name: 'a' } }] };
    return { 'all.yaml': [web({ metadata, pod, spec: { replicas } }), config('a', { value })] };
  };
  expect(headline(plan(at('a', 2), at('b', 2)))).toBe('1 restart with no canary');
  expect(headline(plan(at('a', 2), at('a', 0)))).toBe('1 change of replicas');
});

describe('an object that two Kustomizations apply', () => {
  const both = { ...flux({}, kustomization('second')), 'app/a.yaml': config('a', { b: '1' }) };
  const before = { ...both, 'second/a.yaml': config('a', { b: '1' }) };

  test.each(['app', 'second'])('changes with its copy in %s', (folder) => {
    expect(plan(before, { [`${folder}/a.yaml`]: config('a', { b: '2' }) }).clusters).toMatchObject([
      { changes: [{ file: `${folder}/a.yaml`, fields: [{ before: '1', after: '2' }] }] },
    ]);
  });

  test('does not change with one more equal copy', () => {
    const edits = { 'app/a.yaml': config('a', { b: '1' }) };
    expect(changesIn(plan({ ...before, 'app/a.yaml': config('z', {}) }, edits))).toEqual(['prune z']);
  });
});

test('two clusters whose Kustomizations come from one manifest are both planned', () => {
  const hub = (namespace: string) => ({
    [`hubs/${namespace}/kustomization.yaml`]: { namespace, resources: ['../../flux'] },
  });
  const before = { ...app, ...spoke, 'flux/kustomization.yaml': { resources: ['all.yaml'] }, ...hub('a'), ...hub('b') };
  expect(changesIn(plan(before, newImage))).toEqual(['update web', 'update web']);
});

describe('a folder that stays in Git', () => {
  const parts = {
    ...flux(),
    'app/api/kustomization.yaml': { resources: ['api.yaml'] },
    'app/api/api.yaml': web({ name: 'api' }),
    'app/child/kustomization.yaml': { resources: ['child.yaml'] },
    'app/child/child.yaml': kustomization('child'),
    'child/a.yaml': config('inner', {}),
    'app/web.yaml': web(),
  };
  const [all, few] = [listing(['web.yaml', 'api', 'child']), listing(['web.yaml'])];

  test('is deleted when it leaves the build, with all that it applies, and is not created', () => {
    expect(changesIn(plan({ ...parts, ...all }, few)).sort()).toEqual(['prune api', 'prune child', 'prune inner']);
  });

  test('is created when it joins the build, and is not deleted', () => {
    expect(changesIn(plan({ ...parts, ...few }, all)).sort()).toEqual(['create api', 'create child', 'create inner']);
  });

  test('is deleted when it leaves the artifact of an ArtifactGenerator', () => {
    const spec = {
      sources: [{ alias: 'all', kind: 'GitRepository', name: 'flux-system' }],
      artifacts: [{ name: 'apps', copy: [{ from: '@all/app/**', to: '@artifact/flux/' }] }],
    };
    const generated = flux(
      { path: './flux', sourceRef: { kind: 'ExternalArtifact', name: 'apps' } },
      manifest('source.extensions.fluxcd.io/v1beta1/ArtifactGenerator', 'a', { spec }, { namespace: 'flux-system' }),
    );
    const before = { ...parts, ...generated, ...listing(['web.yaml', 'api']) };
    expect(plan(before, few).clusters).toMatchObject([
      { stages: [{ kustomization: 'flux-system/app', consequences: [{ text: 'deletes Deployment shop/api' }] }] },
    ]);
  });

  test('is not created either where another cluster still applies its base', () => {
    const before = {
      ...parts,
      'app/over/kustomization.yaml': { resources: ['../api'] },
      'app/far.yaml': kustomization('far', { path: './app/api', kubeConfig: { secretRef: { name: 'far' } } }),
      ...listing(['far.yaml', 'over']),
    };
    expect(changesIn(plan(before, listing(['far.yaml'])))).toEqual(['prune api']);
  });

  test('is not deleted when it joins a build that fails', () => {
    expect(changesIn(plan({ ...parts, ...few }, listing(['web.yaml', 'api', 'typo'], { namePrefix: 'a' })))).toEqual(
      [],
    );
  });

  test('does not repeat the change of a file that a cluster applies', () => {
    const before = { ...parts, ...all, 'spare/kustomization.yaml': { resources: ['../app/api'] } };
    expect(changesIn(plan(before, { 'app/api/api.yaml': web({ name: 'api', image: 'web:2' }) }))).toEqual([
      'update api',
    ]);
  });

  test('fails no plan while nothing applies it', () => {
    const edits = { 'app/api/api.yaml': web({ name: 'api', spec: { selector: { matchLabels: { a: 'b' } } } }) };
    expect(plan({ ...parts, ...few }, edits).findings).toMatchObject([{ severity: 'warning' }]);
  });

  test('does not count as a release while nothing applies it', () => {
    const report = plan({ ...parts, ...few }, { 'app/api/api.yaml': web({ name: 'api', image: 'web:2' }) });
    expect(headline(report)).toBe('1 change in files that no Kustomization here applies');
  });
});
