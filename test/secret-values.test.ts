import { Manifests } from 'cdk8s-rollouts';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { stringifyJson } from '../lib/base/json-text';
import { readManifests } from '../lib/sources/files/read-manifests';
import { hideValues } from '../lib/sources/programs/hide-values';
import { planFolders } from './lib/commands/plan/commits';
import { errorsOf, shop } from './support/app';
import { applying, checked, checkoutOf } from './support/repository';

// No message may show the value of a Secret. Each value here has one of these in it.
const LEAK = /hunter2|424242/i;

const secret = (value: string, name = 'db') =>
  `apiVersion: v1\nkind: Secret\nmetadata: {name: ${name}, namespace: shop}\nstringData:\n  pw: ${value}\n`;

function synthErrors(define: (chart) => void) {
  const { app, chart } = shop();
  define(chart);
  return errorsOf(app);
}

test('no syntax error shows the value, whatever is around it', () => {
  const noise = fc.string({
    unit: fc.constantFrom(...'*&!|>%@`"\'\\[]{},:?#-<. \n\t', '!!', '\\x', '\n%'),
    maxLength: 4,
  });
  let refused = 0;
  fc.assert(
    fc.property(noise, noise, (before, after) => {
      const { faults } = readManifests(secret(`${before}hunter2${after}`), 'a.yaml');
      refused += faults.length;
      expect(stringifyJson(faults)).not.toMatch(/hunt/);
    }),
    { seed: 19, numRuns: 1500, examples: ['*', '|', '>', '!a!'].map((start) => [start, '']) },
  );
  expect(refused).toBeGreaterThan(500);
});

const VALUES = [
  '*hunter2',
  '|hunter2',
  '{hunter2: a}',
  '{424242: a}',
  '424242',
  '[hunter2]',
  'a${hunter2}',
  `"a\${!it's'hunter2"`,
];

test.each(VALUES)('check, plan and synth do not show %s', (value) => {
  const repository = (text: string) => ({
    'flux/apps.yaml': applying('apps', { postBuild: { substitute: { a: 'b' } } }),
    'apps/secret.yaml': text,
  });
  const { findings, unchecked } = checked(repository(secret(value)));
  const plan = planFolders(checkoutOf(repository(secret('{}'))), checkoutOf(repository(secret(value))));
  const errors = synthErrors((chart) => new Manifests(chart, 'it', { yaml: secret(value) }));

  expect(plan.clusters.length + plan.findings.length).toBeGreaterThan(0);
  expect(stringifyJson([findings, unchecked, plan, errors])).not.toMatch(LEAK);
});

test('a finding about another object does not show the line that it shares with a Secret', () => {
  const items = [
    { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'a' }, data: { pw: 'hunter2=' } },
    { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'Not_Valid' } },
  ];
  const { findings, rules } = checked({ 'all.yaml': JSON.stringify({ apiVersion: 'v1', kind: 'List', items }) });
  expect(rules).toContain('kubernetes/invalid-name');
  expect(stringifyJson(findings)).not.toMatch(LEAK);
});

test("plan hides a Secret's values in the inline patch of a Kustomization", () => {
  const at = (value: string) => checkoutOf({ 'apps.yaml': applying('apps', { patches: [{ patch: secret(value) }] }) });
  const shown = stringifyJson(planFolders(at('old'), at('hunter2')));
  expect(shown).toContain('spec.patches[0].patch');
  expect(shown).not.toMatch(LEAK);
});

test.each([
  { yml: secret('hunter2') },
  { path: secret('hunter2') },
  { yaml: [secret('hunter2')] },
  { yaml: secret('hunter2'), path: 'a.yaml' },
  { helm: { chart: 'db', value: { password: 'hunter2' } } },
  { helm: { chart: 'db', values: 'password: hunter2' } },
])('Manifests does not show what it was given in a wrong prop (%#)', (props) => {
  const errors = synthErrors((chart) => new Manifests(chart, 'it', props));
  expect(errors).not.toEqual([]);
  expect(stringifyJson(errors)).not.toMatch(LEAK);
});

// As kustomize 5.8 and Helm print them.
test.each([
  [
    "yaml: unknown anchor 'hunter2' referenced in File: a.yaml",
    'yaml: unknown anchor (hidden) referenced in File: a.yaml',
  ],
  ['yaml: cannot decode !!str `hunter2` as a !!int', 'yaml: cannot decode !!str (hidden) as a !!int'],
  [
    'literal sources [a=hunter2 hunter2]: invalid literal source hunter2, expected key=value',
    'literal sources (hidden): invalid literal source (hidden), expected key=value',
  ],
  [
    'with config: `\npatch: \'a: hunter2\'\n`: unable to parse SM or JSON patch from [patch: "a: hunter2"]',
    'with config: (hidden): unable to parse SM or JSON patch from [patch: (hidden)]',
  ],
  ['map[string]interface {}{"stringData":{1:"hunter2"}}: json: unsupported type', '(hidden): json: unsupported type'],
  [
    '[db.env]: line [97 61 104 255] has invalid utf8 bytes : a=hunter2',
    '[db.env]: line (hidden) has invalid utf8 bytes',
  ],
  [
    'missing metadata.name in object {{v1 Secret} {{ } map[] map[a:hunter2]}}',
    'missing metadata.name in object (hidden)',
  ],
  ['but got SequenceNode: node contents:\n[hunter2]\n', 'but got SequenceNode: node contents:\n(hidden)'],
  ['invalid map key: map[interface {}]interface {}{"hunter2":interface {}(nil)}', 'invalid map key: (hidden)'],
])("a program's error keeps its cause, and loses the value: %j", (error, shown) => {
  expect(hideValues(error)).toBe(shown);
});
