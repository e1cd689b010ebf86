import { resolve } from 'node:path';
import { CliError } from '../../base/errors';
import { loadBase } from '../../sources/base-commit';
import { Disk, realPath } from '../../sources/files/disk';
import { ReadCache } from '../../sources/folders/read-cache';
import { readRepository } from '../../sources/read-repository';
import type { Io } from '../shared/io';
import { followsIn } from './environments';
import { liveMoves, stagedOutputs } from './live-moves';
import { type PlanOptions, type Report, reportOn } from './report';

/** Plans the files under `path` against a git ref or a folder. */
export function planAgainst(
  ref: string,
  path: string,
  { cwd, env }: Pick<Io, 'cwd' | 'env'>,
  options: Pick<PlanOptions, 'cluster' | 'requestsPerMinute'>,
): Report {
  const cache = new ReadCache();
  const { base, outputs, ...found } = loadBase(ref, [path], cwd, (before) => {
    const base = readRepository(before.paths, { cwd: before.cwd, env, cache });
    return { label: before.label, changedFiles: before.changedFiles(), base, outputs: stagedOutputs(base, before.cwd) };
  });
  const now = readRepository([path], { cwd, env, cache });
  const name = new Disk(realPath(cwd)).nameOf(realPath(resolve(cwd, path)));
  const pipeline = { ...liveMoves(now, outputs, cwd), follows: followsIn(now, cwd) };
  const report = reportOn(now, base, { ...options, ...found, ...pipeline, path: name });
  if (now.views.length + base.views.length + now.problems.length + report.unchecked.length > 0) return report;
  throw new CliError(
    `There are no Kubernetes objects in '${path}'.`,
    "Give the folder of the YAML, or run 'rollouts synth' first.",
  );
}
