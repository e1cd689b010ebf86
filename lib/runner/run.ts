import { describeRef, jobRef } from '../kube/object-ref';
import { failsInFlux, progressOf } from '../protocol/conditions';
import { ENDED, ledgerRef, signalRef } from '../protocol/conventions';
import type { Ledger } from '../protocol/ledger';
import type { Plan, StepPlan } from '../protocol/plan';
import { CommitWatch } from './core/commit-watch';
import { GateFailed, LockLost, Stopped, Superseded } from './core/endings';
import { hasStatus, Kube } from './core/kube';
import { LedgerStore } from './core/ledger-store';
import { Reporter } from './core/reporter';
import { type Runner, Session } from './core/session';
import type { World } from './core/world';
import { finishRollouts } from './rollouts/finish';
import { closeRolledBack, rollBackRollouts } from './rollouts/repair';
import { refuseRejected, runRollouts } from './rollouts/rollouts';
import { settleJob } from './tasks/job-task';
import { markReleased, runReleaseJob } from './tasks/release-job';
import { runKnativeUpgrade } from './upgrades/knative-upgrade';
import { runUpgrade } from './upgrades/upgrade';

export type Ending =
  { readonly outcome: 'passed' | 'stopped' } | { readonly outcome: 'failed'; readonly reason: string };

/** Carries out a plan. It can be killed anywhere and started again. It rejects only on a bug of its own. */
export async function run(world: World, plan: Plan): Promise<Ending> {
  try {
    const job = await new Kube(world).get(jobRef(plan.namespace, world.job));
    if (!job) return { outcome: 'stopped' };
    const runner: Runner = {
      world,
      plan,
      job,
      reporter: new Reporter(world, job),
      commits: new CommitWatch(world, plan),
      store: new LedgerStore(world, ledgerRef(plan)),
    };
    const ending = await reachVerdict(runner);
    await signal(runner, true);
    return ending;
  } catch (error) {
    if (error instanceof Stopped) return { outcome: 'stopped' };
    throw error;
  }
}

async function reachVerdict(runner: Runner): Promise<Ending> {
  const { world, plan, reporter } = runner;
  for (;;) {
    try {
      await (plan.stage === 'gate' ? awaitTurn(runner) : awaitRelease(runner));
      await holdingLock(runner, plan.stage === 'gate' ? gate : finish);
      const next =
        plan.stage === 'gate' ? 'The gate has passed: Flux applies the release next.' : 'The release is complete.';
      await reporter.event('Passed', next);
      return { outcome: 'passed' };
    } catch (error) {
      if (error instanceof GateFailed) {
        await reporter.event('Failed', error.message, 'Warning');
        return { outcome: 'failed', reason: error.message };
      }
      if (error instanceof LockLost) world.log('Another runner has taken the lock. Starting over from the ledger.');
      else if (!(error instanceof Superseded)) throw error;
    }
  }
}

async function gate(session: Session): Promise<void> {
  // A newer gate may have had its whole turn since the last look, and what it left open is not for this one to repair.
  await session.checkpoint();
  try {
    // Traffic comes back first, since a task of an earlier commit may run on for long.
    await rollBackRollouts(session, 'left open');
    await settleJob(session);
    await closeRolledBack(session);

    refuseRejected(session);
    await runSteps(session);
    await runRollouts(session);
    markReleased(session);
  } catch (error) {
    if (error instanceof Superseded) await yieldToNewerCommit(session);
    else if (error instanceof GateFailed) await abandonRollouts(session);
    throw error;
  }
}

/** No candidate keeps its load behind a failed gate, where nothing would watch it. */
async function abandonRollouts(session: Session): Promise<void> {
  const { rollouts, tasks } = session.ledger;
  const going = Object.keys(rollouts).filter(
    (name) => (rollouts[name]?.open?.phase ?? 'rolling-back') !== 'rolling-back',
  );
  // A failed `stop` task leaves its queue fed, and so the canary must go on draining it.
  if (going.length === 0 || going.some((name) => tasks[`rollout/${name}`]?.failed?.id.startsWith('stop/'))) return;
  session.isRollingBack = true;
  if (await rollBackRollouts(session, 'rejected')) await closeRolledBack(session);
}

