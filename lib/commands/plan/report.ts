import type { Severity } from '../../base/fault';
import type { Action, FieldChange } from '../../diff/changes';
import { counterpart } from '../../diff/commits';
import { nameOf, type ObjectName } from '../../forecast/consequence';
import { forecast, type Stage } from '../../forecast/forecast';
import { typeOf } from '../../kube/object';
import { runRules } from '../../rules/engine';
import { severityOf } from '../../rules/flux/files';
import { historyRules } from '../../rules/history';
import type { ChangedFile } from '../../sources/changed-files';
import type { Repository } from '../../sources/read-repository';
import type { Cluster } from '../../systems/cluster';
import { type Follows, folderOf, inPipelineOrder } from './environments';
import type { LiveMove, LiveMoves } from './live-moves';
import { isUnder, type Pair, pairsOf, type Side, sideOf } from './sides';
import type { Unseen } from './unseen';
import { type Comparison, unseenBuilds } from './unseen-builds';
import { filesOutside, unseenFiles } from './unseen-files';
import { unseenInputs } from './unseen-inputs';

/** What `rollouts plan` says. It is also the shape of its JSON. */
export interface Report {
  readonly base: string;
  /** The file or folder that was compared, from the working directory. */
  readonly path: string;
  /** Only those that change, each after the environments that it follows. */
  readonly clusters: readonly ClusterPlan[];
  readonly findings: readonly PlanFinding[];
  /** Those that are part of the change come first. */
  readonly unchecked: readonly Unseen[];
  /** The changed manifests that were not read, because they are not under the path. */
  readonly outside: readonly string[];
}

export interface ClusterPlan {
  /** The folder where the cluster, the overlay or the set of files starts, from the path. */
  readonly name: string;
  /** Its name for people, from the working directory. Absent where the working directory has only this one. */
  readonly environment?: string;
  /** The repository has clusters, and none of them applies these files. */
  readonly isUnapplied?: true;
  /** It follows other environments, so these changes come only once they have passed there. */
  readonly isStaged?: true;
  /** For such an environment, what its changes are compared with. Absent if nothing has advanced to it yet. */
  readonly live?: LiveMove['live'];
  /** Its folder in `live/`, if it has one and its changes could only be compared with the base. */
  readonly skippedLive?: string;
  readonly stages: readonly Stage[];
  readonly changes: readonly ObjectChange[];
  /** How many more objects change that synth derives for the runner. */
  readonly derived: number;
}

export interface ObjectChange {
  readonly action: Action;
  readonly object: ObjectName;
  /** Its API group and kind, such as `apps/Deployment`. */
  readonly type: string;
  readonly file?: string;
  readonly fields: readonly FieldChange[];
}

export interface PlanFinding {
  readonly rule: string;
  readonly severity: Severity;
  readonly message: string;
  readonly fix: string;
  readonly file?: string;
  readonly line?: number;
  readonly object?: ObjectName;
}

export interface PlanOptions extends Partial<LiveMoves> {
  /** The name of the base. */
  readonly label: string;
  readonly path: string;
  readonly changedFiles: readonly ChangedFile[];
  readonly cluster: Cluster;
  readonly requestsPerMinute?: number;
  readonly follows?: Follows;
}

