import { type KubeObject, listAt, textAt } from './object';
import type { ObjectIndex } from './object-index';

export const KUSTOMIZATION = 'kustomize.toolkit.fluxcd.io/Kustomization';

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
