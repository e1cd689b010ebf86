import { isMap, listAt, textAt } from '../base/json';
import { type KubeObject, typeOf } from '../kube/object';
import type { ObjectIndex } from '../kube/object-index';
import { ROLE } from './conventions';
import type { Plan } from './plan';

/** A gate Job or a finish Job, and what it was told to do. */
export interface PlannedJob {
  readonly job: KubeObject;
  readonly plan: Plan;
}

/**
 * The plans among the objects of one tree. Each is found through its Job, so that a user's own `plan.json` is never
 * taken for one. A plan that is missing or is no plan is left out.
 */
export function plansIn(objects: Iterable<KubeObject>): PlannedJob[] {
  const jobs: KubeObject[] = [];
  const texts = new Map<string, string>();
  for (const object of objects) {
    const { namespace, name, labels } = object.metadata;
    if (typeOf(object) === 'batch/Job' && ['gate', 'finish'].includes(labels?.[ROLE] ?? '')) jobs.push(object);
    const text = typeOf(object) === 'core/ConfigMap' && textAt(object, 'data', 'plan.json');
    if (text) texts.set(`${namespace}/${name}`, text);
  }
  return jobs.flatMap((job) => {
    const volume = listAt(job, 'spec', 'template', 'spec', 'volumes').find((one) => textAt(one, 'name') === 'plan');
    const plan = parsePlan(texts.get(`${job.metadata.namespace}/${textAt(volume, 'configMap', 'name')}`));
    return plan ? [{ job, plan }] : [];
  });
}

/** For `index.derive`, so that all who ask share one parse of each plan. */
export function plannedJobs(index: ObjectIndex): Map<KubeObject, Plan> {
  return new Map(plansIn(index.objects).map(({ job, plan }) => [job, plan]));
}

function parsePlan(text = ''): Plan | undefined {
  try {
    const plan: unknown = JSON.parse(text);
    const isPlan = isMap(plan) && ['released', 'steps', 'rollouts'].every((key) => Array.isArray(plan[key]));
    return isPlan ? (plan as unknown as Plan) : undefined;
  } catch {
    return undefined;
  }
}
