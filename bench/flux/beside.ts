import { dirname, join } from 'node:path';
import { freshNamespace, sharedCluster } from '../../test/cluster/harness/cluster';
import { startKubelet } from '../../test/cluster/harness/kubelet/kubelet';
import { removeNamespace } from '../../test/e2e/harness/namespaces';
import { cpuSeconds, fixed, median, printTable, secondsSince, spread } from './figures';
import { only, openSource } from './source';
import { emptied, gatedTree, megabytesOf, merged, readTree, synthPlain, type Tree, writeTree } from './trees';
import { Watched } from './watched';

const CHARTS = Array.from({ length: 20 }, (_, position) => `plain-${position}`);
const LIMIT = 2;

export interface BesideOptions {
  readonly services: number;
  readonly rounds: number;
  readonly metrics: readonly string[];
  /** Folders with other trees to put beside the charts, such as the output of another release. */
  readonly trees: readonly string[];
}

/** What lies in the repository beside the plain charts. */
interface Variant {
  readonly name: string;
  readonly tree: Tree;
  readonly ignore?: string;
  readonly walls: number[];
  readonly cpus: number[];
}

function variantOf(name: string, tree: Tree, ignore?: string): Variant {
  return { name, tree, ignore, walls: [], cpus: [] };
}

/** Times a commit to 20 plain charts, with and without the tree of the gated services in the same source. */
export async function beside({ services, rounds, metrics, trees }: BesideOptions): Promise<void> {
  const gated = gatedTree(join(sharedCluster().folder, 'gated'), services);
  const fewest = merged(gated, (path) => join(dirname(path), 'all.yaml'));
  const [alone, whole] = [variantOf('Nothing', new Map()), variantOf('The gated services', gated)];
  const repeated = [alone, whole, variantOf('The same, left out with `ignore`', gated, only('plain'))];
  // These show where the time goes, and run in the last round only.
  const variants = [
    ...repeated,
    variantOf(
      'Their bytes in one file',
      merged(gated, () => 'all.yaml'),
    ),
    variantOf('Their bytes in one file for each folder', fewest),
    variantOf('One empty file for each folder', emptied(fewest)),
    ...trees.map((folder) => variantOf(folder, readTree(folder))),
  ];

  const namespace = await freshNamespace('bench');
  const kubelet = await startKubelet({ namespaces: [namespace] });
  const source = await openSource(namespace, './dist/plain/flux');
  const watched = new Watched(namespace);
  let commits = 0;
  const deliver = async ({ tree, ignore }: Variant, wake: boolean): Promise<{ wall: number; cpu: number }> => {
    writeTree(join(source.checkout, 'dist/gated'), tree);
    synthPlain(source.checkout, namespace, CHARTS, `value-${commits++}`);
    const sha = await source.commit();
    await source.announce(sha, ignore);
    const [start, before] = [performance.now(), await cpuSeconds(metrics)];
    await watched.settled(CHARTS, sha, { wake });
    return { wall: secondsSince(start), cpu: (await cpuSeconds(metrics)) - before };
  };

  try {
    await deliver(alone, true);
    for (let round = 1; round <= rounds; round++) {
      for (const variant of round < rounds ? repeated : variants) {
        const { wall, cpu } = await deliver(variant, true);
        variant.walls.push(wall);
        variant.cpus.push(cpu);
        console.error(`Round ${round} of ${rounds}. ${variant.name}: ${fixed(wall)} s, CPU ${fixed(cpu)} s`);
      }
    }
    printVariants(variants, alone);
    const ratio = median(whole.walls) / median(alone.walls);
    printTable(
      ['Measure', 'Figure', 'Target', 'Met'],
      [
        [
          'Beside the gated services against alone',
          ratio.toFixed(2),
          `at most ${LIMIT}`,
          ratio <= LIMIT ? 'yes' : '**no**',
        ],
      ],
    );

    const waiting = [];
    for (const variant of [alone, whole]) waiting.push([variant.name, fixed((await deliver(variant, false)).wall)]);
    printTable(['Beside the 20 charts', "Seconds with Flux's own wait for the gates"], waiting);
  } finally {
    watched.stop();
    await removeNamespace(namespace).finally(() => kubelet.stop());
    source.stop();
  }
}

function printVariants(variants: readonly Variant[], alone: Variant): void {
  printTable(
    ['Beside the 20 charts', 'Files', 'MB', 'Seconds', 'Times', 'CPU seconds', 'Times'],
    variants.map(({ name, tree, walls, cpus }) => [
      name,
      tree.size,
      fixed(megabytesOf(tree)),
      spread(walls),
      fixed(median(walls) / median(alone.walls)),
      fixed(median(cpus)),
      fixed(median(cpus) / median(alone.cpus)),
    ]),
  );
}
