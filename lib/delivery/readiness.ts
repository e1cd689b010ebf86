import { isDeepStrictEqual } from 'node:util';
import { contains } from '../manifest/compare';
import {
  at,
  ensureMap,
  formatPath,
  type Json,
  type JsonObject,
  type KubeObject,
  listAt,
  numberAt,
  textAt,
  typeOf,
} from '../manifest/object';
import { VERSION } from './conventions';
import type { Condition } from './plan';

/** `failed` is for what waiting cannot mend. */
export type Progress = { readonly state: 'done' } | { readonly state: 'waiting' | 'failed'; readonly why: string };

export const DONE: Progress = { state: 'done' };

export function waiting(why: string): Progress {
  return { state: 'waiting', why };
}

/** A status condition, found by its type: their order differs between versions of Kubernetes. */
export function conditionOf(object: Json | undefined, type: string): { status?: string; detail: string } {
  const found = listAt(object, 'status', 'conditions').find((entry) => textAt(entry, 'type') === type);
  const detail = [textAt(found, 'reason'), textAt(found, 'message')].filter(Boolean).join(': ');
  return { status: textAt(found, 'status'), detail };
}

export function versionOf(workload: Json | undefined): string | undefined {
  return textAt(workload, 'spec', 'template', 'metadata', 'annotations', VERSION);
}

/** Whether a target that comes under a rollout for the first time already runs this template, but for our own marks. */
export function runsTemplate(live: KubeObject, { template }: { readonly template: JsonObject }): boolean {
  const wanted = structuredClone(template);
  delete ensureMap(wanted, 'metadata', 'annotations')[VERSION];
  delete ensureMap(wanted, 'metadata').labels;
  // A Knative Service can hold a template while an older revision serves.
  const own = textAt(live, 'spec', 'template', 'metadata', 'name');
  const servesOwn = listAt(live, 'spec', 'traffic').every(
    (entry) => !numberAt(entry, 'percent') || (textAt(entry, 'revisionName') ?? own) === own,
  );
  return servesOwn && contains(at(live, 'spec', 'template'), wanted);
}

export function isObserved(object: KubeObject): boolean {
  return (numberAt(object, 'status', 'observedGeneration') ?? 0) >= (numberAt(object, 'metadata', 'generation') ?? 0);
}

const NOT_OBSERVED = waiting('its controller has not seen the latest change');

/** Whether a Job is complete, a workload rolled out, or any other object Ready at its current generation. */
export function readiness(object: KubeObject): Progress {
  switch (typeOf(object)) {
    case 'batch/Job': {
      const failed = conditionOf(object, 'Failed');
      if (failed.status === 'True') return { state: 'failed', why: failed.detail };
      return conditionOf(object, 'Complete').status === 'True' ? DONE : waiting('it has not finished');
    }
    case 'apps/Deployment':
    case 'apps/StatefulSet':
      return rolledOut(object, numberAt(object, 'spec', 'replicas') ?? 1, 'updatedReplicas', 'availableReplicas');
    case 'apps/DaemonSet': {
      const wanted = numberAt(object, 'status', 'desiredNumberScheduled') ?? 0;
      return rolledOut(object, wanted, 'updatedNumberScheduled', 'numberAvailable');
    }
    case 'apiextensions.k8s.io/CustomResourceDefinition':
      return conditionIsTrue(object, 'Established');
    default:
      return conditionIsTrue(object, 'Ready');
  }
}

function rolledOut(workload: KubeObject, wanted: number, updatedKey: string, availableKey: string): Progress {
  if (!isObserved(workload)) return NOT_OBSERVED;
  const pods = (key: string): number => numberAt(workload, 'status', key) ?? 0;
  const progressing = conditionOf(workload, 'Progressing');
  if (progressing.detail.startsWith('ProgressDeadlineExceeded')) return { state: 'failed', why: progressing.detail };

  // These strategies leave old pods in place on purpose.
  const strategy = at(workload, 'spec', 'updateStrategy');
  const kept =
    textAt(strategy, 'type') === 'OnDelete' ? wanted : (numberAt(strategy, 'rollingUpdate', 'partition') ?? 0);
  if (pods(updatedKey) < wanted - kept) return waiting(`${pods(updatedKey)} of ${wanted} pods are updated`);
  if (pods('replicas') > wanted) return waiting(`${pods('replicas') - wanted} old pods are left`);
  return pods(availableKey) < wanted ? waiting(`${pods(availableKey)} of ${wanted} pods are available`) : DONE;
}

function conditionIsTrue(object: KubeObject, type: string): Progress {
  // Controllers state the generation in the status, in the condition, or nowhere.
  const own = listAt(object, 'status', 'conditions').find((entry) => textAt(entry, 'type') === type);
  const observed = [numberAt(object, 'status', 'observedGeneration'), numberAt(own, 'observedGeneration')];
  const generation = numberAt(object, 'metadata', 'generation') ?? 0;
  if (observed.some((seen) => seen !== undefined && seen < generation)) return NOT_OBSERVED;

  const { status, detail } = conditionOf(object, type);
  if (status === 'True') return DONE;
  if (conditionOf(object, 'Stalled').status === 'True') return { state: 'failed', why: detail };
  return waiting(status ? `${type} is ${status}${detail && ` (${detail})`}` : `it has no ${type} condition`);
}

/** Whether a Canary, a Knative Route or a HelmRelease fails the health check of a release. */
export function failsInFlux(object: KubeObject): boolean {
  if (object.kind === 'Canary') {
    const [applied, promoted] = ['lastAppliedSpec', 'lastPromotedSpec'].map((key) => textAt(object, 'status', key));
    return textAt(object, 'status', 'phase') === 'Failed' && (applied === undefined || applied !== promoted);
  }
  if (!isObserved(object)) return false;
  return object.kind === 'Route'
    ? conditionOf(object, 'Ready').status === 'False'
    : conditionOf(object, 'Stalled').status === 'True';
}

/** How far a live object is from a condition. */
export function progressOf(condition: Condition, object: KubeObject | undefined): Progress {
  if (!object) return waiting('it does not exist');
  switch (condition.is) {
    case 'ready':
      return readiness(object);
    case 'rolled-out':
      return versionOf(object) === condition.version ? readiness(object) : waiting('it runs another version');
    case 'promoted': {
      const ready = readiness(object);
      if (ready.state !== 'done') return ready;
      const newest = textAt(object, 'status', 'latestCreatedRevisionName');
      const isPrimary = textAt(object, 'metadata', 'annotations', 'flagger.app/primary-revision') === newest;
      const servesAll = listAt(object, 'status', 'traffic').every(
        (target) => textAt(target, 'revisionName') === newest || !numberAt(target, 'percent'),
      );
      return isPrimary && servesAll ? DONE : waiting(`Flagger has not promoted ${newest}`);
    }
    case 'field': {
      const hasGeneration = at(object, 'status', 'observedGeneration') !== undefined;
      if (condition.path[0] === 'status' && hasGeneration && !isObserved(object)) return NOT_OBSERVED;
      // The API server leaves out most zeros, such as the `replicas` of a Deployment that has none.
      const value = at(object, ...condition.path) ?? (condition.equals === 0 ? 0 : null);
      if (isDeepStrictEqual(value, condition.equals)) return DONE;
      const shown = object.kind === 'Secret' ? 'another value' : JSON.stringify(value);
      return waiting(`${formatPath(condition.path)} is ${shown}`);
    }
  }
}
