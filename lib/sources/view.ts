import { relative, sep } from 'node:path';
import { at } from '../base/json';
import { identityOf, type KubeObject } from '../kube/object';
import { ObjectIndex } from '../kube/object-index';
import type { PlacedMarker } from './file-facts';
import type { Tree } from './flux/clusters';
import type { Placed, Reading } from './flux/follow';
import { sourceOfField } from './folders/origin';
import type { Repository, View } from './repository';

export function viewOf(tree: Tree, top: string, markers: readonly PlacedMarker[], { locator }: Reading): View {
  const byObject = new Map(tree.placed.map((one) => [one.object, one]));
  const objects = [...byObject.keys()];
  const placeOf = (object: KubeObject): Placed => {
    const one = byObject.get(object);
    if (!one) throw new Error(`${identityOf(object)} is not an object of this view`);
    return one;
  };

  return {
    name: relative(top, tree.path).replaceAll(sep, '/') || '.',
    objects,
    index: new ObjectIndex(objects),
    appliedBy: (object) => byObject.get(object)?.owner?.object,
    sourceOf: (object, field) => sourceOfField(placeOf(object), field),
    unread: new Set([...tree.unread].map((one) => one.object)),
    files: {
      isComplete: tree.unread.size === 0,
      isBootstrapped: tree.isBootstrapped === true,
      markers,
      markersOf: (object) => {
        const { source, path } = placeOf(object);
        const written = 'object' in source ? (source.object as KubeObject) : undefined;
        // Where an overlay has set the field, the marked value never reaches the cluster.
        return source.markers
          .filter(({ field }) => at(object, ...field) === at(written, ...field))
          .map((marker) => ({ ...marker, path }));
      },
      writtenNameOf: (object) => {
        const { source } = placeOf(object);
        const written = 'object' in source ? (source.object as KubeObject) : undefined;
        return written?.kind === object.kind ? written.metadata.name : undefined;
      },
      rootOf: (object) => {
        const root = locator.rootOf(placeOf(object));
        return root !== undefined && locator.isGiven(root) ? root : undefined;
      },
    },
  };
}

/** The same view at another commit: the one of that name, or else the one that shares the most objects with it. */
export function counterpartOf(
  view: View,
  other: Pick<Repository, 'views'>,
  own?: Pick<Repository, 'views'>,
): View | undefined {
  const named = other.views.find(({ name }) => name === view.name);
  if (named) return named;

  const names = new Set(view.objects.map(identityOf));
  const free = other.views.filter(({ name }) => !own?.views.some((one) => one.name === name));
  const shares = free.map((one) => ({
    one,
    count: one.objects.filter((object) => names.has(identityOf(object))).length,
  }));
  return shares.filter(({ count }) => count > 0).sort((a, b) => b.count - a.count)[0]?.one;
}
