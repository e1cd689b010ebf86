import { isDeepStrictEqual } from 'node:util';
import { at, formatPath, type Json, listAt, numberAt, textAt } from '../base/json';
import { stringifyJson } from '../base/json-text';
import type { KubeObject } from '../kube/object';
import type { Progress } from '../kube/readiness';
import { conditionOf, DONE, isObserved, NOT_OBSERVED, readiness, waiting } from '../kube/readiness';
import { PRIMARY_REVISION } from '../systems/flagger/names';
import { KNATIVE_API } from '../systems/knative/names';
import { CANDIDATE, VERSION } from './conventions';
import type { Condition } from './plan';

export function versionOf(workload: Json | undefined): string | undefined {
  return textAt(workload, 'spec', 'template', 'metadata', 'annotations', VERSION);
}

/** Like `progressOf`, but a Knative object that is not Ready has failed, as in the health check of a release. */
export function healthOf(condition: Condition, object: KubeObject | undefined): Progress {
  const { status, detail } = conditionOf(object, 'Ready');
  const hasFailed = object?.apiVersion === KNATIVE_API && isObserved(object) && status === 'False';
  return hasFailed ? { state: 'failed', why: detail } : progressOf(condition, object);
}

/** How far a live object is from a condition. */
export function progressOf(condition: Condition, object: KubeObject | undefined): Progress {
  // A Job can delete itself, and synth has to guess the plural of a custom kind.
  if (!object) return condition.is === 'healthy' ? DONE : waiting('it does not exist');
  switch (condition.is) {
    case 'ready':
      return readiness(object);
    case 'healthy': {
      const reports = object.kind === 'Job' ? !at(object, 'spec', 'suspend') : conditionOf(object, 'Ready').status;
      return reports ? readiness(object) : DONE;
    }
    case 'rolled-out':
      // A StatefulSet that has a partition counts as ready with old pods left.
      if (hasCandidate(object, condition.version)) return waiting('it still has the canary, and not the release');
      return versionOf(object) === condition.version ? readiness(object) : waiting('it runs another version');
    case 'promoted': {
      const ready = readiness(object);
      if (ready.state !== 'done') return ready;
      const newest = textAt(object, 'status', 'latestCreatedRevisionName');
      const isPrimary = textAt(object, 'metadata', 'annotations', PRIMARY_REVISION) === newest;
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
      const shown = object.kind === 'Secret' ? 'another value' : stringifyJson(value);
      return waiting(`${formatPath(condition.path)} is ${shown}`);
    }
  }
}

/** Whether a runner has put this version's template on the target itself, and Flux has not replaced it. */
export function hasCandidate(target: KubeObject, version: string): boolean {
  return at(target, 'metadata', 'annotations', CANDIDATE) !== undefined && versionOf(target) === version;
}
