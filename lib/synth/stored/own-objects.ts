import { contentHash } from '../../base/hash';
import type { KubeObject } from '../../kube/object';
import { ROLE } from '../../protocol/conventions';
import { allSteps, type StepPlan } from '../../protocol/plan';
import { SSA } from '../../systems/flux/names';
import { objectsIn } from './parse';
import { RUNNER_PATH, runnerOf } from './runner';
import type { StoredChart } from './stored-chart';

/** A chart's objects without those of its runner, by the paths of their files. Copy one before you change it. */
export function ownObjects({ name, files, script }: StoredChart): Map<string, KubeObject> {
  const all = [...files].flatMap(([path, text]) =>
    path === RUNNER_PATH ? [] : objectsIn(`${name}/${path}`, text).map((object) => [path, object] as const),
  );
  const hasOldRunner = !script && all.some(([, object]) => isRunnerJob(object));
  return new Map(hasOldRunner ? all.filter(([, object]) => !isOfOldRunner(name, object)) : all);
}

function isRunnerJob({ kind, metadata }: KubeObject): boolean {
  return kind === 'Job' && ['gate', 'finish'].includes(metadata.labels?.[ROLE] ?? '');
}

/** Release 0.1.0 wrote a file for each object of a runner, and had a second Job in the release. */
function isOfOldRunner(chart: string, object: KubeObject): boolean {
  const { kind, metadata } = object;
  const base = `${chart}-(gate|finish)`;
  if (kind === 'Lease') return metadata.labels?.['cdk8s-rollouts/signal'] !== undefined;
  if (kind === 'ConfigMap') return new RegExp(`^${base}-(plan|runner)-[0-9a-f]{10}$`).test(metadata.name);
  const isAccess = /^(ServiceAccount|(Cluster)?Role(Binding)?)$/.test(kind);
  return isAccess ? new RegExp(`^([^.]+\\.)?${base}$`).test(metadata.name) : isRunnerJob(object);
}

/** It leaves out the policy by which a rollback has Flux leave an object alone. */
export function objectHash(object: KubeObject): string {
  const annotations = { ...object.metadata.annotations, [SSA]: undefined };
  return contentHash({ ...object, metadata: { ...object.metadata, annotations } });
}

const versions = new WeakMap<StoredChart, string>();

/**
 * A hash of what a chart runs. Unlike `contentOf`, it stays the same through a retry, a promotion, a change of the
 * analysis and an upgrade of this package, after each of which a bad version is as bad as before. Holds store it.
 */
export function versionOfChart(chart: StoredChart): string {
  let version = versions.get(chart);
  if (version !== undefined) return version;
  const plan = runnerOf(chart)?.plan;
  const workOf = (step: StepPlan): string[] => [step.name, step.type === 'job' ? step.task.checksum : step.to];
  const objects = [...ownObjects(chart).values()].map(objectHash);
  version = contentHash([objects.sort(), plan ? allSteps(plan).map(workOf) : []]);
  versions.set(chart, version);
  return version;
}