async function yieldToNewerCommit(session: Session): Promise<void> {
  session.isRollingBack = true;
  await session.reporter.event(
    'Superseded',
    'A newer commit has replaced this one. Rolling back its canaries, if any.',
  );
  if (await rollBackRollouts(session, 'superseded')) await closeRolledBack(session);
}

async function finish(session: Session): Promise<void> {
  await finishRollouts(session);
  if (session.plan.steps.length > 0) await settleJob(session);
  await runSteps(session);
}

async function runSteps(session: Session): Promise<void> {
  const runStep = (step: StepPlan): Promise<void> => {
    if (step.type === 'job') return runReleaseJob(session, step);
    return step.type === 'upgrade' ? runUpgrade(session, step) : runKnativeUpgrade(session, step);
  };
  for (const step of session.plan.steps) await runStep(step);
}

async function holdingLock(runner: Runner, work: (session: Session) => Promise<void>): Promise<void> {
  const { store } = runner;
  await store.acquire(async () => {
    await idle(runner.world);
    if (!(await runner.commits.isCurrent()) && !hasOpenRollout(runner, await store.peek())) throw new Superseded();
  });
  try {
    await work(new Session(runner));
  } catch (error) {
    // Only to spare the next runner the wait for a stale lock.
    if (!(error instanceof LockLost)) await store.release().catch(() => {});
    throw error;
  }
  await store.release();
}

/** A gate that is not the current one stays: Flux prunes it, or a revert makes it current again. */
async function awaitTurn(runner: Runner): Promise<void> {
  const { world, plan, commits, reporter, store } = runner;
  while (!(await commits.isCurrent())) {
    // An earlier pod of this Job has died before it could roll back, and the newer gate may be blocked for long.
    if (hasOpenRollout(runner, await store.peek())) {
      await holdingLock(runner, async (session) => {
        if (hasOpenRollout(runner, session.ledger) && !(await commits.isCurrent())) await yieldToNewerCommit(session);
      });
    }
    const why = 'names another gate Job: this commit is superseded, or Flux has not applied flux/ for it yet';
    reporter.progress(describeRef(plan.kustomization), why);
    await idle(world);
  }
}

function hasOpenRollout({ job }: Runner, ledger: Ledger | undefined): boolean {
  return Object.values(ledger?.rollouts ?? {}).some(({ open }) => open?.gate === job.metadata.uid);
}

/** It has no deadline and no verdict: Flux shows a workload or a Canary that fails, and either may yet recover. */
async function awaitRelease(runner: Runner): Promise<void> {
  const { world, plan, reporter } = runner;
  const kube = new Kube(world);
  let isMarked: boolean | undefined;
  for (const condition of plan.released) {
    for (;;) {
      const progress = progressOf(condition, await kube.get(condition.target));
      if (plan.watched) {
        // An unmarked Lease would be all that Flux reports, so it is marked for as long as there is a failure to see.
        const watched = await Promise.all(plan.watched.map((ref) => kube.get(ref)));
        const isFailing = progress.state !== 'done' && watched.some((live) => live && failsInFlux(live));
        if (isFailing !== isMarked) await signal(runner, isFailing);
        isMarked = isFailing;
      }
      if (progress.state === 'done') break;
      reporter.progress(describeRef(condition.target), `waiting: ${progress.why}`);
      await idle(world);
    }
  }
}

/** Until it is marked, the Lease beside the Job ends each of Flux's health checks at once, so a running Job holds no worker. */
async function signal({ world, plan }: Runner, isMarked: boolean): Promise<void> {
  const ref = signalRef(plan.namespace, world.job);
  for (;;) {
    try {
      await new Kube(world).patch(ref, { metadata: { annotations: { [ENDED]: isMarked ? 'true' : null } } });
      return;
    } catch (error) {
      // Flux applies it just after the Job.
      if (!hasStatus(error, 404)) throw error;
      await idle(world);
    }
  }
}

async function idle(world: World): Promise<void> {
  await world.sleep(world.pollMs);
  if (world.isStopping()) throw new Stopped();
}
