import { CliError } from '../../base/errors';
import { LASTING_MS } from '../../kube/health';
import { REPORTS_FOR, statusName } from '../../protocol/commit-statuses';
import type { Commit, Release } from '../releases/release';
import { type Evidence, type Outcome, timeText } from './evidence';
import type { CommitStatus } from './git-hosts';
import type { StatusReader } from './status-reader';
import { isCheckedByFlux } from './stored';

// Flux describes a status by the reason of the Kustomization's Ready condition, in lower-case words.
const SUCCEEDED = 'reconciliation succeeded';
const VERDICTS = ['health check failed', 'build failed'];
/** Its source was away for a moment, which says nothing of the release. */
const NO_ARTIFACT = 'artifact failed';

const MINUTE = 60_000;
/** This many of a release's newest commits, and of its oldest, are all read. Between them, samples are. */
const NEWEST = 10;
const OLDEST = 3;
/** For commits up to each age, the time that one sample stands for. The first is Flux's usual interval. */
const SAMPLING = [
  [360 * MINUTE, 10 * MINUTE],
  [2880 * MINUTE, 60 * MINUTE],
  [30 * 1440 * MINUTE, 1440 * MINUTE],
] as const;
/** The search ends after this many commits in a row with no status. */
const MAX_SILENT = 60;
/** A health check and a retry take less. Flux 2.8 posts no failures, so there a longer silence is all that shows. */
const SILENCE_MS = 15 * MINUTE;

interface Posted extends CommitStatus {
  readonly commit: Commit;
}

/** Reads what Flux has posted for the Kustomizations that `CommitStatuses` names. */
export class StatusEvidence implements Evidence {
  constructor(private readonly reader: StatusReader) {}

  /** @throws CliError if the host does not answer, or if Flux was never told to post for this release */
  async outcomeOf(release: Release): Promise<Outcome> {
    const names = namesFor(release);
    if (names.length === 0) return { state: 'unknown', detail: 'Flux did not post commit statuses for it.' };
    const outcomes: Outcome[] = [];
    for (const name of names) outcomes.push(await this.outcomeUnder(name, release));
    const isIn = (wanted: Outcome['state']) => outcomes.find(({ state }) => state === wanted);
    const worst = isIn('failed') ?? isIn('unknown') ?? isIn('running');
    if (worst) return worst;

    const passes = outcomes.filter((outcome) => outcome.state === 'passed');
    const since = Math.max(...passes.map(({ since }) => since));
    const ends = passes.flatMap(({ seenUntil }) => seenUntil ?? []);
    const seenUntil = ends.length > 0 ? Math.max(since, Math.min(...ends)) : undefined;
    return { state: 'passed', since, seenUntil, detail: passes.map(({ detail }) => detail).join(' ') };
  }

  private async outcomeUnder(name: string, release: Release): Promise<Outcome> {
    const { posted, unansweredSince } = await this.search(name, release);
    const [latest] = posted;
    const subject = `${this.reader.host.title}'s status ${name}`;
    if (!latest) {
      if (release.next) return { state: 'unknown', detail: `It was replaced with no status ${name}.` };
      const detail = `${this.reader.host.title} has no status ${name} for it yet.`;
      return { state: unansweredSince === undefined ? 'unknown' : 'running', detail };
    }
    if (latest.state === 'failure') {
      const isFinal = VERDICTS.includes(latest.description) || isLasting(latest) || release.next !== undefined;
      const detail = `${subject} is '${latest.description}' on ${short(latest)}, since ${timeText(latest.time)}.`;
      return { state: isFinal ? 'failed' : 'running', detail };
    }

    const seenUntil = release.next && (await this.firstSighting(name, release.next));
    if (unansweredSince !== undefined && (seenUntil ?? Date.now()) - unansweredSince > SILENCE_MS) {
      const detail = `It had passed, but Flux has posted no ${name} for the commits since ${timeText(unansweredSince)}.`;
      return { state: release.next ? 'unknown' : 'running', detail };
    }
    const failure = posted.findIndex(({ state }) => state === 'failure');
    const first = posted.at(failure < 0 ? -1 : failure - 1) ?? latest;
    const detail = `${subject} is a success since ${timeText(first.time)}, on ${short(first)}.`;
    return { state: 'passed', since: first.time, seenUntil, detail };
  }

