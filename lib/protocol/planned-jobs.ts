import { CliError } from '../base/errors';
import { listAt, textAt } from '../base/json';
import { type KubeObject, typeOf } from '../kube/object';
import type { ObjectIndex } from '../kube/object-index';
import { ROLE } from './conventions';
import type { Plan } from './plan';
import { readPlan } from './read-plan';

/** A runner's Job, or a finish Job of 0.1.0, and what it was told to do. */
export interface PlannedJob {
  readonly job: KubeObject;
  readonly plan: Plan;
}

const written = new WeakMap<KubeObject, Plan>();

/** Synth says which plan it has put into a ConfigMap, so that the rules need not parse it again. */
export function notePlan(configMap: KubeObject, plan: Plan): void {
  written.set(configMap, plan);
}

/** Empty for a ConfigMap with no plan. */
function planTextIn(configMap: KubeObject): string {
  return textAt(configMap, 'data', 'plan.json') ?? '';
}

/**
 * The plans among the objects of one tree. Each is found through its Job, so that a user's own `plan.json` is never
 * taken for one. A Job whose plan is missing is left out.
 *
 * @throws CliError for a plan that cannot be read, since leaving it out would hide what a commit does
 */
export function plansIn(objects: Iterable<KubeObject>): PlannedJob[] {
  const jobs: KubeObject[] = [];
  const files = new Map<string, KubeObject>();
  for (const object of objects) {
    const { namespace, name, labels } = object.metadata;
    if (typeOf(object) === 'batch/Job' && ['gate', 'finish'].includes(labels?.[ROLE] ?? '')) jobs.push(object);
    if (typeOf(object) === 'core/ConfigMap' && planTextIn(object)) files.set(`${namespace}/${name}`, object);
  }
  return jobs.flatMap((job) => {
    const volume = listAt(job, 'spec', 'template', 'spec', 'volumes').find((one) => textAt(one, 'name') === 'plan');
    const name = `${job.metadata.namespace}/${textAt(volume, 'configMap', 'name')}`;
    const file = files.get(name);
    if (!file) return [];
    const known = written.get(file);
    if (known) return { job, plan: known };
    const reading = readPlan(planTextIn(file));
    if (!reading.ok) throw new CliError(`The runner's plan in ConfigMap ${name} ${reading.reason}.`, reading.fix);
    return { job, plan: reading.plan };
  });
}

/** For `index.derive`, so that all who ask share one parse of each plan. */
export function plannedJobs(index: ObjectIndex): Map<KubeObject, Plan> {
  return new Map(plansIn(index.objects).map(({ job, plan }) => [job, plan]));
}
