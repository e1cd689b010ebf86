import { at, isMap, type Json, type JsonObject, mapAt, textAt } from '../../base/json';
import { meetsAll, type Requirement, requirementsOf } from '../../kube/label-selector';
import { type KubeObject, typeOf } from '../../kube/object';
import { podTemplatePath } from '../../kube/pod-template';
import { scopeOf } from '../../kube/scope';
import { CANARY, canaryNameOf, primaryOf } from '../../systems/flagger/names';

// How objects of any kind name each other. It goes by the usual names of fields, so it also reads kinds that we do not know.

/** Another object, which need not be in the input. Many references name no API group, so none is compared. */
export interface Reference {
  readonly kind: string;
  readonly namespace?: string;
  readonly name: string;
}

/** The kind that a key means if it holds a name, a `{ name }` or a list of those. */
const KINDS_BY_KEY: readonly (readonly [RegExp, string])[] = [
  [/^(secret(Name|Ref|KeyRef|TargetRef)?|imagePullSecrets|certificateRefs|credentialName)$/, 'Secret'],
  [/^configMap(Name|Ref|KeyRef)?$/, 'ConfigMap'],
  [/^(services?|serviceName|backendRefs?)$/, 'Service'],
  [/^serviceAccount(Name)?$/, 'ServiceAccount'],
  [/^claimName$/, 'PersistentVolumeClaim'],
  [/^volumeName$/, 'PersistentVolume'],
  [/^scaleTargetRef$/, 'Deployment'],
  [/^templateRef$/, 'MetricTemplate'],
  [/^providerRef$/, 'AlertProvider'],
  [/^authenticationRef$/, 'TriggerAuthentication'],
];

export function referencesIn(object: KubeObject): Reference[] {
  const { apiVersion, kind: ownKind, metadata, data, stringData, ...body } = object;
  const found: Reference[] = [];
  const visit = (key: string, value: Json | undefined): void => {
    if (Array.isArray(value)) {
      for (const item of value) visit(key, item);
      return;
    }
    const kind = textAt(value, 'kind') ?? KINDS_BY_KEY.find(([pattern]) => pattern.test(key))?.[1];
    const name = typeof value === 'string' ? value : textAt(value, 'name');
    if (kind && name) found.push({ kind, namespace: textAt(value, 'namespace') ?? metadata.namespace, name });
    if (name && key === 'host' && apiVersion.startsWith('networking.istio.io/')) {
      const [service = '', namespace = metadata.namespace] = name.split('.');
      found.push({ kind: 'Service', namespace, name: service });
    }
    if (isMap(value)) for (const [inner, member] of Object.entries(value)) visit(inner, member);
  };
  if (ownKind !== 'CustomResourceDefinition') visit('', body);
  return found;
}

/** The Secret that a controller creates from this object. */
export function secretFrom(object: KubeObject): Reference | undefined {
  const { kind, metadata } = object;
  const name = new Map([
    ['SealedSecret', metadata.name],
    ['ExternalSecret', textAt(object, 'spec', 'target', 'name') ?? metadata.name],
    ['Certificate', textAt(object, 'spec', 'secretName')],
  ]).get(kind);
  return name === undefined ? undefined : { kind: 'Secret', namespace: metadata.namespace, name };
}

/** The Services that Flagger creates for a Canary. */
export function servicesFrom(object: KubeObject): Reference[] {
  const apex = textAt(object, 'spec', 'service', 'name') ?? textAt(object, 'spec', 'targetRef', 'name');
  const names = typeOf(object) === CANARY && apex ? [apex, primaryOf(apex), canaryNameOf(apex)] : [];
  return names.map((name) => ({ kind: 'Service', namespace: object.metadata.namespace, name }));
}

/** The workloads whose pods an object selects by their labels, or for a ServiceMonitor the Services. */
export function selectedBy(object: KubeObject, others: readonly KubeObject[]): KubeObject[] {
  const requirements = selectorOf(object);
  if (requirements.length === 0) return [];
  const labelsOf = (other: KubeObject): JsonObject | undefined => {
    const path = object.kind === 'ServiceMonitor' ? other.kind === 'Service' && [] : podTemplatePath(other);
    return path ? (mapAt(other, ...path, 'metadata', 'labels') ?? {}) : undefined;
  };
  return others.filter((other) => {
    const labels = other.metadata.namespace === object.metadata.namespace && labelsOf(other);
    return labels && meetsAll(requirements, labels);
  });
}

function selectorOf(object: KubeObject): Requirement[] {
  // The selector of a claim is for volumes.
  if (object.kind === 'PersistentVolumeClaim' || scopeOf(typeOf(object)) === 'cluster') return [];
  const { selector, podSelector, endpointSelector, workloadSelector } = mapAt(object, 'spec') ?? {};
  const matchLabels = typeOf(object) === 'core/Service' ? selector : at(workloadSelector, 'labels');
  return requirementsOf(
    matchLabels ? { matchLabels } : (selector ?? podSelector ?? endpointSelector ?? workloadSelector),
  );
}
