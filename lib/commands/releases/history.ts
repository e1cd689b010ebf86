import { join, posix } from 'node:path';
import { entryIn } from '../../base/maps';
import { LOCK_FILE } from '../../lock/lock';
import { PIPELINE_FILE } from '../../protocol/output-layout';
import { DamagedTree } from '../../synth/stored/parse';
import { chartIn, MAY_BE_STAMP, splitPath, type TreeFolders } from '../../synth/stored/split';
import { contentOf, isRolledBack, type StoredChart } from '../../synth/stored/stored-chart';
import { LISTING } from '../../synth/tree/files';
import { liveFolderOf, type Project } from '../shared/config';
import { GitLog } from './git-log';
import type { Commit, Release } from './release';
import { TreeLog } from './tree-log';

/** A release, and where it is in the history. */
export interface PlacedRelease extends Release {
  /** The position of its last commit. */
  readonly newest: number;
  readonly next?: PlacedRelease;
  /** What it replaced. The first release of all has none. */
  readonly previous: PlacedRelease | undefined;
}

/** The `content` of a chart that cannot be read, as after a bad merge. No version is equal to it. */
export const DAMAGED = 'damaged';

const [, PIPELINE_NAME] = splitPath(PIPELINE_FILE);

/**
 * What the output and `live/` held at each commit of the checkout's first-parent line. A position counts commits back
 * from HEAD, which is 0. An app with no environment has the environment `undefined`.
 */
export class OutputHistory {
  private readonly log: GitLog;
  private readonly head: ReadonlyMap<string, string>;
  private readonly trees = new Map<string, TreeLog>();
  private readonly current = new Map<string, PlacedRelease>();
  private readonly roots: { readonly output: string; readonly live: string; readonly lock: string };

  /** @throws CliError if there is no Git history, or only a part of it */
  constructor(
    readonly project: Project,
    env: NodeJS.ProcessEnv,
  ) {
    const [output, live, lock] = [project.output, liveFolderOf(project), join(project.folder, LOCK_FILE)];
    this.log = new GitLog(project.folder, [output, live, lock], env);
    this.roots = { output: this.log.pathOf(output), live: this.log.pathOf(live), lock: this.log.pathOf(lock) };
    this.head = this.log.filesAtHead();
  }

  commitAt(position: number): Commit | undefined {
    return this.log.commitAt(position);
  }

  /** The position of a commit, if it is on the first-parent line. */
  positionOf(sha: string): number | undefined {
    for (let position = 0, commit = this.commitAt(0); commit; commit = this.commitAt(++position))
      if (commit.sha === sha) return position;
    return undefined;
  }

  /** What synth wrote for an environment. */
  output(environment: string | undefined): TreeLog {
    return this.treeLog(posix.join(this.roots.output, environment ?? ''));
  }

  live(environment: string | undefined): TreeLog {
    return this.treeLog(posix.join(this.roots.live, environment ?? ''));
  }

  isFollowerAt(environment: string | undefined, position: number): boolean {
    return this.output(environment).at(position).get('flux')?.has(PIPELINE_NAME) === true;
  }

  /** The tree that Flux applies at a commit. */
  appliedAt(environment: string | undefined, position: number): TreeFolders {
    return (this.isFollowerAt(environment, position) ? this.live(environment) : this.output(environment)).at(position);
  }

  /** The text of the lock at a commit. */
  lockAt(position: number): string | undefined {
    let id = this.head.get(this.roots.lock);
    for (let i = 0; i < position; i++) {
      const change = this.log.changesAt(i).find(({ path }) => path === this.roots.lock);
      if (change) id = change.before;
    }
    return id && this.log.read([id])(id);
  }

  /** The newest first. The history is read only as far as they are asked for. */
  *releases(environment: string | undefined, chart: string): Iterable<PlacedRelease> {
    let release: PlacedRelease | undefined = this.currentRelease(environment, chart);
    for (; release; release = release.previous) yield release;
  }

  /** The release at HEAD. */
  currentRelease(environment: string | undefined, chart: string): PlacedRelease {
    return entryIn(this.current, `${environment} ${chart}`, () => this.releaseAt(environment, chart, 0));
  }

  private releaseAt(
    environment: string | undefined,
    chart: string,
    newest: number,
    next?: PlacedRelease,
  ): PlacedRelease {
    const { stored, content } = versionIn(this.appliedAt(environment, newest), chart);
    let oldest: number | undefined;
    let commits: Commit[] | undefined;
    let previous: PlacedRelease | undefined;
    const start = (): number => {
      oldest ??= this.startOf(environment, chart, newest);
      return oldest;
    };
    const history = this;
    return {
      environment,
      chart,
      content,
      newest,
      next,
      isRollback: isRolledBack(stored),
      read: () => stored,
      get commits() {
        commits ??= Array.from({ length: start() - newest + 1 }).flatMap((_, i) => history.commitAt(start() - i) ?? []);
        return commits;
      },
      get previous() {
        previous ??= history.commitAt(start() + 1) && history.releaseAt(environment, chart, start() + 1, this);
        return previous;
      },
    };
  }

  /** The commit that brought the version which a chart has at `newest`. It reads files only where it has to. */
  private startOf(environment: string | undefined, chart: string, newest: number): number {
    const { stored, content } = versionIn(this.appliedAt(environment, newest), chart);
    const own = Object.values(stored?.kustomizations ?? {}).flatMap((one) => one?.metadata.name.slice(0, 80) ?? []);
    let isFollower = this.isFollowerAt(environment, newest);
    for (let position = newest; ; position++) {
      if (!this.commitAt(position + 1)) return position;
      const tree = isFollower ? this.live(environment) : this.output(environment);
      const changes = tree.changesAt(position, chart);
      const isSwitch = this.output(environment)
        .changesAt(position, 'flux')
        .some(({ path, before, isDeleted }) => path === PIPELINE_NAME && (isDeleted || !before));
      const isOwn = (path: string): boolean => own.some((name) => path.startsWith(`kustomization.${name}`));
      if (!isSwitch && stored && changes.some(({ path }) => isOwnFile(path))) return position;
      if (!isSwitch && changes.length === 0 && !tree.changesAt(position, 'flux').some(({ path }) => isOwn(path)))
        continue;
      if (versionIn(this.appliedAt(environment, position + 1), chart).content !== content) return position;
      if (isSwitch) isFollower = !isFollower;
    }
  }

  private treeLog(root: string): TreeLog {
    return entryIn(this.trees, root, () => new TreeLog(this.log, root, this.head));
  }
}

/** Stamps and listings also change with the charts around a chart. */
function isOwnFile(path: string): boolean {
  return /^(gate|release)\/[^/]+\.yaml$/.test(path) && !path.endsWith(`/${LISTING}`) && !MAY_BE_STAMP.test(path);
}

/** A chart of a tree from the history, which may be absent or damaged. */
export function versionIn(folders: TreeFolders, chart: string): { stored?: StoredChart; content: string | undefined } {
  try {
    const stored = chartIn(folders, chart);
    return { stored, content: stored && contentOf(stored) };
  } catch (error) {
    if (error instanceof DamagedTree) return { content: DAMAGED };
    throw error;
  }
}
