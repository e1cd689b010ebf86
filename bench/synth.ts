import { deepStrictEqual } from 'node:assert';
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { cpus, loadavg, tmpdir } from 'node:os';
import { delimiter, join, relative } from 'node:path';
import { buildSync } from 'esbuild';
import { parseAllDocuments } from 'yaml';
import { findTools } from '../test/cluster/harness/tools';
import { type Contender, type Figure, lastOutput, race, time } from './measure';
import { writeHelmChart, writeKustomization } from './peers';

// Usage: npm run bench [-- SIZE…]

const checkout = join(__dirname, '..');
const apps = join(checkout, 'build/bench');
const sizes = process.argv.length > 2 ? process.argv.slice(2).map(Number) : [1, 100, 500, 1000, 5000];
const tools = findTools();
const scratch = mkdtempSync(join(tmpdir(), 'rollouts-bench-'));
process.on('exit', () => rmSync(scratch, { recursive: true, force: true }));

function app(
  name: string,
  file: string,
  env: Record<string, string>,
  keepsOutput = false,
  ...args: string[]
): Contender {
  const folder = join(scratch, name.replace(/\W+/g, '-'));
  return {
    name,
    command: [process.execPath, '--require', join(apps, 'peak.js'), join(apps, file), ...args],
    cwd: scratch,
    prepare(round) {
      if (!keepsOutput) rmSync(folder, { recursive: true, force: true });
      return { ...env, CDK8S_OUTDIR: folder, FIRST_VERSION: keepsOutput ? `2.0.${round + 1}` : '1.0.0' };
    },
  };
}

function filesIn(folder: string): [path: string, content: string][] {
  const entries = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  return entries.map(({ parentPath, name }) => [
    relative(folder, join(parentPath, name)),
    readFileSync(join(parentPath, name), 'utf8'),
  ]);
}

function objectsIn(texts: readonly string[]): Record<string, unknown> {
  const objects = texts.flatMap((text) => parseAllDocuments(text).map((document) => document.toJS()));
  const own = objects.filter((object) => object && object.kind !== 'Kustomization');
  return Object.fromEntries(own.map((object) => [`${object.kind}/${object.metadata.name}`, object]));
}

function raceAt(size: number): Map<string, Figure> {
  const env = { SERVICES: String(size) };
  const [chart, overlay, list] = ['helm', 'kustomize', 'files.json'].map((name) =>
    join(scratch, `${size}-${name}`),
  ) as [string, string, string];
  writeHelmChart(chart, size);
  if (size <= 100) writeKustomization(overlay, size);

  const daily = app('daily', 'ours.js', env, true);
  const empty = app('empty', 'ours.js', env);
  const helm: Contender = { name: 'helm', command: [join(tools, 'helm'), 'template', chart] };
  const kustomize: Contender[] =
    size <= 100 ? [{ name: 'kustomize', command: [join(tools, 'kustomize'), 'build', overlay] }] : [];
  const stock = { ...app('stock', 'stock.js', env), maxRounds: size > 1000 ? 1 : undefined };

  time(daily, -1, scratch);
  time(empty, 0, scratch);
  const ours = filesIn(join(scratch, 'empty'));
  writeFileSync(list, JSON.stringify(ours));
  if (size <= 100) {
    // A race means something only if all give the same objects.
    const wanted = objectsIn(ours.map(([, content]) => content));
    for (const peer of [helm, ...kustomize, stock]) {
      time(peer, 0, scratch);
      const texts =
        peer === stock ? filesIn(join(scratch, 'stock')).map(([, content]) => content) : [lastOutput(scratch)];
      deepStrictEqual(objectsIn(texts), wanted, `${peer.name} gives other objects`);
    }
  }
  return race([daily, helm, empty, app('floor', 'floor.js', env, false, list), stock, ...kustomize], 5, scratch);
}

/** The two commands on a copy of the shop example, and what they cost before any work. */
function raceCommands(): Map<string, Figure> {
  const cwd = join(scratch, 'project');
  mkdirSync(cwd);
  symlinkSync(join(checkout, 'node_modules'), join(cwd, 'node_modules'));
  writeFileSync(
    join(cwd, 'cdk8s.yaml'),
    `language: typescript\napp: node --import tsx ${JSON.stringify(join(checkout, 'examples/shop/main.ts'))}\n`,
  );
  const prepare = (): Record<string, string> => ({
    PATH: `${join(cwd, 'node_modules/.bin')}${delimiter}${process.env.PATH}`,
  });
  const node = (name: string, ...args: string[]): Contender => ({
    name,
    command: [process.execPath, ...args],
    cwd,
    prepare,
  });
  const rollouts = join(checkout, 'build/lib/cli/main.js');
  const contenders = [
    node('cdk8s synth', join(checkout, 'node_modules/cdk8s-cli/bin/cdk8s'), 'synth'),
    node('rollouts synth', rollouts, 'synth'),
    node('rollouts --help', rollouts, '--help'),
    node('node', '-e', '0'),
  ];
  return race(contenders, 11, scratch);
}

