import { isDeepStrictEqual } from 'node:util';
import { at, formatPath, listAt, textAt } from '../base/json';
import { exactly, type Timeline } from '../base/timeline';
import { canaryObstacle, formerOwner, keepsPods, rolloutOf } from '../diff/commits';
import { knativeHopsFrom, sameStep } from '../diff/steps';
import { immutableChange } from '../kube/immutable';
import { type KubeObject, typeOf } from '../kube/object';
import type { ObjectRef } from '../kube/object-ref';
import { describeRef } from '../kube/object-ref';
import { STATEFUL_SET } from '../kube/ordinals';
import { scalingOf } from '../kube/scaling';
import { versionOf } from '../protocol/conditions';
import type { StepPlan } from '../protocol/plan';
import {
  allSteps,
  type KnativeUpgradePlan,
  type Plan,
  type ReleaseJobPlan,
  type TaskPlan,
  taskLabel,
  type UpgradePlan,
} from '../protocol/plan';
import type { RolloutPlan } from '../protocol/rollout-plan';
import { rolloutTimeline, sideBySide } from '../protocol/timeline';
import { hopTitle, pathBetween, tasksOfHop } from '../protocol/version-path';
import type { Snapshot } from '../systems/flux/snapshot';
import { type Consequence, listed, nameOf, type PlannedTask, workloadTitle } from './consequence';
import { isRolledBack, newRollback, promotionOf, skipsAnalysis, skipsSteps, withoutPauses } from './decisions';
import { newImages } from './images';

/** What a runner does before the release in a cluster that runs the base, in order. */
export function* runnerEffects(
  plan: Plan,
  base: Snapshot,
  now: Snapshot,
  requestsPerMinute?: number,
): Iterable<Consequence> {
  const earlier = skipsSteps(plan, base) && newRollback(plan, base);
  if (earlier) {
    const text = `rolls the chart ${plan.chart} back to its version of ${earlier.slice(0, 7)}, with no canary, and runs none of its Jobs or upgrades`;
    yield { kind: 'promotes', promotion: 'rollback', text };
  }
  yield* stepEffects(plan, plan.steps, base, now);
  const starting = plan.rollouts.filter((one) => startOf(one, base, now) === 'canary' && !skipsAnalysis(one, now));
  for (const rollout of plan.rollouts) yield* canary(plan, rollout, starting, base, now, requestsPerMinute);
}

export function* stepEffects(
  plan: Plan,
  steps: readonly StepPlan[],
  base: Snapshot,
  now: Snapshot,
): Iterable<Consequence> {
  for (const step of skipsSteps(plan, base) ? [] : steps) {
    if (step.type === 'job') yield* releaseJob(plan, step, base, now);
    else if (step.type === 'upgrade') yield* upgrade(plan, step, base, now);
    else yield* knativeUpgrade(step, base);
  }
}

/** The work that a chart's runner had at the base, and has no longer. */
export function* droppedSteps(earlier: Plan, now: Snapshot): Iterable<Consequence> {
  for (const step of allSteps(earlier)) {
    if (sameStep(earlier, step, now)) continue;
    yield { kind: 'updates', text: `no longer runs the ${step.type === 'job' ? 'Job' : 'upgrade'} ${step.name}` };
  }
  for (const { name, target } of earlier.rollouts) {
    const workload = find(now, target);
    if (!workload || rolloutOf(workload, now)) continue;
    const text = `no longer runs the canary ${name} of ${workloadTitle(workload)}`;
    yield { kind: 'updates', text, object: nameOf(workload) };
  }
}

function find({ index }: Pick<Snapshot, 'index'>, ref: ObjectRef): KubeObject | undefined {
  return index.get(typeOf(ref), ref.namespace, ref.name);
}

function planned(label: string, task: TaskPlan, { namespace }: Plan, now: Snapshot): PlannedTask {
  if (task.type === 'patch') return { label, does: `patches ${describeRef(task.target)}` };
  if (task.type === 'wait') {
    const { condition } = task;
    const what = condition.is === 'field' ? `${formatPath(condition.path)} of ` : '';
    return { label, does: `waits for ${what}${describeRef(condition.target)}` };
  }
  const container = at(
    now.index.get('batch/Job', namespace, task.template),
    'spec',
    'template',
    'spec',
    'containers',
    0,
  );
  const words = [textAt(container, 'image'), ...listAt(container, 'command'), ...listAt(container, 'args')].join(' ');
  return { label, does: `runs ${words.length > 100 ? `${words.slice(0, 99)}…` : words}` };
}

