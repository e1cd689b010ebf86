import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { ApiObject, Chart } from 'cdk8s';
import { GitOpsApp, type GitOpsAppProps } from 'cdk8s-rollouts';
import { expect, test } from 'vitest';
import { filesOf } from '../../../constructs/flux/assemble';
import { BUILD_TREE } from '../../../constructs/flux/build-tree';
import { scaffold } from '../../../lib/commands/init/scaffold';
import { tempFolder } from '../../support/app';
import { rollouts } from '../../support/cli';
import { projectFolder } from '../../support/project';
import { repository, writeFiles } from '../commands/plan/repository';
import { callRollouts } from './call';

const entry = (path: string) =>
  scaffold('', ['', ''])
    .get('flux.yaml')
    .replace(/path: .*/, `path: ${path}`);
const PIPELINE = [{ environment: 'staging' }, { environment: 'prod', follows: { environments: ['staging'] } }];

/** A repository with the output of these apps, as if everything had advanced. */
function project(apps: GitOpsAppProps[], files: Record<string, string>, prefix = '', data: object = {}) {
  const repo = repository();
  const cwd = join(repo.folder, prefix);
  writeFiles(repo.folder, { [`${prefix}cdk8s.yaml`]: 'app: x\n', ...files });
  for (const props of apps) {
    const app = new GitOpsApp(props);
    new ApiObject(new Chart(app, 'shop', { namespace: 'shop' }), 'a', { apiVersion: 'v1', kind: 'ConfigMap', ...data });
    const root = join(cwd, 'dist', props.environment ?? '');
    writeFiles(root, Object.fromEntries(filesOf(BUILD_TREE.get(app)(undefined))));
    const filter = (path: string) => !path.endsWith('pipeline.yaml');
    if (props.follows) cpSync(root, join(cwd, 'live', props.environment), { recursive: true, filter });
  }
  return { ...repo, cwd };
}

/** By default only the output, which is without flux.yaml. */
async function check(cwd: string, path = 'dist') {
  const { findings } = JSON.parse((await callRollouts(['check', path, '--format=json'], cwd)).stdout);
  return findings.map(({ severity, file, rule, fix }) => `${severity} ${file} ${rule}: ${fix}`);
}

test.each([
  ['./dist/flux', /^error flux.yaml flux\/path-not-found: .* \.\/live\/prod\/flux, \.\/dist\/staging\/flux\./],
  ['./dist/prod/flux', /^error flux.yaml pipeline\/output-applied: Change the path to \.\/live\/prod\/flux\./],
  ['./dist', /^error flux.yaml flux\/wrong-entry-point: Give each cluster/],
  ['./', /^error flux.yaml flux\/wrong-entry-point/],
  ['./live/prod', /^error flux.yaml flux\/wrong-entry-point: Change the path to \.\/live\/prod\/flux\./],
  [
    './dist/staging/shop/release',
    /^error flux.yaml flux\/wrong-entry-point: Change the path to \.\/dist\/staging\/flux\./,
  ],
  ['dist/staging/flux/', /^note flux.yaml flux\/no-entry-point: .* \.\/live\/prod\/flux\./],
])('in a pipeline, a flux.yaml with the path %s gets one finding', async (path, finding) => {
  expect(await check(project(PIPELINE, { 'flux.yaml': entry(path) }).cwd)).toEqual([expect.stringMatching(finding)]);
});

test.each([
  ['one environment', [{}], { 'flux.yaml': entry('./dist/flux') }],
  ['a file for each', PIPELINE, { 'flux.yaml': entry('./dist/staging/flux'), 'c/prod.yml': entry('./live/prod/flux') }],
  ['a variable', PIPELINE, { 'flux.yaml': entry('./dist/${CLUSTER}/flux') }],
  ['no entry point here', PIPELINE, {}],
  ['another source', [{}], { 'c/a.yaml': entry('./dist').replace('    name: flux-system', '    name: other') }],
])('%s is no finding', async (_, apps, files) => {
  expect(await check(project(apps, files).cwd)).toEqual([]);
});

