import { formatDuration } from '../base/duration';
import { textAt } from '../base/json';
import { describeRef } from '../kube/object-ref';
import type { Progress } from '../kube/readiness';
import { conditionOf, DONE, waiting } from '../kube/readiness';
import { healthOf, progressOf } from '../protocol/conditions';
import type { CanaryPlan, HealthCondition } from '../protocol/plan';
import { releaseRef } from '../protocol/plan';
import { hasFailedAnalysis, isSettled } from '../systems/flagger/status';
import { GateFailed, Superseded } from './core/endings';
import { ProgressDeadline } from './core/progress-deadline';
import type { Session } from './core/session';
import { noteOutcome } from './outcomes';

/** How long an object may take to turn healthy. Deployments and Jobs have deadlines of their own. */
const HEALTH_TIMEOUT_MS = 600_000;
/** A controller can report a failure for a moment while it creates what an object needs. */
const FAILURE_POLLS = 5;

interface Check {
  readonly subject: string;
  look(): Promise<Progress>;
}

/**
 * Waits until Flux has applied the release, and until that is healthy. A failure is marked on the gate, and the wait
 * goes on, since a workload or a Canary can recover with no commit. `watch` is called at each look at an applied release.
 */
export async function awaitRelease(session: Session, watch: () => Promise<void>): Promise<void> {
  const { plan } = session;
  await awaitAll(session, [applied(session)]);
  const checks = [
    ...plan.health.map((condition) => healthy(session, condition)),
    ...plan.canaries.map((canary) => promoted(session, canary)),
  ];
  await awaitAll(session, checks, watch);
}

async function awaitAll(session: Session, checks: readonly Check[], watch?: () => Promise<void>): Promise<void> {
  const failedPolls = new Map(checks.map((check) => [check, 0]));
  for (;;) {
    await watch?.();
    for (const [check, polls] of failedPolls) {
      const progress = await check.look();
      if (progress.state === 'done') {
        failedPolls.delete(check);
        continue;
      }
      session.reporter.progress(check.subject, `waiting: ${progress.why}`);
      failedPolls.set(check, progress.state === 'failed' ? polls + 1 : 0);
      if (failedPolls.get(check) !== FAILURE_POLLS) continue;
      const text = `${check.subject}: ${progress.why}`;
      noteOutcome(session, text);
      await session.gate.fail(text);
      await session.reporter.event('ReleaseFailed', text, 'Warning');
    }
    if (failedPolls.size === 0) return;
    await session.pause();
  }
}

/** A canary that has passed is no longer judged, so it must not keep its load for long if the release does not come. */
function applied(session: Session): Check {
  const { plan, gate, ledger } = session;
  const subject = describeRef(releaseRef(plan));
  const hasCanary = Object.values(ledger.rollouts).some(({ open }) => open);
  const limit = Math.max(HEALTH_TIMEOUT_MS, ...plan.rollouts.map(({ readyTimeoutMs }) => readyTimeoutMs));
  const deadline = session.elapsed() + limit;
  const look = async (): Promise<Progress> => {
    const progress = await gate.release();
    if (progress.state === 'done' || !hasCanary) return progress;
    const thaw = await gate.thaw();
    if (thaw.state !== 'done') throw new Superseded(`The canary starts again later, since ${thaw.why}.`);
    if (session.elapsed() < deadline) return progress;
    await gate.close();
    const next = `Commit a fix, or delete Job ${session.world.job} to start again.`;
    throw new GateFailed(
      `${subject} was not applied within ${formatDuration(limit)}, so the canary is rolled back: ${progress.why}. ${next}`,
    );
  };
  return { subject, look };
}

function healthy(session: Session, condition: HealthCondition): Check {
  const hasOwnDeadline = ['Deployment', 'Job'].includes(condition.target.kind);
  const deadline = new ProgressDeadline(session, hasOwnDeadline ? Infinity : HEALTH_TIMEOUT_MS);
  const look = async (): Promise<Progress> => {
    const progress = healthOf(condition, await session.kube.get(condition.target));
    if (progress.state !== 'waiting') return progress;
    // A StatefulSet replaces one pod at a time, and each has the whole time.
    if (!deadline.isMissed(condition.ordinals ? progress.why : '')) return progress;
    // Knative's gradual rollout ends by itself.
    if (progress.why.includes('RolloutInProgress')) return progress;
    return { state: 'failed', why: `it is not healthy after ${formatDuration(HEALTH_TIMEOUT_MS)}: ${progress.why}` };
  };
  return { subject: describeRef(condition.target), look };
}

/** A Canary's status does not say which release it is about. It counts once it has changed, or Flagger has had time. */
function promoted(session: Session, { canary, noticeMs, promotion }: CanaryPlan): Check {
  const noticedAt = session.elapsed() + noticeMs;
  let hasProgressed = false;
  const look = async (): Promise<Progress> => {
    const live = await session.kube.get(canary);
    const phase = textAt(live, 'status', 'phase');
    if (!live || !phase) return waiting('Flagger has not seen it yet');
    hasProgressed ||= !isSettled(live) && !hasFailedAnalysis(live);
    const isCurrent = hasProgressed || session.elapsed() >= noticedAt;
    if (isCurrent && hasFailedAnalysis(live)) {
      return { state: 'failed', why: `Flagger has rolled it back (${conditionOf(live, 'Promoted').detail})` };
    }
    if (!isSettled(live)) return waiting(`its phase is ${phase}`);
    if (!promotion) return isCurrent ? DONE : waiting('Flagger may not have noticed the release yet');
    const progress = progressOf(promotion, await session.kube.get(promotion.target));
    return progress.state === 'done' ? DONE : waiting(`${describeRef(promotion.target)}: ${progress.why}`);
  };
  return { subject: describeRef(canary), look };
}
