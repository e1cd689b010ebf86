import { printable } from '../../base/printable';
import { shortCommit } from '../../protocol/hold';
import { type Evidence, type Outcome, timeText } from '../evidence/evidence';
import { type Differences, differenceLines, differencesOf } from './differences';
import { backFrom, originalOf, type Version } from './versions';

/** One version, as `rollouts history` shows it. */
export interface Entry extends Differences {
  /** What `rollouts rollback --to` takes. */
  readonly number: number;
  readonly commit: string;
  /** In ISO 8601. */
  readonly time: string;
  readonly author: string;
  readonly subject: string;
  readonly kind: 'first' | 'change' | 'rollback' | 'hold-ended' | 'deleted' | 'damaged';
  /** For a rollback: the commit that brought the version which it restores. */
  readonly restores?: string;
  /** A later rollback has replaced this version. */
  readonly rolledBack: boolean;
  readonly outcome?: Pick<Outcome, 'state' | 'detail'>;
}

export interface Listed {
  /** The newest first. */
  readonly versions: readonly Entry[];
  readonly hasMore: boolean;
  /** Some evidence could not be read. */
  readonly hasError: boolean;
}

export async function listVersions(current: Version, limit: number, evidence: Evidence | undefined): Promise<Listed> {
  const versions: Entry[] = [];
  const replaced = new Set<string>();
  let hasError = false;
  for (const version of backFrom(current)) {
    if (versions.length === limit) return { versions, hasMore: true, hasError };
    const { number, commit, hash, hold, previous } = version;
    const outcome = version.stored && (await evidence?.outcomeOf(version.release));
    hasError ||= outcome?.state === 'unknown' && outcome.isError === true;
    const kind = kindOf(version);
    // What a rollback changes to skip the analysis is no difference between versions.
    const [before, after] = [previous, version].map((one) => one && (one.hold ? originalOf(one) : one)?.stored);
    const { images, objects } = differencesOf(before, after);
    versions.push({
      ...{ number, commit: commit.sha, time: new Date(commit.time).toISOString() },
      ...{ author: commit.author, subject: commit.subject, kind, restores: hold?.to },
      rolledBack: replaced.has(hash ?? ''),
      images,
      objects: before && after ? objects : [],
      outcome: outcome && { state: outcome.state, detail: outcome.detail },
    });
    for (const one of hold?.replaced ?? []) replaced.add(one);
  }
  return { versions, hasMore: false, hasError };
}

function kindOf({ release, stored, hold, previous }: Version): Entry['kind'] {
  if (!stored) return release.content === undefined ? 'deleted' : 'damaged';
  if (hold) return 'rollback';
  if (previous?.hold) return 'hold-ended';
  return previous?.release.content === undefined ? 'first' : 'change';
}

const NOTES: Readonly<Record<Entry['kind'], string | undefined>> = {
  first: 'the chart is added',
  change: undefined,
  rollback: undefined,
  'hold-ended': 'the hold ends',
  deleted: 'the chart is deleted',
  damaged: 'its files cannot be read',
};

export function listAsText({ versions, hasMore }: Listed): string {
  const width = String(versions.length - 1).length;
  const blocks = versions.map((entry) => {
    const { number, commit, time, author, subject, kind, restores, rolledBack, outcome } = entry;
    const note = restores === undefined ? NOTES[kind] : `rollback to ${shortCommit(restores)}`;
    const changes = [...(note ? [note] : []), ...differenceLines(entry)];
    const tags = [
      ...(number === 0 ? [kind === 'rollback' ? 'held' : 'current'] : []),
      ...(rolledBack ? ['rolled back'] : []),
    ];
    const title = [String(number).padStart(width), shortCommit(commit), timeText(Date.parse(time)), author, subject];
    const details = [
      ...(changes.length > 0 ? changes : ["only the chart's runner or its Flux settings differ"]),
      ...(outcome ? [`${outcome.state}: ${outcome.detail}`] : []),
    ];
    const lines = [
      title.join('  ') + tags.map((tag) => `  [${tag}]`).join(''),
      ...details.map((line) => `${' '.repeat(width + 2)}${line}`),
    ];
    return `${lines.map(printable).join('\n')}\n`;
  });
  return blocks.join('') + (hasMore ? 'There are older versions: raise --limit to see them.\n' : '');
}
