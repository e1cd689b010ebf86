import { numberAt, textAt } from '../base/json';
import { describeRef, jobRef } from '../kube/object-ref';
import { ledgerRef } from '../protocol/conventions';
import { emptyLedger } from '../protocol/ledger';
import type { Plan, StepPlan } from '../protocol/plan';
import { awaitRelease } from './await-release';
import { GateFailed, LockLost, Stopped, Superseded } from './core/endings';
import { Gate } from './core/gate';
import { ApiError, Kube } from './core/kube';
import { LedgerStore } from './core/ledger-store';
import { Reporter } from './core/reporter';
import { type Runner, Session } from './core/session';
import type { World } from './core/world';
import { finishRollouts, noteEarlierRelease, noteWatched } from './finish';
import { noteOutcome, notePredecessor } from './outcomes';
import { beginRollback, isUpgrading, skipJobs, statefulSetUnblocker } from './rollback';
import {
  abandonRollouts,
  hasOpenRollout,
  rollBackIfPruned,
  rollBackUnlocked,
  yieldToNewerCommit,
} from './rollouts/abandon';
import { refuseRejected } from './rollouts/rejection';
import { closeRolledBack, rollBackLeftovers, rollBackRollouts } from './rollouts/repair';
import { runRollouts } from './rollouts/rollouts';
import { tellRouters } from './routers';
import { settleJob } from './tasks/job-task';
import { markReleased, runReleaseJob } from './tasks/release-job';
import { runKnativeUpgrade } from './upgrades/knative-upgrade';
import { runUpgrade } from './upgrades/upgrade';
import { closeWatches, prepareWatches } from './watch/records';
import { rollBackRelease } from './watch/roll-back';
import { Watches } from './watch/watches';

export type Ending =
  { readonly outcome: 'passed' | 'stopped' } | { readonly outcome: 'failed'; readonly reason: string };

/** The next pod after this many crashes rolls back and fails. Evictions do not count. */
const MAX_CRASHES = 5;

/** Carries out a plan. It can be killed anywhere and started again. It rejects only on a bug of its own. */
export async function run(world: World, plan: Plan): Promise<Ending> {
  try {
    const job = await new Kube(world).get(jobRef(plan.namespace, world.job));
    if (!job) return { outcome: 'stopped' };
    return await reachVerdict({
      world,
      plan,
      job,
      reporter: new Reporter(world, job),
      gate: new Gate(world, plan, textAt(job, 'metadata', 'uid')),
      store: new LedgerStore(world, ledgerRef(plan)),
    });
  } catch (error) {
    if (error instanceof Stopped) return { outcome: 'stopped' };
    throw error;
  }
}

async function reachVerdict(runner: Runner): Promise<Ending> {
  for (;;) {
    try {
      await awaitTurn(runner);
      return await announce(runner, await attempt(runner));
    } catch (error) {
      if (error instanceof LockLost)
        runner.world.log('Another runner has taken the lock. Starting over from the ledger.');
      else if (!(error instanceof Superseded)) throw error;
    }
  }
}

async function attempt(runner: Runner): Promise<Ending> {
  try {
    await refuseCrashLoop(runner);
    await holdingLock(runner, release);
    return { outcome: 'passed' };
  } catch (error) {
    if (error instanceof GateFailed) return { outcome: 'failed', reason: error.message };
    if (!(error instanceof ApiError)) throw error;
    const next = `Fix that, and delete Job ${runner.world.job} to try again.`;
    return { outcome: 'failed', reason: `The API server refuses a request of the runner: ${error.message}. ${next}` };
  }
}

async function announce({ gate, reporter }: Runner, ending: Ending): Promise<Ending> {
  if (ending.outcome === 'failed') {
    await gate.fail(ending.reason);
    await reporter.event('Failed', ending.reason, 'Warning');
  } else {
    await gate.mark('Succeeded', 'The release is complete.');
    await reporter.event('Succeeded', 'The release is complete.');
  }
  return ending;
}

/** Whatever makes the pods crash may lie in the ledger or in the analysis, so the rollback needs neither. */
async function refuseCrashLoop(runner: Runner): Promise<void> {
  const { job, store, plan, world } = runner;
  const crashes = numberAt(job, 'status', 'failed') ?? 0;
  if (crashes < MAX_CRASHES) return;
  await rollBackUnlocked(runner, (await store.peek().catch(() => undefined)) ?? emptyLedger());
  throw new GateFailed(
    `The runner has crashed ${crashes} times, so it has rolled back its canaries, if any, and stopped. See ` +
      `\`kubectl -n ${plan.namespace} logs -l job-name=${world.job} --tail=20\`, and delete the Job to try again.`,
  );
}

