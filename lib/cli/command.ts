import type { Io } from '../commands/shared/io';

/** 0: fine. 1: errors found, stale output, a failed rollout, or a change under `plan --exit-code`. 2: could not run. */
export type ExitCode = 0 | 1 | 2;

export interface Flag {
  readonly help: string;
  /** The word for its value in the help, such as `DIR`. Without one it is a switch. */
  readonly value?: string;
  /** It may be given more than once. */
  readonly repeats?: boolean;
}

/** What a command was called with. */
export interface Call {
  readonly operands: readonly string[];
  /** One of the command's `formats`. */
  readonly format: string;
  has(flag: string): boolean;
  value(flag: string): string | undefined;
  values(flag: string): readonly string[];
  /** Runs another command, as the shell would. */
  dispatch(args: readonly string[], io: Io): Promise<ExitCode>;
}

export interface Command {
  /** What follows its name, such as `[PATH…]`. */
  readonly operands: string;
  readonly minOperands: number;
  readonly maxOperands: number;
  readonly description: string;
  readonly flags: Readonly<Record<string, Flag>>;
  /** The values of `--format`, the default first. */
  readonly formats: readonly [string, ...string[]];
  readonly examples: readonly string[];
  run(call: Call, io: Io): Promise<ExitCode> | ExitCode;
}
