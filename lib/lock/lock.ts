/** The name of the lock file, which is next to `cdk8s.yaml`. */
export const LOCK_FILE = 'rollouts.lock.yaml';

/** The key of an app that has no environment. */
export const DEFAULT_ENVIRONMENT = 'default';

/** The version of an image that the output gets. */
export interface LockedImage {
  readonly tag: string;
  readonly digest?: string;
  /** The ImagePolicy whose marker the entry carries, as `namespace:name`. */
  readonly policy?: string;
  /** This version is used whatever the policy picks, so the output must carry no marker for it. */
  readonly hold?: true;
}

/** Manual approval for one canary version. */
export interface Promotion {
  /** The candidate's hash. */
  readonly candidate: string;
  /** How many pauses are released. */
  readonly steps: number;
  /** The remaining analysis is skipped. */
  readonly full?: true;
}

/** What the lock holds for one environment. Names are `<chart>/<construct>`. */
export interface Lock {
  /** The environments that this one follows. Absent if it follows none. */
  readonly follows?: readonly string[];
  /** By repository. */
  readonly images: ReadonlyMap<string, LockedImage>;
  /** By name. A construct that is not listed has 0. */
  readonly retries: ReadonlyMap<string, number>;
  /** By name. */
  readonly promotions: ReadonlyMap<string, Promotion>;
}

/** By environment. */
export type Locks = ReadonlyMap<string, Lock>;

export const EMPTY_LOCK: Lock = { images: new Map(), retries: new Map(), promotions: new Map() };

export type LockEdit =
  /** Sets a version. Without `hold`, it also ends a hold. The marker stays. */
  | {
      readonly type: 'set-image';
      readonly repository: string;
      readonly tag: string;
      readonly digest?: string;
      readonly hold?: boolean;
    }
  /** Sets the marker of a locked image to a policy, `namespace:name`, or removes its marker. */
  | { readonly type: 'mark-image'; readonly repository: string; readonly policy: string | undefined }
  /** Records which environments this one follows. An empty list removes the record. */
  | { readonly type: 'follow'; readonly environments: readonly string[] }
  /** Removes an entry, with its comments. */
  | { readonly type: 'remove'; readonly section: 'images' | 'retries' | 'promotions'; readonly key: string }
  /** Adds one to a retry count. */
  | { readonly type: 'retry'; readonly name: string }
  /** Releases one more pause of a candidate, or with `full` all its analysis. Replaces another candidate's promotion. */
  | { readonly type: 'promote'; readonly name: string; readonly candidate: string; readonly full?: boolean };

export interface LockFault {
  readonly code:
    | 'lock/merge-conflict'
    | 'lock/newer-format'
    | 'lock/damaged'
    | 'lock/cannot-read'
    | 'lock/cannot-write'
    | 'lock/busy'
    | 'lock/invalid-edit';
  readonly line?: number;
  readonly message: string;
  readonly fix: string;
}

/** The lock cannot be read or changed. The file is as it was, and the message is all that a user needs to see. */
export class LockError extends Error {
  override readonly name = 'LockError';

  constructor(
    readonly file: string,
    readonly fault: LockFault,
  ) {
    const { code, line, message, fix } = fault;
    super(`${file}${line === undefined ? '' : `:${line}`} [${code}]\n  ${message}\n  Fix: ${fix}`);
  }
}
