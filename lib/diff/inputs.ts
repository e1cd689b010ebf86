import { isDeepStrictEqual } from 'node:util';
import { at, type Json, listAt, mapAt, textAt } from '../base/json';
import { SOURCE_GROUP } from '../kube/api-groups';
import { type KubeObject, typeOf } from '../kube/object';
import { storedData } from '../kube/stored';
import type { Snapshot } from '../systems/flux/snapshot';
import { counterpart } from './commits';

// The other objects from which Flux takes what a Kustomization or a HelmRelease applies.

/** The fields of a source that decide which files it gives. */
const CONTENT = ['url', 'ref', 'include', 'recurseSubmodules', 'sparseCheckout', 'layerSelector'];
const MORE_CONTENT: Readonly<Record<string, readonly string[]>> = {
  Bucket: ['endpoint', 'bucketName', 'prefix'],
  HelmChart: ['chart', 'version', 'sourceRef', 'valuesFiles'],
};

/** Whether an object is a source of Flux that gives other files than it did. */
export function givesOtherFiles(source: KubeObject, base: Snapshot): boolean {
  const before = typeOf(source).startsWith(`${SOURCE_GROUP}/`) && counterpart(source, base);
  const differs = (key: string): boolean => !isDeepStrictEqual(at(before || {}, 'spec', key), at(source, 'spec', key));
  return Boolean(before) && [...CONTENT, ...(MORE_CONTENT[source.kind] ?? [])].some(differs);
}

/** The source that a Kustomization or a HelmRelease names. */
export function sourceFor(user: KubeObject, { index }: Snapshot): KubeObject | undefined {
  const ref =
    mapAt(user, 'spec', 'sourceRef') ??
    mapAt(user, 'spec', 'chartRef') ??
    mapAt(user, 'spec', 'chart', 'spec', 'sourceRef');
  const namespace = textAt(ref, 'namespace') ?? user.metadata.namespace;
  return index.get(`${SOURCE_GROUP}/${textAt(ref, 'kind')}`, namespace, textAt(ref, 'name') ?? '');
}

function holderOf(entry: Json, user: KubeObject, { index }: Snapshot): KubeObject | undefined {
  return index.get(`core/${textAt(entry, 'kind')}`, user.metadata.namespace, textAt(entry, 'name') ?? '');
}

/** The ConfigMaps and Secrets with a HelmRelease's values whose content changes. */
export function changedValues(release: KubeObject, base: Snapshot, now: Snapshot): KubeObject[] {
  const holders = listAt(release, 'spec', 'valuesFrom').flatMap((entry) => {
    const [old, next] = [base, now].map((commit) => holderOf(entry, release, commit));
    return old && next && isDeepStrictEqual(storedData(old), storedData(next)) ? [] : (next ?? old ?? []);
  });
  return [...new Set(holders)];
}

/**
 * The `postBuild` variables of a Kustomization whose written values change, encrypted ones included. `any`: it reads
 * other variables that are not in Git, or starts or stops substituting.
 */
export function changedVariables(
  kustomization: KubeObject,
  base: Snapshot,
  now: Snapshot,
): ReadonlySet<string> | 'any' | undefined {
  const before = counterpart(kustomization, base);
  if (!before) return undefined;
  const [old, next] = [writtenVariables(before, base), writtenVariables(kustomization, now)];
  const substitutes = ({ values, absent }: typeof old): boolean => values.size + absent.length > 0;
  if (!isDeepStrictEqual(old.absent, next.absent) || substitutes(old) !== substitutes(next)) return 'any';
  const names = [...old.values.keys(), ...next.values.keys()].filter(
    (name) => !isDeepStrictEqual(old.values.get(name), next.values.get(name)),
  );
  return names.length > 0 ? new Set(names) : undefined;
}

function writtenVariables(
  kustomization: KubeObject,
  commit: Snapshot,
): { values: Map<string, Json>; absent: string[] } {
  const [values, absent] = [new Map<string, Json>(), [] as string[]];
  const add = (map: Json | undefined): void => {
    for (const [name, value] of Object.entries(mapAt(map) ?? {})) values.set(name, value ?? null);
  };
  for (const entry of listAt(kustomization, 'spec', 'postBuild', 'substituteFrom')) {
    const holder = holderOf(entry, kustomization, commit);
    if (!holder) absent.push(`${textAt(entry, 'kind')}/${textAt(entry, 'name')}`);
    for (const key of ['data', 'stringData']) add(at(holder, key));
  }
  add(at(kustomization, 'spec', 'postBuild', 'substitute'));
  return { values, absent };
}
