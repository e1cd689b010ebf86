import { cpSync, existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { CliError } from '../../base/errors';
import { isMap, type JsonObject, listAt, mapAt, textAt } from '../../base/json';
import { packageFolder } from '../../base/package-folder';
import { decodeText } from '../../base/text';
import { runManager } from './package-managers';

const NAME = 'cdk8s-rollouts';
const own: JsonObject = JSON.parse(readFileSync(join(packageFolder(), 'package.json'), 'utf8'));

export const VENDORED = `vendor/${NAME}-${own.version}.tgz`;

export function readManifest(folder: string): JsonObject {
  const file = join(folder, 'package.json');
  if (!existsSync(file)) return {};
  try {
    const decoded = decodeText(readFileSync(file));
    const manifest: unknown = JSON.parse('text' in decoded ? decoded.text : '');
    if (isMap(manifest)) return manifest;
  } catch {
    // Reported below.
  }
  throw new CliError(`${file} is not a JSON object.`, 'Fix it, or give an empty folder.');
}

/** The project's way to get this package, if CI can use it too: a URL, a registry, or a file inside the project. */
export function usableSource(manifest: JsonObject): string | undefined {
  const source = textAt(manifest, 'dependencies', NAME) ?? textAt(manifest, 'devDependencies', NAME);
  return source && !/^(file:)?(\.\.|[/\\]|~\/|[A-Za-z]:)|^git\+file:/.test(source) ? source : undefined;
}

/** The newest cdk8s-plus package that a project has, or else the one that this package is built with. */
export function plusPackageOf(manifest: JsonObject): string {
  const names = Object.keys({ ...mapAt(manifest, 'dependencies'), ...mapAt(manifest, 'devDependencies') });
  return names.sort().findLast((name) => /^cdk8s-plus-\d\d$/.test(name)) ?? 'cdk8s-plus-34';
}

/** A project's `package.json`, with what it lacks added. */
export function completeManifest(manifest: JsonObject, name: string): JsonObject {
  const { [NAME]: _, ...devDependencies } = mapAt(manifest, 'devDependencies') ?? {};
  const has = (dependency: string): boolean =>
    textAt(manifest, 'dependencies', dependency) !== undefined || dependency in devDependencies;
  const versions = (...names: string[]): JsonObject =>
    Object.fromEntries(names.filter((one) => !has(one)).map((one) => [one, textAt(own, 'devDependencies', one)]));
  const scripts = { ...mapAt(manifest, 'scripts') };
  // `npm init` leaves a test script that only fails.
  if (String(scripts.test).includes('no test specified')) delete scripts.test;

  return {
    name,
    private: true,
    ...manifest,
    scripts: { synth: 'rollouts synth', test: 'tsc && node --import tsx --test main.test.ts', ...scripts },
    dependencies: {
      ...mapAt(manifest, 'dependencies'),
      ...versions('cdk8s', plusPackageOf(manifest), 'constructs'),
      [NAME]: usableSource(manifest) ?? `file:${VENDORED}`,
    },
    devDependencies: { ...devDependencies, ...versions('@types/node', 'cdk8s-cli', 'tsx', 'typescript') },
  };
}

/** The running copy of this package as a tarball. It is in no registry, so the project keeps one for its CI. */
export function packSelf(): Buffer {
  const folder = mkdtempSync(join(tmpdir(), 'rollouts-pack-'));
  try {
    const listed = listAt(own, 'files').flatMap((one) => (typeof one === 'string' && !one.startsWith('!') ? one : []));
    for (const part of [...listed, 'README.md', 'LICENSE']) {
      const source = join(packageFolder(), part);
      if (existsSync(source)) cpSync(source, join(folder, part), { recursive: true });
    }
    // Packing would run the build, and an installed copy has no source.
    writeFileSync(join(folder, 'package.json'), `${JSON.stringify({ ...own, scripts: undefined }, null, 2)}\n`);
    const tarball =
      runManager('npm', ['pack', '--silent'], folder, true) &&
      readdirSync(folder).find((file) => file.endsWith('.tgz'));
    if (!tarball) throw new CliError('npm could not pack this package.', 'Check that npm is on the PATH.');
    return readFileSync(join(folder, tarball));
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
