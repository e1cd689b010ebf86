import { append, entryIn } from '../../base/maps';
import type { KubeObject } from '../../kube/object';
import { podTemplatePath } from '../../kube/pod-template';
import { type Reference, referencesIn, secretFrom, selectedBy, servicesFrom } from './references';

/** What exists for the sake of the objects that name it. A Gateway, an issuer or a class is there for anyone. */
const SUPPLIES = new Set([
  ...['ConfigMap', 'Secret', 'ServiceAccount', 'Role', 'ClusterRole', 'PersistentVolumeClaim', 'PersistentVolume'],
  ...['MetricTemplate', 'AlertProvider', 'TriggerAuthentication'],
]);
/** An object that names one of these is there for its sake, as an autoscaler or a route is. */
const TARGETS = new Set(['Service', 'Deployment', 'StatefulSet', 'DaemonSet', 'ReplicaSet', 'CronJob', 'Job']);

/** Stands for a user of an object that is not a workload of the input, nor there for one. */
export const OTHERS = Symbol('others');

export type Owner = KubeObject | typeof OTHERS;

export function isWorkload(object: KubeObject): boolean {
  return podTemplatePath(object) !== undefined;
}

/** For each object, the workloads for whose sake it exists. A workload is its own owner. */
export function ownersOf(objects: readonly KubeObject[]): Map<KubeObject, ReadonlySet<Owner>> {
  /** Whatever owns a key also owns those that it lists. */
  const heirs = new Map<string, string[]>();
  const candidates = objects.filter((object) => isWorkload(object) || object.kind === 'Service');
  for (const object of objects) {
    const own = keyOfObject(object);
    const made = secretFrom(object);
    const served = isWorkload(object) ? [] : selectedBy(object, candidates).map(keyOfObject);
    if (made) served.push(keyOf(made));
    for (const reference of referencesIn(object)) {
      const { kind } = reference;
      const isSubject = kind === 'ServiceAccount' && object.kind.endsWith('RoleBinding');
      if (isSubject || (TARGETS.has(kind) && !isWorkload(object))) served.push(keyOf(reference));
      else if (SUPPLIES.has(kind)) append(heirs, own, keyOf(reference));
    }
    for (const key of served) append(heirs, key, own);
    for (const service of servicesFrom(object)) append(heirs, own, keyOf(service));
  }

  const owners = new Map<string, Set<Owner>>();
  const spread = (owner: Owner, from: readonly string[]): void => {
    const reached = new Set(from);
    for (const key of reached) {
      entryIn(owners, key, () => new Set()).add(owner);
      for (const heir of heirs.get(key) ?? []) reached.add(heir);
    }
  };
  for (const workload of objects.filter(isWorkload)) spread(workload, [keyOfObject(workload)]);
  // Every pod that names no ServiceAccount uses the default one.
  const isOpen = (key: string): boolean => !owners.has(key) || /^ServiceAccount .*\/default$/.test(key);
  spread(OTHERS, [...objects.map(keyOfObject), ...heirs.keys()].filter(isOpen));
  const ownersFor = (object: KubeObject): ReadonlySet<Owner> =>
    isWorkload(object) ? new Set([object]) : (owners.get(keyOfObject(object)) ?? new Set([OTHERS]));
  return new Map(objects.map((object) => [object, ownersFor(object)]));
}

function keyOfObject({ kind, metadata }: KubeObject): string {
  return keyOf({ kind, namespace: metadata.namespace, name: metadata.name });
}

function keyOf({ kind, namespace = '', name }: Reference): string {
  return `${kind} ${kind === 'ClusterRole' || kind === 'PersistentVolume' ? '' : namespace}/${name}`;
}
