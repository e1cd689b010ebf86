import { ensureMap, isMap, listAt, mapAt, textAt } from '../../base/json';
import { immutableChange } from '../../kube/immutable';
import { identity, identityOf, type KubeObject, typeOf } from '../../kube/object';
import { ObjectIndex } from '../../kube/object-index';
import { refTo } from '../../kube/object-ref';
import { EMPTY_LOCK } from '../../lock/lock';
import { versionOf } from '../../protocol/conditions';
import { ROLE, ROLLBACK, runnerAccount } from '../../protocol/conventions';
import type { Hold } from '../../protocol/hold';
import { HEADER } from '../../protocol/output-layout';
import type { CanaryPlan, Plan } from '../../protocol/plan';
import { targetOf } from '../../systems/flagger/canary';
import { CANARY, primaryOf } from '../../systems/flagger/names';
import { withoutAnalysis } from '../../systems/flagger/skip-analysis';
import { SSA } from '../../systems/flux/names';
import { hasPolicy, isLeftAlone } from '../../systems/flux/policy';
import { KNATIVE_CONFIGURATION } from '../../systems/knative/names';
import { emitYaml } from '../../yaml/emit';
import { healthConditions, noticeMsOf } from '../gate/released';
import { routedRights } from '../gate/routed';
import { ownObjects } from './own-objects';
import { currentScript, objectsOf, runnerOf, type StoredRunner, withRunner } from './runner';
import type { StoredChart } from './stored-chart';

export interface Restored {
  /** `fitInto` gives it its place in a tree. */
  readonly chart: StoredChart;
  /** Its objects that are marked so that Flux leaves them as the cluster has them. */
  readonly untouched: readonly KubeObject[];
}

/**
 * An earlier version of a chart, made ready to replace `current`: with today's runner, and with no image markers. With
 * a `hold` it is a rollback, which nothing judges.
 */
export function restore(earlier: StoredChart, current: StoredChart | undefined, hold?: Hold): Restored {
  const objects = ownObjects(earlier);
  const index = new ObjectIndex([...objects.values()]);
  const present = current ? ownObjects(current) : new Map<string, KubeObject>();
  const byIdentity = new Map([...present.values()].map((object) => [identityOf(object), object]));
  const untouched: KubeObject[] = [];
  const leave = (path: string, object: KubeObject, policy: string): void => {
    const marked = structuredClone(object);
    ensureMap(marked, 'metadata', 'annotations')[SSA] = policy;
    objects.set(path, marked);
    untouched.push(marked);
  };

  for (const [path, object] of objects) {
    const policy = policyFor(object, byIdentity.get(identityOf(object)));
    if (policy) leave(path, object, policy);
    // A Canary whose target is in another chart goes on judging that chart's releases.
    else if (hold && typeOf(object) === CANARY && targetOf(object, index)) objects.set(path, withoutAnalysis(object));
  }
  // Pruning a Configuration deletes its revision at once, while that still has the traffic.
  for (const [path, object] of hold ? present : []) {
    if (typeOf(object) === KNATIVE_CONFIGURATION && !objects.has(path) && !isLeftAlone(object))
      leave(path, object, 'Ignore');
  }

  const gate = structuredClone(earlier.kustomizations.gate);
  if (hold) ensureMap(gate, 'metadata', 'annotations')[ROLLBACK] = JSON.stringify(hold);
  // Writing an object again drops its comments, and markers are comments.
  const files = new Map([...objects].map(([path, object]) => [path, HEADER + emitYaml(object)]));
  const chart = { ...earlier, files, script: undefined, kustomizations: { ...earlier.kustomizations, gate } };
  const runner = runnerOf(earlier) ?? (hold && current && borrowedRunner(current));
  if (!runner) return { chart, untouched };

  const plan = { ...runner.plan, ...watchedIn(chart, runner.plan), rollback: hold && { to: hold.to } };
  const job = asGateJob(runner.job, chart.name);
  return { chart: withRunner(chart, { ...runner, job, plan }, currentScript(plan), EMPTY_LOCK), untouched };
}

