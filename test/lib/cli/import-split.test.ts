import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parse, stringify } from 'yaml';
import { readTree, tempFolder } from '../../support/app';
import { rollouts } from '../../support/cli';
import { projectFolder, typeErrors } from '../../support/project';
import { deployment, object, service } from '../commands/import/objects';
import { writeFiles } from '../commands/plan/repository';

const yamlOf = (...objects: object[]) => objects.map((one) => stringify(one)).join('---\n');
const app = (namespace: string) =>
  yamlOf(
    ...['web', 'api'].flatMap((name) => [
      deployment(name, { serviceAccountName: 'common' }, namespace),
      service(name, undefined, namespace),
    ]),
    object('v1', 'ServiceAccount', 'common', {}, namespace),
  );
const run = (cwd: string, input: string, ...flags: string[]) =>
  rollouts(['import', '-', '--out', 'main.ts', ...flags], { cwd, input });
const SECRET = 'apiVersion: v1\nkind: Secret\nmetadata:\n  name: db\ndata:\n  a: ENC[a]\nsops:\n  mac: ENC[m]\n';

test.each(['commonjs', 'module'])(
  'as %s, a split app compiles, takes a rollout in a few lines, and follows set-image',
  { timeout: 240_000 },
  (type) => {
    const cwd = projectFolder();
    writeFiles(cwd, { 'cdk8s.yaml': 'app: node --import tsx main.ts\n', 'package.json': JSON.stringify({ type }) });
    expect(run(cwd, app('shop'), '--split').stdout).toContain('Wrote main.ts and 3 charts in charts: 5 objects');
    expect(readdirSync(join(cwd, 'charts'))).toEqual(['api.ts', 'shop-shared.ts', 'web.ts']);

    const file = join(cwd, 'charts/web.ts');
    const rollout = `webDeployment.addJsonPatch(JsonPatch.add('/spec/replicas', 4));
      addPreStopSleep(webDeployment);
      new ReplicaRollout(chart, 'rollout', { target: webDeployment, service: webService, steps: [20], analysis: { threshold: 2 } });`;
    const imports =
      "import { JsonPatch } from 'cdk8s';\nimport { addPreStopSleep, ReplicaRollout } from 'cdk8s-rollouts';\n";
    writeFileSync(file, imports + readFileSync(file, 'utf8').replace('  return ', `${rollout}\n$&`));
    expect(typeErrors(cwd)).toBe('');
    expect(rollouts(['synth'], { cwd })).toMatchObject({ status: 0, stderr: '' });

    expect(rollouts(['set-image', 'web:1.1.0'], { cwd }).stdout).toContain('acme/web: 1.0.0 -> 1.1.0');
    const files = readTree(join(cwd, 'dist'));
    expect(files['web/release/deployment.web.yaml']).toContain('image: acme/web:1.1.0');
    expect(files['api/release/deployment.api.yaml']).toContain('image: acme/api:1.0.0');
    expect(parse(files['flux/kustomization.web-gate.yaml']).spec.dependsOn[0].name).toBe('shop-shared');
  },
);

test('the flags are mentioned where they would help, and only there', () => {
  const cwd = tempFolder();

  expect(run(cwd, app('')).stderr).toMatch(
    /Add --split .*\n.*5 objects with no namespace.* --namespace NAME --force\.\n$/,
  );
  expect(readdirSync(cwd)).toEqual(['main.ts']);
  expect(run(cwd, app(''), '--force', '--split', '--namespace=shop').stderr).not.toContain('--');
});

test('a variable gets a note, and the warning that it is not substituted gets no waiver', () => {
  const cwd = tempFolder();

  expect(run(cwd, yamlOf(deployment('web', {}, 'shop', '${REGISTRY}/web:1'))).stderr).toContain("Copy 'postBuild'");
  expect(readFileSync(join(cwd, 'main.ts'), 'utf8').match(/waive\(.*/g)).toEqual([
    expect.stringMatching(/invalid-image.*once the app has postBuild/),
  ]);
});

test('an encrypted object that has to change is named, and one that need not is not', () => {
  const notesOn = (input: string) => run(tempFolder(), input, '--namespace=shop').stderr;

  expect(notesOn(SECRET)).toMatch(/Secret shop\/db, so 'sops' reports a MAC mismatch/);
  expect(notesOn(SECRET.replace('name: db', '$&\n  namespace: shop'))).not.toContain('MAC');
});

test('a split app keeps an encrypted object as a file, which synth reads', () => {
  const cwd = projectFolder();
  const secret = SECRET.replace('name: db', '$&\n  namespace: shop');
  writeFiles(cwd, { 'cdk8s.yaml': 'app: node --import tsx src/main.ts\n' });

  const { stderr } = rollouts(['import', '-', '--out', 'src/main.ts', '--split'], { cwd, input: secret });

  expect(stderr).not.toContain('cdk8s.yaml');
  expect(readTree(join(cwd, 'src'))['charts/db.sops.yaml']).toBe(secret);
  writeFiles(cwd, { 'src/charts/db.sops.yaml': secret.replace('ENC[a]', 'ENC[b]') });
  expect(rollouts(['synth'], { cwd }).status).toBe(0);
  expect(readTree(join(cwd, 'dist'))['shop-shared/gate/secret.db.yaml']).toContain('ENC[b]');
});

test('in a subfolder of a repository, the app gets the path of its output', () => {
  const top = tempFolder();
  writeFiles(top, { '.git/HEAD': '', 'deploy/cdk8s.yaml': 'app: x\noutput: out\n' });

  run(join(top, 'deploy'), app('shop'), '--split');

  expect(readTree(top)['deploy/main.ts']).toContain("path: 'deploy/out'");
});

test.each([
  ['a file', [], /charts.api\.ts already exists/],
  ['a folder', ['--force'], /charts.api\.ts cannot be written/],
])('with %s in the place of one chart, no file is written', (what, flags, said) => {
  const cwd = tempFolder();
  mkdirSync(join(cwd, 'charts'));
  writeFiles(cwd, { [what === 'a file' ? 'charts/api.ts' : 'charts/api.ts/mine']: 'mine' });
  const before = readTree(cwd);

  expect(run(cwd, app('shop'), '--split', ...flags)).toMatchObject({ status: 2, stderr: expect.stringMatching(said) });
  expect(readTree(cwd)).toEqual(before);
});
