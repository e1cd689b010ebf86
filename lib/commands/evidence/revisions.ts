import { join, posix } from 'node:path';
import { entryIn } from '../../base/maps';
import { MAY_BE_STAMP } from '../../synth/stored/split';
import type { StoredChart } from '../../synth/stored/stored-chart';
import { LISTING } from '../../synth/tree/files';
import { type OutputHistory, versionIn } from '../releases/history';
import type { Release } from '../releases/release';
import { liveFolderOf } from '../shared/config';
import { changedPaths, commitIn, fetcherOf, type Git, gitIn, type Place } from '../status/checkout';

/** What one of Flux's revisions holds of a chart. */
export interface Located {
  /** The position in the history of that commit, or else of the newest one that it builds on. */
  readonly position: number;
  readonly stored?: StoredChart;
  readonly content?: string;
  /** It is a commit that the checkout lacks, and has changed the chart since that position. */
  readonly isChanged: boolean;
}

/** How far a commit of Flux's may be from the checkout's line of history. */
const MAX_AHEAD = 5000;

/** Finds Flux's revisions in the checkout's history. One that the checkout lacks is fetched, which moves no branch. */
export class Revisions {
  private readonly git: Git;
  private readonly obtain: (commit: string) => boolean;
  private positions?: ReadonlyMap<string, number>;
  private readonly bases = new Map<string, { position?: number }>();
  private readonly changes = new Map<string, { paths?: string[] }>();

  constructor(
    readonly history: OutputHistory,
    private readonly env: NodeJS.ProcessEnv,
  ) {
    this.git = gitIn(history.project.folder, env);
    this.obtain = fetcherOf(this.git);
  }

  /** Gives nothing for a revision that is no commit of this repository. */
  locate(revision: string | undefined, environment: string | undefined, chart: string): Located | undefined {
    const position = this.positionOf(revision);
    if (position === undefined) return undefined;
    const version = versionIn(this.history.appliedAt(environment, position), chart);
    return { position, ...version, isChanged: this.hasChanged(revision, environment, chart) };
  }

  /** Whether a revision is from before a release, is one of its own, or is from after it. */
  placeOf(revision: string | undefined, release: Release): Place {
    const { environment, chart, commits } = release;
    const position = this.positionOf(revision);
    const newest = this.positionOf(commits.at(-1)?.sha) ?? 0;
    if (position === undefined || position >= newest + commits.length) return 'earlier';
    return position < newest || this.hasChanged(revision, environment, chart) ? 'later' : 'current';
  }

  private positionOf(revision: string | undefined): number | undefined {
    const commit = commitIn(revision);
    if (commit === undefined) return undefined;
    this.positions ??= new Map(this.lineFrom(this.history.commitAt(0)?.sha ?? 'HEAD').map((sha, i) => [sha, i]));
    const { positions } = this;
    const baseOf = (): { position?: number } => {
      const line = this.obtain(commit) ? this.lineFrom(commit, `--max-count=${MAX_AHEAD}`) : [];
      return { position: positions.get(line.find((sha) => positions.has(sha)) ?? '') };
    };
    return positions.get(commit) ?? entryIn(this.bases, commit, baseOf).position;
  }

  private lineFrom(commit: string, ...options: string[]): string[] {
    return this.git('rev-list', '--first-parent', ...options, commit, '--')?.split('\n') ?? [];
  }

  private hasChanged(revision: string | undefined, environment: string | undefined, chart: string): boolean {
    const [commit = '', position = 0] = [commitIn(revision), this.positionOf(revision)];
    const { history } = this;
    const base = history.commitAt(position)?.sha;
    if (base === commit) return false;
    const { paths } = entryIn(this.changes, `${commit} ${environment}`, () => {
      const top = history.isFollowerAt(environment, position) ? liveFolderOf(history.project) : history.project.output;
      const inTree = gitIn(join(top, environment ?? ''), this.env);
      return { paths: changedPaths(inTree, `${base}`, commit) };
    });
    const isOwn = (path: string): boolean =>
      MAY_BE_STAMP.test(path)
        ? versionIn(history.appliedAt(environment, position), chart).stored?.files.has(path) === true
        : posix.basename(path) !== LISTING;
    return paths?.some((path) => path.startsWith(`${chart}/`) && isOwn(path.slice(chart.length + 1))) ?? true;
  }
}
