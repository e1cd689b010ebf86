import { readdirSync } from 'node:fs';
import { cpus, loadavg } from 'node:os';
import { join } from 'node:path';
import { buildSync } from 'esbuild';
import { raceCommands } from './commands';
import { raceFleets, raceGrowth } from './fleets';
import type { Figures } from './measure';
import { racePipeline } from './pipeline';
import { apps } from './places';
import { targetsOf } from './targets';

// Prints the tables of docs/performance.md.
// Usage: npm run bench [-- PART…], where a part is a number of services, 'pipeline', 'commands' or 'growth'

const FLEETS = {
  daily: 'Canary services, over the last output',
  empty: 'Canary services, into an empty folder',
  floor: 'Floor: only writing those files',
  helm: '`helm template`',
  kustomize: '`kustomize build`',
  stock: 'Stock cdk8s',
  gated: 'Gated services, over the last output',
};

const TITLES: Readonly<Record<string, string>> = {
  synth: 'Pipeline: `rollouts synth`',
  idle: 'Pipeline: `advance` with nothing to move',
  'set-image': 'Pipeline: `set-image`',
  move: 'Pipeline: `advance` of one chart',
  'cdk8s synth': 'Shop: `cdk8s synth`',
  'rollouts synth': 'Shop: `rollouts synth`',
  'rollouts --help': '`rollouts --help`',
  node: 'Bare Node',
  'chain 200': 'Chain of 200 charts',
  'chain 2000': 'Chain of 2,000 charts',
  'versions 20': 'Upgrade of 20 versions',
  'versions 200': 'Upgrade of 200 versions',
};

const OTHER_PARTS = new Map([
  ['pipeline', () => racePipeline(200, 3)],
  ['commands', () => raceCommands(7)],
  ['growth', () => raceGrowth(3)],
]);

function printTable(head: readonly string[], rows: readonly (readonly string[])[]): void {
  const lines = [head, head.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`);
  if (rows.length > 0) console.log(`${lines.join('\n')}\n`);
}

async function main(parts: readonly string[]): Promise<void> {
  const unknown = parts.find((part) => !OTHER_PARTS.has(part) && !/^[1-9]\d*$/.test(part));
  if (unknown !== undefined) {
    console.error(
      `There is no part '${unknown}'. Give a number of services, or ${[...OTHER_PARTS.keys()].join(', ')}.`,
    );
    process.exit(2);
  }
  const entryPoints = readdirSync(join(__dirname, 'apps')).map((file) => join(__dirname, 'apps', file));
  buildSync({ entryPoints, format: 'cjs', outdir: apps, logLevel: 'error' });
  const load = loadavg()[0]?.toFixed(1);
  console.log(`${cpus().length} x ${cpus()[0]?.model}, Node ${process.version}, load ${load} at the start\n`);

  const bySize = new Map<number, Figures>();
  for (const size of parts.map(Number).filter(Boolean)) bySize.set(size, await raceFleets(size, size === 1000 ? 5 : 3));
  printTable(
    ['Wall seconds, by services', ...[...bySize.keys()].map(String)],
    Object.entries(bySize.size > 0 ? FLEETS : {}).map(([name, title]) => [
      title,
      ...[...bySize.values()].map((figures) => figures.get(name)?.wall.toFixed(2) ?? ''),
    ]),
  );

  let other: Figures = new Map();
  for (const [part, run] of OTHER_PARTS) if (parts.includes(part)) other = new Map([...other, ...(await run())]);
  printTable(
    ['Run', 'Wall seconds'],
    [...other].map(([name, { wall }]) => [TITLES[name] ?? name, wall.toFixed(2)]),
  );

  printTable(
    ['Measure', 'Figure', 'Target', 'Met'],
    targetsOf(bySize, other)
      .filter(({ figure }) => !Number.isNaN(figure))
      .map(({ what, figure, sense, limit }) => {
        const isMet = sense === 'at most' ? figure <= limit : figure >= limit;
        return [what, figure.toFixed(figure < 100 ? 2 : 0), `${sense} ${limit}`, isMet ? 'yes' : '**no**'];
      }),
  );
}

void main(process.argv.length > 2 ? process.argv.slice(2) : ['1', '100', '500', '1000', '5000', ...OTHER_PARTS.keys()]);
