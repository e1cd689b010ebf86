import { contentHash } from '../../base/hash';
import { at, ensureMap, findField, isMap, type JsonObject, mapAt } from '../../base/json';
import { withSuffix } from '../../base/names';
import type { KubeObject } from '../../kube/object';
import type { ObjectIndex } from '../../kube/object-index';
import { type ConfigReference, configReferences } from '../../kube/pod-template';
import { FORCE, SUBSTITUTE } from '../../systems/flux/names';
import { isSubstitutable, optsOut } from '../../systems/flux/variables';

export const NO_SUBSTITUTION = { [SUBSTITUTE]: 'disabled' } as const;

/**
 * Lets Flux substitute the variables of a generated Job, if it has any. A pod template is immutable, so Flux has to
 * replace the Job when a value changes.
 */
export function allowSubstitution(job: KubeObject): void {
  if (!findField(job, (key, value) => [key, value].some((one) => typeof one === 'string' && isSubstitutable(one))))
    return;
  const annotations = ensureMap(job, 'metadata', 'annotations');
  delete annotations[SUBSTITUTE];
  annotations[FORCE] = 'enabled';
}

type Kind = ConfigReference['kind'];

/** The ConfigMaps, or also the Secrets, that a pod spec uses and the app declares. */
export function configOf(
  podSpec: JsonObject | undefined,
  namespace: string | undefined,
  index: ObjectIndex,
  kinds: readonly Kind[] = ['ConfigMap'],
): { reference: ConfigReference; object: KubeObject }[] {
  return configReferences(podSpec).flatMap((reference) => {
    const object = kinds.includes(reference.kind) && index.get(`core/${reference.kind}`, namespace, reference.name);
    return object ? { reference, object } : [];
  });
}

/** A hash of a pod template and of the content of its config, so that a change of either is a new version. */
export function versionHash(
  template: JsonObject | undefined,
  namespace: string | undefined,
  index: ObjectIndex,
  kinds?: readonly Kind[],
): string {
  const config = configOf(mapAt(template, 'spec'), namespace, index, kinds);
  return contentHash([template, ...config.map(({ object }) => contentOf(object))]);
}

/**
 * Points a pod spec at copies of its ConfigMaps, and gives those. The originals are in the release, which the gate
 * holds, so a pod that the gate starts would see the old content or none.
 */
export function useConfigCopies(
  podSpec: JsonObject,
  namespace: string,
  index: ObjectIndex,
  chart: string,
): KubeObject[] {
  return configOf(podSpec, namespace, index).map(({ reference, object }) => {
    const copy = configCopy(object, namespace, chart);
    const holder = at(podSpec, ...reference.path.slice(0, -1));
    if (isMap(holder)) holder.name = copy.metadata.name;
    return copy;
  });
}

/** A ConfigMap's copy in the gate of a chart, which is substituted exactly when its original is. */
export function configCopy(original: KubeObject, namespace: string, chart: string): KubeObject {
  const content = contentOf(original);
  const name = withSuffix(original.metadata.name, contentHash([chart, original.metadata.name, content]));
  const annotations = optsOut(original) ? { ...NO_SUBSTITUTION } : undefined;
  return { apiVersion: 'v1', kind: 'ConfigMap', metadata: { annotations, name, namespace }, ...content };
}

function contentOf({ data, binaryData, stringData }: KubeObject): JsonObject {
  return { binaryData, data, stringData };
}
