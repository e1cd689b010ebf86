import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { CliError } from '../base/errors';
import { orderByDependency } from '../base/graph';
import { liveFolderOf, type Project, readProject } from '../commands/shared/config';
import type { Io } from '../commands/shared/io';
import { chooseTree, noSuch, type OutputChart, type OutputTree, readCharts } from '../commands/shared/output';
import { byGit, byRevision, type PlaceOf } from '../commands/status/checkout';
import { type ClusterReader, kubectlReader } from '../commands/status/kubectl';
import { PIPELINE_FILE } from '../protocol/output-layout';
import type { Call, Flag } from './command';
import { ENVIRONMENT } from './environment';

export const CLUSTER_FLAGS: Readonly<Record<string, Flag>> = {
  environment: ENVIRONMENT,
  kubeconfig: { value: 'FILE', help: 'Passed to kubectl' },
  context: { value: 'NAME', help: 'Passed to kubectl' },
  revision: {
    value: 'REVISION',
    help: "Flux's revision for this commit, if its source is not this Git repository",
  },
};

/** The charts that a call names, and the cluster that they go to. */
export interface ClusterView {
  readonly tree: OutputTree;
  /** With all that they wait for, which comes first. */
  readonly charts: readonly OutputChart[];
  readonly cluster: ClusterReader;
}

export function viewOf(call: Call, io: Io): ClusterView {
  const tree = appliedTree(readProject(io.cwd), call.value('environment'));
  const all = readCharts(tree);
  if (all.length === 0) throw new CliError('The output has no chart.');
  const named = call.operands.map((asked) => {
    const chart = all.find(({ name }) => name === asked.split('/')[0]);
    if (chart) return chart;
    throw noSuch(
      `There is no chart '${asked}'.`,
      asked,
      all.map(({ name }) => name),
    );
  });

  const byName = new Map(all.map((chart) => [chart.name, chart]));
  const { order } = orderByDependency(named.length > 0 ? named : all, ({ upstream }) =>
    [...new Set(upstream.values())].flatMap((name) => byName.get(name) ?? []),
  );
  const flags = ['kubeconfig', 'context'].flatMap((flag) => call.values(flag).map((value) => `--${flag}=${value}`));
  return { tree, charts: order, cluster: kubectlReader(flags, { cwd: io.cwd, env: io.env }) };
}

/** The tree that Flux applies: in `live/` for an environment that follows others. */
function appliedTree(project: Project, asked: string | undefined): OutputTree {
  const tree = chooseTree(project, asked);
  if (!existsSync(join(tree.root, PIPELINE_FILE))) return tree;
  const root = join(liveFolderOf(project), tree.environment);
  if (existsSync(root)) return { ...tree, root };
  throw new CliError(
    `No chart has advanced to ${tree.environment} yet.`,
    "Run 'rollouts advance', and commit what it writes.",
  );
}

/** @throws CliError if the checkout cannot be compared with Flux's revisions */
export function placeOfCheckout({ tree, charts }: ClusterView, call: Call, io: Io): PlaceOf {
  const revision = call.value('revision');
  if (revision !== undefined) return byRevision(revision);
  return byGit(tree.root, io.env, new Set(charts.flatMap(({ stamps }) => stamps)));
}

const POLL_MS = 2000;
const OUTAGE_MS = 120_000;

/** Polls forever. An error on the first read is thrown; later errors are tolerated for a short time. */
export async function* polling<T>(look: () => Promise<T>, io: Io): AsyncIterable<T> {
  let last = await look();
  for (let failedAt: number | undefined; ; ) {
    yield last;
    await sleep(POLL_MS);
    try {
      last = await look();
      failedAt = undefined;
    } catch (error) {
      if (!(error instanceof CliError) || Date.now() - (failedAt ?? Infinity) > OUTAGE_MS) throw error;
      if (failedAt === undefined) io.err(`warning: ${error.message}\n`);
      failedAt ??= Date.now();
    }
  }
}
