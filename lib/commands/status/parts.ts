import { counted } from '../../base/counted';
import type { Progress } from '../../kube/readiness';
import { entryOf, type Ledger } from '../../protocol/ledger';
import type { ReleaseJobPlan, StepPlan } from '../../protocol/plan';
import { releaseJobChecksum } from '../../protocol/plan';
import { candidateOf, type RolloutPlan } from '../../protocol/rollout-plan';
import { routerKind } from '../../protocol/routers';
import type { PartStatus, State } from './state';

/** What a chart's ledger says of one step of this checkout's plan. `job` is how far the Job that runs it is. */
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

function jobState(step: ReleaseJobPlan, ledger: Ledger, job: Progress['state']): Pick<PartStatus, 'state' | 'detail'> {
  const owner = `job/${step.name}`;
  const { done = [], failed } = entryOf(ledger.tasks, owner) ?? {};
  const isOwn = ({ checksum }: { checksum: string }): boolean => checksum === releaseJobChecksum(step);
  if (ledger.running?.owner === owner && isOwn(ledger.running)) {
    return { state: 'running', detail: `since ${ledger.running.since}` };
  }
  if (done.some(isOwn)) return { state: 'promoted', detail: 'has run' };
  if (job === 'done') return { state: 'promoted', detail: 'was not needed' };
  if (failed && job === 'failed') return { state: 'failed', detail: failed.reason };
  return { state: 'pending', detail: 'has not run for this change' };
}

/** Only what the ledger holds on this checkout's candidate counts. */
export function rolloutStatus(plan: RolloutPlan, ledger: Ledger, job: Progress['state']): PartStatus {
  const part = (state: State, detail: string): PartStatus => ({ name: plan.name, kind: 'rollout', state, detail });
  const candidate = candidateOf(plan);
  const { open, rejected = [] } = entryOf(ledger.rollouts, plan.name) ?? {};
  const rejection = rejected.find((one) => one.candidate === candidate);
  if (job === 'done') return part('promoted', `candidate ${candidate} has passed`);
  if (rejection) return part('failed', rejection.reason);
  if (open?.candidate !== candidate) return part('pending', `candidate ${candidate} has not started`);

  const { step, steps, share, pods, readings: metrics, passedRounds, failedRounds, phase, waiting } = open;
  const rounds = plan.steps[step]?.rounds ?? 1;
  const notes = [
    phase === 'analysing' ? `step ${step + 1} of ${steps}` : phase.replace('-', ' '),
    pods && counted(pods, 'pod'),
    phase === 'analysing' && !open.paused && `${Math.min(passedRounds, rounds)} of ${rounds} rounds passed`,
    failedRounds > 0 && `failed checks: ${failedRounds}/${plan.threshold}`,
    waiting,
  ];
  const status = part(open.paused ? 'paused' : 'running', notes.filter(Boolean).join(', '));
  return {
    ...status,
    step: step + 1,
    steps,
    share: routerKind(plan.router).unit === 'pods' && !share ? undefined : share,
    metrics,
  };
}
