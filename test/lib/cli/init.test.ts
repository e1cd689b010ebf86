import { spawnSync } from 'node:child_process';
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { readTree, tempFolder } from '../../support/app';
import { ROLLOUTS, rollouts } from '../../support/cli';
import { projectFolder, typeErrors } from '../../support/project';
import { writeFiles } from '../commands/plan/repository';
import { callRollouts } from './call';

const FROM_GIT = { dependencies: { 'cdk8s-rollouts': 'git+https://git.example.com/acme/cdk8s-rollouts.git' } };
const manifestIn = (folder: string) => JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));

test('a new project synthesizes with no warning, passes its own test and checks clean', { timeout: 180_000 }, () => {
  const cwd = projectFolder();

  expect(rollouts(['init', '--no-install'], { cwd }).status).toBe(0);

  expect(rollouts(['synth'], { cwd })).toMatchObject({ status: 0, stderr: expect.not.stringContaining('warning') });
  writeFileSync(join(cwd, 'rollouts'), `#!/bin/sh\nexec node ${JSON.stringify(ROLLOUTS)} "$@"\n`, { mode: 0o755 });
  const env = { ...process.env, PATH: `${cwd}${delimiter}${process.env.PATH}` };
  expect(spawnSync('npm', ['test'], { cwd, env, encoding: 'utf8' })).toMatchObject({
    status: 0,
    stdout: expect.stringContaining('pass 4'),
  });
  expect(JSON.parse(rollouts(['check', '--project', '--format', 'json'], { cwd }).stdout).findings).toEqual([]);
  expect(`file:vendor/${readdirSync(join(cwd, 'vendor'))}`).toBe(manifestIn(cwd).dependencies['cdk8s-rollouts']);
});

test('given a Prometheus, a new project judges by evidence, with no warning or type error', {
  timeout: 180_000,
}, () => {
  const cwd = projectFolder();
  rollouts(['init', '--no-install'], { cwd });
  expect(typeErrors(cwd)).toBe('');
  const main = join(cwd, 'main.ts');
  writeFileSync(main, readFileSync(main, 'utf8').replace('= undefined;', "= 'http://prometheus:9090';"));

  expect(rollouts(['synth'], { cwd })).toMatchObject({ status: 0, stderr: expect.not.stringContaining('warning') });
  expect(Object.values(readTree(join(cwd, 'dist/hello/gate'))).join()).toMatch(/"level": ?0\.95/);
});

test('in a subfolder of a repository, the paths are those from its root', () => {
  const root = tempFolder();
  mkdirSync(join(root, '.git'));
  mkdirSync(join(root, 'deploy'));
  writeFileSync(join(root, 'deploy/package.json'), JSON.stringify(FROM_GIT));

  rollouts(['init', 'deploy', '--no-install'], { cwd: root });

  const files = readTree(root);
  expect(parse(files['deploy/flux.yaml']).spec.path).toBe('./deploy/dist/flux');
  expect(Object.keys(parse(files['deploy/flux.yaml']).spec)).toEqual(['sourceRef', 'path', 'prune', 'interval']);
  expect(files['deploy/main.ts']).toContain('path: "deploy/dist"');
  const { review } = parse(files['.github/workflows/rollouts-deploy.yml']).jobs;
  expect(review).toMatchObject({ name: 'rollouts-deploy', defaults: { run: { 'working-directory': './deploy/' } } });
});

test("--only-ci takes the host and the package manager from the repository, and keeps GitLab's own file", async () => {
  const root = tempFolder();
  const before = { '.gitlab-ci.yml': 'mine', '.git/HEAD': '', 'pnpm-lock.yaml': '', 'ops/cdk8s.yaml': 'app: x' };
  writeFiles(root, before);

  const { stdout } = await callRollouts(['init', 'ops', '--only-ci'], root);

  expect(stdout).toContain("Add '- local: .gitlab/rollouts-ops.yml' under 'include'");
  const { '.gitlab/rollouts-ops.yml': added, ...others } = readTree(root);
  expect(others).toEqual(before);
  expect(parse(added)['rollouts-ops-review'].script).toEqual(['pnpm exec rollouts ci review']);
});

test.each([
  [['init', '--ci=gitlap'], {}, "Did you mean 'gitlab'?"],
  [['init', '--package-manager=bun'], {}, 'Use one of: npm, pnpm, yarn.'],
  [['init', '--only-ci'], {}, 'There is no cdk8s.yaml'],
  [['ci', 'update'], { GITHUB_ACTIONS: '', GITLAB_CI: '' }, 'is for GitHub Actions and GitLab CI'],
  [['ci', 'review', '--approve=prod'], {}, "only for 'update'"],
])('%j is refused in an empty folder, and writes nothing', async (args, env, message) => {
  const cwd = tempFolder();

  expect(await callRollouts(args, cwd, env)).toMatchObject({ status: 2, stderr: expect.stringContaining(message) });
  expect(readTree(cwd)).toEqual({});
});

