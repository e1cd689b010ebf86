import { at } from '../../base/json';
import { KNATIVE_SERVING_GROUP } from '../../kube/api-groups';
import { type KubeObject, typeOf } from '../../kube/object';
import { versionOf } from '../../protocol/conditions';
import type { Comment } from '../../yaml/comments';
import type { PinnedField } from './pins';

/** The comments to write, for each object that has any. */
export type Markers = ReadonlyMap<KubeObject, readonly Comment[]>;

/** An object as it gets written, and what is known about its images. */
export interface MarkerCandidate {
  /** Missing if it is not in the output. */
  readonly object: KubeObject | undefined;
  readonly pinned: readonly PinnedField[];
  /** The markers that it had in the YAML from which it was loaded. */
  readonly loaded: readonly Comment[];
  /** Some code was given its content, and may have made a name, a checksum or a copy from it. */
  readonly isInput: boolean;
}

/**
 * Decides which images Flux may update in the output without a synth. A repository keeps all its markers or none:
 * if Flux updated only some uses of an image, new code could ship before its migration.
 */
export function placeMarkers(candidates: readonly MarkerCandidate[]): Markers {
  // A loaded marker can name the policy of an automation too.
  const repositories = new Map(
    candidates.flatMap(({ pinned }) => pinned.map(({ comment, repository }) => [comment, repository])),
  );
  const repositoryOf = ({ comment }: Comment): string | undefined => repositories.get(comment.trim());

  const needsSynth = new Set<string>();
  for (const { object, pinned, loaded, isInput } of candidates) {
    const isDerived = !object || isInput || isFrozen(object);
    for (const { repository, field, value, isMarkable } of pinned) {
      if (isDerived || !isMarkable || at(object, ...field) !== value) needsSynth.add(repository);
    }
    if (isDerived)
      for (const repository of loaded.flatMap((one) => repositoryOf(one) ?? [])) needsSynth.add(repository);
  }

  const markers = new Map<KubeObject, Comment[]>();
  for (const { object, pinned, loaded } of candidates) {
    const isPinned = ({ field }: Comment): boolean => pinned.some((one) => one.field.join('\0') === field.join('\0'));
    const kept = [
      ...loaded.filter((one) => !isPinned(one) && !needsSynth.has(repositoryOf(one) ?? '')),
      ...pinned.filter(({ repository }) => !needsSynth.has(repository)),
    ];
    if (object && kept.length > 0) markers.set(object, kept);
  }
  return markers;
}

/** Whether the cluster refuses a new image under the object's old name, or would run it under its old version. */
function isFrozen(object: KubeObject): boolean {
  const type = typeOf(object);
  if (type === 'batch/Job' || versionOf(object) !== undefined) return true;
  const isNamed = at(object, 'spec', 'template', 'metadata', 'name') !== undefined;
  return isNamed && type.startsWith(`${KNATIVE_SERVING_GROUP}/`);
}
