import type { Io } from '../shared/io';
import type { Checkout } from './checkout';
import type { CiJob } from './host';

export type Status = 0 | 1 | 2;

/** What both jobs work with. */
export interface CiContext {
  readonly job: CiJob;
  readonly checkout: Checkout;
  readonly io: Io;
  /** The user's flags to pass on to `plan`, to `check`, and to the commands that read evidence. */
  readonly flags: Readonly<Record<'plan' | 'check' | 'evidence', readonly string[]>>;
  /** Runs one of our commands, and gives what it has printed as its result. All else goes to `io`. */
  run(args: readonly string[], cwd?: string): Promise<{ status: Status; out: string }>;
}

export function worstOf(statuses: readonly Status[]): Status {
  return ([2, 1] as const).find((status) => statuses.includes(status)) ?? 0;
}

/** Runs `check` for the project, against an earlier commit, and prints the findings. */
export async function checkSince(base: string, { job, flags, run, io }: CiContext): Promise<Status> {
  const format = job.kind === 'github' ? 'github' : 'text';
  const { status, out } = await run([
    'check',
    '--project',
    '--unchecked',
    `--base=${base}`,
    `--format=${format}`,
    ...flags.check,
  ]);
  io.out(out);
  return status;
}
