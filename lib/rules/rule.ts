import type { Cluster } from '../cluster/cluster';
import type { FieldPath, KubeObject } from '../manifest/object';
import type { ObjectIndex } from '../manifest/object-index';

/** `error`: it will fail. `warning`: it can. `note`: worth knowing. */
export type Severity = 'error' | 'warning' | 'note';

export interface RuleContext {
  /** Every object that goes to one cluster. An object that is missing here may still come from elsewhere. */
  readonly index: ObjectIndex;
  readonly cluster: Cluster;
  /** The Flux Kustomization that applies an object, where that is known. */
  appliedBy(object: KubeObject): KubeObject | undefined;
}

export interface Fault {
  /** The field of the checked object that is at fault. It need not exist. */
  readonly field: FieldPath;
  /** What is wrong and what the cluster would do, in whole sentences that suit YAML and TypeScript alike. */
  readonly message: string;
  readonly fix: string;
  /** Set where this case is less certain than the rule's own severity. */
  readonly severity?: Severity;
}

/** One kind of mistake, judged on plain objects of any shape and from any source. */
export interface Rule {
  /** `subject/what-is-wrong`. Users' waivers name it, so it never changes. */
  readonly id: string;
  readonly severity: Severity;
  /** One sentence for the list of rules. */
  readonly summary: string;
  /** The objects to check, as `typeOf` names them. */
  readonly types: readonly string[] | 'all';
  check(object: KubeObject, context: RuleContext): Iterable<Fault>;
}

export interface Finding extends Fault {
  readonly rule: string;
  readonly severity: Severity;
  readonly object: KubeObject;
}
