import { spawnSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join, posix } from 'node:path';
import { expect, test } from 'vitest';
import { orderByDependency } from '../lib/base/graph';
import { writeFiles } from './lib/commands/plan/repository';
import { tempFolder } from './support/app';
import { checkout } from './support/shared';

const sources = ['lib', 'constructs'].flatMap((top) =>
  readdirSync(join(checkout, top), { recursive: true, encoding: 'utf8' })
    .filter((path) => path.endsWith('.ts'))
    .map((path) => `${top}/${path.replaceAll('\\', '/')}`),
);
const textOf = (path: string) => readFileSync(join(checkout, path), 'utf8');
const folders = [...new Set(sources.map(dirname))];

test('no folder of lib/, at any depth, reaches itself through imports', () => {
  const imported = new Map(folders.map((folder) => [folder, new Set<string>()]));
  for (const path of sources.filter((one) => one.startsWith('lib/'))) {
    for (const [, specifier] of textOf(path).matchAll(/(?:from |require\(|import\()'(\.[^']*)'/g)) {
      const target = posix.join(dirname(path), specifier);
      const folder = existsSync(join(checkout, `${target}.ts`)) ? dirname(target) : target;
      if (folder !== dirname(path)) imported.get(dirname(path)).add(folder);
    }
  }

  expect(imported.get('lib/kube')).toContain('lib/base');
  expect(orderByDependency(folders, (folder) => imported.get(folder) ?? []).cycles).toEqual([]);
});

test('the linter refuses each import that goes up or sideways, type imports included, and no other', () => {
  const layers = [
    'base',
    'kube yaml',
    'systems',
    'protocol lock',
    'runner synth sources diff',
    'rules forecast',
    'commands',
    'cli',
  ];
  const layerOf = new Map(layers.flatMap((names, layer) => names.split(' ').map((name) => [name, layer])));
  expect(readdirSync(join(checkout, 'lib')).sort()).toEqual([...layerOf.keys()].sort());
  const cases = [...layerOf].flatMap(([to, toLayer]) => [
    { path: `constructs/a/${to}.ts`, from: `../../lib/${to}/x`, isWrong: to === 'runner' || toLayer > 5 },
    ...[...layerOf]
      .filter(([name]) => name !== to)
      .map(([name, layer]) => ({ path: `lib/${name}/${to}.ts`, from: `../${to}/x`, isWrong: toLayer >= layer })),
  ]);
  const cwd = tempFolder();
  writeFiles(cwd, {
    'biome.json': JSON.stringify({ ...JSON.parse(textOf('biome.json')), vcs: undefined }),
    ...Object.fromEntries(
      cases.map(({ path, from }) => [path, `import type { X } from '${from}';\nexport type Y = X;\n`]),
    ),
  });

  const biome = join(checkout, 'node_modules/@biomejs/biome/bin/biome');
  const { stdout } = spawnSync(process.execPath, [biome, 'lint', '--reporter=github', '--max-diagnostics=none'], {
    cwd,
    encoding: 'utf8',
  });

  const refused = [...stdout.matchAll(/noRestrictedImports,file=([^,]+)/g)].map(([, path]) =>
    path.replace(/^.*?(?=(lib|constructs)\/)/, ''),
  );
  expect(refused.sort()).toEqual(cases.flatMap(({ path, isWrong }) => (isWrong ? path : [])).sort());
});

test('docs/architecture.md shows every folder', () => {
  const page = textOf('docs/architecture.md');

  const missing = folders.filter((folder) => !page.includes(`${posix.basename(folder)}/`));

  expect(missing).toEqual([]);
});

test.each(['toolkit.fluxcd.io', 'flagger.app', 'knative.dev', '-primary', 'lastPromotedSpec'])(
  'the code has %s in one file',
  (fact) => {
    const code = (path: string) => textOf(path).replace(/^\s*(\/\/|\/?\*).*$/gm, '');

    expect(sources.filter((path) => code(path).includes(fact))).toHaveLength(1);
  },
);
