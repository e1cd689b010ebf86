import type { Severity } from '../../base/fault';
import type { KubeObject } from '../../kube/object';

/** The ids of the rules that the reader reports itself. `rules/flux/files.ts` describes each. */
export type FileRule =
  | 'kubernetes/unreadable-file'
  | 'kubernetes/incomplete-object'
  | 'kubernetes/alternative-manifests'
  | 'kubernetes/invalid-waiver'
  | 'flux/stray-yaml'
  | 'flux/unquoted-key'
  | 'flux/path-not-found'
  | 'flux/file-not-listed'
  | 'flux/wrong-entry-point'
  | 'flux/no-entry-point'
  | 'pipeline/output-applied'
  | 'flux/build-fails';

export interface Problem {
  readonly rule: FileRule;
  /** Set where this case is less certain than the rule's own severity. */
  readonly severity?: Severity;
  readonly file: string;
  readonly line: number;
  readonly message: string;
  readonly fix: string;
  readonly object?: KubeObject;
}

/** Something that cannot be seen offline. */
export interface Unchecked {
  readonly file: string;
  readonly reason: string;
}
