import type { JsonObject } from '../base/json';
import type { KubeObject } from '../kube/object';
import type { ObjectRef } from '../kube/object-ref';
import type { JobTask, TaskPlan } from './plan';

export interface RolloutStep {
  /** A percentage of the traffic, or for a worker a number of pods. */
  readonly size: number;
  /** How many rounds must pass. */
  readonly rounds: number;
  /** The rollout then stays here until it is promoted. */
  readonly pause: boolean;
}

export interface Bounds {
  readonly min?: number;
  readonly max?: number;
}

export interface MetricPlan extends Bounds {
  readonly name: string;
  /** PromQL in which the runner fills in `{{ target }}`, `{{ pods }}` and `{{ revision }}`. */
  readonly query: string;
  readonly unit: '%' | 'ms' | '';
  /** Bounds as multiples of what the same query gives for the stable version. */
  readonly ofStable?: Bounds;
  readonly noData: 'fail' | 'wait' | 'pass';
  readonly prometheus: PrometheusPlan;
}

/** Credentials are the names of files in the runner's folder of secrets. */
export interface PrometheusPlan {
  readonly address: string;
  readonly headers?: Readonly<Record<string, string>>;
  /** With `.token`, or `.username` and `.password`, added. */
  readonly secret?: string;
  readonly ca?: string;
  readonly skipTlsVerify?: boolean;
}

export type HookType =
  | 'confirm-rollout'
  | 'pre-rollout'
  | 'rollout'
  | 'confirm-traffic-increase'
  | 'confirm-promotion'
  | 'post-rollout'
  | 'rollback'
  | 'event';

export interface HookPlan {
  readonly name: string;
  readonly type: HookType;
  readonly url: string;
  readonly timeoutMs: number;
  readonly retries: number;
  readonly metadata?: Readonly<Record<string, string>>;
  readonly skipTlsVerify?: boolean;
}

export interface RolloutBase {
  readonly name: string;
  readonly retry: number;
  /** A hash of the target's pod template and its config. It also stands in that template. */
  readonly version: string;
  readonly target: ObjectRef;
  /** The target's pod template as the release has it, to recognise a target that ran before it had a rollout. */
  readonly template: JsonObject;
  readonly steps: readonly RolloutStep[];
  readonly intervalMs: number;
  readonly threshold: number;
  readonly readyTimeoutMs: number;
  readonly metrics: readonly MetricPlan[];
  readonly hooks: readonly HookPlan[];
  readonly tasks: {
    /** Once the canary is ready, before it gets traffic. */
    readonly smoke: readonly TaskPlan[];
    /** Beside the analysis. */
    readonly load: readonly JobTask[];
    /** Before the first round, and after the last however it ends. */
    readonly start: readonly TaskPlan[];
    readonly stop: readonly TaskPlan[];
  };
}

export interface KnativeRolloutPlan extends RolloutBase {
  readonly type: 'knative';
  /** The release's Service, on copies of its config. */
  readonly candidate: KubeObject;
  /** A front end sends users to the tag `candidate`, so between rollouts that tag must lead to the stable revision. */
  readonly keepCandidateTag: boolean;
}

export interface PodRolloutPlan extends RolloutBase {
  readonly type: 'replica' | 'worker';
  /** The canary Deployment, with no `replicas`. */
  readonly canary: KubeObject;
  /** The same pods outside of the Service, for tests before traffic. */
  readonly preview?: KubeObject;
  /** A Service that reaches the canary and preview pods alone. */
  readonly canaryService?: KubeObject;
  /** The most canary pods of a replica rollout, or the most pods in all of a worker. */
  readonly cap?: number;
  /** A worker gives up a stable pod for each canary pod. */
  readonly replaceStable: boolean;
  /** The release states no `replicas`, which leaves them to an autoscaler. */
  readonly autoscaled: boolean;
}

export type RolloutPlan = KnativeRolloutPlan | PodRolloutPlan;

/** What a user has allowed one candidate. */
export interface Promotion {
  readonly candidate: string;
  /** How many of its pauses are released. */
  readonly steps?: number;
  /** Skip all remaining analysis. */
  readonly full?: boolean;
}

/** What verdicts and promotions are tied to: neither the plan nor the runner is part of it. */
export function candidateOf({ version, retry }: Pick<RolloutPlan, 'version' | 'retry'>): string {
  return retry === 0 ? version : `${version}-${retry}`;
}
