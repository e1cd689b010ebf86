import { orderByDependency } from '../../base/graph';
import { at, listAt, textAt } from '../../base/json';
import { entryIn } from '../../base/maps';
import type { KubeObject } from '../../kube/object';
import type { ObjectIndex } from '../../kube/object-index';
import { KUSTOMIZATION } from './names';

interface Dependencies {
  readonly all: (KubeObject | undefined)[];
  readonly distinct: [position: number, dependency: KubeObject | undefined][];
  readonly known: KubeObject[];
}

/** Many rules ask about each Kustomization, so its `dependsOn` is read once. */
function dependencyTable(index: ObjectIndex): (kustomization: KubeObject) => Dependencies {
  const table = new Map<KubeObject, Dependencies>();
  const read = (kustomization: KubeObject): Dependencies => {
    const found: Dependencies = { all: [], distinct: [], known: [] };
    const seen = new Set<KubeObject | string>();
    for (const entry of listAt(kustomization, 'spec', 'dependsOn')) {
      const namespace = textAt(entry, 'namespace') ?? kustomization.metadata.namespace;
      const name = textAt(entry, 'name');
      const dependency = index.get(KUSTOMIZATION, namespace, name ?? '');
      const key = dependency ?? `${namespace}/${name}`;
      if (!seen.has(key)) {
        seen.add(key);
        found.distinct.push([found.all.length, dependency]);
        if (dependency) found.known.push(dependency);
      }
      found.all.push(dependency);
    }
    return found;
  };
  return (kustomization) => entryIn(table, kustomization, read);
}

/** For each entry of a Flux Kustomization's `dependsOn`, the Kustomization that it names, if the index has it. */
export function dependenciesOf(kustomization: KubeObject, index: ObjectIndex): readonly (KubeObject | undefined)[] {
  return index.derive(dependencyTable)(kustomization).all;
}

/** The source of a Flux Kustomization, as `GitRepository flux-system/apps`. */
export function sourceOf(kustomization: KubeObject): string {
  const part = (key: string): string | undefined => textAt(kustomization, 'spec', 'sourceRef', key);
  return `${part('kind')} ${part('namespace') ?? kustomization.metadata.namespace}/${part('name')}`;
}

function placesInOrder(index: ObjectIndex): Map<KubeObject, number> {
  const { order } = orderByDependency(index.ofType(KUSTOMIZATION), (one) => knownDependencies(one, index));
  return new Map(order.map((kustomization, place) => [kustomization, place]));
}

/** Each Kustomization that `dependsOn` names, with the position of its first entry. One may have several entries. */
export function distinctDependencies(
  kustomization: KubeObject,
  index: ObjectIndex,
): Readonly<Dependencies['distinct']> {
  return index.derive(dependencyTable)(kustomization).distinct;
}

/** Those of its dependencies that are in the index, each once. */
export function knownDependencies(kustomization: KubeObject, index: ObjectIndex): readonly KubeObject[] {
  return index.derive(dependencyTable)(kustomization).known;
}

/** Whether one Flux Kustomization depends on another, directly or indirectly. */
export function waitsFor(later: KubeObject, earlier: KubeObject, index: ObjectIndex): boolean {
  // Most questions end here, which keeps a long chain of charts linear.
  const places = index.derive(placesInOrder);
  if ((places.get(later) ?? 0) <= (places.get(earlier) ?? 0)) return false;
  if (dependenciesOf(later, index).includes(earlier)) return true;
  return orderByDependency([later], (one) => knownDependencies(one, index)).order.includes(earlier);
}

/** Whether a Kustomization is ready only once an object of its own is healthy. */
export function awaits(owner: KubeObject, { kind, metadata }: KubeObject): boolean {
  return (
    at(owner, 'spec', 'wait') === true ||
    listAt(owner, 'spec', 'healthChecks').some(
      (check) => textAt(check, 'kind') === kind && textAt(check, 'name') === metadata.name,
    )
  );
}
