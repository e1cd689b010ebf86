import type { Json, JsonObject } from '../base/json';
import { isMap, listAt, mapAt, toText } from '../base/json';
import { parseJson, stringifyJson } from '../base/json-text';

// Release 0.1.0 wrote plans with no `format`. A rollout had one `type`, and the fields of its workload and its router
// beside the common ones. A second Job, with the `stage` 'finish', did the work after the release.

/** A plan of format 1 in format 2. What is not as 0.1.0 wrote it is left for the reader to refuse. */
export function fromFormat1({ stage, watched: _watched, ...plan }: JsonObject): JsonObject {
  const common = { ...plan, format: 2, content: '', health: [], canaries: [] };
  if (stage === 'finish')
    return { ...common, released: [], health: plan.released, steps: [], after: plan.steps, rollouts: [] };
  return {
    ...common,
    after: [],
    rollouts: Array.isArray(plan.rollouts) ? plan.rollouts.map(rolloutOf) : plan.rollouts,
  };
}

function rolloutOf(old: Json): Json {
  if (!isMap(old)) return old;
  const {
    type,
    candidate,
    keepCandidateTag,
    canary,
    preview,
    canaryService,
    cap,
    replaceStable,
    autoscaled,
    ...common
  } = old;
  const metrics = listAt(old, 'metrics').map(metricOf);
  const deployment = { type: 'deployment', canary, preview, canaryService, autoscaled };
  const parts: Record<string, JsonObject> = {
    knative: {
      workload: { type: 'knative-service', candidate },
      router: { type: 'knative-traffic', keepCandidateTag },
    },
    replica: { workload: deployment, router: { type: 'pod-share', maxCanaryPods: cap } },
    worker: { workload: deployment, router: { type: 'none', maxPods: cap, replaceStable } },
  };
  // The copy drops fields that are undefined, as a plan that is read from a file has none.
  return parseJson(stringifyJson({ ...common, metrics, ...mapAt(parts, toText(type)) }));
}

function metricOf(old: Json): Json {
  if (!isMap(old)) return old;
  const { prometheus, ...metric } = old;
  return { ...metric, source: isMap(prometheus) ? { type: 'prometheus', ...prometheus } : undefined };
}