function raceGrowth(): Map<string, Figure> {
  const contenders = [200, 2000].flatMap((size) => [
    app(`chain ${size}`, 'ours.js', { SERVICES: String(size), CHAIN: 'yes' }),
    app(`versions ${size / 10}`, 'versions.js', { SERVICES: String(size / 10) }),
  ]);
  return race(contenders, 5, scratch);
}

function printTable(head: readonly string[], rows: readonly (readonly string[])[]): void {
  const lines = [head, head.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`);
  console.log(`${lines.join('\n')}\n`);
}

const entryPoints = readdirSync(join(__dirname, 'apps')).map((file) => join(__dirname, 'apps', file));
buildSync({ entryPoints, format: 'cjs', outdir: apps, logLevel: 'error' });
console.log(
  `${cpus().length} x ${cpus()[0]?.model}, Node ${process.version}, load ${loadavg()[0]?.toFixed(1)} at the start\n`,
);

const bySize = new Map(sizes.map((size) => [size, raceAt(size)]));
const rows = [
  ['daily', 'Ours, over the last output, one service changed'],
  ['empty', 'Ours, into an empty folder'],
  ['floor', 'Floor: only writing our files'],
  ['helm', '`helm template`'],
  ['kustomize', '`kustomize build`'],
  ['stock', 'Stock cdk8s'],
] as const;
printTable(
  ['Wall seconds, by services', ...sizes.map(String)],
  rows.map(([name, title]) => [title, ...sizes.map((size) => bySize.get(size)?.get(name)?.wall.toFixed(2) ?? '')]),
);

const [commands, growth] = [raceCommands(), raceGrowth()];
printTable(
  ['Run', 'Wall seconds'],
  [...commands, ...growth].map(([name, { wall }]) => [name, wall.toFixed(3)]),
);

const wall = (name: string, size: number): number => bySize.get(size)?.get(name)?.wall ?? Number.NaN;
const other = (name: string): number => (commands.get(name) ?? growth.get(name))?.wall ?? Number.NaN;
const targets: readonly (readonly [what: string, figure: number, sense: 'at most' | 'at least', target: number])[] = [
  ['Daily against Helm, 1,000', wall('daily', 1000) / wall('helm', 1000), 'at most', 1],
  ['Daily against Helm, 5,000', wall('daily', 5000) / wall('helm', 5000), 'at most', 0.75],
  ['Times faster than stock cdk8s, 1,000', wall('stock', 1000) / wall('daily', 1000), 'at least', 3],
  ['Times faster than stock cdk8s, 5,000', wall('stock', 5000) / wall('daily', 5000), 'at least', 20],
  [
    'Empty folder against Helm plus floor, 1,000',
    wall('empty', 1000) / (wall('helm', 1000) + wall('floor', 1000)),
    'at most',
    1,
  ],
  [
    'Empty folder against Helm plus floor, 5,000',
    wall('empty', 5000) / (wall('helm', 5000) + wall('floor', 5000)),
    'at most',
    1,
  ],
  ['Daily, 5,000 against 500', wall('daily', 5000) / wall('daily', 500), 'at most', 11],
  [
    'Peak memory in MB, 5,000',
    Math.max(...['daily', 'empty'].map((name) => bySize.get(5000)?.get(name)?.memory ?? Number.NaN)),
    'at most',
    500,
  ],
  ['Chain of 2,000 charts against 200', other('chain 2000') / other('chain 200'), 'at most', 11],
  ['Upgrade of 200 versions against 20', other('versions 200') / other('versions 20'), 'at most', 11],
  ['`rollouts synth` against `cdk8s synth`', other('rollouts synth') / other('cdk8s synth'), 'at most', 0.5],
  ['`rollouts --help` against bare Node', other('rollouts --help') / other('node'), 'at most', 2],
];
printTable(
  ['Measure', 'Figure', 'Target', 'Met'],
  targets
    .filter(([, figure]) => !Number.isNaN(figure))
    .map(([what, figure, sense, target]) => {
      const isMet = sense === 'at most' ? figure <= target : figure >= target;
      return [what, figure.toFixed(figure < 100 ? 2 : 0), `${sense} ${target}`, isMet ? 'yes' : '**no**'];
    }),
);
