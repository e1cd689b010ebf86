import { counted } from '../../base/counted';
import { textAt } from '../../base/json';
import type { Progress } from '../../kube/readiness';
import { PROMOTIONS } from '../../protocol/conventions';
import { entryOf, type Ledger, type OpenRollout, type OpenWatch, SKIPPED } from '../../protocol/ledger';
import type { ReleaseJobPlan, StepPlan } from '../../protocol/plan';
import { releaseJobChecksum } from '../../protocol/plan';
import { candidateOf, type Promotion, type RolloutPlan } from '../../protocol/rollout-plan';
import { routerKind } from '../../protocol/routers';
import type { OutputChart } from '../shared/output';
import type { RunnerStatus } from './runner';
import type { PartStatus, State } from './state';

/** What the cluster says of a chart with a runner. */
export interface Standing {
  readonly ledger: Ledger;
  readonly runner: RunnerStatus;
  /** Flux has applied this checkout's release. */
  readonly isApplied: boolean;
}

/** The work of a chart's runner before the release, and after it. */
export function plannedParts(chart: OutputChart, standing: Standing): Record<'before' | 'after', PartStatus[]> {
  const { ledger, runner, isApplied } = standing;
  const afterRelease = runner.whole === 'done' && !isApplied ? 'waiting' : runner.whole;
  const plans = chart.jobs.map(({ plan }) => plan);
  const isRollback = plans.some(({ rollback }) => rollback);
  const ofStep = (step: StepPlan, state: Progress['state']): PartStatus =>
    (isRollback && step.type !== 'job' && keptUpgrade(step, ledger)) ||
    stepStatus(step, ledger, runner.isByHand && state === 'done' ? 'waiting' : state);
  const promotions: Record<string, Promotion> = JSON.parse(
    textAt(chart.gate, 'metadata', 'annotations', PROMOTIONS) ?? '{}',
  );
  return {
    before: plans.flatMap(({ steps, rollouts }) => [
      ...steps.map((step) => ofStep(step, runner.gate)),
      ...rollouts.map((rollout) =>
        isRollback
          ? restoredStatus(rollout, standing)
          : rolloutStatus(rollout, standing, entryOf(promotions, rollout.name)),
      ),
    ]),
    after: plans.flatMap(({ after }) => after.map((step) => ofStep(step, afterRelease))),
  };
}

/** What a chart's ledger says of one step of this checkout's plan. `job` is how far the runner is with such steps. */
export function stepStatus(step: StepPlan, ledger: Ledger, job: Progress['state']): PartStatus {
  if (step.type === 'job') return { name: step.name, kind: 'job', ...jobState(step, ledger, job) };

  const { name, to } = step;
  const record = entryOf(ledger.upgrades, name);
  const version = record?.version;
  const part = (state: State, detail: string): PartStatus => ({ name, kind: 'upgrade', state, detail, version, to });
  const position = `${version === undefined ? 'not installed' : `at ${version}`}, target ${to}`;
  if (record?.state === 'Stable' && version === to) return part('promoted', `at ${version}`);
  if (record?.state === 'Failed' && job === 'failed') return part('failed', `${position}: ${record.reason}`);
  if (record?.state !== 'Upgrading' && record?.state !== 'Downgrading') return part('pending', position);
  const task = ledger.running?.owner === `upgrade/${name}` ? ` (${ledger.running.label})` : '';
  return part('running', `${position}${record.hop ? `, now ${record.hop.direction} to ${record.hop.to}` : ''}${task}`);
}

/** A rollback runs an upgrade only to install it. */
function keptUpgrade({ name, to }: Exclude<StepPlan, ReleaseJobPlan>, ledger: Ledger): PartStatus | undefined {
  const { version, installing } = entryOf(ledger.upgrades, name) ?? {};
  if (version === undefined || installing) return undefined;
  return { name, kind: 'upgrade', state: 'promoted', detail: `stays at ${version} in a rollback`, version, to };
}

function restoredStatus(plan: RolloutPlan, { runner, isApplied }: Standing): PartStatus {
  const state = !isApplied ? 'pending' : runner.whole === 'done' ? 'promoted' : 'running';
  const details = { pending: 'is not restored yet', running: 'is being restored', promoted: 'is restored' };
  return {
    name: plan.name,
    kind: 'rollout',
    state,
    detail: `${details[state]}, with no canary`,
    candidate: candidateOf(plan),
  };
}

