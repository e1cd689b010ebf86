import { CliError } from '../../base/errors';
import { EMPTY_LOCK, type LockEdit, type LockedImage, type Locks } from '../../lock';
import { versionText } from '../../synth/images/pins';
import { imagesOf, upstreamImages } from './current';
import { isEarlierTag } from './tag-order';

export type Version = Pick<LockedImage, 'tag' | 'digest'>;

export interface Request {
  /** By environment, and then by repository. */
  readonly versions: ReadonlyMap<string, ReadonlyMap<string, Version>>;
  readonly hold: boolean;
  /** The versions are copied from another environment, and may neither end a hold nor be earlier. */
  readonly isCautious: boolean;
  /** The user has named each repository, so none may be left out in silence. */
  readonly isNamed: boolean;
}

/** What happens to one image of one environment. */
export interface Decision {
  readonly environment: string;
  readonly repository: string;
  readonly before: LockedImage | undefined;
  readonly version: Version;
  readonly hold: boolean;
  /** Why it stays as it is. */
  readonly skipped?: 'held' | 'earlier' | 'inherited';
}

/** @throws CliError if an image that the user has named cannot be set */
export function decide({ versions, hold, isCautious, isNamed }: Request, locks: Locks): Decision[] {
  const after = withVersions(locks, versions);
  return [...versions].flatMap(([environment, wanted]) => {
    const [current, inherited] = [imagesOf(locks, environment), upstreamImages(after, environment)];
    return [...wanted].map(([repository, version]): Decision => {
      const [before, upstream] = [current.get(repository), inherited.get(repository)];
      const decision = { environment, repository, before, version, hold };
      // To give a held image the version that it would inherit is the way to end its hold.
      const endsHold = before?.hold && upstream && versionText(upstream) === versionText(version);
      if (upstream && !hold && !endsHold) {
        if (isNamed) throw takenFromUpstream(decision, upstream, locks);
        return { ...decision, skipped: 'inherited' };
      }
      const skipped = isCautious && before ? cautionOf(before, version) : undefined;
      if (skipped && isNamed) {
        const message = `In ${environment}, ${repository} ${whyItStays({ ...decision, skipped })}. Nothing was changed.`;
        throw new CliError(message, 'To copy it all the same, add --force.');
      }
      return { ...decision, skipped };
    });
  });
}

export function editOf({ repository, version: { tag, digest }, hold }: Decision): LockEdit {
  return { type: 'set-image', repository, tag, digest, hold };
}

export function whyItStays({ before, version, skipped }: Decision): string {
  const at = before ? versionText(before) : 'no tag';
  if (skipped === 'held') return `is held at ${at}`;
  if (skipped === 'earlier') return `is at ${at}, which is later than ${versionText(version)}`;
  return 'takes its tag from the environment that is followed';
}

function cautionOf(before: LockedImage, version: Version): Decision['skipped'] {
  if (before.hold) return 'held';
  return isEarlierTag(version.tag, before.tag) ? 'earlier' : undefined;
}

/** One call can give an environment its first tag, and name one of its followers too. */
function withVersions(locks: Locks, versions: Request['versions']): Locks {
  const after = new Map(locks);
  for (const [environment, wanted] of versions) {
    const lock = locks.get(environment) ?? EMPTY_LOCK;
    after.set(environment, { ...lock, images: new Map([...lock.images, ...wanted]) });
  }
  return after;
}

function takenFromUpstream({ environment, repository, before }: Decision, upstream: Version, locks: Locks): CliError {
  const followed = locks.get(environment)?.follows?.join(' and ');
  const otherwise = before?.hold
    ? `To end the hold, give the tag that it takes from there, ${versionText(upstream)}.`
    : "Otherwise set the tag there, and let 'rollouts advance' bring it here.";
  return new CliError(
    `${environment} follows ${followed}, and takes the tag of ${repository} from there. Nothing was changed.`,
    `To give ${environment} a tag of its own, add --hold. ${otherwise}`,
  );
}