/** One release from start to end. */
async function release(session: Session): Promise<void> {
  // A newer gate may have had its whole turn since the last look, and what it left open is not for this one to repair.
  await session.checkpoint();
  try {
    await notePredecessor(session);
    await rollBackRelease(session);
    if (!session.gate.hasPassed) await passGate(session);
    await finishRelease(session);
    noteOutcome(session);
  } catch (error) {
    if (error instanceof GateFailed || error instanceof ApiError) noteOutcome(session, error.message);
    if (error instanceof Superseded) await yieldToNewerCommit(session, error.message);
    else if (error instanceof GateFailed || error instanceof ApiError) await abandonRollouts(session);
    else if (error instanceof Stopped) await rollBackIfPruned(session);
    throw error;
  }
}

async function passGate(session: Session): Promise<void> {
  const { plan } = session;
  // Traffic comes back first, since a task of an earlier commit may run on for long.
  await rollBackRollouts(session, plan.rollback ? 'rejected' : 'left open');
  await rollBackLeftovers(session);
  if (!plan.rollback || isUpgrading(session)) await settleJob(session);
  await closeRolledBack(session);

  await noteEarlierRelease(session);
  const steps = plan.rollback ? await beginRollback(session) : plan.steps;
  refuseRejected(session);
  await tellRouters(session, 'started');
  await runSteps(session, steps);
  await runRollouts(session);
  await noteEarlierRelease(session);
  await tellRouters(session, 'passed');
  await prepareWatches(session);
  markReleased(session);
  await session.save();

  const text = 'The gate has passed: Flux applies the release next.';
  await session.gate.mark('Passed', text, () => session.store.renew());
  await session.reporter.event('Passed', text);
}

async function finishRelease(session: Session): Promise<void> {
  const { plan } = session;
  const watches = new Watches(session);
  await awaitRelease(session, plan.rollback ? statefulSetUnblocker(session) : () => watches.tick());
  await finishRollouts(session);
  await settleJob(session);
  if (plan.rollback) await skipJobs(session, plan.after, true);
  // The new version has all load whatever becomes of these Jobs, so their failure does not end its watch.
  const failure = await runSteps(session, plan.after).catch((error) => {
    if (error instanceof GateFailed) return error;
    throw error;
  });
  if (failure && watches.isOpen) await session.gate.fail(failure.message);
  await watches.awaitEnd();
  await tellRouters(session, 'completed');
  await noteWatched(session);
  await closeWatches(session);
  if (failure) throw failure;
}

async function runSteps(session: Session, steps: readonly StepPlan[]): Promise<void> {
  const runStep = (step: StepPlan): Promise<void> => {
    if (step.type === 'job') return runReleaseJob(session, step);
    return step.type === 'upgrade' ? runUpgrade(session, step) : runKnativeUpgrade(session, step);
  };
  for (const step of steps) await runStep(step);
}

async function holdingLock(runner: Runner, work: (session: Session) => Promise<void>): Promise<void> {
  const { store } = runner;
  const pause = async (): Promise<void> => {
    await idle(runner.world);
    if (!(await runner.gate.isCurrent()) && !hasOpenRollout(runner, await store.peek())) throw new Superseded();
  };
  await store.acquire(pause).catch(async (error) => {
    // The ledger is gone or damaged. What this process last read of it is still right.
    if (error instanceof GateFailed) await rollBackUnlocked(runner, store.ledger);
    throw error;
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
  const { world, plan, gate, reporter, store } = runner;
  for (let isFirstLook = true; !(await gate.isCurrent()); isFirstLook = false) {
    // An earlier pod of this Job has died before it could roll back, and the newer gate may be blocked for long.
    if (isFirstLook && hasOpenRollout(runner, await store.peek())) {
      await holdingLock(runner, async (session) => {
        if (hasOpenRollout(runner, session.ledger) && !(await gate.isCurrent())) await yieldToNewerCommit(session);
      });
    }
    const why = 'names another gate Job: this commit is superseded, or Flux has not applied flux/ for it yet';
    reporter.progress(describeRef(plan.kustomization), why);
    await idle(world);
  }
}

async function idle(world: World): Promise<void> {
  await world.sleep(world.pollMs);
  if (world.isStopping()) throw new Stopped();
}
