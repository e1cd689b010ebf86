// Times real Flux on a cluster that is given. docs/performance.md has the method, and what the cluster needs.
import { statSync } from 'node:fs';
import { parseArgs } from 'node:util';
import { scratchFolder } from '../../test/cluster/harness/processes';
import { SetupError } from '../../test/cluster/harness/tools';
import { useGivenCluster } from '../../test/e2e/harness/given-cluster';
import { beside } from './beside';
import { cpuSeconds } from './figures';
import { fleet } from './fleet';

const USAGE = `Usage: npm run bench:flux -- beside [--services N] [--metrics URL]... [--rounds N] [--tree FOLDER]...
       npm run bench:flux -- fleet [--services N] [--metrics URL]... [--ignore]`;

function readArguments() {
  try {
    return parseArgs({
      allowPositionals: true,
      options: {
        services: { type: 'string', default: '200' },
        rounds: { type: 'string', default: '3' },
        metrics: { type: 'string', multiple: true, default: [] },
        ignore: { type: 'boolean', default: false },
        tree: { type: 'string', multiple: true, default: [] },
      },
    });
  } catch (error) {
    throw new SetupError(`${(error as Error).message}\n${USAGE}`);
  }
}

function count(flag: string, text: string, least: number): number {
  if (/^\d+$/.test(text) && Number(text) >= least) return Number(text);
  throw new SetupError(`--${flag} is '${text}'. Give a whole number of at least ${least}.`);
}

async function main(): Promise<void> {
  const { positionals, values } = readArguments();
  const [, mode] = Object.entries({ beside, fleet }).find(([name]) => name === positionals.join(' ')) ?? [];
  if (!mode) throw new SetupError(USAGE);
  const [services, rounds] = [count('services', values.services, 1), count('rounds', values.rounds, 1)];
  const missing = values.tree.find((folder) => !statSync(folder, { throwIfNoEntry: false })?.isDirectory());
  if (missing !== undefined) throw new SetupError(`--tree is '${missing}', which is no folder.`);
  await cpuSeconds(values.metrics);
  await useGivenCluster(scratchFolder('bench').path);
  await mode({ services, rounds, metrics: values.metrics, trees: values.tree, ignore: values.ignore });
}

main().catch((error: unknown) => {
  console.error(error instanceof SetupError ? error.message : error);
  process.exit(2);
});
