import { appendFileSync } from 'node:fs';
import { CliError } from '../../base/errors';
import { type CiContext, checkSince, type Status, worstOf } from './context';
import { ciNameOf } from './names';

/** A comment on GitHub holds 65,536 characters. */
const MAX_COMMENT = 65_000;

/** The job for a pull request or a merge request. It pushes nothing. */
export async function review(context: CiContext): Promise<Status> {
  const { job, checkout, flags, run, io } = context;
  const { number, base: ref, isFromFork } = job.reviewed();
  const base = checkout.commitOf(ref);

  const synthesized = await verify(base, context);
  const checked = await checkSince(base, context);

  // Only from the top does it see where an object comes from or goes to.
  const planned = await run(['plan', `--base=${base}`, '--format=markdown', ...flags.plan], checkout.top());
  const plan = planned.status === 2 ? "## No plan could be made\n\nThe job's log says why.\n" : planned.out;
  const stale =
    synthesized === 0 ? [] : ['**`rollouts synth --verify` fails**, so this may not be what the code does.\n'];
  const text = [...stale, plan].join('\n');

  if (io.env.GITHUB_STEP_SUMMARY) appendFileSync(io.env.GITHUB_STEP_SUMMARY, text);
  // The token of a fork's request cannot write.
  const isPosted = !isFromFork && (await comment(number, text, context));
  if (!isPosted && !io.env.GITHUB_STEP_SUMMARY) io.out(text);
  // The plan's findings count through `check`, which knows the baseline and what concerns this project.
  return worstOf([synthesized, checked, planned.status === 2 ? 2 : 0]);
}

/**
 * Flux cannot run the app, so a request that it has pushed lacks all that is derived from the new tags. That is
 * synthesized here to be checked, and the job on the default branch commits it after the merge.
 */
async function verify(base: string, { checkout, run, io }: CiContext): Promise<Status> {
  if (checkout.hasOnlyImageUpdatesSince(base)) {
    io.out('Only tags with a marker of Flux have changed. What follows from them is committed after the merge.\n');
    const { status, out } = await run(['synth']);
    io.out(out);
    if (status !== 0) return status;
  }
  const { status, out } = await run(['synth', '--verify']);
  io.out(out);
  return status;
}

/** A comment that cannot be made fails no request: Dependabot's token, for one, only reads. */
async function comment(number: number, text: string, { job, checkout, io }: CiContext): Promise<boolean> {
  const marker = `<!-- ${ciNameOf(checkout.prefix())}: plan -->`;
  const cut = `${text.slice(0, text.lastIndexOf('\n', MAX_COMMENT))}\n\n**Cut to fit a comment.**\n`;
  try {
    const commenter = job.commenter();
    await commenter?.comment(number, marker, `${marker}\n${text.length > MAX_COMMENT ? cut : text}`);
    return commenter !== undefined;
  } catch (error) {
    if (!(error instanceof CliError)) throw error;
    io.err(`warning: The plan is not commented. ${error.message}\n${error.fix ? `  Fix: ${error.fix}\n` : ''}`);
    return false;
  }
}
