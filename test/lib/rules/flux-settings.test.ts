import { describe, expect, test } from 'vitest';
import { manifest } from '../../support/objects';
import { applying, checked, inShop } from '../../support/repository';
import { findingsIn } from '../../support/rules';

const verdicts = (files: Record<string, unknown>) =>
  checked(files).findings.map(({ severity, rule }) => `${severity} ${rule}`);
const inFlux = (type: string, name: string, content = {}) =>
  manifest(type, name, { metadata: { namespace: 'flux-system' }, ...content });

describe('flux/missing-decryption', () => {
  const encrypted = (type: string, name: string, metadata = {}) =>
    inShop(type, name, { metadata, sops: { mac: 'ENC[a]' } });
  const under = (spec: object, ...objects: object[]) => ({
    'flux/app.yaml': applying('app', spec),
    'app/all.yaml': objects,
  });

  test('is one error for a Kustomization, however many objects of whatever kind are encrypted', () => {
    const objects = [encrypted('v1/ConfigMap', 'a'), encrypted('v1/Secret', 'b')];
    expect(checked(under({}, ...objects)).findings).toMatchObject([
      { severity: 'error', file: 'flux/app.yaml', message: expect.stringContaining('ConfigMap shop/a and 1 more') },
    ]);
    expect(verdicts(under({ decryption: { provider: 'sops' } }, ...objects))).toEqual([]);
  });

  test('leaves alone what is meant to stay encrypted', () => {
    const exempt = { annotations: { 'kustomize.toolkit.fluxcd.io/decrypt': 'Disabled' } };
    const objects = [encrypted('isindir.github.com/v1alpha3/SopsSecret', 'a'), encrypted('v1/Secret', 'b', exempt)];
    expect(verdicts(under({}, ...objects))).toEqual([]);
  });
});

describe('flux/target-namespace-renames-namespace', () => {
  const RULE = 'flux/target-namespace-renames-namespace';
  const renamed = (name: string, targetNamespace: string, metadata = {}, spec = {}) => ({
    'flux/app.yaml': applying('app', { targetNamespace, ...spec }),
    'app/namespace.yaml': manifest('v1/Namespace', name, { metadata }),
  });

  test('is an error where a prune would delete what others have put there, and else a warning', () => {
    const others = { 'flux/db.yaml': applying('db'), 'db/a.yaml': inShop('v1/ConfigMap', 'a') };
    expect(verdicts({ ...renamed('preview', 'shop'), ...others })).toEqual([`error ${RULE}`]);
    expect(verdicts(renamed('preview', 'default'))).toEqual([`error ${RULE}`]);
    expect(verdicts(renamed('preview', 'default', {}, { prune: false }))).toEqual([`warning ${RULE}`]);
    expect(verdicts(renamed('preview', 'shop'))).toEqual([`warning ${RULE}`]);
  });

  test('is quiet where the name stays, or the new one is plainly meant', () => {
    const kept = { annotations: { 'kustomize.toolkit.fluxcd.io/prune': 'disabled' } };
    const second = { 'flux/b.yaml': applying('b', { path: './app', targetNamespace: 'team-b' }) };
    expect(verdicts(renamed('shop', 'shop'))).toEqual([]);
    expect(verdicts(renamed('not-used', 'shop'))).toEqual([]);
    expect(verdicts(renamed('preview', 'default', kept))).toEqual([]);
    expect(verdicts({ ...renamed('team', 'team-a'), ...second })).toEqual([]);
  });
});

