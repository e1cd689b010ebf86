import type { Json, JsonObject } from '../base/json';
import type { ObjectRef } from '../kube/object-ref';
import type { Ordinals } from '../kube/ordinals';
import type { Grant } from '../kube/rights';
import type { KnativeRelease } from '../systems/knative/releases';
import type { RolloutPlan } from './rollout-plan';

// A plan is what synth tells the runner. The two always ship in one commit, but `plan --base` and `check --base` read
// the plans of older commits. So a change to a released shape needs a new number here, and a step in `read-plan.ts`.
export const PLAN_FORMAT = 2;

/** A state of one object. */
export type Condition = { readonly target: ObjectRef } & (
  | { readonly is: 'ready' }
  /** Ready if it reports that at all, as Flux judges a kind that it does not know. */
  | { readonly is: 'healthy' }
  | { readonly is: 'field'; readonly path: readonly (string | number)[]; readonly equals: Json }
  /** It has rolled out a pod template that carries this version. */
  | { readonly is: 'rolled-out'; readonly version: string }
  /** A Knative Service, whose newest revision Flagger has promoted. */
  | { readonly is: 'promoted'; readonly version: string }
);

/** With a StatefulSet's pods, since every runner gets the right to roll back the canary of an earlier commit. */
export type HealthCondition = Condition & { readonly ordinals?: Ordinals };

interface TaskBase {
  /** Its place among its owner's tasks, such as `pre/0`. */
  readonly id: string;
  /** Covers what the task does, so that an edit after it has run shows. */
  readonly checksum: string;
}

export interface JobTask extends TaskBase {
  readonly type: 'job';
  /** The suspended Job to copy. Its name ends in a hash of its spec. */
  readonly template: string;
  readonly startTimeoutMs: number;
}

export interface PatchTask extends TaskBase {
  readonly type: 'patch';
  readonly target: ObjectRef;
  readonly patch: JsonObject;
  /** The target is in a release that this gate holds, so a cluster may not have it yet. */
  readonly heldBack: boolean;
}

export interface WaitTask extends TaskBase {
  readonly type: 'wait';
  readonly condition: Condition;
  readonly timeoutMs: number;
  readonly heldBack: boolean;
}

export type TaskPlan = JobTask | PatchTask | WaitTask;

interface StepBase {
  /** The construct's name in its chart, under which the ledger keeps it. */
  readonly name: string;
  /** How often a user has asked to try again. */
  readonly retry: number;
}

export interface ReleaseJobPlan extends StepBase {
  readonly type: 'job';
  readonly task: JobTask;
}

export interface VersionPlan {
  readonly version: string;
  /** The oldest version from which this one can be reached in one hop. */
  readonly from?: string;
  readonly up: readonly TaskPlan[];
  /** Absent when there is no way down from this version. */
  readonly down?: readonly TaskPlan[];
  /** Of the tasks in `up`. */
  readonly checksum: string;
  /** The checksum that its author has accepted in place of the one in the ledger. */
  readonly accept?: string;
}

export interface UpgradePlan extends StepBase {
  readonly type: 'upgrade';
  readonly to: string;
  readonly onInstall: 'run' | 'skip';
  readonly baseline?: { readonly version: string; readonly ifExists?: ObjectRef };
  readonly abandon?: string;
  readonly versions: readonly VersionPlan[];
}

export interface KnativeUpgradePlan extends StepBase {
  readonly type: 'knative';
  readonly to: string;
  /** Every minor that a cluster may be at or pass through, oldest first. */
  readonly releases: readonly KnativeRelease[];
  readonly allowDowngrade: boolean;
  readonly operator: ObjectRef;
  /** KnativeServing and KnativeEventing. */
  readonly components: readonly ObjectRef[];
  /** A hash of what the commit sets on the Operator and the components, other than their versions. */
  readonly settings: string;
  readonly timeoutMs: number;
}

export type StepPlan = ReleaseJobPlan | UpgradePlan | KnativeUpgradePlan;

/** A Flagger Canary of the release. */
export interface CanaryPlan {
  readonly canary: ObjectRef;
  /** How long Flagger may take to notice a change. Until then, the Canary's status is about the last release. */
  readonly noticeMs: number;
  /** What shows that this very version is promoted, where the target carries a version. */
  readonly promotion?: Condition;
}

export interface Plan {
  readonly format: typeof PLAN_FORMAT;
  readonly chart: string;
  readonly namespace: string;
  /** The gate's Flux Kustomization, whose annotations say which gate Job is the current one. */
  readonly kustomization: ObjectRef;
  /** The name of the Kustomization that applies the chart's release. */
  readonly release: string;
  /** A hash of the release and of the full promotions. A change of either needs a new runner, and a new verdict. */
  readonly content: string;
  /** The chart's Flagger targets at this commit. If all of these hold, the commit returns to what production runs. */
  readonly released: readonly Condition[];
  /** What must hold once Flux has applied the release. */
  readonly health: readonly HealthCondition[];
  readonly canaries: readonly CanaryPlan[];
  /** What runs before the release, and what runs once it is healthy. */
  readonly steps: readonly StepPlan[];
  readonly after: readonly StepPlan[];
  readonly rollouts: readonly RolloutPlan[];
  /** What it takes to undo a rollout that the last commit may have had on the release's routes. */
  readonly undoRights?: readonly Grant[];
  /** How much of a failed container's log the runner copies. With none, it has no right to read logs. */
  readonly logLines?: number;
  /** Set if Flux substitutes variables in the plan. `optedOut` names the rollouts whose target takes no substitution. */
  readonly variables?: { readonly optedOut: readonly string[] };
  /**
   * Set by `rollouts rollback`, with the commit that first had this version. The runner then starts no canary, and runs
   * the steps only in a cluster that has never had the chart.
   */
  readonly rollback?: { readonly to: string };
}

/** Whether the release is watched. A failure then rolls back all its rollouts, also those with no watch of their own. */
export function hasWatch({ rollouts }: Plan): boolean {
  return rollouts.some(({ watchMs }) => watchMs);
}

/** The steps before the release, and then those after it. */
export function allSteps({ steps, after }: Plan): StepPlan[] {
  return [...steps, ...after];
}

/** The Kustomization that applies the chart's release. */
export function releaseRef({ kustomization, release }: Plan): ObjectRef {
  return { ...kustomization, name: release };
}

/** Every task of a plan. */
export function tasksOf(plan: Plan): TaskPlan[] {
  const ofStep = (step: StepPlan): readonly TaskPlan[] => {
    if (step.type === 'job') return [step.task];
    return step.type === 'upgrade' ? step.versions.flatMap(({ up, down = [] }) => [...up, ...down]) : [];
  };
  return [...allSteps(plan).flatMap(ofStep), ...plan.rollouts.flatMap(({ tasks }) => Object.values(tasks).flat())];
}

/** A task as events and plans name it: `schema: version 2, pre`. */
export function taskLabel(title: string, { id }: TaskPlan): string {
  return `${title}, ${id.replace(/\/0$/, '').replace(/\/(\d+)$/, (_, n) => ` ${Number(n) + 1}`)}`;
}

/** The checksum under which the ledger records a run of a release Job. */
export function releaseJobChecksum({ task, retry }: ReleaseJobPlan): string {
  return retry === 0 ? task.checksum : `${task.checksum}-${retry}`;
}
