import type { IConstruct } from 'constructs';
import { ensureMap } from '../../lib/base/json';
import { compareText } from '../../lib/base/names';
import { type KubeObject, typeOf } from '../../lib/kube/object';
import { describeRef, refTo } from '../../lib/kube/object-ref';
import { CURRENT_GATE, PROMOTIONS, taskJobRef } from '../../lib/protocol/conventions';
import type { Condition, Plan, Stage } from '../../lib/protocol/plan';
import { PLAN_FORMAT } from '../../lib/protocol/plan';
import { candidateOf, type RolloutPlan } from '../../lib/protocol/rollout-plan';
import { workloadKind } from '../../lib/protocol/workloads';
import { flaggerTargetIn, hiddenBySignal, promotionOf, readinessOf } from '../../lib/synth/gate/released';
import { runnerObjects } from '../../lib/synth/gate/runner-objects';
import { CANARY } from '../../lib/systems/flagger/names';
import type { Entry } from '../core/collect';
import type { SynthFinding } from '../core/synth-error';
import { GateBuilder, type RenderedApp } from './gate-builder';
import { type RunnerOptions, runnerPod } from './runner-options';
import { nameInChart, workOf } from './work';

/** One chart, as far as its gate is concerned. */
export interface GatedChart {
  readonly construct: IConstruct;
  readonly name: string;
  readonly namespace?: string;
  readonly folders: Readonly<Record<'gate' | 'release', Entry[]>>;
  readonly kustomizations: Readonly<Record<'gate' | 'release', KubeObject>>;
  /** Its constructs that have work, in the order in which they were made. */
  readonly workers: readonly IConstruct[];
  readonly hasDependents: boolean;
  /** Whether an object is in a chart that waits for this one, at any remove. */
  isInDependent(object: KubeObject): boolean;
  readonly runner: RunnerOptions;
}

/** A ConfigMap holds 1 MiB. */
const MAX_PLAN_BYTES = 1_000_000;

/** Adds the gate Job and the finish Job to a chart that needs them, and gives the faults found on the way. */
export function buildGate(chart: GatedChart, app: RenderedApp): SynthFinding[] {
  const canaries = chart.folders.release.filter(({ object }) => typeOf(object) === CANARY);
  const namespace = chart.namespace ?? canaries[0]?.object.metadata.namespace;
  if (namespace === undefined || (chart.workers.length === 0 && !(chart.hasDependents && canaries.length > 0)))
    return [];

  const gate = new GateBuilder(app, chart.name, namespace, chart.folders, chart.isInDependent);
  const names = new Set<string>();
  for (const worker of chart.workers) {
    const name = nameInChart(worker);
    if (names.has(name)) {
      const message = `Another construct of this chart is called '${name}' in the ledger too.`;
      gate.report(worker, {
        rule: 'gate/duplicate-name',
        prop: 'id',
        value: worker.node.id,
        message,
        fix: 'Rename one.',
      });
    } else workOf(worker)?.(gate);
    names.add(name);
  }

  const { steps, rollouts } = gate;
  const waitsForFlagger = chart.hasDependents || steps.finish.length > 0;
  const hasReleaseJobs = steps.gate.some(({ type }) => type === 'job');
  const flagger = waitsForFlagger || hasReleaseJobs ? flaggerTargets(gate, canaries, waitsForFlagger) : [];
  const promotions = flagger.map((target) => promotionOf(app.index.use(target), app.index));

  if (steps.gate.length + rollouts.length > 0) {
    // A Knative Service under Flagger does not show which version its primary revision is.
    const showsReturn =
      hasReleaseJobs && promotions.length === canaries.length && promotions.every(({ is }) => is === 'rolled-out');
    const job = addRunner(chart, gate, 'gate', showsReturn ? promotions : [], rollouts);
    announce(chart, gate, job);
  }

  const podRollouts = rollouts.filter(({ workload }) => workloadKind(workload).canaryObjects(workload).length > 0);
  const others = steps.finish.length > 0 ? [...gate.release].filter((object) => !flagger.includes(object)) : [];
  const released: Condition[] = [
    ...podRollouts.map(({ target, version }) => ({ is: 'rolled-out', target, version }) as const),
    ...(waitsForFlagger ? promotions : []),
    ...readinessOf(others, app.index).sort((a, b) => compareText(describeRef(a.target), describeRef(b.target))),
  ];
  if (released.length + steps.finish.length > 0) addRunner(chart, gate, 'finish', released, podRollouts.map(forFinish));
  return gate.findings;
}

