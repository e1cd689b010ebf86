import type { Lock, LockedImage } from '../../lock';
import { type Pin, versionText } from './pins';

/** An image as an upstream environment has it. */
export interface InheritedImage extends LockedImage {
  /** The environment whose lock entry it is. */
  readonly from: string;
}

export interface Inheritance {
  /** By repository. */
  readonly images: ReadonlyMap<string, InheritedImage>;
  /** Where two environments that are followed give different versions, the second of them. */
  readonly conflicts: ReadonlyMap<string, InheritedImage>;
}

/** What a follower of these environments takes from the lock. They may follow others in turn. A hold wins. */
export function inheritedImages(
  locks: ReadonlyMap<string, Lock>,
  follows: readonly string[],
  path: readonly string[] = [],
): Inheritance {
  const images = new Map<string, InheritedImage>();
  const conflicts = new Map<string, InheritedImage>();
  for (const from of follows.filter((one) => !path.includes(one))) {
    const lock = locks.get(from);
    const offered = new Map(inheritedImages(locks, lock?.follows ?? [], [...path, from]).images);
    for (const [repository, image] of lock?.images ?? [])
      if (image.hold || !offered.has(repository)) offered.set(repository, { ...image, from });

    for (const [repository, image] of offered) {
      const first = images.get(repository);
      if (!first || (image.hold && !first.hold)) {
        images.set(repository, image);
        conflicts.delete(repository);
      } else if (image.hold === first.hold && versionText(image) !== versionText(first))
        conflicts.set(repository, image);
    }
  }
  return { images, conflicts };
}

/** A follower's own entry counts only if it is a hold, or if nothing is inherited. Flux updates none of its images. */
export function followerPins(
  own: Lock,
  inherited: ReadonlyMap<string, LockedImage>,
  registry: string | undefined,
): Map<string, Pin> {
  const pins = new Map<string, Pin>();
  const entries = [...own.images];
  // The later one wins.
  for (const [key, { tag, digest }] of [...entries, ...inherited, ...entries.filter(([, { hold }]) => hold)]) {
    const repository = registry === undefined ? key : under(registry, key);
    const pin = { tag, digest, key, repository };
    pins.set(key, pin).set(repository, pin);
  }
  return pins;
}

/** The repository with `registry` in the place of its host. */
export function under(registry: string, repository: string): string {
  if (repository.startsWith(`${registry}/`)) return repository;
  const [first = '', ...rest] = repository.split('/');
  const hasHost = rest.length > 0 && (/[.:]/.test(first) || first === 'localhost');
  const path = hasHost ? rest : [first, ...rest];
  const isOfficial = path.length === 1 && (!hasHost || first === 'docker.io');
  return [registry, ...(isOfficial ? ['library'] : []), ...path].join('/');
}
