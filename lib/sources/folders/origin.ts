import { at, type FieldPath } from '../../base/json';
import { stringifyJson } from '../../base/json-text';
import { append } from '../../base/maps';
import type { KubeObject } from '../../kube/object';
import type { Disk } from '../files/disk';
import type { Item } from '../files/item';
import type { Manifest, Source } from '../files/read-manifests';
import type { BuiltObject } from '../programs/kustomize';

/** Finds the manifest behind each object that kustomize built, and the patch files that name it. */
export function traceOrigins(
  built: readonly BuiltObject[],
  patchFiles: readonly string[],
  fallback: Pick<Item, 'path' | 'source'>,
  disk: Disk,
): Item[] {
  const patches = new Map<string, Manifest[]>();
  for (const path of patchFiles.toReversed()) {
    for (const patch of disk.read(path).manifests) append(patches, keyOf(patch.object), patch);
  }

  return built.map(({ object, origin }) => {
    if (!origin || disk.kindOf(origin) !== 'file') return { object, ...fallback };
    const { manifests, others } = disk.read(origin);
    const manifest = manifestOf(object, manifests);
    const source = manifest ?? (others[0] && { ...others[0], markers: [] }) ?? fallback.source;
    return { object, path: origin, source, patches: manifest && patches.get(keyOf(manifest.object)) };
  });
}

function keyOf({ kind, metadata }: KubeObject): string {
  return `${kind} ${metadata.name}`;
}

/** An overlay may have changed the namespace, and added to the name at both ends. */
function manifestOf({ kind, metadata }: KubeObject, manifests: readonly Manifest[]): Manifest | undefined {
  const fit = ({ object: { metadata: written } }: Manifest): number =>
    (metadata.name.includes(written.name) ? written.name.length * 2 : 0) +
    Number(written.namespace === metadata.namespace);
  return manifests.filter(({ object }) => object.kind === kind).sort((a, b) => fit(b) - fit(a))[0];
}

/** The last patch that sets a field to the value that it has, or else the object's own manifest. */
export function sourceOfField({ object, source, patches }: Item, field: FieldPath | undefined): Source {
  const value = field && field[0] !== 'metadata' ? at(object, ...field) : undefined;
  if (!field || value === undefined) return source;
  return patches?.find((patch) => stringifyJson(at(patch.object, ...field)) === stringifyJson(value)) ?? source;
}
