import type { Severity } from '../../base/fault';
import type { Unchecked } from '../../sources/read-repository';

/** A finding as `--format json` prints it. */
export interface Reported {
  readonly rule: string;
  readonly severity: Severity;
  readonly message: string;
  readonly fix: string;
  readonly file: string;
  readonly line: number;
  /** Absent if the error is in a file and not in an object. */
  readonly object?: { readonly kind: string; readonly namespace?: string; readonly name: string };
}

export interface Located extends Reported {
  /** The reported field, as in `spec.replicas`, or ''. */
  readonly field: string;
  /** The line itself, unless it may hold a secret. */
  readonly excerpt?: string;
  /** The file and the line are those of the base, since this commit has removed the object. */
  readonly isInBase?: boolean;
}

export interface Report {
  readonly objects: number;
  readonly findings: readonly Located[];
  readonly unchecked: readonly Unchecked[];
  /** How many findings a baseline has hidden. */
  readonly baselined?: number;
}
