import { at, type FieldPath, isMap, type Json, type JsonObject, listAt, numberAt, textAt } from '../../base/json';
import { containersOf } from '../../kube/pod-template';
import { featureValue } from './features';
import type { KnativeCluster } from './settings';

// Knative's webhook fills these in when it first sees a revision name, and skips that on later updates that keep the
// name. Server-side apply replaces `containers` whole, so the second apply of a file without them counts as a change
// to a named revision, and is refused.

/** A value that Knative's webhook would write, and its place in the pod spec. */
export type Default = readonly [field: FieldPath, value: Json];

export const PROBES = ['readinessProbe', 'livenessProbe', 'startupProbe'] as const;
export const HANDLERS = ['httpGet', 'tcpSocket', 'exec', 'grpc'] as const;

/** Whether this container of a pod spec gets the requests. */
export function isServing(pod: Json | undefined, [list, position = 0]: FieldPath): boolean {
  if (list !== 'containers') return false;
  return listAt(pod, list).length === 1 || listAt(pod, list, position, 'ports').length > 0;
}

/** Whether Knative lets containers write to this kind of volume. */
export function isWritable(volume: Json): boolean {
  return ['emptyDir', 'persistentVolumeClaim', 'ephemeral'].some((source) => at(volume, source));
}

/** What Knative's webhook would add to the containers of a pod spec, or change in them. */
export function missingDefaults(pod: Json | undefined, cluster: KnativeCluster = {}): Default[] {
  const found = [
    ...missingNames(pod, 'containers', 'user-container'),
    ...missingNames(pod, 'initContainers', 'init-container'),
  ];
  for (const [container, path] of containersOf(pod)) {
    if (!isMap(container)) continue;
    const own = [...missingSecurity(container, pod, cluster)];
    if (path[0] === 'containers') {
      own.push(
        ...missingProbes(container, isServing(pod, path)),
        ...missingReadOnly(container, pod),
        ...missingResources(container, cluster),
      );
    }
    found.push(...own.map(([field, value]): Default => [[...path, ...field], value]));
  }
  return found;
}

/** Writes each default that a pod spec leaves out. A value that is given stays, even if Knative would replace it. */
export function writeDefaults(pod: JsonObject, cluster?: KnativeCluster): void {
  for (const [field, value] of missingDefaults(pod, cluster)) {
    let parent: Json | undefined = pod;
    for (const [depth, step] of field.entries()) {
      if (typeof step === 'string' && isMap(parent)) parent[step] ??= depth === field.length - 1 ? value : {};
      parent = at(parent, step);
    }
  }
}

function* missingNames(pod: Json | undefined, list: string, base: string): Iterable<Default> {
  const taken = new Set([...containersOf(pod)].map(([container]) => textAt(container, 'name')));
  const containers = listAt(pod, list);
  let next = 0;
  for (const [position, container] of containers.entries()) {
    if (at(container, 'name')) continue;
    let name = containers.length > 1 ? `${base}-${next++}` : base;
    while (taken.has(name)) name = `${base}-${next++}`;
    yield [[list, position, 'name'], name];
  }
}

function* missingProbes(container: JsonObject, serving: boolean): Iterable<Default> {
  const readiness = container.readinessProbe;
  if (serving && !HANDLERS.some((handler) => at(readiness, handler))) yield [['readinessProbe', 'tcpSocket'], {}];
  if (serving || readiness) {
    const periodic = at(readiness, 'periodSeconds') ? { failureThreshold: 3, timeoutSeconds: 1 } : {};
    for (const [key, value] of Object.entries({ successThreshold: 1, ...periodic })) {
      if (!at(readiness, key)) yield [['readinessProbe', key], value];
    }
  }
  for (const probe of PROBES) {
    const grpc = at(container, probe, 'grpc');
    if (grpc && textAt(grpc, 'service') === undefined) yield [[probe, 'grpc', 'service'], ''];
  }
}

function* missingReadOnly(container: JsonObject, pod: Json | undefined): Iterable<Default> {
  const writable = listAt(pod, 'volumes')
    .filter(isWritable)
    .map((volume) => textAt(volume, 'name'));
  for (const [position, mount] of listAt(container, 'volumeMounts').entries()) {
    if (at(mount, 'readOnly') || writable.includes(textAt(mount, 'name'))) continue;
    yield [['volumeMounts', position, 'readOnly'], true];
  }
}

function* missingResources(container: JsonObject, { defaultResources }: KnativeCluster): Iterable<Default> {
  for (const section of ['limits', 'requests'] as const) {
    for (const [resource, amount] of Object.entries(defaultResources?.[section] ?? {})) {
      const field = ['resources', section, resource];
      if (at(container, ...field) === undefined) yield [field, amount];
    }
  }
}

function* missingSecurity(
  container: JsonObject,
  pod: Json | undefined,
  { features }: KnativeCluster,
): Iterable<Default> {
  const mode = featureValue(features, 'secure-pod-defaults');
  if (mode === 'disabled') return;

  const hasLowPort = listAt(container, 'ports').some((port) => (numberAt(port, 'containerPort') ?? 0) < 1024);
  const inherits = (key: string): boolean => at(pod, 'securityContext', key) !== undefined;
  const defaults: JsonObject = {
    allowPrivilegeEscalation: false,
    capabilities: hasLowPort ? { add: ['NET_BIND_SERVICE'], drop: ['ALL'] } : { drop: ['ALL'] },
    runAsNonRoot: mode === 'enabled' && !inherits('runAsNonRoot') ? true : undefined,
    seccompProfile: inherits('seccompProfile') ? undefined : { type: 'RuntimeDefault' },
  };
  for (const [key, value] of Object.entries(defaults)) {
    if (value !== undefined && at(container, 'securityContext', key) === undefined)
      yield [['securityContext', key], value];
  }
}
