import type { IConstruct } from 'constructs';
import { mapAt, textAt } from '../../lib/base/json';
import { compareText, HASH_SUFFIX, withSuffix } from '../../lib/base/names';
import { describe, type KubeObject, typeOf } from '../../lib/kube/object';
import { describeRef, refTo } from '../../lib/kube/object-ref';
import { runnerAccount, taskJobRef } from '../../lib/protocol/conventions';
import type { CanaryPlan, Condition, Plan } from '../../lib/protocol/plan';
import { PLAN_FORMAT } from '../../lib/protocol/plan';
import { variablesIn } from '../../lib/protocol/variables';
import { AZURE_CLIENT_ID, lacksAzureClient } from '../../lib/synth/gate/cloud-identity';
import { allowSubstitution } from '../../lib/synth/gate/config';
import { announceRunner, planContent, promotionsFor } from '../../lib/synth/gate/promotions';
import { flaggerTargetIn, healthConditions, noticeMsOf, promotionOf } from '../../lib/synth/gate/released';
import { routedRights } from '../../lib/synth/gate/routed';
import type { RunnerObjects } from '../../lib/synth/gate/runner-objects';
import { runnerObjects } from '../../lib/synth/gate/runner-objects';
import { CANARY } from '../../lib/systems/flagger/names';
import { optsOut, substitutes } from '../../lib/systems/flux/variables';
import { GATE_MINOR, isTooOldForRunner } from '../../lib/systems/flux/version';
import type { Entry } from '../core/collect';
import type { SynthFinding } from '../core/synth-error';
import { checkVariables } from './check-variables';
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
  /** Flux posts its result as a commit status. */
  readonly isReported: boolean;
  /** Whether an object is in a chart that waits for this one, at any remove. */
  isInDependent(object: KubeObject): boolean;
  readonly runner: RunnerOptions;
}

const DEFAULT_LOG_LINES = 20;

/** A ConfigMap holds 1 MiB. */
const MAX_PLAN_BYTES = 1_000_000;

/** A chart's gate, with all its work declared. Its runner is made later, once the release's hash is known. */
export interface GateDraft {
  readonly findings: readonly SynthFinding[];
  /** Adds the runner to the gate's folder. Gives nothing if the chart cannot have one. */
  addRunner(releaseHash: string): RunnerObjects | undefined;
}

/** Collects the work of a chart that needs a runner. */
export function draftGate(chart: GatedChart, app: RenderedApp): GateDraft | undefined {
  const canaries = chart.folders.release.filter(({ object }) => typeOf(object) === CANARY);
  const namespace = chart.namespace ?? canaries[0]?.object.metadata.namespace;
  if (
    namespace === undefined ||
    (chart.workers.length === 0 && !((chart.hasDependents || chart.isReported) && canaries.length > 0))
  )
    return undefined;

  const gate = new GateBuilder(
    app,
    chart.name,
    namespace,
    chart.folders,
    chart.isInDependent,
    substitutes(chart.kustomizations.gate),
  );
  if (isTooOldForRunner(app.cluster)) {
    const message = `Waiting for a Canary needs Flux 2.${GATE_MINOR} or later, so the charts that depend on this one would not wait for its promotion.`;
    gate.report(chart.construct, { rule: 'gate/unavailable', message, fix: 'Upgrade Flux, or remove the dependency.' });
    return { findings: gate.findings, addRunner: () => undefined };
  }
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

  const watched = watchedRelease(gate, canaries, chart.hasDependents);
  return { findings: gate.findings, addRunner: (releaseHash) => addRunner(chart, gate, watched, releaseHash) };
}

type Watched = Pick<Plan, 'released' | 'health' | 'canaries'>;

/** What the runner waits for once Flux has applied the release. */
function watchedRelease(gate: GateBuilder, entries: readonly Entry[], hasDependents: boolean): Watched {
  const { index } = gate.app;
  const isAwaited = hasDependents || gate.after.length > 0;
  const hasReleaseJobs = gate.steps.some(({ type }) => type === 'job');
  const targets = new Map<KubeObject, Condition | undefined>();

  const canaries = entries.map(({ object, source }): CanaryPlan => {
    const target = flaggerTargetIn(object, gate.release, index.peek);
    // A version on the target starts an analysis when it is first added, so it is added only where it decides something.
    if (target && !targets.has(target)) {
      targets.set(target, isAwaited || hasReleaseJobs ? promotionOf(index.use(target), index) : undefined);
    }
    if (!target && isAwaited) {
      gate.report(source, {
        rule: 'gate/unseen-canary-target',
        severity: 'warning',
        prop: 'target',
        message:
          "This Canary's target is not in its chart, so what waits for the chart can pass on the last release's status.",
        fix: 'Declare the target in the same chart.',
      });
    }
    return {
      canary: refTo(object, index),
      noticeMs: noticeMsOf(object),
      promotion: target && targets.get(target),
    };
  });
  canaries.sort((a, b) => compareText(describeRef(a.canary), describeRef(b.canary)));

  // A Knative Service under Flagger does not show which version its primary revision is.
  const promotions = canaries.flatMap(({ promotion }) => (promotion?.is === 'rolled-out' ? promotion : []));
  const released = hasReleaseJobs && promotions.length === canaries.length ? promotions : [];
  // Flagger scales a target to zero, and judges it.
  const others = [...gate.release].filter((object) => !targets.has(object));
  return { released, canaries, health: healthConditions(others, index) };
}