/** Compares two readings of a repository, cluster by cluster. */
export function reportOn(now: Repository, base: Repository, options: PlanOptions): Report {
  const { label, path, changedFiles: changed, cluster, requestsPerMinute } = options;
  const sides = [sideOf(now), sideOf(base, now)] as const;
  const known = new Set(sides[1].problems.map(({ rule, file }) => `${rule} ${file}`));
  const findings: PlanFinding[] = now.problems
    .filter((problem) => severityOf(problem) === 'error' && !known.has(`${problem.rule} ${problem.file}`))
    .map(({ object, ...problem }) => ({
      ...problem,
      severity: now.unapplied.has(problem.file) ? 'warning' : 'error',
      object: object && nameOf(object),
    }));

  const pairs = pairsOf(...sides, changed);
  const planned = inPipelineOrder(pairs, options.follows).flatMap((pair): ClusterPlan[] => {
    const { name, view, before, isUnapplied } = pair;
    const context = { ...pair.now, files: view?.files, base: pair.base, cluster };
    for (const { object, field, ...finding } of runRules(context, historyRules)) {
      const source = (counterpart(object, context) ? view : before)?.sourceOf(object, field);
      const severity = isUnapplied && finding.severity === 'error' ? 'warning' : finding.severity;
      findings.push({ ...finding, severity, file: source?.file, line: source?.lineOf(field), object: nameOf(object) });
    }

    const move = moveOf(pair, sides, options);
    const { stages, changes } = forecast(
      move ? { ...move.after, base: move.before, cluster } : context,
      requestsPerMinute,
    );
    if (changes.length === 0) return [];
    const own = changes.flatMap(({ action, object, fields, isMachinery }) => {
      if (isMachinery) return [];
      const isGone = action === 'prune' || action === 'leave';
      const file = move ? move.fileOf(object, isGone) : (isGone ? before : view)?.sourceOf(object).file;
      return { action, object: nameOf(object), type: typeOf(object), file, fields };
    });
    const environment = pairs.length > 1 || path !== '.' ? folderOf(pair, now.top) : undefined;
    const isStaged = (view ?? before)?.isStaged || undefined;
    const derived = changes.length - own.length;
    const live = move ? { live: move.live } : { skippedLive: view && options.liveFolders?.get(view) };
    return [
      { name, environment, isUnapplied: isUnapplied || undefined, isStaged, ...live, stages, changes: own, derived },
    ];
  });
  // An unused overlay often shares its files with a cluster, and then has nothing to add.
  const applied = new Set(planned.flatMap(({ isUnapplied, changes }) => (isUnapplied ? [] : changes.map(placeOf))));
  const clusters = planned.filter(
    ({ isUnapplied, changes }) =>
      !isUnapplied || changes.length === 0 || !changes.every((one) => applied.has(placeOf(one))),
  );

  const comparison: Comparison = {
    sides,
    pairs,
    changed,
    inputs: new Set(sides.flatMap(({ builds }) => builds.flatMap(({ files }) => files))),
    sources: new Set(
      sides.flatMap((side) =>
        side.repository.views.flatMap((view) => view.objects.map((one) => side.fileOf(one, view))),
      ),
    ),
  };
  const unseen = [...unseenBuilds(comparison), ...pairs.flatMap((pair) => unseenInputs(pair, changed))];
  const shown = new Set(clusters.flatMap(({ changes }) => changes.map(({ file }) => file)));
  const all: Unseen[] = [...unseen, ...unseenFiles(comparison, path, unseen, shown), ...now.unchecked];
  const unchecked = distinct(all, (one) => [one.file, one.reason, one.cluster]);
  return {
    base: label,
    path,
    clusters,
    // Clusters that share a file share what is wrong with it.
    findings: distinct(findings, (finding) => finding),
    unchecked: unchecked.sort((a, b) => Number(b.isChanged ?? false) - Number(a.isChanged ?? false)),
    outside: filesOutside(comparison, path),
  };
}

/** Other files can be read as part of a follower's output. `advance` does not move those, and no change is hidden. */
function moveOf(
  { view, before }: Pair,
  sides: readonly Side[],
  { moves, changedFiles }: PlanOptions,
): LiveMove | undefined {
  const move = view && moves?.get(view);
  if (!move) return undefined;
  const others = new Set(changedFiles.flatMap(({ file }) => (isUnder(file, move.root) ? [] : file)));
  const hasOthers = [view, before].some((one, i) =>
    one?.objects.some((object) => others.has(sides[i]?.fileOf(object, one) ?? '')),
  );
  return hasOthers ? undefined : move;
}

function placeOf({ action, file, type, object, fields }: ObjectChange): string {
  return [action, file, type, object.name, ...fields.map(({ field }) => field)].join(' ');
}

/** Whether anything changes, or may. */
export function hasChanges({ clusters, unchecked }: Report): boolean {
  return clusters.length > 0 || unchecked.some(({ isChanged }) => isChanged);
}

function distinct<T>(items: readonly T[], keyOf: (item: T) => unknown): T[] {
  const firsts = new Map<string, T>();
  for (const item of items) if (!firsts.has(JSON.stringify(keyOf(item)))) firsts.set(JSON.stringify(keyOf(item)), item);
  return [...firsts.values()];
}
