import { isMap, listAt, mapAt, textAt } from '../../base/json';
import { type KubeObject, typeOf } from '../../kube/object';
import type { Lock } from '../../lock';
import { ROLE, runnerAccount } from '../../protocol/conventions';
import { type Folder, HEADER, RUNNER_FILE, SCRIPT_NAME } from '../../protocol/output-layout';
import type { Plan, StepPlan } from '../../protocol/plan';
import { plansIn } from '../../protocol/planned-jobs';
import { emitYaml } from '../../yaml/emit';
import { withRetry } from '../gate/canary-objects';
import { announceRunner, planContent, promotionsFor } from '../gate/promotions';
import { completeRunner, planNameOf, scriptNameOf, scriptObject } from '../gate/runner-objects';
import { runnerFile } from '../tree/files';
import { folderHash } from '../tree/folder-hash';
import { objectsIn } from './parse';
import type { StoredChart, StoredScript } from './stored-chart';

/** All that a chart's runner is made from. */
export interface StoredRunner {
  readonly plan: Plan;
  readonly job: KubeObject;
  readonly accountAnnotations?: Record<string, string>;
}

/** What the lock says about the work of runners. */
export type Decisions = Pick<Lock, 'retries' | 'promotions'>;

export const RUNNER_PATH = `gate/${RUNNER_FILE}`;

/** The objects in one folder of a chart. Copy one before you change it. */
export function objectsOf({ name, files }: StoredChart, folder: Folder): KubeObject[] {
  return [...files].flatMap(([path, text]) =>
    path.startsWith(`${folder}/`) ? objectsIn(`${name}/${path}`, text) : [],
  );
}

/** The runner of a chart, which may be one that release 0.1.0 wrote. */
export function runnerOf(chart: StoredChart): StoredRunner | undefined {
  const text = chart.files.get(RUNNER_PATH);
  const objects =
    text === undefined
      ? [...objectsOf(chart, 'gate'), ...objectsOf(chart, 'release')]
      : objectsIn(`${chart.name}/${RUNNER_PATH}`, text);
  const planned = plansIn(objects);
  // In 0.1.0 a second Job had the work after the release, and could be the only one.
  const main = planned.find(({ job }) => job.metadata.labels?.[ROLE] === 'gate') ?? planned[0];
  if (!main) return undefined;
  const account = objects.find(
    (one) => typeOf(one) === 'core/ServiceAccount' && one.metadata.name === runnerAccount(chart.name),
  );
  const plan = { ...main.plan, after: planned.flatMap(({ plan }) => plan.after) };
  return { plan, job: main.job, accountAnnotations: account?.metadata.annotations };
}

/**
 * The chart with these retry counts and promotions, in the bytes that synth would give with them in the lock. It keeps
 * the script that it has. The chart must have no image markers.
 */
export function withDecisions(chart: StoredChart, decisions: Decisions): StoredChart {
  const runner = chart.script && runnerOf(chart);
  return chart.script && runner ? withRunner(chart, runner, chart.script, decisions) : chart;
}

/** A chart's copy of the script of this package. */
export function currentScript({ chart, namespace }: Plan): StoredScript {
  return { name: scriptNameOf(chart), namespace, file: HEADER + emitYaml(scriptObject(SCRIPT_NAME)) };
}

/** Gives a chart this runner, and names the Job and the plan as synth does. */
export function withRunner(
  chart: StoredChart,
  runner: StoredRunner,
  script: StoredScript,
  decisions: Decisions,
): StoredChart {
  const retriesOf = ({ name }: { name: string }): number => decisions.retries.get(`${chart.name}/${name}`) ?? 0;
  const retried = (list: readonly StepPlan[]): StepPlan[] => list.map((step) => ({ ...step, retry: retriesOf(step) }));
  const { steps, after, rollback } = runner.plan;
  const rollouts = runner.plan.rollouts.map((rollout) => withRetry(rollout, retriesOf(rollout)));
  const promotions = promotionsFor({ chart: chart.name, rollouts: rollback ? [] : rollouts }, decisions);
  const content = planContent(folderHash(objectsOf(chart, 'release'), new Map()), promotions);
  const plan: Plan = { ...runner.plan, content, steps: retried(steps), after: retried(after), rollouts };

  const planName = planNameOf(plan);
  const job = unnamed(runner.job, { runner: script.name, plan: planName });
  const objects = completeRunner(plan, planName, job, runner.accountAnnotations);
  const gate = structuredClone(chart.kustomizations.gate);
  announceRunner(gate, job, promotions);
  const files = new Map(chart.files).set(RUNNER_PATH, runnerFile(objects));
  return { ...chart, files, script, kustomizations: { ...chart.kustomizations, gate } };
}

/** A copy of a runner's Job as it was before it got its name, which mounts these ConfigMaps, by volume. */
function unnamed(named: KubeObject, configMaps: Readonly<Record<string, string>>): KubeObject {
  const job = structuredClone(named);
  const pod = mapAt(job, 'spec', 'template', 'spec');
  for (const [name, configMap] of Object.entries(configMaps)) {
    const volume = listAt(pod, 'volumes').find((one) => textAt(one, 'name') === name);
    if (isMap(volume)) volume.configMap = { ...mapAt(volume, 'configMap'), name: configMap };
  }
  const [container] = listAt(pod, 'containers');
  if (isMap(container))
    container.env = listAt(container, 'env').filter((one) => textAt(one, 'name') !== 'ROLLOUTS_JOB');
  return job;
}
