import { CliError } from '../../base/errors';
import { REPORTS_FOR } from '../../protocol/commit-statuses';
import { type CiContext, checkSince, type Status, worstOf } from './context';
import type { Host, RequestText } from './host';
import { ciNameOf } from './names';
import { Proposal } from './proposal';

/** One command whose result gets a commit of its own. */
interface Step {
  /** The end of its branch's name. */
  readonly name: string;
  readonly args: readonly string[];
  /**
   * `checked`: merged if it passes `check`. `by-hand`: checked, and left for a person to merge. `while-fresh`: it rests
   * on evidence and on the clock, so only a run that has just arrived at the same result may merge it.
   */
  readonly merge: 'checked' | 'by-hand' | 'while-fresh';
}

export interface StepResult {
  readonly step: string;
  readonly outcome: 'unchanged' | 'pushed' | 'merged' | 'open' | 'closed' | 'skipped' | 'failed';
  readonly detail: string;
  readonly status: Status;
}

/** How often a step starts again because the branch has moved under it. */
const ATTEMPTS = 3;

const WAITING = 'Only the job merges this, after it has read the evidence and the clock again.';

/** The job on the default branch. A step that fails does not stop the others. */
export async function update(context: CiContext, approved: string | undefined): Promise<StepResult[]> {
  const { job, checkout, flags, io } = context;
  const [target, host] = [job.branch(), job.host()];
  if (checkout.isDirty())
    throw new CliError('The output or the lock has changes that are not committed.', 'Run this in a fresh checkout.');

  const judged = ['--format=markdown', ...flags.evidence];
  const hasEvidence = flags.evidence.some((flag) => flag.startsWith('--context')) || checkout.mentions(REPORTS_FOR);
  const steps: Step[] = [
    { name: 'synth', args: ['synth'], merge: 'checked' },
    { name: 'rollback', args: ['rollback', '--failed', ...judged], merge: 'by-hand' },
    { name: 'advance', args: ['advance', ...judged], merge: 'while-fresh' },
  ];
  if (approved !== undefined) {
    const args = ['advance', `--environment=${approved}`, '--approve', ...judged];
    steps.push({ name: `approve-${approved}`, args, merge: 'while-fresh' });
  }

  const run = new Update(context, host, target);
  const results: StepResult[] = [];
  for (const step of steps) {
    const detail = 'Nothing reports failures. Declare CommitStatuses in the app, or add --context.';
    const isBlind = step.name === 'rollback' && !(hasEvidence && flags.evidence.length > 0);
    const result = isBlind ? { outcome: 'skipped' as const, detail, status: 0 as const } : await run.take(step);
    results.push({ step: step.name, ...result });
    io.out(`${step.name}: ${result.detail}\n`);
  }
  return results;
}

type Result = Omit<StepResult, 'step'>;

class Update {
  /** The commit whose packages are installed. */
  private readonly installed: string;
  private readonly name: string;

  constructor(
    private readonly context: CiContext,
    private readonly host: Host,
    private readonly target: string,
  ) {
    this.installed = context.checkout.commitOf('HEAD');
    this.name = ciNameOf(context.checkout.prefix());
  }

  async take(step: Step): Promise<Result> {
    const names = { branch: `${this.name}/${step.name}`, target: this.target, check: this.name };
    const proposal = new Proposal(this.host, this.context.checkout, names);
    try {
      for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
        const result = await this.attempt(step, proposal);
        if (result) return result;
      }
      return { outcome: 'skipped', detail: `${this.target} keeps moving. The next run tries again.`, status: 0 };
    } catch (error) {
      if (!(error instanceof CliError)) throw error;
      this.context.io.err(`error: ${error.message}\n${error.fix ? `  Fix: ${error.fix}\n` : ''}`);
      return { outcome: 'failed', detail: 'It has failed.', status: 2 };
    }
  }

  /** Gives nothing if the branch has moved meanwhile, perhaps by a freeze or a rollback. */
  private async attempt(step: Step, proposal: Proposal): Promise<Result | undefined> {
    const { context, host, target } = this;
    const { checkout, io } = context;
    const head = checkout.fetch(host, target);
    if (checkout.havePackagesChanged(this.installed, head))
      return { outcome: 'skipped', detail: `${target} has other packages by now. Its own run does this.`, status: 0 };
    checkout.switchTo(head);

    const { status, out } = await context.run(step.args);
    io.out(out);
    if (!checkout.isDirty()) return this.withNoChange(step, proposal, status);
    const text = textOf(step, out);
    checkout.commit(`${text.title}\n\n${text.body}`, host);

    // `advance` has checked each move, and has left out those that fail.
    const checked = step.merge === 'while-fresh' ? 0 : await checkSince(head, context);
    const result = (outcome: Result['outcome'], detail: string): Result => ({
      outcome,
      detail,
      status: worstOf([status, checked]),
    });
    const mayMerge = checked === 0 && step.merge !== 'by-hand';
    if (mayMerge && checkout.tryToPush(host, target).ok) {
      await proposal.withdraw();
      return result('pushed', `Pushed to ${target}.`);
    }
    if (mayMerge && checkout.fetch(host, target) !== head) return undefined;

    // The branch has not moved, so it is protected.
    const offer = await proposal.offer(head, text);
    if (checked !== 0) {
      await proposal.report(offer, 'failure', "It does not pass 'rollouts check'.");
      return result('open', `It does not pass 'check', and is left in ${offer.url}`);
    }
    let isMerged = false;
    try {
      await proposal.report(offer, 'success', "It has passed 'rollouts check'.");
      if (!mayMerge) return result('open', `${offer.url} waits for a person to merge it.`);
      const merged = await proposal.merge(offer);
      isMerged = merged.ok;
      return merged.ok
        ? result('merged', `Merged ${offer.url}`)
        : result('open', `${offer.url} waits. ${merged.reason}`);
    } finally {
      if (!isMerged && step.merge === 'while-fresh') await proposal.report(offer, 'pending', WAITING);
    }
  }

  /** A failure says nothing about whether an open request is still right, so that keeps its approvals. */
  private async withNoChange(step: Step, proposal: Proposal, status: Status): Promise<Result> {
    if (status === 0) {
      const closed = await proposal.withdraw();
      if (closed) return { outcome: 'closed', detail: `Closed ${closed.url}, which no longer applies.`, status };
      return { outcome: 'unchanged', detail: 'Nothing to commit.', status };
    }
    const open = step.merge === 'while-fresh' && (await proposal.current());
    if (open) await proposal.report(open, 'pending', WAITING);
    return { outcome: 'failed', detail: 'It has failed, and there is nothing to commit.', status };
  }
}

/** The first line of a command's Markdown is its heading. */
function textOf({ name }: Step, out: string): RequestText {
  if (name === 'synth') return { title: 'Synthesize', body: 'The output follows from the code and the lock.\n' };
  const [heading = '', ...rest] = out.split('\n');
  return { title: heading.replace(/^#+ /, ''), body: rest.join('\n').trimStart() };
}
