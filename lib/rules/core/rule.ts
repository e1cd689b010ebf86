import type { Fault, Severity } from '../../base/fault';
import type { KubeObject } from '../../kube/object';
import type { ObjectIndex } from '../../kube/object-index';
import type { FileFacts } from '../../sources/file-facts';
import type { Cluster } from '../../systems/cluster';
import type { Snapshot } from '../../systems/flux/snapshot';

export interface RuleContext extends Snapshot {
  readonly cluster: Cluster;
  /** The same cluster at the previous commit, under `--base`. */
  readonly base?: Snapshot;
  /** What only files can tell. Missing at synth. */
  readonly files?: FileFacts;
  /** CRDs that the cluster may have, from the setting `crds` and from anywhere in the repository. */
  readonly crds?: ObjectIndex;
}

/** One kind of mistake. */
export interface RuleInfo {
  /** `subject/what-is-wrong`. Users' waivers name it, so it never changes. */
  readonly id: string;
  readonly severity: Severity;
  /** One sentence for the list of rules. */
  readonly summary: string;
}

/** A check on plain objects, which can have any shape and come from any source. */
export interface Rule extends RuleInfo {
  /** The objects to check, as `typeOf` names them. */
  readonly types: readonly string[] | 'all';
  /** It says nothing of a field that another rule, which knows more about it, reports as no less severe. */
  readonly isFallback?: boolean;
  check?(object: KubeObject, context: RuleContext): Iterable<Fault>;
  /** Checks an object of `context.base` that this commit no longer has. It is reported at its old location. */
  checkRemoved?(object: KubeObject, context: RuleContext): Iterable<Fault>;
}

export interface Finding extends Fault {
  readonly rule: string;
  readonly severity: Severity;
  readonly object: KubeObject;
}
