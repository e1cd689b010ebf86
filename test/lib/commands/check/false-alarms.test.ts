import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { applyBaseline } from '../../../../lib/commands/check/baseline';
import { asText } from '../../../../lib/commands/check/text';
import { findKustomize } from '../../../../lib/sources/programs/kustomize';
import { readTree } from '../../../support/app';
import { manifest, running } from '../../../support/objects';
import { applying, checked, checkoutOf, inShop, summarized, withTools } from '../../../support/repository';

const env = withTools;
const caseOf = (name) => readTree(join(__dirname, 'false-alarms', name, 'now'));
const web = (container = {}) => inShop('apps/v1/Deployment', 'web', running(container));
const config = (data, name = 'settings') => inShop('v1/ConfigMap', name, { data });
const vars = { postBuild: { substitute: { stage: 'live' } } };
const unseenVars = { postBuild: { substituteFrom: [{ kind: 'ConfigMap', name: 'outside' }] } };
const app = (spec, ...objects) => ({ 'flux/app.yaml': applying('app', spec), 'app/all.yaml': objects });

test.each(['artifact-path-hits-cluster-folder', 'flux-own-crd-description'])('%s has no finding', (name) => {
  expect(checked(caseOf(name))).toMatchObject({ objects: 3, findings: [], unchecked: [] });
});

describe('variables', () => {
  test('one that may come from outside Git is unchecked', () => {
    const { findings, unchecked } = checked(caseOf('variable-from-unseen-configmap'));
    expect([findings, unchecked]).toEqual([
      [],
      [{ file: 'app/policy.yaml', reason: expect.stringContaining('region') }],
    ]);
  });

  test('one that a script sets itself is reported all the same, at its line', () => {
    const files = app(unseenVars, config({ run: `set -e\nfor step in 1 2; do\n  echo \${step}\ndone\n` }));
    expect(summarized(checked(files))).toEqual(['warning flux/substitution-breaks-text app/all.yaml:10 settings']);
  });

  test("Flux's own CRD is an error in the two releases that fail on it", () => {
    const files = caseOf('flux-own-crd-description');
    const rules = (version) =>
      checked({ ...files, 'app/crd.yaml': files['app/crd.yaml'].replace('v2.8.8', version) }).rules;
    expect([rules('v2.9.1'), rules('v2.9.2')]).toEqual([['flux/substitution-breaks-text'], []]);
  });

  test.each([
    inShop('helm.toolkit.fluxcd.io/v2/HelmRelease', 'kustomize-mutating-webhook', { spec: { interval: '1h' } }),
    manifest('admissionregistration.k8s.io/v1/MutatingWebhookConfiguration', 'hook', {
      webhooks: [{ rules: [{ resources: ['kustomizations'] }] }],
    }),
    manifest('kyverno.io/v1/ClusterPolicy', 'add', { spec: { rules: [{ mutate: { substituteFrom: [] } }] } }),
  ])('a $kind that may add variables leaves them unchecked', (injector) => {
    const uses = web({ image: `app:\${TAG}` });
    expect([vars, {}].map((spec) => checked(app(spec, uses)).rules.length)).toEqual([1, 1]);
    expect([vars, {}].flatMap((spec) => checked(app(spec, uses, injector)).rules)).toEqual([]);
  });

  test('with strict mode off, an unset one is a warning', () => {
    const controller = web({ args: ['--feature-gates=StrictPostBuildSubstitutions=false'] });
    const severities = (...more) =>
      checked(app(vars, config({ a: `\${ZONE}` }), ...more)).findings.map((one) => one.severity);
    expect([severities(), severities(controller)]).toEqual([['error'], ['warning']]);
  });

  test('one in the settings of a Kustomization that applies itself is its own', () => {
    const files = {
      'app/all.yaml': [applying('app', { ...vars, commonMetadata: { labels: { a: `\${ZONE}` } } }), config({})],
    };
    expect(checked(files).rules).toContain('flux/substitution-breaks-text');
  });

  test('a default in a path is followed', () => {
    const files = {
      'flux/root.yaml': applying('root', vars),
      'root/app.yaml': applying('app', { path: `./\${folder:=app}` }),
      'app/web.yaml': web({ image: 'A B' }),
    };
    expect(summarized(checked(files))).toEqual(['error kubernetes/invalid-image app/web.yaml:11 web']);
  });
});