test('a package.json keeps what it has, its Git URL of this package included', () => {
  const cwd = tempFolder();
  const own = { name: 'mine', scripts: { test: 'mine' }, dependencies: { ...FROM_GIT.dependencies, cdk8s: '2.70.1' } };
  writeFileSync(join(cwd, 'package.json'), `\ufeff${JSON.stringify(own)}`);
  writeFileSync(join(cwd, '.gitignore'), '*.log');

  rollouts(['init', '--no-install'], { cwd });

  expect(manifestIn(cwd)).toMatchObject(own);
  expect(readdirSync(cwd)).not.toContain('vendor');
  expect(readFileSync(join(cwd, '.gitignore'), 'utf8')).toBe('*.log\nnode_modules/\n');
});

test.each([
  ['main.ts', 'mine', /already has main\.ts/],
  ['package.json', '{ broken', /is not a JSON object/],
])('beside a %s that is in the way, nothing is written', (file, content, said) => {
  const cwd = tempFolder();
  writeFileSync(join(cwd, file), content);

  expect(rollouts(['init'], { cwd })).toMatchObject({ status: 2, stderr: expect.stringMatching(said) });
  expect(readTree(cwd)).toEqual({ [file]: content });
});

test.each([
  [{}, {}, 'cdk8s-plus-34'],
  [{ 'cdk8s-plus-32': '^2.5.0' }, {}, 'cdk8s-plus-32'],
  [{ 'cdk8s-plus-31': '^2.0.0' }, { 'cdk8s-plus-33': '^2.0.0' }, 'cdk8s-plus-33'],
])('beside %j and %j, the app imports %s, and no second version is added', async (own, devDependencies, plus) => {
  const cwd = tempFolder();
  const dependencies = { ...FROM_GIT.dependencies, ...own };
  writeFileSync(join(cwd, 'package.json'), JSON.stringify({ dependencies, devDependencies }));
  const plusIn = (text: string) => new Set(text.match(/cdk8s-plus-\d+/g));

  await callRollouts(['init', '--no-install'], cwd);

  const files = readTree(cwd);
  expect(plusIn(files['main.ts'])).toEqual(new Set([plus]));
  expect(plusIn(files['package.json'])).toEqual(new Set([...Object.keys(own), plus]));
});

/** The files after `init` in `folder` of a repository, where the package manager reports this version. */
function initWith(manager: string, version: string, before: Record<string, string>, folder = '.') {
  const [root, bin] = [tempFolder(), tempFolder()];
  writeFileSync(join(bin, manager), `#!/bin/sh\necho ${version}\n`, { mode: 0o755 });
  writeFiles(root, { '.git/HEAD': '', [`${folder}/package.json`]: JSON.stringify(FROM_GIT), ...before });
  const env = { ...process.env, PATH: `${bin}${delimiter}${process.env.PATH}` };
  expect(rollouts(['init', folder, '--no-install'], { cwd: root, env }).status).toBe(0);
  return readTree(root);
}

test.each([
  ['pnpm', '12.0.0', 'pnpm-lock.yaml', 'pnpm-workspace.yaml', 'allowBuilds:\n  esbuild: false\n'],
  ['yarn', '1.22.22', 'yarn.lock', '.yarnrc', 'ignore-engines true\n'],
  ['yarn', '4.9.0', 'yarn.lock', '.yarnrc.yml', 'nodeLinker: node-modules\n'],
])('%s %s is set up after it has installed this package, but not in a workspace', (name, version, lock, file, text) => {
  const alone = initWith(name, version, { [lock]: '' });
  const inWorkspace = initWith(name, version, { [lock]: '' }, 'deploy');

  expect(alone[file]).toBe(text);
  expect(JSON.parse(alone['package.json']).packageManager).toBe(`${name}@${version}`);
  expect(Object.keys(inWorkspace).filter((path) => path.endsWith(file))).toEqual([]);
});

test.each([
  ['# Mine\nallowBuilds:\n  sharp: true\n', '  esbuild: false\n'],
  ['allowBuilds:\n  esbuild: true\n', ''],
  ['dangerouslyAllowAllBuilds: true\n', ''],
  ['allowBuilds: [\n', ''],
  ['allowBuilds: 1\n', ''],
  ['- a list\n', ''],
])("pnpm's settings %j are kept, and gain %j", (settings, added) => {
  const files = initWith('pnpm', '12.0.0', { 'pnpm-lock.yaml': '', 'pnpm-workspace.yaml': settings });

  expect(files['pnpm-workspace.yaml']).toBe(settings + added);
});
