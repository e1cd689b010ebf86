import { contentHash } from '../../base/hash';
import { at, isMap, type Json, type JsonObject, listAt, mapAt, textAt } from '../../base/json';
import { parseJson, stringifyJson } from '../../base/json-text';
import { PREFIX, withSuffix } from '../../base/names';
import type { KubeObject } from '../../kube/object';
import type { ObjectIndex } from '../../kube/object-index';
import { withPreStopSleep } from '../../kube/pre-stop';
import { selects } from '../../kube/selectors';
import { DEPLOYMENT, ROLE } from '../../protocol/conventions';
import type { RolloutBase, RolloutPlan } from '../../protocol/rollout-plan';

/** On the pods that the runner makes for a target, with that target's name. */
const CANARY_OF = `${PREFIX}canary-of`;

/** Labels that only tell pods apart, so that no policy misses a canary on which they differ. */
const TRACK_LABELS = ['track', 'cdk8s.io/metadata.addr'];

const METRICS_PORT = /(^|-)(metrics|prom|prometheus|monitoring)(-|$)/;

export function podLabelsOf(deployment: KubeObject): JsonObject {
  return mapAt(deployment, 'spec', 'template', 'metadata', 'labels') ?? {};
}

/** The ports, by number or by name, on which Services send requests to pods with these labels. Scrapes do not count. */
export function servedPorts(labels: JsonObject, namespace: string, index: ObjectIndex): Json[] {
  return index
    .inNamespace('core/Service', namespace)
    .filter((service) => selects(mapAt(service, 'spec', 'selector'), labels))
    .flatMap(requestPorts)
    .map(targetPortOf)
    .filter((port) => port !== undefined);
}

/** Whether a Service is for more than scrapes. */
export function takesRequests(service: KubeObject): boolean {
  return requestPorts(service).length > 0;
}

function requestPorts(service: KubeObject): Json[] {
  return listAt(service, 'spec', 'ports').filter((port) => !METRICS_PORT.test(textAt(port, 'name') ?? ''));
}

/** The pods' port behind an entry of a Service's `ports`. */
export function targetPortOf(port: Json | undefined): Json | undefined {
  return at(port, 'targetPort') ?? at(port, 'port');
}

/**
 * The labels of canary pods: the stable pods', with one changed so that the stable Deployment's selector, by which its
 * autoscaler counts pods, leaves them out. `shared` must still select them. Any label but a track label is changed
 * only when `mustDiffer`.
 */
export function canaryLabels(stable: KubeObject, shared: JsonObject | undefined, mustDiffer: boolean): JsonObject {
  const free = Object.keys(mapAt(stable, 'spec', 'selector', 'matchLabels') ?? {}).filter(
    (key) => at(shared, key) === undefined,
  );
  const key = TRACK_LABELS.find((track) => free.includes(track)) ?? (mustDiffer ? free.at(-1) : undefined);
  const labels = { ...podLabelsOf(stable), [CANARY_OF]: withSuffix(stable.metadata.name, 'canary') };
  return key === undefined ? labels : differing(labels, key, 'canary');
}

/** The same labels, changed until none of these selectors takes the pods. */
export function labelsOutside(labels: JsonObject, selectors: readonly (JsonObject | undefined)[]): JsonObject {
  return selectors.reduce<JsonObject>((changed, selector) => {
    const key = selects(selector, changed) ? Object.keys(selector ?? {}).at(-1) : undefined;
    return key === undefined ? changed : differing(changed, key, 'preview');
  }, labels);
}

function differing(labels: JsonObject, key: string, word: string): JsonObject {
  return {
    ...labels,
    [key]: key === 'track' && labels[key] !== word ? word : withSuffix(String(labels[key] || 'a'), word),
  };
}

export interface CanaryPods {
  readonly spec: JsonObject;
  readonly labels: JsonObject;
  /** Whether a Service sends them requests, so that they have to leave it before they stop. */
  readonly takesRequests: boolean;
}

/** A Deployment of the new pod template, for the runner to create and to scale. */
export function canaryDeployment(
  stable: KubeObject,
  role: 'canary' | 'preview',
  { spec, labels, takesRequests }: CanaryPods,
  rollout: RolloutBase,
): KubeObject {
  const { name: target, namespace } = stable.metadata;
  const annotations = mapAt(stable, 'spec', 'template', 'metadata', 'annotations');
  const hash = contentHash([target, rollout.version, annotations, labels, spec]);
  // At most 46 characters, so that Kubernetes does not cut the names of its pods.
  const name = afterRetries(`${target.slice(0, 27).replace(/[-.]+$/, '')}-${role}-${hash}`, rollout.retry);
  return {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: { labels: { [ROLE]: role }, name, namespace },
    spec: {
      minReadySeconds: at(stable, 'spec', 'minReadySeconds'),
      // The runner's own deadline comes first, and says more.
      progressDeadlineSeconds: rollout.readyTimeoutMs / 1000 + 600,
      selector: { matchLabels: { [DEPLOYMENT]: name } },
      template: {
        metadata: { annotations, labels: { ...labels, [DEPLOYMENT]: name } },
        spec: takesRequests ? withPreStopSleep(spec) : spec,
      },
    },
  };
}

/**
 * A retry gets a name of its own, which keeps the rejected pods' series out of its metrics. The count is added to the
 * hash at the name's end, so that the name for any other count follows from a stored plan alone.
 */
function afterRetries(name: string, retries: number): string {
  const range = 16 ** 10;
  const hash = (Number.parseInt(name.slice(-10), 16) + retries + range) % range;
  return name.slice(0, -10) + hash.toString(16).padStart(10, '0');
}

/** A rollout's plan with another retry count, and with the names of canary Deployments that follow from that. */
export function withRetry(rollout: RolloutPlan, retry: number): RolloutPlan {
  const retried = { ...rollout, retry };
  const { workload } = rollout;
  if (retry === rollout.retry || workload.type !== 'deployment') return retried;
  let text = stringifyJson(retried);
  for (const role of ['canary', 'preview'] as const) {
    const name = workload[role]?.metadata.name;
    if (name) text = text.replaceAll(name, afterRetries(name, retry - rollout.retry));
  }
  return parseJson(text);
}

/** Not `-canary`, which Flagger may have left in a cluster that moves here from it. */
export function canaryServiceName(shared: string): string {
  return withSuffix(shared, 'candidate');
}

/** A Service with the ports of the shared one, which reaches canary and preview pods alone. */
export function canaryService(name: string, shared: KubeObject, labels: JsonObject): KubeObject {
  const ports = listAt(shared, 'spec', 'ports').map((port) => ({ ...(isMap(port) ? port : {}), nodePort: undefined }));
  return {
    apiVersion: 'v1',
    kind: 'Service',
    metadata: { labels: { [ROLE]: 'canary' }, name, namespace: shared.metadata.namespace },
    spec: { ports, selector: { [CANARY_OF]: labels[CANARY_OF] } },
  };
}

/** Sets variables in every container, in the place of any of the same name. */
export function overrideEnv(podSpec: JsonObject, variables: readonly JsonObject[]): void {
  for (const container of listAt(podSpec, 'containers').filter(isMap)) {
    const own = listAt(container, 'env');
    const replaced = own.map((variable) => variables.find(({ name }) => name === textAt(variable, 'name')) ?? variable);
    container.env = [...replaced, ...variables.filter((variable) => !replaced.includes(variable))];
  }
}
