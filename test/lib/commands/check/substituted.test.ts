import { expect, test } from 'vitest';
import { deploymentWith, inNamespace } from '../../../support/field-cases';
import { manifest } from '../../../support/objects';
import { applying, checked } from '../../../support/repository';

const variable = (name: string) => `\${${name}}`;
const env = (value: unknown) => ({ container: { env: [{ name: 'MAX', value }] } });

function check(parts: object, data: object, substitute?: object) {
  const postBuild = { substitute, substituteFrom: [{ kind: 'ConfigMap', name: 'settings' }] };
  return checked({
    'flux/apps.yaml': applying('apps', { postBuild }),
    'flux/settings.yaml': manifest('v1/ConfigMap', 'settings', { metadata: { namespace: 'flux-system' }, data }),
    'apps/web.yaml': inNamespace(deploymentWith(parts), 'shop'),
  });
}

test('a number from a Flux variable is traced to the line that sets it', () => {
  expect(check(env(variable('MAX')), { MAX: '50' }).findings).toMatchObject([
    {
      message:
        'The value of an environment variable has to be text, and 50 is not. The value comes from the Flux variable MAX, set in ConfigMap flux-system/settings (flux/settings.yaml:7).',
      fix: `Leave this line as it is. Where the Flux variable is set, put quotes inside its value: MAX: '"50"'.`,
    },
  ]);
});

test.each(['"50"', "'50'", '"a: b"', '""'])('the value %s is text, and is checked', (MAX) => {
  expect(check(env(variable('MAX')), { MAX })).toMatchObject({ findings: [], unchecked: [] });
});

test.each([
  [
    'another text field',
    { pod: { hostname: variable('A') } },
    { A: 'yes' },
    undefined,
    /variable A, set in Conf/,
    /A: '"/,
  ],
  ['substitute, which wins', env(variable('A')), { A: 'a' }, { A: '1' }, /'postBuild' of Kustomization/, /A: '"1"'/],
  ['a default', env(variable('B:=2')), { A: 'a' }, undefined, /B, by its default/, /\$\{B:="2"\}/],
  ['two variables', env(`${variable('A')}.${variable('B')}`), { A: '1', B: '2' }, undefined, /A, .* B, /, /Use one/],
  [
    'quotes on a number',
    { spec: { replicas: variable('A') } },
    { A: '"3"' },
    undefined,
    /variable A/,
    /value of A, not/,
  ],
])('a type error names its Flux variable: %s', (_, parts, data, substitute, message, fix) => {
  expect(check(parts, data, substitute).findings).toMatchObject([
    { message: expect.stringMatching(message), fix: expect.stringMatching(fix) },
  ]);
});

test('a number that is written in the manifest is fixed there', () => {
  expect(check(env(50), { MAX: '50' }).findings).toMatchObject([{ fix: 'Put it in quotes.' }]);
});

test('a value that is in Git and cannot be substituted is not called unknown', () => {
  expect(check(env(variable('MAX')), { MAX: 'a: b' }).unchecked).toMatchObject([
    { reason: expect.stringContaining('can change the YAML around them') },
  ]);
});