  /**
   * A release's results, the latest first, back to its last failure. Flux posts only on the commits that it has fetched,
   * so any commit of the release counts. `unansweredSince` is when it first had a newer commit than all of those.
   */
  private async search(name: string, release: Release): Promise<{ posted: Posted[]; unansweredSince?: number }> {
    const { commits, environment } = release;
    const posted: Posted[] = [];
    let unansweredSince: number | undefined;
    let sampled: string | undefined;
    for (let i = commits.length - 1, silent = 0; silent < MAX_SILENT; i--) {
      const commit = commits[i];
      if (!commit) break;
      const period = periodOf(commit);
      const isAtEitherEnd = i >= commits.length - NEWEST || i < OLDEST;
      if (!isAtEitherEnd && period === sampled) continue;

      const statuses = await this.reader.statusesOf(commit.sha);
      const own = statuses.get(name)?.filter(isResult) ?? [];
      posted.push(...own.map((status) => ({ ...status, commit })));
      if (posted.length === 0) unansweredSince = statuses.get(statusName(environment))?.[0]?.time ?? unansweredSince;
      if (own.some(({ state }) => state === 'failure')) break;
      if (own.length > 0) sampled = period;
      silent = own.length > 0 ? 0 : silent + 1;
    }
    return { posted: posted.sort((a, b) => b.time - a.time || b.id - a.id), unansweredSince };
  }

  /** When Flux first reported on the release that came next. Until then, it would have posted a failure of this one. */
  private async firstSighting(name: string, { commits, environment }: Release): Promise<number | undefined> {
    for (const { sha } of commits.slice(0, OLDEST)) {
      const statuses = await this.reader.statusesOf(sha);
      const times = [name, statusName(environment)].flatMap((one) => statuses.get(one)?.[0]?.time ?? []);
      if (times.length > 0) return Math.min(...times);
    }
    return undefined;
  }
}

/** With a runner, the release's own status says only that it is applied. A deletion shows in the root's. */
function namesFor(release: Release): string[] {
  const stored = release.read();
  if (!stored) return [statusName(release.environment)];
  const { verdict, release: applying } = stored.kustomizations;
  const judges = [...(verdict ? [verdict] : []), ...(isCheckedByFlux(stored.kustomizations) ? [applying] : [])];
  if (judges.length > 0 && judges.every(({ metadata }) => metadata.labels?.[REPORTS_FOR] !== undefined))
    return judges.map(({ metadata }) => statusName(release.environment, metadata.name));
  if (release.next) return [];
  throw new CliError(
    `Flux posts no commit status for this version in ${release.environment ?? 'the app'}.`,
    "Declare 'new CommitStatuses(app, …)' in that environment, and let its charts advance.",
  );
}

/** Flux before 2.8 also posts a success while a Kustomization waits for another, with another description. */
function isResult({ state, description }: CommitStatus): boolean {
  return state === 'success' ? description === SUCCEEDED : state === 'failure' && description !== NO_ARTIFACT;
}

/** A webhook that is down for a moment fails an apply too. */
function isLasting({ time }: Posted): boolean {
  return Date.now() - time >= LASTING_MS;
}

/** Periods are the same for all charts, which so share their requests. */
function periodOf({ time }: Commit): string {
  const [, length] = SAMPLING.find(([age]) => Date.now() - time < age) ?? [];
  return length ? `${length} ${Math.floor(time / length)}` : 'long ago';
}

function short({ commit }: Posted): string {
  return commit.sha.slice(0, 8);
}
