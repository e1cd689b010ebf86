import { CliError } from '../../base/errors';
import { shortCommit } from '../../protocol/hold';
import { commitOf } from '../../sources/programs/git';
import type { Evidence } from '../evidence/evidence';
import type { OutputHistory } from '../releases/history';
import { backFrom, findBack, originalOf, otherBefore, type Version } from './versions';

export interface Target {
  readonly version: Version;
  /** The evidence shows that it has passed in this environment. */
  readonly isVerified: boolean;
  /** What is known of it, in words. */
  readonly evidence: string;
}

/** Each version that is asked about can cost several requests. */
const MAX_ASKED = 20;

const UNVERIFIED = 'It is not verified that this version has ever passed.';

/** The newest earlier version that has passed, or else the newest that is not known to be bad. */
export async function defaultTarget(current: Version, evidence: Evidence | undefined): Promise<Target> {
  const hasPassed = (await evidence?.outcomeOf(current.release))?.state === 'passed';
  const failed = new Set<string | undefined>();
  let fallback: Target | undefined;
  let asked = 0;
  for (const version of candidatesFor(current, hasPassed)) {
    if (failed.has(version.hash)) continue;
    const target = await judged(version, evidence);
    if (target.isVerified || !evidence) return target;
    if ((await evidence.outcomeOf(version.release)).state === 'failed') failed.add(version.hash);
    else fallback ??= target;
    if (++asked === MAX_ASKED) break;
  }
  if (fallback) return fallback;
  const { chart } = current.release;
  throw new CliError(
    `${chart} has no earlier version to go back to, but for those that have failed or were taken back.`,
    `Commit a fix, or choose one from 'rollouts history ${chart}' with --to.`,
  );
}

/** The newest first. */
function* candidatesFor(current: Version, hasPassed: boolean): Iterable<Version> {
  // A revert has to pass a canary, which an incident can fail. So until it has passed, it is itself the way back.
  const undone = otherBefore(current);
  const isRevert = undone && !undone.hold && isReverted(undone, current.hash);
  const wasHeld = findBack(current, ({ hash, hold }) => hash !== current.hash || hold !== undefined)?.hold;
  const bad = new Set<string | undefined>(isRevert && !hasPassed && !wasHeld ? [] : [current.hash]);
  // A second rollback goes on from the version that the first has restored.
  const start = (current.hold && originalOf(current)) || current;

  let newer = current.hash;
  let last = current.hash;
  for (const version of backFrom(current)) {
    const { hash, hold, number, stored } = version;
    if (hash !== last) [newer, last] = [last, hash];
    for (const replaced of hold?.replaced ?? []) bad.add(replaced);
    if (number <= start.number || hold || !stored || bad.has(hash)) continue;
    if (newer !== hash && isReverted(version, newer)) bad.add(hash);
    else yield version;
  }
}

/**
 * Whether the version after this one, with the hash `next`, has taken it back. Where two versions take turns, the one
 * that came first is the way back, and the other is being tried again.
 */
function isReverted(version: Version, next: string | undefined): boolean {
  const before = otherBefore(version);
  return next !== undefined && before?.hash === next && !isReverted(before, version.hash);
}

/** The version that `--to` names: by its number in the history, or by a commit at which Flux was given it. */
export async function namedTarget(
  history: OutputHistory,
  current: Version,
  name: string,
  evidence: Evidence | undefined,
): Promise<Target> {
  const { chart } = current.release;
  const see = `Give a number or a commit from 'rollouts history ${chart}'.`;
  // Git takes no id of fewer than four digits.
  const named = /^\d{1,3}$/.test(name)
    ? findBack(current, ({ number }) => number === Number(name))
    : versionAtCommit(history, current, name, see);
  if (!named) throw new CliError(`${chart} has no version at '${name}'.`, see);
  const version = named.hold ? originalOf(named) : named;
  if (!version?.stored) {
    const state = named.release.content === undefined ? 'is not in the output' : 'cannot be read';
    throw new CliError(`${chart} ${state} at commit ${shortCommit(named.commit.sha)}.`, see);
  }
  return judged(version, evidence);
}

function versionAtCommit(history: OutputHistory, current: Version, name: string, see: string): Version | undefined {
  const sha = commitOf(name, history.project.folder);
  if (sha === undefined) throw new CliError(`Git knows no commit '${name}'.`, see);
  const position = history.positionOf(sha);
  if (position === undefined) {
    const message = `Commit ${shortCommit(sha)} is not on this branch's first-parent line, so Flux was never given it.`;
    throw new CliError(message, see);
  }
  return findBack(current, ({ release }) => position < release.newest + release.commits.length);
}

async function judged(version: Version, evidence: Evidence | undefined): Promise<Target> {
  const outcome = await evidence?.outcomeOf(version.release);
  if (outcome?.state === 'passed') return { version, isVerified: true, evidence: outcome.detail };
  const why = outcome?.detail ?? 'Add --context or --commit-statuses to choose one that has.';
  return { version, isVerified: false, evidence: `${UNVERIFIED} ${why}` };
}