test('a copy that was moved to the folder of a cluster is found, and reported once from the top too', async () => {
  const apps = [{ environment: 'staging', flux: { path: 'deploy/dist' } }];
  const { cwd, folder } = project(apps, { 'clusters/one/apps.yaml': entry('./deploy/dist/flux') }, 'deploy/');
  const finding = 'clusters/one/apps.yaml flux/path-not-found: Change the path to ./deploy/dist/staging/flux.';

  expect(await check(cwd)).toEqual([`error ../${finding}`]);
  expect(await check(folder, '.')).toEqual([`error ${finding}`]);
});

test('live/ is wrong for an environment that no longer follows another', async () => {
  const files = { 'flux.yaml': entry('./live/prod/flux'), 'live/prod/flux/kustomization.yaml': 'resources: []' };

  expect(await check(project([{ environment: 'prod' }], files).cwd)).toEqual([
    expect.stringMatching(/flux\/wrong-entry-point: Change the path to \.\/dist\/prod\/flux\./),
  ]);
});

test.each([
  ['error', { 'deploy/flux.yaml': entry('./deploy/dist/flux') }],
  ['warning', {}],
])('a project in a subfolder with no flux.path gets one %s', async (severity, files) => {
  expect(await check(project([{}], files, 'deploy/').cwd)).toEqual([
    expect.stringMatching(new RegExp(`^${severity} dist/flux/.*path-not-found: .*flux: \\{ path: 'deploy/dist' \\}`)),
  ]);
});

test('the source of an artifact can have any folder as its top', async () => {
  const apps: GitOpsAppProps[] = [{ flux: { source: { kind: 'OCIRepository', name: 'shop' } } }];

  expect(await check(project(apps, {}, 'deploy/').cwd)).toEqual([]);
});

test('the synth that adds an environment warns of flux.yaml, and a later one does not', { timeout: 120_000 }, () => {
  const cwd = projectFolder();
  const main = `const app = new (require('cdk8s-rollouts').GitOpsApp)({ environment: 'staging' });
    new (require('cdk8s').Chart)(app, 'shop', { namespace: 'shop' });
    app.synth();`;
  writeFiles(cwd, { 'cdk8s.yaml': 'app: node main.js\n', 'main.js': main, 'flux.yaml': entry('./dist/flux') });

  expect(rollouts(['synth'], { cwd }).stderr).toContain('Change the path to ./dist/staging/flux.');
  expect(rollouts(['synth'], { cwd }).stderr).toBe('');
});

test("a finding that is equal in several environments is shown once, with each one's file", async () => {
  const { cwd } = project([{ environment: 'a' }, { environment: 'b' }], {}, '', { metadata: { name: 'a' }, dta: {} });

  const { stdout } = await callRollouts(['check', 'dist'], cwd);

  expect(stdout.match(/^(error|warning): .*/gm)).toEqual([
    expect.stringContaining('dist/a/shop/release/configmap.a.yaml'),
  ]);
  expect(stdout).toMatch(/Also in dist\/b\/shop\/release\/configmap\.a\.yaml:\d+\n\n.*: 1 (error|warning)\./);
  expect(await check(cwd)).toHaveLength(2);
});

test('check --base lists a submodule whose change this clone cannot read', async () => {
  const [inner, outer, clone] = [repository(), project([{}], {}), tempFolder()];
  const submodule = (...args: string[]) =>
    outer.git('-c', 'protocol.file.allow=always', 'submodule', '--quiet', ...args);
  inner.commit();
  submodule('add', `file://${inner.folder}`, 'app');
  outer.commit();
  inner.commit();
  submodule('update', '--remote');
  outer.commit();
  outer.git('clone', '--quiet', '.', clone);
  const said = async (cwd: string) => (await callRollouts(['check', '--base=HEAD~1'], cwd)).stdout;

  expect(await said(clone)).toMatch(/app: The submodule moves from \w+ to \w+, which is not checked out/);
  expect(await said(outer.folder)).not.toContain('submodule');
});