function jobState(step: ReleaseJobPlan, ledger: Ledger, job: Progress['state']): Pick<PartStatus, 'state' | 'detail'> {
  const owner = `job/${step.name}`;
  const { done = [], failed } = entryOf(ledger.tasks, owner) ?? {};
  const isOwn = ({ checksum }: { checksum: string }): boolean => checksum === releaseJobChecksum(step);
  if (ledger.running?.owner === owner && isOwn(ledger.running)) {
    return { state: 'running', detail: `since ${ledger.running.since}` };
  }
  const own = done.findLast(isOwn);
  if (own) return { state: 'promoted', detail: own.id === SKIPPED ? 'was skipped by a rollback' : 'has run' };
  if (job === 'done') return { state: 'promoted', detail: 'was not needed' };
  if (failed && job === 'failed') return { state: 'failed', detail: failed.reason };
  return { state: 'pending', detail: 'has not run for this change' };
}

/** Only what the ledger holds on this checkout's candidate counts. */
function rolloutStatus(plan: RolloutPlan, { ledger, runner, isApplied }: Standing, promotion?: Promotion): PartStatus {
  const { name, version } = plan;
  const candidate = candidateOf(plan);
  const part = (state: State, detail: string): PartStatus => ({ name, kind: 'rollout', state, detail, candidate });
  const { open, watch, promoted, rejected = [] } = entryOf(ledger.rollouts, name) ?? {};
  const own = open?.candidate === candidate ? open : undefined;

  if (runner.gate === 'done') {
    const passed = `candidate ${candidate} ${runner.isByHand ? 'was let through by hand' : 'has passed'}`;
    if (isApplied && (runner.whole === 'done' || (promoted === version && !open))) return part('promoted', passed);
    if (isApplied && watch?.version === version && watch.phase === 'watching')
      return { ...part('running', watchDetail(watch, plan)), phase: watch.phase, metrics: watch.readings };
    const detail = `${passed}, and its release is not ${isApplied ? 'healthy' : 'applied'} yet`;
    return { ...(own && canaryPart(name, own, plan)), ...part(own || isApplied ? 'running' : 'pending', detail) };
  }
  const isOverruled = promotion?.full && promotion.candidate === candidate;
  const rejection = isOverruled ? undefined : rejected.find((one) => one.candidate === candidate);
  if (rejection) return part('failed', rejection.reason);
  return own ? canaryPart(name, own, plan) : part('pending', `candidate ${candidate} has not started`);
}

function watchDetail({ rounds, passedRounds, failedRounds, waiting }: OpenWatch, { threshold }: RolloutPlan): string {
  if (rounds === 0) return 'has all load, and waits for the watch of another rollout';
  const notes = [
    `has all load and is watched, ${Math.min(passedRounds, rounds)} of ${rounds} rounds passed`,
    failedRounds > 0 && `failed checks: ${failedRounds}/${threshold}`,
    waiting,
  ];
  return notes.filter(Boolean).join(', ');
}

/** The live canaries that are not of this checkout's `rollouts`, which may have another version or none. */
export function otherCanaries(rollouts: readonly RolloutPlan[], ledger: Ledger): PartStatus[] {
  return Object.entries(ledger.rollouts).flatMap(([name, { open }]) => {
    if (!open || rollouts.some((plan) => plan.name === name && candidateOf(plan) === open.candidate)) return [];
    const part = canaryPart(name, open);
    return { ...part, detail: `candidate ${open.candidate} of another commit: ${part.detail}` };
  });
}

/** The plan of another commit is not known. */
function canaryPart(name: string, open: OpenRollout, plan?: RolloutPlan): PartStatus {
  const { candidate, step, steps, share, pods, readings: metrics, passedRounds, failedRounds, phase, paused } = open;
  const rounds = plan?.steps[step]?.rounds ?? 1;
  const isAnalysing = phase === 'analysing';
  const notes = [
    !(plan && isAnalysing) && phase.replace('-', ' '),
    isAnalysing && `step ${step + 1} of ${steps}`,
    pods && counted(pods, 'pod'),
    plan && isAnalysing && !paused && `${Math.min(passedRounds, rounds)} of ${rounds} rounds passed`,
    failedRounds > 0 && `failed checks: ${failedRounds}${plan ? `/${plan.threshold}` : ''}`,
    open.waiting,
  ];
  const hasShare = plan ? routerKind(plan.router).unit !== 'pods' : !pods;
  return {
    name,
    kind: 'rollout',
    state: paused ? 'paused' : 'running',
    detail: notes.filter(Boolean).join(', '),
    candidate,
    phase,
    step: step + 1,
    steps,
    share: hasShare || share ? share : undefined,
    metrics,
  };
}
