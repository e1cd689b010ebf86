import { contentHash } from '../../base/hash';
import { append } from '../../base/maps';
import { compareText } from '../../base/names';
import { identityOf, type KubeObject } from '../../kube/object';
import { HEADER } from '../../protocol/output-layout';
import type { Comment } from '../../yaml/comments';
import { emitYaml } from '../../yaml/emit';

/** Well inside the limit of every file system, and of Windows paths. */
const MAX_STEM = 100;

/** The files of one folder: one for each object, and the `kustomization.yaml` that lists them. */
export function* folderFiles(
  objects: readonly KubeObject[],
  comments?: ReadonlyMap<KubeObject, readonly Comment[]>,
): Iterable<[name: string, content: string]> {
  const byStem = new Map<string, KubeObject[]>();
  for (const object of objects) append(byStem, stemOf(object), object);

  const byFile = new Map<string, KubeObject>();
  for (const [stem, sharing] of byStem) {
    for (const object of sharing) {
      // No stem contains a '+', so a name with a hash cannot collide with one without.
      const base = sharing.length === 1 ? stem : `${stem}+${contentHash(identityOf(object))}`;
      let file = `${base}.yaml`;
      // One object is here twice only where its author has waived the rule against that.
      for (let copy = 2; byFile.has(file); copy++) file = `${base}+${copy}.yaml`;
      byFile.set(file, object);
    }
  }

  for (const [file, object] of byFile) yield [file, HEADER + emitYaml(object, comments?.get(object))];
  const resources = [...byFile.keys()].sort(compareText);
  const listing = { apiVersion: 'kustomize.config.k8s.io/v1beta1', kind: 'Kustomization', resources };
  yield ['kustomization.yaml', HEADER + emitYaml(listing)];
}

/** In lower case, since macOS and Windows treat `A` and `a` as the same file. */
function stemOf({ kind, metadata }: KubeObject): string {
  return `${kind}.${metadata.name}`
    .toLowerCase()
    .replace(/[^a-z0-9.-]/g, '_')
    .slice(0, MAX_STEM);
}
