import { posix } from 'node:path';
import { at, textAt } from '../../base/json';
import { type KubeObject, typeOf } from '../../kube/object';
import { ROLE } from '../../protocol/conventions';
import { RUNNER_FILE } from '../../protocol/output-layout';
import { plansIn } from '../../protocol/planned-jobs';
import { objectsIn } from '../../synth/stored/parse';
import type { StoredChart } from '../../synth/stored/stored-chart';
import { CANARY } from '../../systems/flagger/names';
import { type OutputChart, RUNNER_FILES_OF_0_1 } from '../shared/output';

const charts = new WeakMap<StoredChart, OutputChart>();

/** A chart from the history, as `status` reads one from the working folder. It knows of no other chart. */
export function asOutput(stored: StoredChart): OutputChart {
  const known = charts.get(stored);
  if (known) return known;
  const { name, files, kustomizations } = stored;
  const read = (isWanted: (file: string) => boolean): KubeObject[] =>
    [...files].flatMap(([path, text]) => (isWanted(posix.basename(path)) ? objectsIn(`${name}/${path}`, text) : []));
  const jobs = plansIn(read((file) => file === RUNNER_FILE || RUNNER_FILES_OF_0_1.test(file)));
  const chart = {
    name,
    ...kustomizations,
    runner: jobs.find(({ job }) => job.metadata.labels?.[ROLE] === 'gate'),
    jobs,
    upstream: new Map(),
    stamps: [],
    canaries: read((file) => file.startsWith('canary.')).filter((object) => typeOf(object) === CANARY),
    files: new Set([...files.keys()].map((path) => posix.basename(path))),
  };
  charts.set(stored, chart);
  return chart;
}

/** Whether Flux itself checks the health of a release: with no runner, or with images that Flux updates. */
export function isCheckedByFlux({ release }: Pick<OutputChart, 'release'>): boolean {
  return at(release, 'spec', 'wait') === true;
}

/** Flux takes a Canary in progress for healthy, so only a runner or a look at the cluster knows of its promotion. */
export function hasUnwatchedCanary({ canaries, runner }: OutputChart): boolean {
  return canaries.length > 0 && !runner;
}

/** A Kustomization's path, without `./` and a last slash. */
export function pathOf(kustomization: KubeObject | undefined): string {
  return posix.join('.', textAt(kustomization, 'spec', 'path') ?? '', '.');
}