describe('a file that Flux does not apply', () => {
  const cluster = app({}, web());
  const broken = web({ image: 'A B' });

  test('gets a note in place of an error, unless it is named', () => {
    const files = { ...cluster, 'retired/web.yaml': broken };
    expect(summarized(checked(files))).toEqual(['note kubernetes/invalid-image retired/web.yaml:11 web']);
    for (const paths of [['retired'], ['.', 'retired/web.yaml']])
      expect(checked(files, { paths }).findings).toMatchObject([{ severity: 'error' }]);
  });

  test('may lie beside the Kustomizations of a cluster, which is then taken to apply it', () => {
    expect(checked({ ...cluster, 'flux/web.yaml': broken }).findings).toMatchObject([{ severity: 'error' }]);
  });

  test.each([
    ['lacks a source', { 'base/off.yaml': applying('off', { sourceRef: undefined }) }],
    ['is a template', { 'clusters/template/off.yaml': applying('off', { path: './clusters/NAME' }) }],
    [
      'is switched off',
      {
        'app/kustomization.yaml': { resources: ['all.yaml'] },
        'app/off/sync.yaml': applying('off', { path: './gone' }),
      },
    ],
  ])('starts no cluster if its Kustomization %s', (_, files) => {
    const { findings, views } = checked({ ...cluster, ...files });
    expect(findings.filter(({ severity }) => severity !== 'note')).toEqual([]);
    expect(views.map(({ isUnapplied }) => isUnapplied)).toEqual([false, true]);
  });

  test.each([
    [
      'is in a build that needs kustomize',
      { 'app/kustomization.yaml': { resources: ['sync.yaml'], nameSuffix: '-a' }, 'app/sync.yaml': applying('teams') },
    ],
    ['has an unknown variable', app(unseenVars, applying('team', { path: `./teams/\${team}` }))],
    [
      'is made by the Flux Operator',
      app({}, inShop('fluxcd.controlplane.io/v1/FluxInstance', 'flux', { spec: { sync: { path: 'teams/red' } } })),
    ],
  ])('is not one whose Kustomization %s', (_, files) => {
    const report = checked({ 'flux/app.yaml': applying('app'), ...files, 'teams/red/web.yaml': broken });
    expect(summarized(report)).toEqual(['error kubernetes/invalid-image teams/red/web.yaml:11 web']);
  });

  test('is a warning if it alone is missing from a kustomization.yaml', () => {
    const listed = { ...cluster, 'app/kustomization.yaml': { resources: ['all.yaml'] } };
    const severities = (files) => checked({ ...listed, ...files }).findings.map(({ severity }) => severity);
    expect(severities({ 'app/new.yaml': config({}) })).toEqual(['warning']);
    expect(severities({ 'app/a.yaml': config({}, 'a'), 'app/b.yaml': config({}, 'b') })).toEqual(['note', 'note']);
    expect(severities({ 'app/copy.yaml': web() })).toEqual(['note']);
    expect(severities({ 'app/once.yaml': inShop('batch/v1/Job', 'once') })).toEqual(['note']);
    expect(severities({ 'app/example-settings.yaml': config({}) })).toEqual([]);
  });
});

test.each([
  ['catalog-info.yaml', manifest('backstage.io/v1alpha1/Component', 'My_Shop', { metadata: { labels: { a: 1 } } })],
  ['ci.yml', 'steps:\n  - kind: build\n    run: [\n'],
])('%s is for another program, and is not judged', (name, content) => {
  expect(checked({ [name]: content })).toMatchObject({ objects: 0, findings: [] });
});

describe('one cause', () => {
  const teams = (...objects) => ({
    'flux/all.yaml': ['a', 'b', 'c'].map((name) =>
      applying(name, { path: './app', commonMetadata: { labels: { team: name } } }),
    ),
    'app/all.yaml': objects,
  });

  test('in a manifest that many Kustomizations apply is one finding', () => {
    expect(summarized(checked(teams(config({}))))).toEqual([
      'warning kubernetes/duplicate-object app/all.yaml:4 settings',
    ]);
  });

  test('for many objects is one finding, which counts the others', () => {
    const report = checked(teams(config({}, 'a'), config({}, 'b')));
    expect(report.findings).toHaveLength(1);
    expect(asText(report, false, false)).toContain('ConfigMap shop/a and 1 more');
  });

  test('does not merge the objects of one line of JSON', () => {
    const items = ['a', 'b'].map((name) => inShop('apps/v1/Deployment', name, running({ image: 'A B' })));
    expect(checked({ 'all.json': JSON.stringify({ apiVersion: 'v1', kind: 'List', items }) }).findings).toHaveLength(2);
  });
});