/** Flux's `ssa` policy for an object that must not, or cannot, go back. */
function policyFor(object: KubeObject, present: KubeObject | undefined): string | undefined {
  switch (typeOf(object)) {
    case 'batch/Job': {
      // It would be created again, and so run again.
      const isSame = present && emitYaml(present) === emitYaml(object);
      return isSame || object.metadata.labels?.[ROLE] === 'template' ? undefined : 'Ignore';
    }
    // The API server refuses to shrink a claim, and to drop a version that objects are stored in. That would fail the whole apply.
    case 'core/PersistentVolumeClaim':
      return present && (immutableChange(present, object) || isKept(present)) ? 'IfNotPresent' : undefined;
    case 'apiextensions.k8s.io/CustomResourceDefinition': {
      const names = (crd: KubeObject): unknown[] => listAt(crd, 'spec', 'versions').map((one) => textAt(one, 'name'));
      const drops = present && (names(present).some((name) => !names(object).includes(name)) || isKept(present));
      return drops ? 'IfNotPresent' : undefined;
    }
    default:
      return undefined;
  }
}

/** An earlier rollback has left it as it was, so Git no longer says what the cluster has. */
function isKept(object: KubeObject): boolean {
  return hasPolicy(object, 'ssa', 'ifnotpresent');
}

/** For a version that had no runner: someone has to take the load from a canary of the version that is replaced. */
function borrowedRunner(current: StoredChart): StoredRunner | undefined {
  const runner = runnerOf(current);
  if (!runner) return undefined;
  const job = structuredClone(runner.job);
  // What these variables are read from may go with that version.
  for (const container of listAt(job, 'spec', 'template', 'spec', 'containers').filter(isMap)) {
    container.env = listAt(container, 'env').filter(
      (one) => !mapAt(one, 'valueFrom', 'configMapKeyRef') && !mapAt(one, 'valueFrom', 'secretKeyRef'),
    );
  }
  return { ...runner, job, plan: { ...runner.plan, content: '', released: [], steps: [], after: [], rollouts: [] } };
}

/** The Job may be the one that 0.1.0 ran after the release. */
function asGateJob(given: KubeObject, chart: string): KubeObject {
  const job = structuredClone(given);
  for (const holder of [job, ensureMap(job, 'spec', 'template')])
    ensureMap(holder, 'metadata', 'labels')[ROLE] = 'gate';
  ensureMap(job, 'spec', 'template', 'spec').serviceAccountName = runnerAccount(chart);
  return job;
}

/** What the runner waits for. A plan with no `content` does not say: it is of 0.1.0, or of another version. */
function watchedIn(chart: StoredChart, plan: Plan): Pick<Plan, 'health' | 'canaries' | 'undoRights'> {
  const release = objectsOf(chart, 'release');
  const index = new ObjectIndex([...objectsOf(chart, 'gate'), ...release]);
  const canaries = index.ofType(CANARY).map((canary): CanaryPlan => {
    const ref = refTo(canary, index);
    const known = plan.content ? plan.canaries.find((one) => one.canary.name === ref.name) : undefined;
    const target = targetOf(canary, index);
    const version = target && versionOf(target);
    const primary = target && { ...refTo(target, index), name: primaryOf(target.metadata.name) };
    const promotion = primary && version ? ({ is: 'rolled-out', target: primary, version } as const) : undefined;
    return { canary: ref, noticeMs: noticeMsOf(canary), promotion: known ? known.promotion : promotion };
  });

  const targets = new Set(index.ofType(CANARY).map((canary) => targetOf(canary, index)));
  const others = release.filter((object) => !targets.has(object));
  const ignored = new Set(release.filter((object) => hasPolicy(object, 'ssa', 'ignore')).map(identityOf));
  const health = (plan.content ? plan.health : healthConditions(others, index)).filter(
    ({ target }) => !ignored.has(identity(typeOf(target), target.namespace, target.name)),
  );
  const rights = plan.content ? plan.undoRights : routedRights(new Set(release), plan.namespace, index);
  return { health, canaries, undoRights: rights?.length ? rights : undefined };
}
