import type { KubeObject } from '../../kube/object';
import type { Progress } from '../../kube/readiness';
import type { OpenRollout } from '../../protocol/ledger';

/** What fills the placeholders of a query for one version. */
export interface Subject {
  readonly target: string;
  /** A regular expression for the names of its pods. */
  readonly pods: string;
  readonly revision: string;
}

/** How one kind of rollout moves load. Each call looks at the cluster afresh, and is safe to repeat. */
export interface Driver {
  /** The version that Git last gave the target, where the target shows that. */
  appliedVersion(live: KubeObject): string | undefined;
  /** Whether the target carries changes of a runner's that Flux has not replaced. */
  isAltered(live: KubeObject): boolean;
  /** What must be done to the target before any release, whether or not that gets a canary. */
  prepare?(live: KubeObject): Promise<void>;
  /** For a release that gets no canary: why Flux must not apply it, if it must not. */
  objection?(): Promise<string | undefined>;
  /** What a rollback will need, or `undefined` when nothing serves that a canary could protect. */
  snapshot(): Promise<OpenRollout['restore']>;
  /** Brings up the candidate where tests can reach it and users cannot. */
  preview(open: OpenRollout): Promise<Progress>;
  /** Gives the candidate a step's load, and notes in `open` what it really has. Done once that is really served. */
  serve(open: OpenRollout, size: number): Promise<Progress>;
  subjects(open: OpenRollout): { readonly canary: Subject; readonly stable: Subject };
  /** Takes all load from the candidate, and puts the target back as it was. */
  withdraw(open: OpenRollout): Promise<void>;
  /** Waits until a withdrawal is served. It is a call of its own, so that no sibling keeps its load meanwhile. */
  settle?(open: OpenRollout): Promise<void>;
}
