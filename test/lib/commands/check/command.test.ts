import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { stringify } from 'yaml';
import { dispatch } from '../../../../build/lib/cli/dispatch';
import { rulesPage } from '../../../../scripts/rules-page';
import { rollouts } from '../../../support/cli';
import { running } from '../../../support/objects';
import { checkoutOf, inShop } from '../../../support/repository';
import { checkout } from '../../../support/shared';

const bad = (name = 'web', metadata = {}, image = 'A B') =>
  inShop('apps/v1/Deployment', name, { metadata, ...running({ image }) });

async function check(cwd, ...args) {
  const said = { out: '', err: '' };
  const to = (key) => (text) => {
    said[key] += text;
  };
  const status = await dispatch(['check', ...args], { cwd, env: {}, out: to('out'), err: to('err') });
  return { status, ...said };
}

test('text gives the file, the line, the source and the fix', async () => {
  expect(await check(checkoutOf({ 'a.yaml': bad() }))).toMatchObject({
    status: 1,
    out: expect.stringMatching(
      /^error: a.yaml:11, Deployment shop\/web \[kubernetes\/invalid-image]\n {2}11 \| image: A B\n.*\n {2}Fix: .*\n\nChecked 1 object: 1 error.\n$/,
    ),
  });
});

test('standard input gives the JSON of the contract', { timeout: 60_000 }, () => {
  const { status, stdout } = rollouts(['check', '-', '--format', 'json'], {
    cwd: checkoutOf({}),
    input: stringify(bad()),
  });
  const [message, fix] = [expect.any(String), expect.any(String)];
  const object = { kind: 'Deployment', namespace: 'shop', name: 'web' };
  const finding = {
    rule: 'kubernetes/invalid-image',
    severity: 'error',
    message,
    fix,
    file: '<stdin>',
    line: 11,
    object,
  };
  expect([status, JSON.parse(stdout)]).toEqual([1, { objects: 1, findings: [finding], unchecked: [] }]);
});

test("users' text stays text in each format", async () => {
  const cwd = checkoutOf({ 'a, b.yaml': bad('web', {}, '\x1b[2J\n::error::100% [a](b)') });
  expect((await check(cwd)).out).not.toMatch(/\p{Cc}\[2J|^::/mu);
  expect((await check(cwd, '--format', 'github')).out).toMatch(
    /^::error file=a%2C b.yaml,line=11,title=.*%0A::error::100%25.*\nChecked/,
  );
  expect(JSON.parse((await check(cwd, '--format', 'sarif')).out).runs[0].results).toMatchObject([
    {
      level: 'error',
      message: { text: expect.stringContaining('\\[a\\](b)') },
      locations: [{ physicalLocation: { artifactLocation: { uri: 'a%2C%20b.yaml' }, region: { startLine: 11 } } }],
    },
  ]);
});

test('a line of a Secret is never shown', async () => {
  const { status, out } = await check(checkoutOf({ 'a.yaml': 'kind: Secret\nstringData: {a: hunter2, a: hunter2}' }));
  expect([status, out.includes('hunter2')]).toEqual([1, false]);
});

test('the annotation that --explain names waives the rule', async () => {
  const { waiver } = JSON.parse((await check('.', '--explain', 'kubernetes/invalid-image', '--format', 'json')).out);
  expect((await check(checkoutOf({ 'a.yaml': bad('web', { annotations: { [waiver]: 'set later' } }) }))).status).toBe(
    0,
  );
});

test('a setting on the command line wins over the file', async () => {
  const old = inShop('source.toolkit.fluxcd.io/v1beta2/GitRepository', 'a');
  const cwd = checkoutOf({ 'a.yaml': old, 'cluster.yaml': 'flux: {version: "2.9"}' });
  expect((await check(cwd, '--cluster', 'cluster.yaml')).status).toBe(1);
  expect((await check(cwd, '--cluster', 'cluster.yaml', '--set', 'flux.version=2.7')).status).toBe(0);
});

test.each([
  [['none'], "no file or folder 'none'"],
  [['--explain', 'invalid-image'], "Did you mean 'kubernetes/invalid-image'"],
  [['--set', 'knative.ingres=istio'], "Did you mean 'ingress'"],
  [['--cluster', 'c.yaml'], 'c.yaml:2, knative.version'],
  [['--baseline', 'c.yaml'], 'not a baseline'],
  [['--write-baseline', 'c.yaml'], 'not overwritten'],
  [['--baseline', 'new.json'], 'Upgrade'],
])('%j cannot run, and says why', async (args, words) => {
  const cwd = checkoutOf({
    'c.yaml': 'knative:\n  version: 1.20',
    'new.json': '{"format": "cdk8s-rollouts/baseline", "version": 2}',
  });
  expect(await check(cwd, ...args)).toMatchObject({ status: 2, out: '', err: expect.stringContaining(words) });
});

describe('a baseline', () => {
  // Repositories hold baselines like this one for good, so it never changes.
  const stored = readFileSync(join(checkout, 'test/fixtures/baseline-v1.json'), 'utf8');

  test('is written as version 1', async () => {
    const cwd = checkoutOf({ 'app/a.yaml': bad() });
    expect((await check(cwd, '--write-baseline', 'old.json')).status).toBe(0);
    expect(readFileSync(join(cwd, 'old.json'), 'utf8')).toBe(stored);
  });

  test('of version 1 opens, and hides what it lists', async () => {
    const cwd = checkoutOf({ 'app/a.yaml': bad(), 'old.json': stored });
    const { status, out } = await check(cwd, '--baseline', 'old.json', '--format', 'json');
    expect({ status, ...JSON.parse(out) }).toMatchObject({ status: 0, findings: [], baselined: 1 });
  });

  test('hides old findings that have moved, from any folder, and shows new ones', async () => {
    const cwd = checkoutOf({ 'app/a.yaml': bad() });
    await check(cwd, '--write-baseline', 'old.json');
    writeFileSync(join(cwd, 'app/a.yaml'), `${stringify(bad('new'))}---\n${stringify(bad())}`);
    const { out } = await check(join(cwd, 'app'), '--baseline', '../old.json', '--format', 'json');
    expect(JSON.parse(out)).toMatchObject({ findings: [{ object: { name: 'new' } }], baselined: 1 });
  });
});

test("docs/rules.md is what 'npm run docs' writes", () => {
  expect(readFileSync(join(checkout, 'docs/rules.md'), 'utf8')).toBe(rulesPage());
});
