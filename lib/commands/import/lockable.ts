import { entryIn } from '../../base/maps';
import { imageSites, isContainerImage, versionAt } from '../../kube/image-sites';
import { isEncrypted } from '../../kube/transform';
import type { Locks } from '../../lock';
import { versionText } from '../../synth/images/pins';
import type { Input } from './express';

export interface Lockable {
  /** The repositories that can go under the lock with no change to any object. */
  readonly locked: ReadonlySet<string>;
  /** Those that cannot, because they are used with several versions, here or in the project's lock. */
  readonly mixed: readonly string[];
}

export function lockableImages(inputs: readonly Input[], locks: Locks): Lockable {
  const versions = new Map<string, Set<string | undefined>>();
  const [inContainers, kept] = [new Set<string>(), new Set<string>()];
  for (const { object, markers } of inputs) {
    for (const site of imageSites(object)) {
      const version = versionAt(site);
      entryIn(versions, site.repository, () => new Set()).add(version && versionText(version));
      if (version && isContainerImage(site)) inContainers.add(site.repository);
      // Flux goes on updating a marked image where it is.
      if (markers.length > 0 || isEncrypted(object)) kept.add(site.repository);
    }
  }
  for (const { images } of locks.values())
    for (const [repository, version] of images) versions.get(repository)?.add(versionText(version));

  const candidates = [...inContainers].filter((repository) => !kept.has(repository));
  const isMixed = (repository: string): boolean => versions.get(repository)?.size !== 1;
  return { locked: new Set(candidates.filter((one) => !isMixed(one))), mixed: candidates.filter(isMixed) };
}