describe('flux/commit-template-field', () => {
  const severitiesOf = (messageTemplate: string, version = 'v1', cluster = {}) => {
    const spec = { git: { commit: { messageTemplate } } };
    return findingsIn([inFlux(`image.toolkit.fluxcd.io/${version}/ImageUpdateAutomation`, 'a', { spec })], cluster)
      .filter(({ rule }) => rule === 'flux/commit-template-field')
      .map(({ severity }) => severity);
  };

  test.each([
    '{{range $file, $_ := .Updated.Files -}}\n{{ $file }}{{ end }}',
    '{{ len ($.Updated.Images) }}',
    '{{ range .Changed.ImageResult.Images }}{{ . }}{{ end }}',
    '{{ range .Changed.Images }}{{ . }}{{ end }}',
  ])('fires on %j', (template) => {
    expect(severitiesOf(template)).toEqual(['error']);
  });

  test.each([
    'Done.Updated {{ range .Changed.Changes }}{{ .NewValue }}{{ end }} .Updated',
    '{{/* not .Updated */}}{{ .Values.Updated }}{{ print " .Updated" }}{{ .Changed.FileChanges }}',
  ])('does not fire on %j', (template) => {
    expect(severitiesOf(template)).toEqual([]);
  });

  test("under an older API version, it follows Flux's version", () => {
    const under = (version?: string) => severitiesOf('{{ .Updated }}', 'v1beta2', { flux: { version } });
    expect([under('2.6'), under(), under('2.7')]).toEqual([[], ['warning'], ['error']]);
  });
});

describe('postBuild variables', () => {
  const from = (more = {}) => ({ postBuild: { substituteFrom: [{ kind: 'ConfigMap', name: 'settings', ...more }] } });
  const settings = (data: object) => inFlux('v1/ConfigMap', 'settings', { data });
  const app = { 'app/a.yaml': inShop('v1/ConfigMap', 'a') };

  test('a name that Flux refuses is an error, although nothing uses it', () => {
    const given = (substitute: object) =>
      verdicts({ ...app, 'flux/app.yaml': applying('app', { postBuild: { substitute } }) });
    const held = (data: object) => verdicts({ ...app, 'flux/app.yaml': [applying('app', from()), settings(data)] });
    for (const found of [given({ 'client-id': 'a' }), given({ replicas: 2 }), held({ a: 'a', 'tls.crt': 'b' })]) {
      expect(found).toContain('error flux/invalid-variable');
    }
    expect([...given({ client_id: '2' }), ...held({ _a1: 'a' })]).toEqual([]);
  });

  test('the root of a cluster may apply its own variables', () => {
    const applied = [settings({ a: 'a' }), applying('app')];
    expect(verdicts({ ...app, 'flux/root.yaml': applying('root', from()), 'root/all.yaml': applied })).toEqual([]);
  });

  test.each([
    // https://github.com/fluxcd/kustomize-controller/issues/1096
    ["'yes' becomes a boolean", { substitute: { a: 'yes' } }, 'b', '${a}', 'error kubernetes/wrong-type'],
    // https://github.com/fluxcd/flux2/issues/1003
    ['a dash does not parse', { substitute: { a: 'a' } }, 'b', '${client-id}', 'error flux/substitution-breaks-text'],
    // https://github.com/fluxcd/kustomize-controller/issues/1350
    ['a default needs a postBuild', undefined, '${name:=b}', 'a', 'warning flux/variable-not-substituted'],
  ])('%s', (_, postBuild, name, value, verdict) => {
    const files = {
      'flux/app.yaml': applying('app', { postBuild }),
      'app/a.yaml': inShop('v1/ServiceAccount', name, { secrets: [{ name: value }] }),
    };
    expect(verdicts(files)).toEqual([verdict]);
  });

  test('a Kustomization cannot start from variables that it applies itself, or that wait for it', () => {
    const own = (spec: object) =>
      verdicts({ 'flux/app.yaml': applying('app', spec), 'app/a.yaml': settings({ a: 'a' }) });
    const beside = (spec: object) =>
      verdicts({
        ...app,
        'flux/all.yaml': [applying('app', from()), applying('vars', spec)],
        'vars/a.yaml': settings({ a: 'a' }),
      });
    expect(own(from())).toEqual(['warning flux/variables-applied-too-late']);
    expect(beside({ dependsOn: [{ name: 'app' }] })).toEqual(['warning flux/variables-applied-too-late']);
    expect([...own(from({ optional: true })), ...beside({})]).toEqual([]);
  });
});
