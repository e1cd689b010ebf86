import { spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer, type RequestListener } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { deflateRawSync } from 'node:zlib';
import { describe, expect, onTestFinished, test } from 'vitest';
import { CrdError } from '../../scripts/crds/error';
import { crdFolder, DOWNLOADS } from '../../scripts/crds/folder';
import { installCrds } from '../../scripts/crds/install';
import { PINS, type Pin } from '../../scripts/crds/pins';
import { tempFolder } from '../support/app';
import { checkout, hasShared, sharedPath } from '../support/shared';

const sha256 = (content: string | Buffer) => createHash('sha256').update(content).digest('hex');
const crd = (name: string) => `kind: CustomResourceDefinition\nmetadata:\n  name: ${name}\n`;

/** A zip as Go writes it, with sizes only in the directory. */
function zipOf(files: Record<string, string>, method: 'deflate' | 'store' = 'deflate') {
  let body = Buffer.alloc(0);
  let directory = Buffer.alloc(0);
  for (const [path, text] of Object.entries(files)) {
    const name = Buffer.from(`example.test/Acme@v1.0.0/${path}`);
    const data = method === 'deflate' ? deflateRawSync(text) : Buffer.from(text);
    const header = Buffer.alloc(30);
    header.write('PK\x03\x04');
    header.writeUInt16LE(name.length, 26);
    const entry = Buffer.alloc(46);
    entry.write('PK\x01\x02');
    entry.writeUInt16LE(method === 'deflate' ? 8 : 0, 10);
    entry.writeUInt32LE(data.length, 20);
    entry.writeUInt16LE(name.length, 28);
    entry.writeUInt32LE(body.length, 42);
    body = Buffer.concat([body, header, name, data]);
    directory = Buffer.concat([directory, entry, name]);
  }
  const end = Buffer.alloc(22);
  end.write('PK\x05\x06');
  end.writeUInt16LE(Object.keys(files).length, 10);
  end.writeUInt32LE(body.length, 16);
  return Buffer.concat([body, directory, end]);
}

const ZIP = '/example.test/!acme/@v/v1.0.0.zip';
const RAW = '/acme/cats/abc123/crd.yaml';
const MODULE = { 'go.mod': 'module acme', 'a.yaml': crd('ants'), 'b.yaml': `${crd('bats')}---\n${crd('bees')}` };
const FILES = { 'insects.yaml': `---\n${crd('ants')}---\n${crd('bees')}`, 'cats.yaml': crd('cats') };
const pins: Pin[] = [
  {
    file: 'insects.yaml',
    sha256: sha256(FILES['insects.yaml']),
    only: ['ants', 'bees'],
    header: '---\n',
    separator: '---\n',
    sources: [{ module: 'example.test/Acme', version: 'v1.0.0', paths: ['a.yaml', 'b.yaml'] }],
  },
  {
    file: 'cats.yaml',
    sha256: sha256(FILES['cats.yaml']),
    sources: [{ repository: 'acme/cats', commit: 'abc123', paths: ['crd.yaml'] }],
  },
];

const send =
  (body: string | Buffer): RequestListener =>
  (_, response) =>
    response.end(body);
const status =
  (code: number): RequestListener =>
  (_, response) =>
    response.writeHead(code).end();
const cut: RequestListener = (_, response) =>
  response.writeHead(200, { 'content-length': 1000 }).write('kind:', () => response.destroy());

