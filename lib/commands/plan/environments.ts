import { existsSync, readFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import { CliError } from '../../base/errors';
import { orderByDependency } from '../../base/graph';
import { gateOf } from '../../diff/gated-release';
import { PIPELINE_FILE } from '../../protocol/output-layout';
import type { Repository } from '../../sources/read-repository';
import { type Pipeline, pipelineIn } from '../../synth/stored/pipeline';
import { KUSTOMIZATION } from '../../systems/flux/names';
import { readPipelines } from '../releases/pipelines';
import { readProject } from '../shared/config';
import { stagedRoots } from './live-moves';
import type { Pair } from './sides';

/** For each environment that follows others, their names. */
export type Follows = ReadonlyMap<string, readonly string[]>;

/** From the output that was read, or else from that of the project in `cwd`. */
export function followsIn(repository: Repository, cwd: string): Follows {
  const read = (file: string): Pipeline[] =>
    existsSync(file) ? [pipelineIn(readFileSync(file, 'utf8').replaceAll('\r\n', '\n'))] : [];
  try {
    const seen = [...stagedRoots(repository).values()].flatMap((root) => read(join(cwd, root, PIPELINE_FILE)));
    const pipelines = seen.length > 0 ? seen : [...readPipelines(readProject(cwd)).values()];
    return new Map(pipelines.map(({ environment, follows }) => [environment, follows]));
  } catch (error) {
    // `plan` needs no project, and only the order of its sections depends on this.
    if (error instanceof CliError) return new Map();
    throw error;
  }
}

/** Each cluster after those that it follows, and what a follower gets now before what it gets later. */
export function inPipelineOrder(pairs: readonly Pair[], follows: Follows = new Map()): Pair[] {
  const depths = new Map<string, number>();
  const { order } = orderByDependency([...follows.keys()], (name) =>
    (follows.get(name) ?? []).filter((other) => follows.has(other)),
  );
  for (const name of order)
    depths.set(name, 1 + Math.max(...(follows.get(name) ?? []).map((one) => depths.get(one) ?? 0)));
  const rankOf = (pair: Pair): number =>
    2 * (depths.get(posix.basename(treeOf(pair) ?? '')) ?? 0) + Number((pair.view ?? pair.before)?.isStaged ?? false);
  return pairs.toSorted((a, b) => rankOf(a) - rankOf(b));
}

/** The folder that names a cluster for people, from the working directory. */
export function folderOf(pair: Pair, top: string): string {
  // The Kustomizations of our own output are in a folder `flux` of their environment.
  const folder = posix.join(top, pair.name).replace(/(?<=.)\/flux$/, '');
  // A Kustomization at the top, such as the `flux.yaml` of a new project, says nothing of its environment.
  return (folder === '.' && treeOf(pair)) || folder;
}

/** The folder of our own charts in a cluster, such as `dist/staging`. */
function treeOf({ view, before }: Pair): string | undefined {
  const cluster = view ?? before;
  const release = cluster?.index.ofType(KUSTOMIZATION).find((one) => gateOf(one, cluster));
  return release && posix.join(cluster?.sourceOf(release).file ?? '', '../..');
}
