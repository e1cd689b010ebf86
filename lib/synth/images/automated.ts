import type { Lock, LockEdit } from '../../lock';
import type { Pin } from './pins';

/** A repository that Flux follows. */
export interface Automated {
  readonly repository: string;
  readonly initialTag: string;
  /** As `namespace:name`. */
  readonly policy: string;
  readonly followsDigest: boolean;
}

/** The version of each repository. It is the same before and after `lockEditsFor`, so one synth is enough. */
export function pinsFor(lock: Lock, automated: readonly Automated[]): Map<string, Pin> {
  const pins = new Map<string, Pin>(
    [...lock.images].map(([repository, { tag, digest }]) => [repository, { tag, digest }]),
  );
  for (const { repository, initialTag, policy, followsDigest } of automated) {
    const { tag = initialTag, digest, hold } = lock.images.get(repository) ?? {};
    pins.set(repository, { tag, digest, policy: hold ? undefined : policy, followsDigest });
  }
  return pins;
}

/** What gives each automated repository a marked entry, and leaves no other entry marked. */
export function lockEditsFor(lock: Lock, automated: readonly Automated[]): LockEdit[] {
  const policies = new Map(automated.map(({ repository, policy }) => [repository, policy]));
  // Old markers go first, since a policy's name may pass to another repository.
  const edits = [...lock.images].flatMap(([repository, { policy }]): LockEdit[] =>
    policy && policy !== policies.get(repository) ? [{ type: 'mark-image', repository, policy: undefined }] : [],
  );
  for (const { repository, initialTag: tag, policy } of automated) {
    if (!lock.images.has(repository)) edits.push({ type: 'set-image', repository, tag });
    if (lock.images.get(repository)?.policy !== policy) edits.push({ type: 'mark-image', repository, policy });
  }
  return edits;
}
