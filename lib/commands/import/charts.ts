import { append } from '../../base/maps';
import { compareText, toKebabCase } from '../../base/names';
import { type KubeObject, typeOf } from '../../kube/object';
import { scopeOf } from '../../kube/scope';
import { folderOf } from '../../synth/tree/folders';
import { FLUX_SYSTEM, KUSTOMIZATION } from '../../systems/flux/names';
import { ENTRY_NAME } from '../shared/entry-points';
import { isWorkload, OTHERS, ownersOf } from './owners';

/** Which objects make up one chart. */
export interface ChartPlan {
  readonly name: string;
  readonly namespace?: string;
  readonly objects: readonly KubeObject[];
  readonly workload?: KubeObject;
  /** The shared chart that it waits for, which comes earlier in the list. */
  readonly dependency?: ChartPlan;
}

/** A chart for each namespace. `title` names the chart of objects that have none. */
export function chartsByNamespace(objects: readonly KubeObject[], title: string): ChartPlan[] {
  const homeOf = homes(objects);
  const byNamespace = new Map<string, KubeObject[]>();
  for (const object of objects) append(byNamespace, homeOf(object), object);
  const nameFor = namer(objects);
  return [...byNamespace]
    .sort(([a], [b]) => compareText(a, b))
    .map(([namespace, own]) => ({
      name: nameFor(namespace || (byNamespace.size > 1 ? 'cluster' : title)),
      namespace: namespace || undefined,
      objects: own,
    }));
}

/** With the kinds of the gate, these are healthy with no workload, so workloads can wait for them. */
const PREREQUISITES = new Set([
  ...['ConfigMap', 'Service', 'LimitRange', 'ResourceQuota', 'NetworkPolicy', 'PodDisruptionBudget'],
  ...['PriorityClass', 'RuntimeClass', 'StorageClass', 'IngressClass', 'MetricTemplate', 'AlertProvider'],
]);

/**
 * A chart for each workload, with the objects that only it uses. The rest of a namespace goes to a shared chart, which
 * the workloads wait for, or to a chart of extras, which nothing waits for. An object that is ready only once a
 * workload runs, such as a route or an operator's custom resource, would otherwise block a first install for ever.
 */
export function chartsByWorkload(objects: readonly KubeObject[]): ChartPlan[] {
  const [homeOf, owners] = [homes(objects), ownersOf(objects)];
  const byWorkload = new Map(objects.filter(isWorkload).map((workload) => [workload, [workload]]));
  const [shared, extras] = [new Map<string, KubeObject[]>(), new Map<string, KubeObject[]>()];
  for (const object of objects.filter((one) => !isWorkload(one))) {
    const all = [...(owners.get(object) ?? [])];
    // A claim may stay pending until a pod mounts it, so it goes with the first of its users.
    const [owner] = all.length === 1 || object.kind.startsWith('PersistentVolume') ? all : [];
    const isOwned = owner && owner !== OTHERS && (isClusterWide(object) || homeOf(owner) === homeOf(object));
    if (isOwned) append(byWorkload, owner, object);
    else
      append(folderOf(object) === 'gate' || PREREQUISITES.has(object.kind) ? shared : extras, homeOf(object), object);
  }

  const nameFor = namer(objects);
  const prefix = (namespace: string): string =>
    namespace || (objects.some((object) => homeOf(object) !== '') ? 'cluster' : '');
  const sorted = (charts: Map<string, KubeObject[]>): [string, KubeObject[]][] =>
    [...charts].sort(([a], [b]) => compareText(a, b));
  const sharedCharts = new Map<string, ChartPlan>();
  const chartFor = (wanted: string, namespace: string, own: readonly KubeObject[]): ChartPlan => ({
    name: nameFor(wanted),
    namespace: namespace || undefined,
    objects: own,
    dependency: sharedCharts.get(namespace) ?? sharedCharts.get(''),
  });
  for (const [namespace, own] of sorted(shared))
    sharedCharts.set(namespace, chartFor(`${prefix(namespace)}-shared`, namespace, own));

  const namesakes = new Map<string, KubeObject[]>();
  for (const workload of byWorkload.keys()) append(namesakes, workload.metadata.name, workload);
  const workloads = [...byWorkload].map(([workload, own]): ChartPlan => {
    const [{ name }, namespace] = [workload.metadata, homeOf(workload)];
    const isElsewhere = namesakes.get(name)?.some((other) => homeOf(other) !== namespace);
    return { ...chartFor(isElsewhere ? `${namespace}-${name}` : name, namespace, own), workload };
  });
  return [
    ...sharedCharts.values(),
    ...workloads,
    ...sorted(extras).map(([namespace, own]) => chartFor(`${prefix(namespace)}-extras`, namespace, own)),
  ];
}

/** The namespace in whose charts an object belongs, or ''. */
function homes(objects: readonly KubeObject[]): (object: KubeObject) => string {
  const namespaces = new Set(
    objects.flatMap((object) => (isClusterWide(object) ? [] : (object.metadata.namespace ?? []))),
  );
  return (object) => {
    if (!isClusterWide(object)) return object.metadata.namespace ?? '';
    if (object.kind === 'Namespace' && namespaces.has(object.metadata.name)) return object.metadata.name;
    return namespaces.size === 1 ? [...namespaces].join('') : '';
  };
}

/** Names charts so that their Kustomizations replace neither Flux's own, nor one of the input, nor each other. */
function namer(objects: readonly KubeObject[]): (wanted: string) => string {
  const theirs = objects
    .filter((object) => typeOf(object) === KUSTOMIZATION)
    .map(({ metadata }) => metadata.name.replace(/-gate$/, ''));
  const taken = new Set(['flux', FLUX_SYSTEM, ENTRY_NAME, ...theirs]);
  return (wanted) => {
    const name = toKebabCase(wanted.slice(0, 45)).replace(/(-gate|-verdict)+$/, '') || 'objects';
    return unique(taken.has(name) ? `${name}-objects` : name, taken);
  };
}

function isClusterWide(object: KubeObject): boolean {
  return scopeOf(typeOf(object)) === 'cluster';
}

export function unique(wanted: string, taken: Set<string>, joint = '-'): string {
  let name = wanted;
  for (let count = 2; taken.has(name); count++) name = `${wanted}${joint}${count}`;
  taken.add(name);
  return name;
}