test('a Namespace does not come later if the object has it too', () => {
  const shop = manifest('v1/Namespace', 'shop');
  const files = {
    'flux/all.yaml': [applying('a', { dependsOn: [{ name: 'b' }] }), applying('b')],
    'a/all.yaml': shop,
    'b/all.yaml': [config({}), shop],
  };
  expect(checked(files).rules).toEqual(['kubernetes/duplicate-object']);
});

test.each([
  ['GitRepository', config({}), ['note']],
  ['ExternalArtifact', config({}), []],
  ['ExternalArtifact', inShop('batch/v1/Job', 'migrate'), ['warning']],
])('a dependency across sources (%s) matters only if it holds a Job (%#)', (kind, object, expected) => {
  const later = applying('later', { dependsOn: [{ name: 'app' }], sourceRef: { kind, name: 'other' } });
  const { findings } = checked({ ...app({ wait: true }, object), 'flux/later.yaml': later });
  expect(findings.filter(({ rule }) => rule.includes('other-source')).map(({ severity }) => severity)).toEqual(
    expected,
  );
});

test.each([
  [{}, ['flux/crd-comes-with-it']],
  [{ 'bootstrap/helmfile.yaml': { releases: [{ chart: 'jetstack/cert-manager' }] } }, []],
  [{ 'flux/crds.yaml': applying('cert-manager-crds', { sourceRef: { kind: 'OCIRepository', name: 'crds' } }) }, []],
])('CRDs may be installed before their chart (%#)', (files, expected) => {
  const spec = { interval: '1h', chart: { spec: { chart: 'cert-manager' } } };
  const objects = [
    inShop('helm.toolkit.fluxcd.io/v2/HelmRelease', 'cm', { spec }),
    inShop('cert-manager.io/v1/Issuer', 'ca'),
  ];
  expect(checked({ ...app({}, ...objects), ...files }).rules).toEqual(expected);
});

describe.skipIf(!findKustomize(env))('with kustomize', { timeout: 60_000 }, () => {
  const blamed = caseOf('variable-blamed-on-the-child');

  test.each([
    ['child-sorts-before-its-parent', []],
    ['unused-fragment-is-an-error', []],
    ['variable-blamed-on-the-child', ['error flux/substitution-breaks-text flux/app.yaml:14 app']],
  ])('%s', (name, expected) => {
    expect(summarized(checked(caseOf(name), { env }))).toEqual(expected);
  });

  test("with no parent, a variable in a Kustomization's patch is one finding there, and an old baseline hides it", () => {
    const { 'flux/root.yaml': _, ...files } = blamed;
    const report = checked(files, { env });
    expect(summarized(report)).toEqual(['error flux/substitution-breaks-text flux/app.yaml:14 basket']);

    const cwd = checkoutOf({});
    const findings = ['basket', 'wallet'].map((name) => ({
      file: `app/${name}.yaml`,
      object: `HelmRelease shop/${name}`,
      field: 'spec.values.leader',
      rule: 'flux/substitution-breaks-text',
      severity: 'error',
    }));
    writeFileSync(join(cwd, 'old.json'), JSON.stringify({ format: 'cdk8s-rollouts/baseline', version: 1, findings }));
    expect(applyBaseline(report, 'old.json', cwd)).toMatchObject({ report: { findings: [] }, stale: 0 });
  });

  test("a finding is in the inline patch, or in the generator's file, that holds it", () => {
    const patch =
      'apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: any}\nspec:\n  template:\n    spec:\n      containers:\n        - name: main\n          image: A B\n';
    const overlay = {
      namespace: 'shop',
      resources: ['all.yaml'],
      patches: [{ target: { kind: 'Deployment' }, patch }],
      configMapGenerator: [{ name: 'script', files: ['run.sh'], options: { disableNameSuffixHash: true } }],
    };
    const files = { ...app(vars, web()), 'app/kustomization.yaml': overlay, 'app/run.sh': `set -e\r\necho \${1}\r\n` };
    expect(summarized(checked(files, { env }))).toEqual([
      'error kubernetes/invalid-image app/kustomization.yaml:16 web',
      'error flux/substitution-breaks-text app/run.sh:2 script',
    ]);
  });
});
