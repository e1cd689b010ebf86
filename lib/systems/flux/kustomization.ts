import { orderByDependency } from '../../base/graph';
import { at, listAt, textAt } from '../../base/json';
import type { KubeObject } from '../../kube/object';
import type { ObjectIndex } from '../../kube/object-index';
import { KUSTOMIZATION } from './names';

/** For each entry of a Flux Kustomization's `dependsOn`, the Kustomization that it names, if the index has it. */
export function dependenciesOf(kustomization: KubeObject, index: ObjectIndex): (KubeObject | undefined)[] {
  return listAt(kustomization, 'spec', 'dependsOn').map((entry) =>
    index.get(
      KUSTOMIZATION,
      textAt(entry, 'namespace') ?? kustomization.metadata.namespace,
      textAt(entry, 'name') ?? '',
    ),
  );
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
): [position: number, dependency: KubeObject | undefined][] {
  const keys = listAt(kustomization, 'spec', 'dependsOn').map(
    (entry) => `${textAt(entry, 'namespace') ?? kustomization.metadata.namespace}/${textAt(entry, 'name')}`,
  );
  return [...dependenciesOf(kustomization, index).entries()].filter(
    ([position]) => keys.indexOf(keys[position] ?? '') === position,
  );
}

/** Those of its dependencies that are in the index, each once. */
export function knownDependencies(kustomization: KubeObject, index: ObjectIndex): KubeObject[] {
  return [...new Set(dependenciesOf(kustomization, index))].filter((dependency) => dependency !== undefined);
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