function* releaseJob(plan: Plan, step: ReleaseJobPlan, base: Snapshot, now: Snapshot): Iterable<Consequence> {
  const before = sameStep(plan, step, base);
  if (before?.task.checksum === step.task.checksum && before.retry === step.retry) return;
  const again = before?.task.checksum === step.task.checksum ? ' again' : '';
  const when = plan.steps.includes(step) ? 'before the release' : 'once the release has rolled out';
  yield {
    kind: 'job',
    text: `runs the Job ${step.name}${again}, ${when}`,
    tasks: [planned(step.name, step.task, plan, now)],
  };
}

function* upgrade(plan: Plan, step: UpgradePlan, base: Snapshot, now: Snapshot): Iterable<Consequence> {
  const { name, baseline, to } = step;
  const before = sameStep(plan, step, base);
  const sign = baseline?.ifExists;
  // The gate runs before its own release creates anything.
  const isAdopted = baseline && (!sign || find(base, sign) || !find(now, sign));
  const from = before?.to ?? (isAdopted ? baseline.version : step.onInstall === 'skip' ? to : undefined);
  const proviso = !before && isAdopted && sign && !find(base, sign) ? `, if ${describeRef(sign)} exists` : '';

  const hops = pathBetween(step.versions, from, to);
  if (before && step.abandon === before.to && before.to !== to) {
    yield {
      kind: 'upgrade',
      text: `abandons the hop of ${name} to ${before.to} where it is unfinished, and goes to ${to}`,
    };
  } else if ('refusal' in hops) yield { kind: 'refused', text: `fails at ${name}: ${hops.refusal}` };
  else if (hops.length > 0) {
    const tasks = hops.flatMap((hop) =>
      tasksOfHop(hop).map((task) => planned(taskLabel(hopTitle(name, hop), task), task, plan, now)),
    );
    const way = [from ?? 'nothing', ...hops.map((hop) => hop.to)].join(' → ');
    yield { kind: 'upgrade', text: `walks ${name} ${hops[0]?.direction}: ${way}${proviso}`, tasks };
  } else if (!before)
    yield { kind: 'upgrade', text: `takes ${name} to be at version ${to}, and runs nothing${proviso}` };
  else if (before.retry !== step.retry)
    yield { kind: 'upgrade', text: `tries the failed task of ${name} again, and goes on to ${to}` };
}

function* knativeUpgrade(step: KnativeUpgradePlan, base: Snapshot): Iterable<Consequence> {
  const hops = knativeHopsFrom(base, step);
  if ('refusal' in hops) yield { kind: 'refused', text: `fails at ${step.name}: ${hops.refusal}` };
  if ('refusal' in hops || !hops[0]) return;

  const components = step.components.filter((ref) => find(base, ref)).map(({ kind }) => kind);
  const tasks = hops.map(({ direction, release }) => {
    const operator = `the Operator to ${release.operator}`;
    const order = direction === 'up' ? [operator, ...components] : [...components, operator];
    return {
      label: `${step.name}: version ${release.version}`,
      does: `moves ${order.join(', then ')}; needs Kubernetes ${release.kubernetes}`,
    };
  });
  const way = [hops[0].from, ...hops.map(({ release }) => release.version)].join(' → ');
  yield { kind: 'upgrade', text: `walks Knative ${hops[0].direction}: ${way}`, tasks };
}

/** What the runner decides when it looks at a rollout's target. */
export function startOf(rollout: RolloutPlan, base: Snapshot, now: Snapshot): 'canary' | 'refusal' | undefined {
  const [before, target] = [find(base, rollout.target), find(now, rollout.target)];
  if (!before || !target || isRolledBack(rollout, now)) return undefined;
  // A retry follows a rejection, so the cluster is still on a version before the base's.
  if (versionOf(before) === rollout.version)
    return rollout.retry > (rolloutOf(before, base)?.retry ?? rollout.retry) ? 'canary' : undefined;
  if (formerOwner(target, base, now)) return keepsPods(before, target, base, now) ? undefined : 'refusal';
  if (versionOf(before) === undefined && keepsPods(before, target, base, now)) return undefined;
  return statefulRefusal(before, target, base, now) ? 'refusal' : 'canary';
}

