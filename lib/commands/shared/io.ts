/** Results go to `out`, and all else to `err`. */
export interface Io {
  readonly cwd: string;
  readonly env: NodeJS.ProcessEnv;
  out(text: string): void;
  err(text: string): void;
  /** Whether `out` is a terminal, and so may show progress. */
  readonly isTerminal: boolean;
  /** The width of that terminal. */
  readonly columns?: number;
  /** Whether `out` may have colour. */
  readonly hasColor: boolean;
}
