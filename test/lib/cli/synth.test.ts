import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, readdirSync, rmSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { readProject } from '../../../lib/commands/shared/config';
import { compareTree, swapTree } from '../../../lib/synth/tree/swap';
import { readTree, tempFolder } from '../../support/app';
import { ROLLOUTS } from '../../support/cli';
import { cdk8sSynth } from '../../support/examples';
import { updateMarkers } from '../../support/image-updates';
import { appProject } from './app';

const shop = (more = '', props = '{}') => `{
  const app = new GitOpsApp(${props});
  const chart = new Chart(app, 'shop', { namespace: 'shop' });
  new KnativeService(chart, 'web', { container: { image: 'ghcr.io/acme/web' } });
  new ImageAutomation(app, 'web', { repository: 'ghcr.io/acme/web', initialTag: '1.0.0', policy: { semver: '1.x' } });
  ${more};
  app.synth();
}`;

test('both commands give the same lock and output, with several apps and another output folder', () => {
  const code = `${shop('', "{ environment: 'staging' }")} ${shop('', "{ environment: 'production' }")}
    const plain = new App(); configMap(new Chart(plain, 'plain'), 'a', {}); plain.synth();`;
  const [ours, theirs] = [0, 1].map(() => appProject(code, 'app: node main.cjs\noutput: deploy/out\n'));

  expect(ours.run('synth')).toMatchObject({ status: 0, stderr: '' });
  expect(cdk8sSynth(theirs.folder, 'deploy/out').status).toBe(0);

  expect(readTree(join(ours.folder, 'deploy'))).toEqual(readTree(join(theirs.folder, 'deploy')));
  expect(ours.read('rollouts.lock.yaml')).toBe(theirs.read('rollouts.lock.yaml'));
  expect(ours.read('deploy/out/staging/flux/kustomization.shop.yaml')).toContain(
    'path: ./deploy/out/staging/shop/release',
  );
});

test("--verify writes nothing, fails on what is stale, and passes after Flux's update", () => {
  const { run, folder, written } = appProject(shop());

  const stale = run('synth', '--verify', '--format', 'json');
  expect(stale.status).toBe(1);
  expect(JSON.parse(stale.stdout)).toMatchObject({
    ok: false,
    files: expect.arrayContaining([{ path: 'rollouts.lock.yaml', change: 'changed' }]),
  });
  expect([written(), existsSync(join(folder, 'dist'))]).toEqual([{ lock: undefined }, false]);

  run('synth');
  expect(updateMarkers(folder, 'flux-system:web', { name: 'ghcr.io/acme/web', tag: '1.1.0' })).toHaveLength(2);
  expect(run('synth', '--verify')).toEqual({ status: 0, stdout: 'The output is up to date.\n', stderr: '' });
});

test('it touches only what differs, and removes only what it wrote', () => {
  const staging = shop("configMap(chart, 'a', { a: '1' })", "{ environment: 'staging' }");
  const { run, folder, rewrite, read } = appProject(staging + shop('', "{ environment: 'old' }"));
  run('synth');
  writeFileSync(join(folder, 'dist/staging/NOTES.md'), 'mine');
  const stamp = () => {
    const { ino, mtimeMs } = statSync(join(folder, 'dist/staging/shop/release/service.web.yaml'));
    return { ino, mtimeMs };
  };
  const before = stamp();

  rewrite(staging.replace("'1'", "'2'"));
  const { stdout, stderr } = run('synth');

  expect(stdout).toContain('changed  dist/staging/shop/release/configmap.a.yaml');
  expect(stderr).toContain('dist/staging/NOTES.md');
  expect([stamp(), read('dist/staging/NOTES.md'), readdirSync(join(folder, 'dist'))]).toEqual([
    before,
    'mine',
    ['staging'],
  ]);
});

test('an app that fails, synthesizes nothing or aims outside the output leaves all as it was', () => {
  const { run, rewrite, written, folder } = appProject(shop());
  run('synth');
  const before = written();

  for (const [code, status, message] of [
    [`${shop("configMap(chart, 'a', {})", "{ environment: 'new' }")} throw new Error('late');`, 1, 'Error: late'],
    ['', 2, 'synthesized nothing'],
    [shop('', "{ outdir: 'elsewhere' }"), 2, 'outside the output folder'],
  ] as const) {
    rewrite(code);
    expect(run('synth')).toMatchObject({ status, stdout: '', stderr: expect.stringContaining(message) });
    expect(written()).toEqual(before);
  }
  expect(existsSync(join(folder, 'elsewhere'))).toBe(false);
});

test.skipIf(process.platform === 'win32')('an interruption ends the app and leaves nothing behind', async () => {
  const { folder, written } = appProject(
    `${shop()} console.log('stuck'); setInterval(() => {}, 1000);`,
    'app: node main.cjs && true',
  );
  const scratch = tempFolder();
  const child = spawn(process.execPath, [ROLLOUTS, 'synth'], { cwd: folder, env: { ...process.env, TMPDIR: scratch } });

  await once(child.stderr, 'data');
  child.kill('SIGINT');

  expect(await once(child, 'close')).toEqual([2, null]);
  expect([written(), readdirSync(scratch)]).toEqual([{ lock: undefined }, []]);
});

test('an edit of the lock while the app runs is not overwritten', () => {
  const { run, written } = appProject(`${shop()} require('node:fs').writeFileSync('rollouts.lock.yaml', '# theirs');`);

  expect(run('synth')).toMatchObject({ status: 2, stderr: expect.stringContaining('changed while the app ran') });
  expect(written()).toEqual({ lock: '# theirs' });
});

test('a link in the output is never written through, and a swap that breaks off changes no file', () => {
  const [root, outside] = [tempFolder(), tempFolder()];
  const files = new Map([['a/b.yaml', 'new']]);
  symlinkSync(outside, join(root, 'a'), 'junction');
  expect(() => compareTree(root, files)).toThrow("'a' is a link");

  rmSync(join(root, 'a'));
  mkdirSync(join(root, 'a'));
  writeFileSync(join(root, 'a/b.yaml'), 'old');
  expect(() => swapTree(root, files, compareTree(root, files), () => JSON.parse('{'))).toThrow(SyntaxError);
  expect(readTree(root)).toEqual({ 'a/b.yaml': 'old' });
});

test.each([
  ['', "has no 'app'"],
  ['App: node main.js', "has no 'app'"],
  ['app: [node]', 'is not a string'],
  ['app: a\napp: b', 'cdk8s.yaml:2'],
  ['app: a\noutput:\u00a0out', 'cdk8s.yaml:2: This line contains a no-break space'],
  ['app: a\noutput: .', 'contains the project itself'],
  ['app: a\nsynthConfig: { format: helm }', 'other than plain'],
])('the cdk8s.yaml %j is refused: %s', (text, message) => {
  const folder = tempFolder();
  writeFileSync(join(folder, 'cdk8s.yaml'), text);

  expect(() => readProject(folder)).toThrow(message);
});

test('a cdk8s.yaml that PowerShell wrote is read', () => {
  const folder = tempFolder();
  writeFileSync(join(folder, 'cdk8s.yaml'), Buffer.from('\ufeffapp: node main.js\r\noutput: out\r\n', 'utf16le'));

  expect(readProject(folder)).toMatchObject({ app: 'node main.js', output: join(folder, 'out') });
});
