import type { DoneTask, UpgradeRecord } from './ledger';
import type { TaskPlan, UpgradePlan, VersionPlan } from './plan';

/** One move between versions. Going up runs the tasks of the version reached, and going down those of the one left. */
export interface Hop {
  readonly direction: 'up' | 'down';
  readonly via: VersionPlan;
  readonly to: string;
}

export interface Refusal {
  readonly refusal: string;
}

export function tasksOfHop({ direction, via }: Hop): readonly TaskPlan[] {
  return direction === 'up' ? via.up : (via.down ?? []);
}

export function hopTitle(upgrade: string, { direction, via }: Hop): string {
  return `${upgrade}: ${direction === 'up' ? 'version' : 'down from'} ${via.version}`;
}

/** The fewest hops between two listed versions. With no `from`, the path starts by installing the first. */
export function pathBetween(versions: readonly VersionPlan[], from: string | undefined, to: string): Hop[] | Refusal {
  const positions = new Map(versions.map(({ version }, position) => [version, position]));
  const start = from === undefined ? -1 : positions.get(from);
  const end = positions.get(to);
  if (start === undefined || end === undefined) {
    return { refusal: `Version ${end === undefined ? to : from} is not in 'versions'.` };
  }

  if (end < start) {
    const hops: Hop[] = [];
    for (let position = start; position > end; position--) {
      const [via, below] = [versions[position], versions[position - 1]];
      if (!via?.down || !below) {
        const refusal = `There is no way down from ${from} to ${to}: version ${via?.version} declares no 'down' tasks.`;
        return { refusal: `${refusal} Declare them, or set 'to' back to '${from}'.` };
      }
      hops.push({ direction: 'down', via, to: below.version });
    }
    return hops;
  }

  // For each version, the hops needed to reach it and the version before it. On a tie the nearer one wins.
  const best = new Map([[start, { hops: 0, before: start }]]);
  for (let position = start + 1; position <= end; position++) {
    const oldest = Math.max(start, positions.get(versions[position]?.from ?? '') ?? position - 1);
    for (let before = position - 1; before >= oldest; before--) {
      const hops = (best.get(before)?.hops ?? Infinity) + 1;
      if (hops < (best.get(position)?.hops ?? Infinity)) best.set(position, { hops, before });
    }
  }
  const hops: Hop[] = [];
  for (let position = end; position > start; position = best.get(position)?.before ?? start) {
    const via = versions[position];
    if (via) hops.push({ direction: 'up', via, to: via.version });
  }
  return hops.reverse();
}

/** The hops that take a cluster to the plan's version, starting with what must become of a hop that has begun. */
export function remainingHops(plan: UpgradePlan, record: UpgradeRecord): Hop[] | Refusal {
  const position = (version: string | undefined): number => plan.versions.findIndex((one) => one.version === version);
  const { hop, version } = record;

  if (hop) {
    const via = plan.versions[position(hop.via)];
    const then = (first: Hop): Hop[] | Refusal => {
      const rest = pathBetween(plan.versions, first.to, plan.to);
      return 'refusal' in rest ? rest : [first, ...rest];
    };
    if (via && hop.direction === 'up' && position(plan.to) >= position(hop.via)) {
      const oldest = via.from === undefined ? position(hop.via) - 1 : position(via.from);
      if (oldest <= position(version)) return then({ ...hop, via });
      return {
        refusal:
          `The hop up to ${hop.to} has begun, and would skip version ${plan.versions[oldest]?.version}, which this commit puts before it. ` +
          `Move those tasks into version ${hop.via}, or undo the hop's work by hand and set abandon: '${hop.via}'.`,
      };
    }
    const below = plan.versions[position(hop.via) - 1]?.version;
    if (via?.down && below !== undefined) {
      // A hop up that has only begun is undone to where it started, which after a jump is not the version below.
      return then({ direction: 'down', via, to: hop.direction === 'up' ? (version ?? below) : hop.to });
    }
    return {
      refusal:
        `The hop ${hop.direction} to ${hop.to} has begun, and this commit can neither finish nor undo it. ` +
        `Commit version ${hop.via} ${hop.direction === 'up' ? "with corrected tasks or with 'down' tasks" : "with its 'down' tasks"}, ` +
        `or undo its work by hand and set abandon: '${hop.via}'.`,
    };
  }

  if (version !== undefined && position(version) < 0) {
    const isAhead = plan.to === record.baseline || record.passed.some((passed) => passed.version === plan.to);
    const fix = isAhead
      ? `A revert does not go down by itself: keep ${version} in 'versions' with 'down' tasks, and set to: '${plan.to}'.`
      : `Put ${version} and the versions after it back in 'versions'.`;
    return { refusal: `The cluster is at version ${version}, which this commit does not list. ${fix}` };
  }
  return pathBetween(plan.versions, version, plan.to);
}

/** The finished versions whose tasks are no longer those that ran, and those put in below the cluster's version. */
export function changedVersions(plan: UpgradePlan, record: UpgradeRecord): { via: VersionPlan; inserted: boolean }[] {
  const position = (version: string | undefined): number => plan.versions.findIndex((one) => one.version === version);
  const passed = new Map(record.passed.map((entry) => [entry.version, entry]));
  return plan.versions.slice(position(record.baseline) + 1, position(record.version) + 1).flatMap((via) => {
    const entry = passed.get(via.version);
    const isSame = entry && (entry.checksum === undefined || entry.checksum === via.checksum);
    return isSame ? [] : [{ via, inserted: !entry }];
  });
}

/**
 * The tasks of a begun hop that are still to run. A finished task is known by what it does, so others may be put in
 * around it. One that matches nothing was edited: it is returned, and stands for the task now in its place.
 */
export function pendingTasks(
  tasks: readonly TaskPlan[],
  done: readonly DoneTask[],
): { pending: TaskPlan[]; edited: DoneTask[] } {
  const pending = [...tasks];
  const take = (matches: (task: TaskPlan) => boolean): boolean => {
    const position = pending.findIndex(matches);
    if (position >= 0) pending.splice(position, 1);
    return position >= 0;
  };
  const edited = done.filter(({ checksum }) => !take((task) => task.checksum === checksum));
  for (const { id } of edited) take((task) => task.id === id);
  return { pending, edited };
}