function addRunner(chart: GatedChart, gate: GateBuilder, watched: Watched, releaseHash: string): RunnerObjects {
  const { construct, kustomizations } = chart;
  const { steps, after, rollouts } = gate;
  const promotions = promotionsFor({ chart: chart.name, rollouts }, gate.app.lock);
  const undoRights = routedRights(gate.release, gate.namespace, gate.app.index);
  const written: Plan = {
    format: PLAN_FORMAT,
    chart: chart.name,
    namespace: gate.namespace,
    kustomization: refTo(kustomizations.gate, gate.app.index),
    release: kustomizations.release.metadata.name,
    content: planContent(releaseHash, promotions),
    ...watched,
    steps,
    after,
    rollouts,
    undoRights: undoRights.length > 0 ? undoRights : undefined,
    logLines: chart.runner.logLines ?? DEFAULT_LOG_LINES,
  };
  const plan = gate.substitutes ? withSubstitution(written, gate) : written;
  const pod = runnerPod(chart.runner, (cause) => {
    const fix = 'See that the parent of each path exists in the Job.';
    gate.report(construct, {
      rule: 'synth/cannot-render',
      prop: 'runner.patches',
      message: `A patch fails: ${cause}`,
      fix,
    });
  });
  gate.useConfigCopies({ containers: [{ env: [...pod.env] }] }, construct);
  if (lacksAzureClient(plan, pod.accountAnnotations, pod.env)) {
    gate.report(construct, {
      rule: 'gate/no-cloud-identity',
      severity: 'warning',
      prop: 'runner.serviceAccountAnnotations',
      message: 'The runner signs in to Azure, and nothing says as which identity, so every round would fail.',
      fix: `Set '${AZURE_CLIENT_ID}' here.`,
    });
  }
  const runner = runnerObjects(plan, pod, [...gate.credentials.values()]);
  if (gate.substitutes) allowSubstitution(runner.job);
  checkNames(gate, plan, construct);
  const planFile = runner.objects.find(({ kind }) => kind === 'ConfigMap');
  checkVariables(gate, plan, textAt(planFile, 'data', 'plan.json') ?? '', construct);
  for (const object of [runner.script, ...runner.objects]) gate.add(object, construct);

  if (Buffer.byteLength(Object.values(mapAt(planFile, 'data') ?? {}).join('')) > MAX_PLAN_BYTES) {
    const fix = 'Drop versions that every cluster has passed, or split the chart.';
    gate.report(construct, { rule: 'gate/plan-too-large', message: "The chart's plan does not fit a ConfigMap.", fix });
  }

  announceRunner(kustomizations.gate, runner.job, promotions);
  return runner;
}

/** A canary is substituted exactly when its target is. A plan with no variables stays as it is. */
function withSubstitution(plan: Plan, { app }: GateBuilder): Plan {
  const optedOut = plan.rollouts.flatMap(({ name, target }) => {
    const object = app.index.peek.get(typeOf(target), target.namespace, target.name);
    return object && optsOut(object) ? name : [];
  });
  const substituted = { ...plan, variables: { optedOut } };
  return variablesIn(substituted).length > 0 ? substituted : plan;
}

function checkNames(gate: GateBuilder, plan: Plan, chart: IConstruct): void {
  const task = taskJobRef(plan);
  // Flux would take such a Job for the runner, and wait for its mark.
  const isRunnerName = (name: string): boolean =>
    HASH_SUFFIX.test(name) && name === withSuffix(runnerAccount(plan.chart), name.slice(-10));
  const taken = [
    gate.app.index.get(typeOf(task), task.namespace, task.name),
    ...gate.folders.gate.flatMap(({ object }) =>
      object.kind === 'Job' && isRunnerName(object.metadata.name) ? object : [],
    ),
  ];
  for (const job of taken) {
    if (!job) continue;
    const message = `The app declares ${describe(job)}, and this chart's runner needs that name.`;
    gate.report(chart, { rule: 'gate/name-taken', message, fix: 'Rename that Job.' });
  }
}
