import type { LockedImage, Locks } from '../../lock';
import { inheritedImages } from '../../synth/images/inherited';

/** The versions that an environment takes from those that it follows. A marker or a hold there is not its own. */
export function upstreamImages(locks: Locks, environment: string): Map<string, LockedImage> {
  const { images } = inheritedImages(locks, locks.get(environment)?.follows ?? [], [environment]);
  return new Map([...images].map(([repository, { tag, digest }]) => [repository, { tag, digest }]));
}

/** The versions that an environment's output gets. Its own entry counts if it is a hold, or if it inherits none. */
export function imagesOf(locks: Locks, environment: string): Map<string, LockedImage> {
  const images = upstreamImages(locks, environment);
  for (const [repository, own] of locks.get(environment)?.images ?? [])
    if (own.hold || !images.has(repository)) images.set(repository, own);
  return images;
}
