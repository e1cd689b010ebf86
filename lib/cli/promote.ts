import { counted } from '../base/counted';
import { CliError } from '../base/errors';
import { readProject } from '../commands/shared/config';
import { findWork, rolloutsOf } from '../commands/shared/work';
import { plansOf } from '../commands/synth/plans';
import { readLock } from '../lock';
import { candidateOf, type RolloutPlan } from '../protocol/rollout-plan';
import { routerKind } from '../protocol/routers';
import type { Command } from './command';
import { Decider } from './decide';
import { ENVIRONMENT } from './environment';
import type { EditedDraft } from './lock-edit';

const FULL_PROMOTION = 'skips all remaining analysis, and is released even if it was rejected';

export const command: Command = {
  operands: 'NAME',
  minOperands: 1,
  maxOperands: 1,
  description: [
    "Lets a rollout go on from a step that has 'pause: true'. Each call covers one pause, of the current version",
    'only. It records the promotion in the lock and synthesizes. Commit and push the result. NAME is',
    'CHART/CONSTRUCT, or just one of the two if only one rollout matches.',
  ].join('\n'),
  flags: {
    full: { help: 'For an emergency: skip all remaining analysis, and release even a rejected version' },
    environment: ENVIRONMENT,
  },
  formats: ['text', 'json'],
  examples: ['rollouts promote shop/rollout', 'rollouts promote shop --full --environment production'],

  async run(call, io) {
    const project = readProject(io.cwd);
    const decider = new Decider(project, call, io);
    const { environment, charts } = decider;
    const { promotions } = readLock(project.folder, environment);
    const { name, plan } = findWork(call.operands[0] ?? '', charts.flatMap(rolloutsOf), charts, 'rollout');

    const candidate = candidateOf(plan);
    const earlier = promotions.get(name)?.candidate === candidate ? promotions.get(name) : undefined;
    const full = call.has('full') || earlier?.full === true;
    const steps = (earlier?.steps ?? 0) + (full ? 0 : 1);
    const what = full ? FULL_PROMOTION : describePause(name, plan, steps);

    const fields = { environment, name, candidate, steps, full };
    const outcome = { lines: [`${name}: candidate ${candidate} ${what}.`], fields };
    return decider.write({ type: 'promote', name, candidate, full }, outcome, (draft) => {
      if (isAnnounced(draft, name, candidate)) return;
      throw new CliError(
        `The app no longer gives the candidate of ${name} that is in the output. Nothing was changed.`,
        "Undo your changes to promote that one, or run 'rollouts synth' to promote the new one.",
      );
    });
  },
};

/** @throws CliError if there is no such pause, so that no release is banked for one that is added later */
function describePause(name: string, { steps, router, metrics }: RolloutPlan, count: number): string {
  // Any step can then come to a pause, and only the cluster knows which has.
  const canTimeOut = metrics.some(({ confidence }) => confidence?.onTimeout === 'pause');
  if (canTimeOut && count <= steps.length) return `may go on from its pause number ${count}, also for lack of evidence`;
  const pauses = steps.filter(({ pause }) => pause);
  const size = pauses[count - 1]?.size;
  if (size === undefined) {
    const message =
      pauses.length === 0 && !canTimeOut ? `${name} has no pause.` : `Every pause of ${name} is released already.`;
    throw new CliError(message, 'It goes on by itself. To skip its analysis, add --full.');
  }
  const at = routerKind(router).unit === 'percent' ? `${size}%` : counted(size, 'pod');
  return `may go on from its pause at ${at} (${count} of ${pauses.length})`;
}

/** A promotion counts only for the candidate that it is for, and a chart that is rolled back takes none. */
function isAnnounced({ ownTrees }: EditedDraft, name: string, candidate: string): boolean {
  return ownTrees.some(({ files }) =>
    plansOf(new Map(files), name.split('/')[0] ?? '').some(
      ({ chart, rollouts, rollback }) =>
        !rollback && rollouts.some((one) => `${chart}/${one.name}` === name && candidateOf(one) === candidate),
    ),
  );
}
