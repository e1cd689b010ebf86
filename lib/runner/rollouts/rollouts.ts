import type { KubeObject } from '../../kube/object';
import { configMapRef, describeRef } from '../../kube/object-ref';
import { DONE, waiting } from '../../kube/readiness';
import { type OpenRollout, recordOf, remember } from '../../protocol/ledger';
import type { RolloutPlan } from '../../protocol/rollout-plan';
import { hasSameData, runsTemplate } from '../../protocol/same-pods';
import { FLUX_OWNER, FLUX_OWNER_NAMESPACE } from '../../systems/flux/names';
import { GateFailed } from '../core/endings';
import type { Session } from '../core/session';
import { Analysis } from './analysis';
import { Canary } from './canary';
import { returnLoad, rollStable } from './hand-over';
import { notify } from './hooks';
import { stopLoad } from './load';
import { stopFeeding } from './phase-tasks';
import { failWithRejection, noteRejection } from './rejection';
import { closeRolledBack, rollBackRollouts } from './repair';

/** Takes a chart's candidates through their steps side by side. They all pass, or all are rolled back. */
export async function runRollouts(session: Session): Promise<void> {
  const { plan } = session;
  const needed: { rollout: RolloutPlan; canary: Canary }[] = [];
  for (const rollout of plan.rollouts) {
    const canary = new Canary(session, rollout);
    const { open } = recordOf(session.ledger, rollout.name);
    const live = await session.kube.get(rollout.target);
    if (live) await canary.workload.prepare?.(live);
    if (open?.phase === 'passed') await keepPassed(session, rollout, canary, open);
    else if (open || (await needsCanary(session, rollout, canary, live))) needed.push({ rollout, canary });
  }

  if (needed.some(({ rollout }) => !recordOf(session.ledger, rollout.name).open)) await session.awaitThaw();
  const analyses: Analysis[] = [];
  for (const { rollout, canary } of needed) {
    const open = recordOf(session.ledger, rollout.name).open ?? (await begin(session, rollout, canary));
    if (open) analyses.push(new Analysis(session, rollout, canary, open));
  }

  for (const analysis of analyses) await rejectOn(session, analysis, await analysis.start());
  for (;;) {
    for (const analysis of analyses) await rejectOn(session, analysis, await analysis.tick());
    if (analyses.every((analysis) => analysis.hasPassed) && (await canRelease(session, analyses))) break;
    await session.pause();
  }
  if (analyses.length > 0) await pass(session, analyses);
  await handOver(session);
}

async function handOver(session: Session): Promise<void> {
  const passed = session.plan.rollouts.flatMap((rollout) => {
    const { open } = recordOf(session.ledger, rollout.name);
    return open ? { canary: new Canary(session, rollout), open } : [];
  });
  for (const { canary, open } of passed) await rejectOn(session, canary, await rollStable(session, canary, open));
  for (const { canary, open } of passed) await returnLoad(session, canary, open);
}

/** While Flux would not apply the release, the rounds go on: a canary that has passed is judged by nobody. */
async function canRelease({ gate, reporter }: Session, analyses: readonly Analysis[]): Promise<boolean> {
  if (analyses.length === 0) return true;
  const progress = gate.isBlocked ? waiting('a dependency is not ready') : await gate.thaw();
  if (progress.state !== 'done') reporter.progress('the release', `waiting: ${progress.why}`);
  return progress.state === 'done';
}

/** Canary pods can go with the gate Job that made them, so a later one makes them again. */
async function keepPassed(session: Session, rollout: RolloutPlan, canary: Canary, open: OpenRollout): Promise<void> {
  session.reporter.progress(rollout.name, 'no canary: this version has passed already');
  const step = rollout.steps[open.step];
  if (step && open.pods) await canary.serve(open, step.size);
  await stopLoad(session, rollout);
  await stopFeeding(session, rollout, open);
}

