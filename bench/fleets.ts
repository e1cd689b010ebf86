import { deepStrictEqual } from 'node:assert';
import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { parseAllDocuments } from 'yaml';
import { readTree } from '../lib/synth/tree/write';
import { findTools } from '../test/cluster/harness/tools';
import { type Contender, type Figures, lastOutput, race, time } from './measure';
import { writeHelmChart, writeKustomization } from './peers';
import { apps, scratch } from './places';

/** Up to this size, the benchmark compares the peers' objects with ours. Above it, kustomize takes minutes. */
const SMALL = 100;
/** Above this size, stock cdk8s takes more than a minute, so it runs once. */
const LARGE = 1000;

/** Our apps and their peers, with this many services. */
export async function raceFleets(size: number, rounds: number): Promise<Figures> {
  const tools = findTools();
  const env = { SERVICES: String(size) };
  const [chart, overlay, list] = ['helm', 'kustomize', 'files.json'].map((name) =>
    join(scratch, `${size}-${name}`),
  ) as [string, string, string];
  writeHelmChart(chart, size);
  if (size <= SMALL) writeKustomization(overlay, size);

  const daily = app('daily', 'ours.js', env, true);
  const empty = app('empty', 'ours.js', env);
  const gated = app('gated', 'gated.js', env, true);
  const helm: Contender = { name: 'helm', command: [join(tools, 'helm'), 'template', chart] };
  const kustomize: Contender[] =
    size <= SMALL ? [{ name: 'kustomize', command: [join(tools, 'kustomize'), 'build', overlay] }] : [];
  const stock = { ...app('stock', 'stock.js', env), maxRounds: size > LARGE ? 1 : undefined };

  for (const contender of [daily, gated]) await time(contender, -1, scratch);
  await time(empty, 0, scratch);
  const ours = filesIn(join(scratch, 'empty'));
  writeFileSync(list, JSON.stringify(ours));
  // A race means something only if all give the same objects.
  for (const peer of size <= SMALL ? [helm, ...kustomize, stock] : []) {
    await time(peer, 0, scratch);
    const texts = peer === stock ? filesIn(join(scratch, 'stock')).map(([, text]) => text) : [lastOutput(scratch)];
    deepStrictEqual(objectsIn(texts), objectsIn(ours.map(([, text]) => text)), `${peer.name} gives other objects`);
  }
  const floor = app('floor', 'floor.js', env, false, list);
  return race([daily, helm, gated, empty, floor, stock, ...kustomize], rounds, scratch);
}

/** A chain of charts and an `Upgrade`, each at two sizes. */
export function raceGrowth(rounds: number): Promise<Figures> {
  const contenders = [200, 2000].flatMap((size) => [
    app(`chain ${size}`, 'ours.js', { SERVICES: String(size), CHAIN: 'yes' }),
    app(`versions ${size / 10}`, 'versions.js', { SERVICES: String(size / 10) }),
  ]);
  return race(contenders, rounds, scratch);
}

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
      // While the others take their turns, the system can drop the last output from its page cache.
      if (keepsOutput) readTree(folder);
      else rmSync(folder, { recursive: true, force: true });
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
