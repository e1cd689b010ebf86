import { contentHash } from '../../base/hash';
import { at } from '../../base/json';
import type { KubeObject } from '../../kube/object';
import type { Markers } from '../images/markers';

/** A hash of a folder's objects. It leaves out the values that Flux updates, so that its commits leave the output current. */
export function folderHash(objects: readonly KubeObject[], markers: Markers): string {
  const hashes = objects.map((object) => {
    const marked = markers.get(object);
    if (!marked) return contentHash(object);
    const copy = structuredClone(object);
    for (const { field } of marked) Object(at(copy, ...field.slice(0, -1)))[field.at(-1) ?? ''] = null;
    return contentHash(copy);
  });
  return contentHash(hashes.sort());
}