async function needsCanary(
  session: Session,
  rollout: RolloutPlan,
  canary: Canary,
  live: KubeObject | undefined,
): Promise<boolean> {
  const record = recordOf(session.ledger, rollout.name);
  const skip = async (why: string): Promise<false> => {
    const check = (await canary.workload.checkRelease?.()) ?? DONE;
    if (check.state !== 'done') throw new GateFailed(`${rollout.name}: ${check.why}. Commit a version that can start.`);
    session.reporter.progress(rollout.name, `no canary: ${why}`);
    return false;
  };
  if (!live) return skip('this is the first install');
  if (session.plan.rollback) return skip('this is a rollback');
  const applied = canary.appliedVersion(live);
  if (applied === rollout.version) return skip('this version is the one that runs');
  // A target that a rollback could not restore has the rejected template, to which Flux's apply would send traffic.
  if (record.promoted === rollout.version && !canary.workload.isAltered(live))
    return skip('this is a return to the last promoted version');
  if (applied === undefined && !canary.workload.isAltered(live) && (await keepsPods(session, rollout, live)))
    return skip('its pods do not change');

  const owner = `${live.metadata.labels?.[FLUX_OWNER_NAMESPACE]}/${live.metadata.labels?.[FLUX_OWNER]}`;
  if (
    live.metadata.labels?.[FLUX_OWNER] &&
    owner !== `${session.plan.kustomization.namespace}/${session.plan.release}`
  ) {
    if (await keepsPods(session, rollout, live, true)) return skip('its pods do not change');
    throw new GateFailed(
      `${rollout.name}: ${describeRef(rollout.target)} belongs to the Kustomization ${owner}, which would undo a rollout. ` +
        'Adopt it with its pod template and its ConfigMaps unchanged, and change them in a later commit.',
    );
  }
  return true;
}

/** A copy in the gate has this commit's content, as Flux has substituted it. */
async function keepsPods(
  { kube, plan }: Session,
  rollout: RolloutPlan,
  live: KubeObject,
  isAdoption = false,
): Promise<boolean> {
  if (!runsTemplate(live, rollout, isAdoption)) return false;
  const read = (name: string): Promise<KubeObject | undefined> => kube.get(configMapRef(plan.namespace, name));
  for (const { original, copy } of rollout.config ?? []) {
    if (!hasSameData(await read(original), await read(copy))) return false;
  }
  return true;
}

async function begin(session: Session, rollout: RolloutPlan, canary: Canary): Promise<OpenRollout | undefined> {
  const { name, target } = rollout;
  const restore = await canary.snapshot();
  if (!restore) {
    session.reporter.progress(name, 'no canary: no earlier version is serving');
    return undefined;
  }

  const open = canary.newRollout(restore);
  const { candidate } = open;
  recordOf(session.ledger, rollout.name).open = open;
  delete session.ledger.tasks[`rollout/${name}`];
  const event = `${name}: candidate ${candidate} of ${describeRef(target)} starts.`;
  await session.record('RolloutStarted', { owner: `rollout/${name}`, event, checksum: candidate });
  return open;
}

async function rejectOn(
  session: Session,
  { plan: rollout }: Analysis | Canary,
  reason: string | undefined,
): Promise<void> {
  if (reason === undefined) return;
  for (const other of Object.values(session.ledger.rollouts)) if (other.open) other.open.phase = 'rolling-back';
  const event = await noteRejection(session, rollout, reason);
  await rollBackRollouts(session, 'rejected');
  await closeRolledBack(session);
  failWithRejection(session, event);
}

/**
 * Each canary keeps its last step's share until Flux has applied the release. The verdict is saved before load and
 * feeding stop, so that no later runner judges a canary that has been starved.
 */
async function pass(session: Session, analyses: readonly Analysis[]): Promise<void> {
  await session.checkpoint();

  const events = analyses.map(({ plan: rollout, open }) => {
    const how = session.gate.promotionOf(rollout)?.full ? 'is promoted in full, by hand' : 'has passed every step';
    const event = `${rollout.name}: candidate ${open.candidate} ${how}.`;
    Object.assign(open, { phase: 'passed', waiting: undefined, paused: undefined });
    remember(session.ledger, {
      at: session.timestamp(),
      owner: `rollout/${rollout.name}`,
      event,
      checksum: open.candidate,
    });
    return { rollout, open, event };
  });
  await session.save();
  for (const { rollout, event } of events) {
    await session.reporter.event('RolloutPassed', event);
    await notify(session, rollout, 'Succeeded', event);
  }
  for (const { rollout, open } of events) {
    await stopLoad(session, rollout);
    await stopFeeding(session, rollout, open);
  }
}