function statefulRefusal(before: KubeObject, target: KubeObject, base: Snapshot, now: Snapshot): string | undefined {
  const change = typeOf(target) === STATEFUL_SET && immutableChange(before, target);
  const why = change ? `${change.label} cannot change` : canaryObstacle(before, target, base, now)?.why;
  return why && `can have no canary: ${why}`;
}

function* canary(
  plan: Plan,
  rollout: RolloutPlan,
  starting: readonly RolloutPlan[],
  base: Snapshot,
  now: Snapshot,
  requestsPerMinute?: number,
): Iterable<Consequence> {
  const { name, tasks } = rollout;
  const [before, target] = [find(base, rollout.target), find(now, rollout.target)];
  if (!before || !target) return;
  const [object, what] = [nameOf(target), workloadTitle(target)];

  if (starting.includes(rollout)) {
    const others = starting.filter((other) => other !== rollout).map((other) => other.name);
    const beside = others.length > 0 ? `; it passes or rolls back together with ${listed(others)}` : '';
    const again = versionOf(before) === rollout.version ? ' again, where it was rejected' : newImages(before, target);
    yield {
      kind: 'canary',
      text: `starts the canary ${name} of ${what}${again}${beside}`,
      object,
      tasks: [...tasks.smoke, ...tasks.start, ...tasks.load, ...tasks.stop].map((task) =>
        planned(taskLabel(name, task), task, plan, now),
      ),
      timeline: sideBySide(
        withoutPauses(timelineOf(rollout, base, requestsPerMinute), promotionOf(rollout, now)?.steps),
        starting.map((one) => timelineOf(one, base)),
      ),
    };
    return;
  }
  if (startOf(rollout, base, now) === 'refusal') {
    const why = statefulRefusal(before, target, base, now) ?? 'still belongs to another Kustomization';
    yield { kind: 'refused', text: `fails at ${name}: ${what} ${why}`, object };
    return;
  }

  const [promotion, earlier] = [now, base].map((commit) => promotionOf(rollout, commit));
  if (promotion?.full && startOf(rollout, base, now) === 'canary') {
    const text = `promotes ${what}${newImages(before, target)} in full, and skips every step, metric and test of the canary ${name}`;
    yield { kind: 'promotes', promotion: 'full', text, object };
    return;
  }
  if (promotion?.full && !earlier?.full) {
    const text = `promotes ${what} in full, even if it was rejected: skips the remaining analysis of the canary ${name}`;
    yield { kind: 'promotes', promotion: 'full', text, object };
  } else if (!promotion?.full && (promotion?.steps ?? 0) > (earlier?.steps ?? 0)) {
    yield { kind: 'promotes', promotion: 'pause', text: `releases a pause of the canary ${name} of ${what}`, object };
  } else if (earlier && !isDeepStrictEqual(promotion, earlier)) {
    yield {
      kind: 'updates',
      text: `withdraws a promotion of the canary ${name} of ${what}, if it is still in progress`,
      object,
    };
  }
  const old = rolloutOf(before, base);
  const changed = SETTINGS.filter((key) => old && !isDeepStrictEqual(old[key], rollout[key]));
  if (changed.length > 0) {
    yield {
      kind: 'updates',
      text: `changes the ${listed(changed.map((key) => key.replace(/Ms$/, '')))} of the rollout ${name}, and starts no canary`,
      object,
    };
  }
}

/** The release is held, so the stable pods are as many as the base has. */
function timelineOf(rollout: RolloutPlan, base: Snapshot, requestsPerMinute?: number): Timeline {
  const stable = find(base, rollout.target);
  return rolloutTimeline(rollout, stable ? scalingOf(stable, base.index) : exactly(0), requestsPerMinute);
}

const SETTINGS = [
  'steps',
  'intervalMs',
  'threshold',
  'readyTimeoutMs',
  'allowedRestarts',
  'watchMs',
  'metrics',
  'hooks',
  'tasks',
] as const;
