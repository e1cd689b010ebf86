import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { command } from '../../../../lib/cli/check';
import { readSettings } from '../../../../lib/commands/check/settings';
import { deploymentWith, inNamespace, WIDGET_CRD, widget } from '../../../support/field-cases';
import { applying, checked, checkoutOf, inShop } from '../../../support/repository';

const web = (parts) => inNamespace(deploymentWith(parts), 'shop');
const part = (spec) => inNamespace(widget(spec), 'shop');
const applied = (objects, spec = {}) => ({ 'flux/apps.yaml': applying('apps', spec), 'apps/all.yaml': objects });
const severities = ({ findings }) => findings.map(({ field, severity }) => `${field} ${severity}`);

test('a finding has the path of its field, and its line', () => {
  const text =
    'apiVersion: v1\nkind: Service\nmetadata:\n  name: web\nspec:\n  ports:\n    - port: 80\n      targetport: 8\n';

  expect(checked({ 'web.yaml': text }).findings).toMatchObject([
    { line: 8, message: expect.stringContaining("'spec.ports[0].targetport'"), fix: "Did you mean 'targetPort'?" },
  ]);
});

describe('no false alarm on', () => {
  const variable = (name) => `\${${name}}`;

  test('a file that SOPS has encrypted', () => {
    const hidden = 'ENC[AES256_GCM,data:AA==,iv:AA==,tag:AA==,type:int]';
    const object = web({ spec: { replicas: hidden }, sops: { version: '3.9.0', mac: hidden } });

    expect(checked(applied(object, { decryption: { provider: 'sops' } })).rules).toEqual([]);
  });

  test('variables that are not known here', () => {
    const object = web({
      spec: { replicas: variable('COUNT'), [variable('KEY')]: 1 },
      pod: { volumes: variable('V') },
    });
    const postBuild = { substituteFrom: [{ kind: 'ConfigMap', name: 'elsewhere' }] };

    expect(checked(applied(object, { postBuild })).rules).toEqual([]);
  });

  test('the directives of a patch', () => {
    const patch = web({ container: { $patch: 'delete' }, pod: { '$setElementOrder/containers': [] } });

    expect(checked({ 'patch.yaml': patch }).rules).toEqual([]);
  });

  test('the values of a HelmRelease', () => {
    const spec = { interval: '1h', chartRef: { kind: 'OCIRepository', name: 'web' }, values: { replica: '3' } };

    expect(checked(applied(inShop('helm.toolkit.fluxcd.io/v2/HelmRelease', 'web', { spec }))).rules).toEqual([]);
  });

  test('what kubectl accepts, where Flux is not known to apply it', () => {
    const objects = [web({ spec: { paused: 'yes' } }), part({ owner: null }), WIDGET_CRD];

    expect(severities(checked({ 'all.yaml': objects }))).toEqual(['spec.paused warning', 'spec.owner warning']);
  });
});

test('a variable in its value does not hide a misspelt field', () => {
  expect(checked(applied(web({ spec: { replica: `\${COUNT}` } }))).rules).toContain('kubernetes/unknown-field');
});

describe('a custom resource', () => {
  const odd = part({ onwer: 'a', flavour: 'b' });
  const newer = structuredClone(WIDGET_CRD);
  newer.spec.versions[0].schema.openAPIV3Schema.properties.spec.properties.flavour = { type: 'string' };
  const crds = (crd) => ({ cluster: { crds: checkoutOf({ 'widget.yaml': crd }) } });

  test('can have no other fields than the CRD that Flux applies beside it', () => {
    expect(severities(checked(applied([odd, WIDGET_CRD]), crds(newer)))).toEqual([
      'spec.onwer error',
      'spec.flavour error',
    ]);
  });

  test('may be newer than a CRD from the given folder', () => {
    expect(severities(checked(applied(odd), crds(WIDGET_CRD)))).toEqual(['spec.onwer error', 'spec.flavour warning']);
  });

  test('is held to the closest of the CRDs elsewhere in the repository', () => {
    const files = { 'envs/a/crd.yaml': WIDGET_CRD, 'envs/b/crd.yaml': newer, 'envs/c/part.yaml': odd };

    expect(severities(checked(files))).toEqual(['spec.onwer error']);
  });
});

describe('the folder of CRDs', () => {
  async function check(files, flags) {
    let out = '';
    const cwd = checkoutOf({ 'apps/part.yaml': part({ onwer: 'a' }), ...files });
    const call = {
      operands: ['apps'],
      format: 'json',
      has: (flag) => flag in flags,
      value: (flag) => flags[flag],
      values: () => [],
    };
    await command.run(call, { cwd, env: {}, out: (text) => (out += text), err: () => {} });
    return JSON.parse(out).findings.map(({ rule }) => rule);
  }

  test('is given by --crds, and may hold the list that kubectl prints', async () => {
    const list = { apiVersion: 'v1', kind: 'List', items: [WIDGET_CRD] };

    expect(await check({ 'crds/all.yaml': list }, { crds: 'crds' })).toEqual(['kubernetes/unknown-field']);
  });

  test('is found from the file of settings that names it', () => {
    const cwd = checkoutOf({ 'settings/prod.yaml': { crds: '../crds' } });

    expect(readSettings('settings/prod.yaml', [], cwd).crds).toBe(join(cwd, 'crds'));
  });

  test.for([
    [{}, /crds: There is no such file or folder/],
    [{ 'crds/a.yaml': 'a: [' }, /crds.a\.yaml:1: /],
    [{ 'crds/a.yaml': inShop('v1/ConfigMap', 'a') }, /There is no CustomResourceDefinition in /],
  ])('stops the check if it cannot be used: %j', async ([files, message]) => {
    await expect(check(files, { crds: 'crds' })).rejects.toThrow(message);
  });
});
