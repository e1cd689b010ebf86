import { at, textAt } from '../base/json';
import { parseImage } from '../kube/image';
import type { KubeObject } from '../kube/object';
import { containersOf } from '../kube/pod-template';

/** The images that a workload changes, in brackets after a space: ` (api 2.1.0 → 2.2.0)`. Empty if there are none. */
export function newImages(before: KubeObject, after: KubeObject): string {
  const [olds, news] = [imagesOf(before), imagesOf(after)];
  const moves = [...news].flatMap(([container, image]) => {
    // A single container may be renamed with its workload.
    const old = olds.get(container) ?? (olds.size === 1 && news.size === 1 ? [...olds.values()][0] : undefined);
    if (old === undefined || old === image) return [];
    const [from, to] = [parseImage(old), parseImage(image)];
    const isNewTag = from?.tag && to?.tag && from.tag !== to.tag && from.repository === to.repository;
    return isNewTag ? `${to.repository.split('/').at(-1)} ${from.tag} → ${to.tag}` : `now ${image}`;
  });
  return moves.length > 0 ? ` (${[...new Set(moves)].join(', ')})` : '';
}

function imagesOf(workload: KubeObject): Map<string, string> {
  const containers = [...containersOf(at(workload, 'spec', 'template', 'spec'))];
  return new Map(containers.map(([one, path]) => [textAt(one, 'name') ?? path.join(), textAt(one, 'image') ?? '']));
}