/** A loopback server that is both the module proxy and GitHub, and an empty folder to install into. */
async function setUp(overrides: Record<string, RequestListener> = {}) {
  const routes = { [ZIP]: send(zipOf(MODULE)), [RAW]: send(crd('cats')), ...overrides };
  const requests: string[] = [];
  const server = createServer((request, response) => {
    requests.push(`${request.url}`);
    (routes[`${request.url}`] ?? status(404))(request, response);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());

  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const parent = tempFolder();
  const folder = join(parent, 'crds');
  const env = { GOPROXY: url, ROLLOUTS_GITHUB_RAW: url };
  return {
    url,
    parent,
    folder,
    env,
    requests,
    install: (GOPROXY = url) => installCrds(folder, pins, { env: { ...env, GOPROXY } }),
    files: () =>
      Object.fromEntries(readdirSync(folder).map((name) => [name, readFileSync(join(folder, name), 'utf8')])),
  };
}

describe('installing', () => {
  test.each(['deflate', 'store'] as const)('the pinned files are joined from their sources (%s)', async (method) => {
    const { install, files, parent } = await setUp({ [ZIP]: send(zipOf(MODULE, method)) });

    await install();

    expect(files()).toEqual(FILES);
    expect(readdirSync(parent)).toEqual(['crds']);
  });

  test('a second run downloads nothing', async () => {
    const { install, requests } = await setUp();

    await install();
    await install();

    expect(requests).toEqual([ZIP, RAW]);
  });

  test.each(['cats.yaml', 'no-longer-pinned.yaml'])('a folder with a wrong %s is replaced', async (name) => {
    const { install, files, folder } = await setUp();
    await install();
    writeFileSync(join(folder, name), 'other');

    await install();

    expect(files()).toEqual(FILES);
  });

  test('two runs at once both succeed', async () => {
    const { install, files, parent } = await setUp();

    await Promise.all([install(), install()]);

    expect(files()).toEqual(FILES);
    expect(readdirSync(parent)).toEqual(['crds']);
  });
});

describe('a failure', () => {
  test.each<[string, Record<string, RequestListener>, RegExp]>([
    [
      'a wrong checksum',
      { [RAW]: send('other') },
      new RegExp(`^Wrong checksum for cats.yaml.* got ${sha256('other')}`),
    ],
    ['a 404 from the proxy', { [ZIP]: status(404) }, /^Cannot download example.test\/Acme@v1.0.0: .*HTTP 404.*GOPROXY/],
    ['a 404 from GitHub', { [RAW]: status(404) }, /^Cannot download acme\/cats@abc123: .*HTTP 404.*GITHUB_RAW/],
    ['a cut connection to the proxy', { [ZIP]: cut }, /^Cannot download example.test.*other side closed/],
    ['a cut connection to GitHub', { [RAW]: cut }, /^Cannot download acme.*other side closed/],
    ['a login page', { [ZIP]: send('<html>') }, /^Cannot read .*not a zip file/],
    ['a damaged zip', { [ZIP]: send(zipOf(MODULE).subarray(0, -10)) }, /^Cannot read /],
    ['a module without the file', { [ZIP]: send(zipOf({ 'a.yaml': '' })) }, /^Cannot read .*has no file .*b.yaml/],
  ])('%s is reported, and nothing is written', async (_, routes, message) => {
    const { install, parent } = await setUp(routes);

    const result = install();

    await expect(result).rejects.toThrow(message);
    await expect(result).rejects.toBeInstanceOf(CrdError);
    expect(readdirSync(parent)).toEqual([]);
  });

  test('the old files stay', async () => {
    const { install, files, folder } = await setUp({ [RAW]: cut });
    mkdirSync(folder);
    writeFileSync(join(folder, 'insects.yaml'), 'old');

    await expect(install()).rejects.toThrow(CrdError);

    expect(files()).toEqual({ 'insects.yaml': 'old' });
  });

  test('a server that does not answer times out', async () => {
    const { folder, env } = await setUp({ [ZIP]: () => {} });

    await expect(installCrds(folder, pins, { env, timeoutMs: 50 })).rejects.toThrow(/^Cannot download .*timeout/);
  });

  test('a folder that cannot be written is named', async () => {
    const { parent, env } = await setUp();

    await expect(installCrds(join(parent, 'no/crds'), pins, { env })).rejects.toThrow(/^Cannot write .*no\/crds: /);
  });
});

describe('GOPROXY', () => {
  test.each([
    [404, ','],
    [410, ','],
    [500, '|'],
  ])("after a %i, '%s' leads to the next proxy", async (code, separator) => {
    const { install, files, url } = await setUp({ [`/first${ZIP}`]: status(code) });

    await install(`${url}/first/${separator}${url},direct`);

    expect(files()).toEqual(FILES);
  });

  test("after a 403, ',' does not lead to the next proxy", async () => {
    const { install, requests, url } = await setUp({ [`/first${ZIP}`]: status(403) });

    await expect(install(`${url}/first,${url}`)).rejects.toThrow('HTTP 403');

    expect(requests).toEqual([`/first${ZIP}`]);
  });

  test.each(['off', 'direct', 'file:///modules'])("'%s' is refused", async (setting) => {
    const { install } = await setUp();

    await expect(install(setting)).rejects.toThrow(/^GOPROXY /);
  });

  test('a login in the URL is sent, and is not shown', async () => {
    let authorization: string | undefined;
    const { install, url } = await setUp({
      [ZIP]: (request, response) => {
        authorization = request.headers.authorization;
        response.writeHead(401).end();
      },
    });

    await expect(install(url.replace('//', '//me:p%40ss@'))).rejects.toThrow(`GET ${url}${ZIP} failed (HTTP 401)`);

    expect(authorization).toBe(`Basic ${btoa('me:p@ss')}`);
  });
});

test('the tests read ROLLOUTS_CRDS, or else the shared CRDs, or else the downloads', () => {
  const shared = tempFolder();
  expect(crdFolder({ ROLLOUTS_SHARED: shared })).toBe(DOWNLOADS);

  mkdirSync(join(shared, 'crds'));
  expect(crdFolder({ ROLLOUTS_SHARED: shared })).toBe(join(shared, 'crds'));
  expect(crdFolder({ ROLLOUTS_SHARED: shared, ROLLOUTS_CRDS: join(shared, 'mine') })).toBe(join(shared, 'mine'));
});

test.skipIf(!hasShared)('the pins are those of the shared CRDs', () => {
  const names = readdirSync(sharedPath('crds')).filter((name) => name.endsWith('.yaml'));

  expect(Object.fromEntries(PINS.map((pin) => [pin.file, pin.sha256]))).toEqual(
    Object.fromEntries(names.map((name) => [name, sha256(readFileSync(sharedPath('crds', name)))])),
  );
});

describe('the command', () => {
  const crds = (folder: string, ...args: string[]) =>
    spawnSync(process.execPath, ['--import', 'tsx', 'scripts/crds/main.ts', ...args], {
      cwd: checkout,
      env: { ...process.env, GOPROXY: 'off', ROLLOUTS_CRDS: folder },
      encoding: 'utf8',
    });

  test('--if-needed accepts a given folder as it is', () => {
    const folder = tempFolder();
    writeFileSync(join(folder, 'cats.yaml'), crd('cats'));

    expect(crds(folder, '--if-needed')).toMatchObject({ status: 0, stdout: `The CRDs are in ${folder}.\n` });
  });

  test('an error is one line, with no stack trace', () => {
    const { status, stderr } = crds(tempFolder(), '--if-needed');

    expect(status).toBe(1);
    expect(stderr).toMatch(/^.* holds no CRDs\. .*\n$/);
  });

  test('an unknown argument is refused', () => {
    const { status, stderr } = crds(tempFolder(), '--force');

    expect(status).toBe(1);
    expect(stderr).toMatch(/^Unknown argument '--force'\.\nUsage: /);
  });
});
