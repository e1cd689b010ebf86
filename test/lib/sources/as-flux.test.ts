import { chmodSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { Loader } from '../../../lib/sources/load';
import { findKustomize } from '../../../lib/sources/programs/kustomize';
import { manifest } from '../../support/objects';
import { applying, checked, checkoutOf, inShop, summarized, withTools } from '../../support/repository';

const config = (name, data = {}) => inShop('v1/ConfigMap', name, { data });
const inFlux = (type, name, content) => manifest(type, name, { metadata: { namespace: 'flux-system' }, ...content });
const repository = (spec) =>
  inFlux('source.toolkit.fluxcd.io/v1/GitRepository', 'flux-system', {
    spec: { interval: '1m', url: 'https://git.example/fleet', ...spec },
  });
const generator = (spec) =>
  inFlux('source.extensions.fluxcd.io/v1beta1/ArtifactGenerator', 'split', {
    spec: {
      sources: [
        { alias: 'git', kind: 'GitRepository', name: 'flux-system' },
        { alias: 'oci', kind: 'OCIRepository', name: 'vendor' },
      ],
      ...spec,
    },
  });
const fromArtifact = (name, path) => applying(name, { path, sourceRef: { kind: 'ExternalArtifact', name } });

/** The ConfigMaps that Kustomizations apply. */
const appliedIn = ({ views }) =>
  views.flatMap(({ objects, appliedBy }) =>
    objects.filter((one) => one.kind === 'ConfigMap' && appliedBy(one)).map(({ metadata }) => metadata.name),
  );

describe('an ArtifactGenerator', () => {
  const files = {
    'apps/a.yaml': config('a'),
    'apps/b.yml': config('b'),
    'apps/in/c.yaml': config('c'),
    'x/a.yaml': config('x'),
  };
  const copying = (copy, path = './') =>
    checked({
      ...files,
      'flux/all.yaml': [generator({ artifacts: [{ name: 'app', copy }] }), fromArtifact('app', path)],
    });

  test.each([
    [{ from: '@git/apps/**', to: '@artifact/' }, './in', 'c'],
    [{ from: '@git/apps/', to: '@artifact/to/' }, './to/apps', 'a b c'],
    [{ from: '@git/apps/*.yaml', to: '@artifact/' }, './apps', 'a'],
    [{ from: '@git/apps/a.yaml', to: '@artifact/to/' }, './to', 'a'],
    [{ from: '@git/apps/b.yml', to: '@artifact/to/new.yaml' }, './to', 'b'],
    [{ from: '@git/apps/**', to: '@artifact/', exclude: ['{a,c}.yaml'] }, './', 'b'],
    [{ from: '@git/apps/**', to: '@artifact/', exclude: ['in/**', 'apps/b.yml'] }, './', 'a'],
  ])('with %j gives %s: %s', (copy, path, names) => {
    const report = copying([copy], path);
    expect([appliedIn(report).join(' '), report.findings]).toEqual([names, []]);
  });

  test('lets a later copy replace a file', () => {
    const copy = ['apps', 'x'].map((folder) => ({ from: `@git/${folder}/**`, to: '@artifact/' }));
    expect(appliedIn(copying(copy))).toEqual(['x', 'b', 'c']);
  });

  test('fails on a copy that matches nothing, and a path that it does not make is an error', () => {
    const apps = { from: '@git/apps/**', to: '@artifact/' };
    expect(summarized(copying([apps, { from: '@git/gone/**', to: '@artifact/' }]))).toEqual([
      'error flux/path-not-found flux/all.yaml:19 split',
    ]);
    expect(copying([apps], './apps').findings).toMatchObject([
      { rule: 'flux/path-not-found', object: { name: 'app' } },
    ]);
  });

  test.each([
    { from: '@oci/base/**', to: '@artifact/' },
    { from: '@git/x/a.yaml', to: '@artifact/a.yaml', strategy: 'Merge' },
  ])('leaves a Kustomization unread after %j', (copy) => {
    const { views, findings } = copying([{ from: '@git/apps/**', to: '@artifact/' }, copy]);
    expect([views[0].unread.size, findings]).toEqual([1, []]);
  });

  test('makes an artifact for each folder of its pathPattern', () => {
    const artifacts = [{ name: 'team-{team}', copy: [{ from: '@git/teams/{team}/**', to: '@artifact/' }] }];
    const all = [generator({ pathPattern: '@git/teams/{team}', artifacts }), fromArtifact('team-red', './')];
    const teams = { 'teams/Red/a.yaml': config('red'), 'teams/blue/a.yaml': config('blue') };
    expect(appliedIn(checked({ ...teams, 'flux/all.yaml': all }))).toEqual(['red']);
  });

  test('that is not here leaves its artifact unchecked, though a folder has that name', () => {
    const report = checked({ ...files, 'flux/app.yaml': fromArtifact('app', './apps') });
    expect([appliedIn(report), report.views[0].unread.size]).toEqual([[], 1]);
  });
});

describe('a source', () => {
  const files = { 'app/a.yaml': config('a'), 'app/in/b.yaml': config('b') };
  const holding = (spec, more = {}) =>
    checked({ ...files, 'flux/all.yaml': [repository(spec), applying('app')], ...more });
  const listing = (...resources) => ({ 'app/kustomization.yaml': { resources } });

  test.each([{ ignore: '/app/in' }, { ignore: '/*\n!/app/a.yaml' }, { sparseCheckout: ['app/a.yaml'] }])(
    'leaves files out by %j',
    (spec) => expect(appliedIn(holding(spec))).toEqual(['a']),
  );

  test('that ignores a kustomization.yaml has its folder scanned', () => {
    expect(appliedIn(holding({ ignore: 'kustomization.yaml' }, listing('a.yaml')))).toEqual(['a', 'b']);
  });

  test('fails a build that needs what it ignores', () => {
    const messages = (ignore) => holding({ ignore }, listing('a.yaml')).findings.map(({ message }) => message);
    expect(messages('a.yaml')[0]).toBe("'a.yaml' is ignored by the source, so the build fails.");
    expect(messages('/app/')).toEqual([expect.stringContaining("ignores the folder './app'")]);
  });

  test('has the default patterns only while it has none of its own', () => {
    const sops = { 'app/.sops.yaml': 'creation_rules: []' };
    expect(holding({}, sops).rules).toEqual([]);
    expect(holding({ ignore: '*.md' }, sops).rules).toEqual(['flux/stray-yaml']);
    expect(holding({}, { ...sops, 'docs/.sourceignore': '*.md' }).rules).toEqual(['flux/stray-yaml']);
  });

  test.each([
    [{ include: [{ repository: { name: 'base' }, toPath: 'vendor' }] }, {}],
    [{}, { '.gitmodules': '[submodule "vendor"]\r\n\tpath = vendor\r\n' }],
  ])('may get a folder from elsewhere, which is unchecked (%#)', (spec, more) => {
    const { findings, views } = holding(spec, { ...more, ...listing('a.yaml', '../vendor/base') });
    expect([findings, views[0].unread.size]).toEqual([[], 1]);
  });
});

test('the result is the same whatever the order of names', () => {
  const roles = ['root', 'sources', 'settings', 'parent', 'child', 'split', 'self'];
  const read = (order: string[], isListed: boolean) => {
    const n = (role) => `k${order.indexOf(role)}-${role}`;
    const postBuild = { substituteFrom: [{ kind: 'ConfigMap', name: 'vars' }] };
    const copy = [{ from: '@git/split/**', to: '@artifact/' }];
    const tops = [
      applying(n('sources')),
      applying(n('settings')),
      applying(n('parent'), { postBuild }),
      fromArtifact(n('split'), './'),
    ];
    const files = {
      ...(isListed ? { [`${n('root')}/sync.yaml`]: applying(n('root')) } : {}),
      ...Object.fromEntries(tops.map((one) => [`${n('root')}/${one.metadata.name}.yaml`, one])),
      [`${n('sources')}/all.yaml`]: [
        repository({ ignore: 'values.yaml' }),
        generator({ artifacts: [{ name: n('split'), copy }] }),
      ],
      [`${n('settings')}/vars.yaml`]: inFlux('v1/ConfigMap', 'vars', { data: { stage: 'live' } }),
      [`${n('parent')}/child.yaml`]: applying(n('child'), { path: `./${n('child')}/\${stage}` }),
      [`${n('child')}/live/values.yaml`]: 'replicas: 2',
      [`${n('child')}/live/self.yaml`]: applying(n('self')),
      [`${n('self')}/a.yaml`]: config('Bad_Name'),
      'split/a.yaml': config('split'),
    };
    const { views, findings, unchecked } = checked(files);
    const lines = [
      ...views.flatMap(({ objects, appliedBy }, view) =>
        objects.map((one) => `${view} ${one.metadata.name} by ${appliedBy(one)?.metadata.name}`),
      ),
      ...summarized({ findings }),
      ...unchecked.map(({ reason }) => reason),
    ];
    return lines.map((line) => line.replace(/k\d-/g, '')).sort();
  };

  const expected = new Map([false, true].map((isListed) => [isListed, read(roles, isListed)]));
  expect(expected.get(true)).toEqual(
    expect.arrayContaining([
      '0 split by split',
      '0 self by child',
      'error kubernetes/invalid-name self/a.yaml:4 Bad_Name',
    ]),
  );
  expect(expected.get(true).filter((line) => !line.startsWith('0 '))).toHaveLength(1);
  fc.assert(
    fc.property(fc.shuffledSubarray(roles, { minLength: roles.length }), fc.boolean(), (order, isListed) => {
      expect(read(order, isListed)).toEqual(expected.get(isListed));
    }),
    { seed: 19, numRuns: 25 },
  );
});

const kustomize = findKustomize(withTools);

describe.skipIf(!kustomize)('with kustomize', { timeout: 60_000 }, () => {
  const setting = (value) => JSON.stringify(config('a', { value }));

  test("a Kustomization's settings go into the kustomization.yaml of its path", () => {
    const files = {
      'flux/app.yaml': applying('app', { components: ['../extra'], namePrefix: 'flux-' }),
      'app/kustomization.yaml': {
        namePrefix: 'own-',
        patches: [{ patch: setting('patched') }],
        remark: 'Flux drops it',
      },
      'extra/kustomization.yaml': {
        apiVersion: 'kustomize.config.k8s.io/v1alpha1',
        kind: 'Component',
        resources: ['a.yaml'],
      },
      'extra/a.yaml': config('a'),
    };
    const { views, findings } = checked(files, { env: withTools });
    expect([findings, views[0].objects[1]]).toEqual([[], config('flux-a', { value: 'patched' })]);
  });

  test('a Kustomization that patches itself is built as it has patched itself', () => {
    const path = [{ op: 'add', path: '/spec/postBuild', value: { substitute: { stage: 'live' } } }];
    const files = {
      'fleet/kustomization.yaml': {
        resources: ['sync.yaml', 'app.yaml'],
        patches: [{ target: { name: 'flux-system' }, patch: JSON.stringify(path) }],
      },
      'fleet/sync.yaml': applying('flux-system', { path: './fleet' }),
      'fleet/app.yaml': applying('app', { path: `./\${stage}` }),
      'live/a.yaml': config('a'),
    };
    expect(appliedIn(checked(files, { env: withTools }))).toEqual(['a']);
  });

  test('a patch with a source and no path starts no cluster', () => {
    const files = {
      'fleet/kustomization.yaml': { resources: ['app.yaml'], patches: [{ path: '../defaults.yaml' }] },
      'fleet/app.yaml': applying('app'),
      'defaults.yaml': applying('app', { path: undefined }),
      'app/a.yaml': config('a'),
      'lint.yaml': 'rules: {}',
    };
    const report = checked(files, { env: withTools });
    expect([appliedIn(report), report.findings]).toEqual([['a'], []]);
  });

  test.skipIf(process.platform === 'win32')('what several clusters build alike is built once', () => {
    const bin = checkoutOf({
      kustomize: `#!/bin/sh\necho run >> "$0.log"\nexec '${kustomize.path}' '${kustomize.subcommand}' "$2" "$3" "$4"\n`,
    });
    chmodSync(join(bin, 'kustomize'), 0o755);
    const cluster = (name) => ({
      [`clusters/${name}/kustomization.yaml`]: { resources: ['all.yaml'], commonAnnotations: { site: name } },
      [`clusters/${name}/all.yaml`]: [applying('root', { path: `./clusters/${name}` }), applying('app')],
    });
    const app = { 'app/kustomization.yaml': { resources: ['a.yaml'], nameSuffix: '-1' }, 'app/a.yaml': config('a') };
    expect(appliedIn(checked({ ...cluster('a'), ...cluster('b'), ...app }, { env: { PATH: bin } }))).toEqual([
      'a-1',
      'a-1',
    ]);
    expect(readFileSync(join(bin, 'kustomize.log'), 'utf8')).toBe('run\n'.repeat(3));
  });

  test('a loaded object is placed at its manifest or its generator', () => {
    const loader = new Loader(withTools);
    const overlay = {
      resources: ['a.yaml'],
      namePrefix: 'x-',
      configMapGenerator: [{ name: 'made', literals: ['a=b'] }],
    };
    loader.addPath(checkoutOf({ 'kustomization.yaml': overlay, 'a.yaml': [config('a'), config('b')] }));
    expect(loader.manifests.map((one) => `${one.file.split('/').at(-1)}:${one.lineOf()}`).sort()).toEqual([
      'a.yaml:1',
      'a.yaml:8',
      'kustomization.yaml:5',
    ]);
  });
});
