import { relative, sep } from 'node:path';
import { at, type FieldPath, listAt, textAt } from '../base/json';
import { identityOf, type KubeObject } from '../kube/object';
import { ObjectIndex } from '../kube/object-index';
import type { FileFacts } from './file-facts';
import type { Patch } from './files/item';
import type { OtherDocument, Source } from './files/read-manifests';
import type { Placed } from './flux/follow';
import type { Tree } from './flux/tree';
import { inlinePatch, writerOf } from './folders/patches';
import type { Repository, View } from './repository';

type Texts = ReadonlyMap<string, string>;

export function viewOf(
  tree: Tree,
  top: string,
  shared: Pick<FileFacts, 'markers' | 'helmfiles' | 'staged'>,
  texts: Texts,
): View {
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
    sourceOf: (object, field) => (field ? sourceOfField(placeOf(object), field, texts) : placeOf(object).source),
    builtOf: (object) => placeOf(object).built,
    filesOf: (object) => {
      const { source, patches = [] } = placeOf(object);
      const isNamed = ({ value }: OtherDocument): boolean =>
        at(value, 'kind') === object.kind && object.metadata.name.includes(textAt(value, 'metadata', 'name') ?? '/');
      return [
        ...new Set([source, ...patches.flatMap((one) => one.documents().filter(isNamed))].map(({ file }) => file)),
      ];
    },
    isStaged: tree.isStaged === true,
    isUnapplied: tree.isUnapplied === true,
    unread: new Set([...tree.unread].map((one) => one.object)),
    files: {
      isComplete: tree.unread.size === 0,
      isBootstrapped: tree.placed.some((one) => one.owner === one),
      ...shared,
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
        const one = placeOf(object);
        const { locator } = one.targets;
        const root = one.applies?.root ?? locator.rootOf(one);
        return root !== undefined && locator.isGiven(root) ? root : undefined;
      },
    },
  };
}

/** The patches of a Kustomization come last in a build, and may themselves have been put there by a patch. */
function sourceOfField(one: Placed, field: FieldPath, texts: Texts): Source {
  const { owner } = one;
  const added = listAt(owner === one ? undefined : owner?.built, 'spec', 'patches').map((entry, position): Patch => {
    const place = ['spec', 'patches', position, 'patch'];
    const holder = () => {
      const source = sourceOfField(owner ?? one, place, texts);
      return { file: source.file, line: source.lineOf(place), text: texts.get(source.file) ?? '' };
    };
    return inlinePatch(textAt(owner?.object, ...place) ?? '', at(entry, 'target'), holder);
  });
  return writerOf(one.built, field, one.source, [...added.reverse(), ...(one.patches ?? [])]);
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
