import { type JsonObject, mapAt } from '../../base/json';
import type { Requirement } from '../../kube/label-selector';
import type { KubeObject } from '../../kube/object';
import { primaryOf } from './names';
import type { PodLabel } from './selector';

export function targetPodLabels(target: KubeObject): JsonObject {
  return mapAt(target, 'spec', 'template', 'metadata', 'labels') ?? {};
}

export function primaryPodLabels(target: KubeObject, { key, value }: PodLabel): JsonObject {
  return { ...targetPodLabels(target), [key]: primaryOf(value) };
}

/**
 * An anti-affinity or spread selector as Flagger writes it into the primary. It goes by the Deployment's name, under
 * any of its selector labels, although the pods change only under one.
 */
export function rewrittenForPrimary(
  requirements: readonly Requirement[],
  target: KubeObject,
  keys: readonly string[],
): Requirement[] {
  const { name } = target.metadata;
  return requirements.map((requirement) =>
    target.kind === 'Deployment' && keys.includes(requirement.key)
      ? { ...requirement, values: requirement.values.map((value) => (value === name ? primaryOf(name) : value)) }
      : requirement,
  );
}
