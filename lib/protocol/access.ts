import type { JsonObject } from '../base/json';
import { append, entryIn } from '../base/maps';
import { typeOf } from '../kube/object';
import { builtInRef, configMapRef, eventsIn, jobRef, podsIn } from '../kube/object-ref';
import type { Grant, GrantTarget } from '../kube/rights';
import { MANAGE, subresourceOf } from '../kube/rights';
import { backupNames, ledgerRef, loadJobRef, taskJobRef } from './conventions';
import { hasWatch, type Plan, releaseRef, type StepPlan, tasksOf } from './plan';
import type { RolloutPlan } from './rollout-plan';
import { routerKind } from './routers';
import { WORKLOAD_KINDS, workloadKind } from './workloads';

/** The RBAC rules that a plan needs, by namespace; `undefined` holds those for objects that have none. */
export function accessFor(plan: Plan, job: string): Map<string | undefined, JsonObject[]> {
  const verbsByTarget = new Map<string, { target: GrantTarget; place: string; verbs: string[] }>();
  for (const [target, ...verbs] of grants(plan, job)) {
    const place = keyPart(target.namespace) + keyPart(groupOf(target)) + keyPart(target.resource);
    const known = entryIn(verbsByTarget, place + keyPart(target.name), () => ({ target, place, verbs: [] }));
    for (const verb of verbs) if (!known.verbs.includes(verb)) known.verbs.push(verb);
  }

  // One rule for all names that get the same verbs.
  const targetsByRule = new Map<string, { target: GrantTarget; verbs: string[] }[]>();
  for (const key of [...verbsByTarget.keys()].sort()) {
    const grant = verbsByTarget.get(key);
    if (grant) append(targetsByRule, `${grant.place}${grant.verbs.sort()} ${!grant.target.name}`, grant);
  }

  const rules = new Map<string | undefined, JsonObject[]>();
  for (const sharing of targetsByRule.values()) {
    const [first] = sharing;
    if (!first) continue;
    const names = sharing.flatMap(({ target }) => target.name ?? []);
    append(rules, first.target.namespace, {
      apiGroups: [groupOf(first.target)],
      resources: [first.target.resource],
      resourceNames: names.length > 0 ? names : undefined,
      verbs: first.verbs,
    });
  }
  return rules;
}

/** The keys decide the order of the rules in the output: by text, and a part that is missing comes last. */
function keyPart(text: string | undefined): string {
  return text === undefined ? 'null' : `"${text}"`;
}

function groupOf({ apiVersion }: GrantTarget): string {
  return apiVersion.slice(0, Math.max(0, apiVersion.indexOf('/')));
}

function* grants(plan: Plan, job: string): Iterable<Grant> {
  const { namespace } = plan;
  yield [jobRef(namespace, job), 'get'];
  yield [ledgerRef(plan), 'get', 'create', 'patch', 'update'];
  // RBAC cannot limit the name of a new Event.
  yield [eventsIn(namespace), 'create'];
  yield [plan.kustomization, 'get'];
  yield [subresourceOf(plan.kustomization, 'status'), 'patch'];
  yield [releaseRef(plan), 'get'];
  for (const { target } of [...plan.released, ...plan.health]) yield [target, 'get'];
  for (const { canary, promotion } of plan.canaries) {
    for (const target of promotion ? [canary, promotion.target] : [canary]) yield [target, 'get'];
  }
  // The last commit may have had a rollout in progress on any workload of the release.
  for (const { target, ordinals } of plan.health) {
    for (const kind of Object.values(WORKLOAD_KINDS))
      if (kind.targetType === typeOf(target)) yield* kind.rollbackRights(target, ordinals);
  }
  yield* plan.undoRights ?? [];

  // Every gate may have to wait for a task of an earlier commit, but only one with Jobs of its own may create any.
  const tasks = tasksOf(plan);
  yield [taskJobRef(plan), ...(tasks.some(({ type }) => type === 'job') ? MANAGE : ['get', 'patch'])];
  for (const task of tasks) {
    if (task.type === 'job') yield [jobRef(namespace, task.template), 'get'];
    else yield task.type === 'patch' ? [task.target, 'get', 'patch'] : [task.condition.target, 'get'];
  }
  for (const step of plan.steps) yield* stepGrants(step);
  for (const rollout of plan.rollouts) yield* rolloutGrants(plan, rollout);
  for (const rollout of hasWatch(plan) ? plan.rollouts : []) yield* watchGrants(plan, rollout);

  // The names of pods are not known beforehand.
  if (plan.rollouts.length === 0 && !tasks.some(({ type }) => type === 'job')) return;
  yield [podsIn(namespace), 'list'];
  yield [eventsIn(namespace), 'list'];
  if (plan.logLines) yield [subresourceOf(podsIn(namespace), 'log'), 'get'];
}

function* watchGrants(plan: Plan, rollout: RolloutPlan): Iterable<Grant> {
  const { namespace } = plan;
  yield [rollout.target, 'patch'];
  // Only the cluster knows which ConfigMaps the previous version uses.
  yield [{ ...configMapRef(namespace, ''), name: undefined }, 'get'];
  for (const { original } of rollout.config ?? []) yield [configMapRef(namespace, original), 'patch'];
  for (const name of backupNames(plan, rollout)) yield [configMapRef(namespace, name), ...MANAGE];
}

function* stepGrants(step: StepPlan): Iterable<Grant> {
  if (step.type === 'upgrade' && step.baseline?.ifExists) yield [step.baseline.ifExists, 'get'];
  if (step.type !== 'knative') return;
  for (const target of [step.operator, ...step.components]) yield [target, 'get', 'patch'];
  // The Operator chooses these names, by version and by ingress.
  for (const { namespace } of step.components) {
    yield [{ apiVersion: 'apps/v1', resource: 'deployments', namespace }, 'list'];
    yield [{ apiVersion: 'batch/v1', resource: 'jobs', namespace }, 'list'];
  }
}

function* rolloutGrants(
  { namespace }: Plan,
  { target, workload, router, tasks, config = [] }: RolloutPlan,
): Iterable<Grant> {
  for (const object of workloadKind(workload).canaryObjects(workload)) {
    yield [builtInRef(object), ...MANAGE];
  }

  yield [target, 'get'];
  for (const { original, copy } of config)
    for (const name of [original, copy]) yield [configMapRef(namespace, name), 'get'];
  yield* workloadKind(workload).rights(workload, target);
  yield* routerKind(router).rights(router, target);
  for (const { template } of tasks.load) yield [loadJobRef(namespace, template), ...MANAGE];
}
