import type { Severity } from '../../base/fault';
import type { Unchecked } from '../../sources/read-repository';

export const RANK = { error: 0, warning: 1, note: 2 };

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
  /** How many more objects get the same mistake from this line. */
  readonly otherObjects?: number;
  /** For a file that synth wrote, its path in the tree, which is the same in every environment. */
  readonly pathInTree?: string;
  /** The other places under which a baseline may list it. */
  readonly aliases?: readonly Place[];
}

export type Place = Pick<Located, 'file' | 'object' | 'field' | 'rule' | 'severity'>;

export interface Report {
  readonly objects: number;
  readonly findings: readonly Located[];
  readonly unchecked: readonly Unchecked[];
  /** How many findings a baseline has hidden. */
  readonly baselined?: number;
}
