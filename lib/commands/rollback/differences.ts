import { mapAt } from '../../base/json';
import { compareText, HASH_SUFFIX } from '../../base/names';
import { imageSites } from '../../kube/image-sites';
import { describe, identityOf, type KubeObject } from '../../kube/object';
import { ROLE, VERSION } from '../../protocol/conventions';
import { objectHash, ownObjects } from '../../synth/stored/own-objects';
import type { StoredChart } from '../../synth/stored/stored-chart';
import { imageChanges } from '../releases/images';

/** What differs between two versions of a chart. */
export interface Differences {
  /** Such as `ghcr.io/acme/web 1.4.0 → 1.5.0`. */
  readonly images: readonly string[];
  /** Those that differ in more than the tags of their images. */
  readonly objects: readonly { readonly object: string; readonly change: 'added' | 'changed' | 'removed' }[];
}

export function differencesOf(before: StoredChart | undefined, after: StoredChart | undefined): Differences {
  const [old, now] = [declaredIn(before), declaredIn(after)];
  const objects = [...new Map([...old, ...now])].flatMap(([key, object]) => {
    const [was, is] = [old.get(key), now.get(key)];
    if (was && is && hashWithoutTags(was) === hashWithoutTags(is)) return [];
    return { object: describe(object), change: !was ? 'added' : is ? 'changed' : 'removed' } as const;
  });
  return { images: imageChanges(before, after), objects: objects.sort((a, b) => compareText(a.object, b.object)) };
}

/** A chart's objects by identity, without the templates and the copies that synth derives for its runner. */
export function declaredIn(chart: StoredChart | undefined): Map<string, KubeObject> {
  const isDerived = (path: string, { kind, metadata }: KubeObject): boolean =>
    metadata.labels?.[ROLE] === 'template' ||
    (path.startsWith('gate/') && kind === 'ConfigMap' && HASH_SUFFIX.test(metadata.name));
  const objects = chart ? [...ownObjects(chart)] : [];
  return new Map(objects.flatMap(([path, object]) => (isDerived(path, object) ? [] : [[identityOf(object), object]])));
}

function hashWithoutTags(object: KubeObject): string {
  const copy = structuredClone(object);
  for (const { holder, field, repository, tagKey } of imageSites(copy))
    holder[tagKey ?? field.at(-1) ?? ''] = repository;
  const annotations = mapAt(copy, 'spec', 'template', 'metadata', 'annotations');
  if (annotations) annotations[VERSION] = undefined;
  return objectHash(copy);
}

/** A line for each image, and one for each kind of change to objects. */
export function differenceLines({ images, objects }: Differences): string[] {
  const lines = (['changed', 'added', 'removed'] as const).flatMap((kind) => {
    const names = objects.flatMap(({ object, change }) => (change === kind ? object : []));
    return names.length > 0 ? `${kind} ${few(names)}` : [];
  });
  return [...images, ...lines];
}

const MAX_NAMED = 5;

export function few(names: readonly string[]): string {
  const more = names.length > MAX_NAMED ? ` and ${names.length - MAX_NAMED} more` : '';
  return names.slice(0, MAX_NAMED).join(', ') + more;
}