function flaggerTargets(gate: GateBuilder, canaries: readonly Entry[], mustSee: boolean): KubeObject[] {
  const targets = canaries.flatMap(({ object, source }) => {
    const target = flaggerTargetIn(object, gate.release, gate.app.index.peek);
    if (!target && mustSee) {
      gate.report(source, {
        rule: 'gate/unseen-canary-target',
        severity: 'warning',
        prop: 'target',
        message:
          "This Canary's target is not in its chart, so what waits for the chart can pass on the last release's status.",
        fix: 'Declare the target in the same chart.',
      });
    }
    return target ?? [];
  });
  return [...new Set(targets)].sort((a, b) => compareText(a.metadata.name, b.metadata.name));
}

function addRunner(
  chart: GatedChart,
  gate: GateBuilder,
  stage: Stage,
  released: readonly Condition[],
  rollouts: readonly RolloutPlan[],
): KubeObject {
  const { construct, kustomizations } = chart;
  const plan: Plan = {
    format: PLAN_FORMAT,
    stage,
    chart: chart.name,
    namespace: gate.namespace,
    kustomization: refTo(kustomizations.gate, gate.app.index),
    release: kustomizations.release.metadata.name,
    released,
    steps: gate.steps[stage],
    rollouts,
    watched: stage === 'finish' ? hiddenBySignal(gate.release, gate.app.index) : undefined,
  };
  const pod = runnerPod(chart.runner, (cause) => {
    const fix = 'See that the parent of each path exists in the Job.';
    gate.report(construct, {
      rule: 'synth/cannot-render',
      prop: 'runner.patches',
      message: `A patch fails: ${cause}`,
      fix,
    });
  });
  const { job, objects } = runnerObjects(plan, pod, stage === 'gate' ? [...gate.credentials.values()] : []);
  for (const object of objects) gate.add(stage === 'gate' ? 'gate' : 'release', object, construct);

  if (Buffer.byteLength(JSON.stringify(plan, null, 2)) > MAX_PLAN_BYTES) {
    const fix = 'Drop versions that every cluster has passed, or split the chart.';
    gate.report(construct, { rule: 'gate/plan-too-large', message: "The chart's plan does not fit a ConfigMap.", fix });
  }
  const ref = taskJobRef(plan);
  if (gate.app.index.get(typeOf(ref), ref.namespace, ref.name)) {
    const message = `The app declares ${describeRef(ref)}, and this chart's runner needs that name.`;
    gate.report(construct, { rule: 'gate/name-taken', message, fix: `Rename that ${ref.kind}.` });
  }
  return job;
}

/** Annotations change no spec and no Job, and Flux applies them even while the gate is blocked. */
function announce(chart: GatedChart, { app, rollouts }: GateBuilder, job: KubeObject): void {
  const annotations = ensureMap(chart.kustomizations.gate, 'metadata', 'annotations');
  annotations[CURRENT_GATE] = job.metadata.name;
  const promotions = rollouts.flatMap((rollout) => {
    const promotion = app.lock.promotions.get(`${chart.name}/${rollout.name}`);
    return promotion?.candidate === candidateOf(rollout) ? [[rollout.name, promotion]] : [];
  });
  if (promotions.length > 0) annotations[PROMOTIONS] = JSON.stringify(Object.fromEntries(promotions));
}

/** The finish Job only has to know what to delete. */
function forFinish(rollout: RolloutPlan): RolloutPlan {
  const tasks = { smoke: [], load: [], start: [], stop: [] };
  return { ...rollout, template: {}, steps: [], metrics: [], hooks: [], tasks };
}
