import type { FieldPath } from './json';

/** `error`: it will fail. `warning`: it can. `note`: worth knowing. */
export type Severity = 'error' | 'warning' | 'note';

export interface Fault {
  /** The field of the checked object that is wrong. It need not exist. */
  readonly field: FieldPath;
  /** If the field holds text of several lines, the part of it whose line is to be shown. */
  readonly part?: string;
  /** The same for the faults of one rule that have one cause, although they are in different places. */
  readonly cause?: string;
  /** What is wrong and what the cluster would do, in whole sentences that suit YAML and TypeScript alike. */
  readonly message: string;
  readonly fix: string;
  /** Set where this case is less certain than the rule's own severity. */
  readonly severity?: Severity;
}
