import { execFileSync, spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import {
  chmodSync,
  copyFileSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { buildSync } from 'esbuild';
import { IMAGES, PODINFO } from './image-names';
import type { Programs } from './programs';

/** Makes every image from local files, in a scratch folder, and gives the archive for `ctr images import`. */
export function buildImages({ kubernetes, conda, debian }: Programs, folder: string): string {
  const layer = (name: string, fill: (root: string) => void): { file: string; digest: string } => {
    const [root, file] = [join(folder, name), `${name}.tar`];
    mkdirSync(join(root, 'bin'), { recursive: true });
    fill(root);
    // Pods run as users other than root, whatever the caller's umask.
    execFileSync('tar', ['-C', root, '--mode=a+rX', '-cf', join(folder, file), '.']);
    rmSync(root, { recursive: true });
    return {
      file,
      digest: `sha256:${createHash('sha256')
        .update(readFileSync(join(folder, file)))
        .digest('hex')}`,
    };
  };
  const base = layer('base', (root) => addBusybox(root, join(debian, 'bin/busybox')));
  const node = layer('node', (root) => addProgram(root, process.execPath));
  const redis = layer('redis', (root) => addProgram(root, join(conda, 'redis-server')));
  const prometheus = layer('prometheus', (root) => addProgram(root, join(kubernetes, 'prometheus')));
  const apps = layer('apps', addApps);

  const images = [
    { name: IMAGES.pause, layers: [base], command: ['sleep', 'infinity'] },
    { name: IMAGES.runner, layers: [base, node], command: ['node'] },
    { name: IMAGES.apps, layers: [base, node, apps], command: ['node', '/apps/web.js'] },
    { name: IMAGES.redis, layers: [base, redis], command: ['redis-server'] },
    { name: IMAGES.prometheus, layers: [base, prometheus], command: ['prometheus'] },
    ...PODINFO.tags.map((tag) => ({
      name: `${PODINFO.repository}:${tag}`,
      layers: [base, node, apps],
      command: ['env', `VERSION=${tag}`, 'node', '/apps/podinfo.js'],
    })),
  ];
  const manifest = images.map(({ name, layers, command }, position) => {
    const config = { Env: ['PATH=/bin', 'LD_LIBRARY_PATH=/libraries'], Cmd: command };
    const rootfs = { type: 'layers', diff_ids: layers.map(({ digest }) => digest) };
    writeFileSync(
      join(folder, `${position}.json`),
      JSON.stringify({ architecture: 'amd64', os: 'linux', config, rootfs }),
    );
    return { Config: `${position}.json`, Layers: layers.map(({ file }) => file), RepoTags: [name] };
  });
  writeFileSync(join(folder, 'manifest.json'), JSON.stringify(manifest));
  execFileSync('tar', ['--remove-files', '-cf', 'images', ...readdirSync(folder)], { cwd: folder });
  return join(folder, 'images');
}

function addBusybox(root: string, busybox: string): void {
  copyFileSync(busybox, join(root, 'bin/busybox'));
  for (const applet of execFileSync(busybox, ['--list'], { encoding: 'utf8' }).trim().split('\n')) {
    if (applet !== 'busybox') symlinkSync('busybox', join(root, 'bin', applet));
  }
  for (const name of ['etc', 'tmp']) mkdirSync(join(root, name));
  chmodSync(join(root, 'tmp'), 0o1777);
}

/** Copies a program with its libraries. The loader has to be at the path that the program names. */
function addProgram(root: string, program: string): void {
  copyFileSync(program, join(root, 'bin', basename(program)));
  const { stdout } = spawnSync('ldd', [program], { encoding: 'utf8' });
  for (const [, name, path = ''] of stdout.matchAll(/^\s*(?:(\S+) => )?(\/.*) \(0x/gm)) {
    const target = name ? join(root, 'libraries', name) : join(root, path);
    mkdirSync(dirname(target), { recursive: true });
    copyFileSync(path, target);
  }
}

function addApps(root: string): void {
  const entryPoints = ['web', 'load', 'worker', 'podinfo'].map((name) => join(__dirname, `../apps/${name}.ts`));
  buildSync({ entryPoints, outdir: join(root, 'apps'), bundle: true, platform: 'node' });
}
