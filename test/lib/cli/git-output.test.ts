import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { filesToCommit } from '../../../lib/cli/changes';
import { readProject } from '../../../lib/commands/shared/config';
import { reportIgnored } from '../../../lib/commands/shared/ignored';
import { compareTree } from '../../../lib/synth/tree/swap';
import { writeTree } from '../../../lib/synth/tree/write';
import { readTree, tempFolder } from '../../support/app';
import { commitAll, git } from '../../support/git';
import { appProject } from './app';

// What Git does to the output, and where the output may lie.

const LOCK = 'rollouts.lock.yaml';
const [GATE, RELEASE] = ['dist/shop/gate/a.yaml', 'dist/shop/release/a.yaml'];

function repository(patterns: string) {
  const cwd = tempFolder();
  git(cwd, 'init');
  writeFileSync(join(cwd, '.gitignore'), patterns);
  return cwd;
}

function ignoredIn(cwd: string, env: object = process.env) {
  let printed = '';
  const err = (text: string) => {
    printed += text;
  };
  const io = { cwd, env: { ...env, GIT_CONFIG_GLOBAL: '/dev/null' }, err };
  return { paths: reportIgnored([LOCK, GATE, RELEASE], 'warning', io).map(({ path }) => path), printed };
}

test.each([
  ['dist\n', [GATE, RELEASE]],
  ['[Rr]elease/\r\n', [RELEASE]],
  ['*.lock.*\n', [LOCK]],
  ['[Rr]elease/\n!dist/*/release/\n', []],
  ['*.yaml\n!*.yaml\n*.js\n', []],
])('the patterns %j hide %j, before the files are written', (patterns, paths) => {
  expect(ignoredIn(repository(patterns)).paths).toEqual(paths);
});

test('a pattern above the project is named once, with its file and line', () => {
  const project = join(repository('node_modules\ndist\n'), 'deploy');
  mkdirSync(project);
  expect(ignoredIn(project).printed).toMatch(
    /^warning: Git ignores dist\/shop\/gate\/a.yaml and 1 more, because of the pattern 'dist' \(..\/.gitignore:2\).*\n {2}Fix: .*\n$/,
  );
});

test('a file that Git tracks is not ignored, and nor is output that is a repository of its own', () => {
  const cwd = repository('dist\n*.yaml\n');
  writeFileSync(join(cwd, LOCK), '');
  git(cwd, 'add', '--force', LOCK);
  git(cwd, 'init', 'dist');
  expect(ignoredIn(cwd)).toEqual({ paths: [], printed: '' });
});

test('what has to be committed is the lock, the holds and the output', () => {
  const folder = tempFolder();
  mkdirSync(join(folder, 'rollouts.holds/prod'), { recursive: true });
  writeFileSync(join(folder, 'rollouts.holds/prod/shop.yaml'), '');
  const draft = { trees: [{ environment: 'prod' }], paths: ['shop/gate/a.yaml'], hasLock: true };
  expect(filesToCommit({ folder, output: join(folder, 'dist') }, draft)).toEqual([
    LOCK,
    'rollouts.holds/prod/shop.yaml',
    GATE,
  ]);
});

test('a repository with no Git to ask gets a warning, and a plain folder gets none', () => {
  expect(ignoredIn(repository('dist\n'), { PATH: '' }).printed).toContain('Git could not say');
  expect(ignoredIn(tempFolder(), { PATH: '' }).printed).toBe('');
});

test('--verify fails on ignored output, and passes in a checkout with CRLF, which synth leaves alone', () => {
  const { folder, run, written } = appProject(`
    const app = new GitOpsApp();
    new ReleaseJob(new Chart(app, 'shop', { namespace: 'shop' }), 'migrate', { container: { image: 'ghcr.io/acme/web' } });
    new ImageAutomation(app, 'web', { repository: 'ghcr.io/acme/web', initialTag: '1.0.0', policy: { semver: '1.x' } });
    app.synth();`);
  git(folder, 'init');
  writeFileSync(join(folder, '.gitignore'), 'node_modules\n[Rr]elease/\n');
  expect(run('synth')).toMatchObject({
    status: 0,
    stderr: expect.stringMatching(/^warning: Git ignores dist\/shop\/release\//),
  });
  const verified = run('synth', '--verify', '--format', 'json');
  expect(verified.status).toBe(1);
  expect(JSON.parse(verified.stdout)).toMatchObject({ ok: false, files: [], ignored: [{ pattern: '[Rr]elease/' }] });

  writeFileSync(join(folder, '.gitignore'), 'node_modules\n');
  commitAll(folder);
  git(folder, 'rm', '-r', 'dist', LOCK);
  git(folder, '-c', 'core.autocrlf=true', 'checkout', 'HEAD', '.');
  const checkedOut = written();
  expect(Object.values(checkedOut).filter((text) => !text.includes('\r\n'))).toEqual([]);
  expect(run('synth', '--verify')).toMatchObject({ status: 0, stdout: 'The output is up to date.\n', stderr: '' });
});

test('a file with CRLF is rewritten only if it differs in more than that', () => {
  const root = tempFolder();
  mkdirSync(join(root, 'flux'));
  for (const name of ['a', 'b', 'c']) writeFileSync(join(root, `flux/${name}.yaml`), 'a: 1\r\n');
  const files = new Map([
    ['flux/a.yaml', 'a: 1\n'],
    ['flux/b.yaml', 'a: 2\n'],
  ]);

  expect(compareTree(root, new Map([...files, ['flux/c.yaml', Buffer.from('a: 1\n')]])).changed).toEqual([
    'flux/b.yaml',
  ]);
  writeTree(root, files);
  expect(readTree(root)).toMatchObject({ 'flux/a.yaml': 'a: 1\r\n', 'flux/b.yaml': 'a: 2\n' });
});

test.each([
  ['.', 'out'],
  ['..', 'out'],
  ['..', 'out/app'],
])('an output that leads to the project is refused: a link to %s, as %s', (target, output) => {
  const folder = join(tempFolder(), 'app');
  mkdirSync(folder);
  symlinkSync(target, join(folder, 'out'));
  writeFileSync(join(folder, 'cdk8s.yaml'), `app: node main.js\noutput: ${output}\n`);
  expect(() => readProject(folder)).toThrow('contains the project itself');
});
