import type { Cluster } from '../cluster/cluster';
import type { FieldPath, KubeObject } from '../manifest/object';
import type { ObjectIndex } from '../manifest/object-index';
import type { Marker } from '../manifest/read-marker';

/** `error`: it will fail. `warning`: it can. `note`: worth knowing. */
export type Severity = 'error' | 'warning' | 'note';

/** What goes to one cluster at one commit. */
export interface Snapshot {
  /** Every object that goes to one cluster. An object that is missing here may still come from elsewhere. */
  readonly index: ObjectIndex;
  /** The Flux Kustomization that applies an object, where that is known. */
  appliedBy(object: KubeObject): KubeObject | undefined;
}

export interface RuleContext extends Snapshot {
  readonly cluster: Cluster;
  /** The same cluster at the previous commit, under `--base`. */
  readonly base?: Snapshot;
  /** What only files can tell. Missing at synth. */
  readonly files?: FileFacts;
}

/** An image marker anywhere in the repository. */
export interface PlacedMarker extends Marker {
  /** Its file, as an absolute path. */
  readonly path: string;
}

export interface FileFacts {
  /** All that the Kustomizations lead to was read. */
  readonly isComplete: boolean;
  /** The objects start at a Kustomization that applies itself, as `flux bootstrap` sets it up. */
  readonly isBootstrapped: boolean;
  /** Every marker that was read, for whichever cluster and in whatever kind of document. */
  readonly markers: readonly PlacedMarker[];
  /** The markers in the manifest of an object, at the object's own fields. */
  markersOf(object: KubeObject): readonly PlacedMarker[];
  /** The top folder of the source that an object names, if that is this repository and was read whole. */
  rootOf(object: KubeObject): string | undefined;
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

/** One kind of mistake. */
export interface RuleInfo {
  /** `subject/what-is-wrong`. Users' waivers name it, so it never changes. */
  readonly id: string;
  readonly severity: Severity;
  /** One sentence for the list of rules. */
  readonly summary: string;
}

/** A mistake that is judged on plain objects of any shape and from any source. */
export interface Rule extends RuleInfo {
  /** The objects to check, as `typeOf` names them. */
  readonly types: readonly string[] | 'all';
  check?(object: KubeObject, context: RuleContext): Iterable<Fault>;
  /** Judges an object of `context.base` that this commit no longer has. It is reported where it stood. */
  checkRemoved?(object: KubeObject, context: RuleContext): Iterable<Fault>;
}

export interface Finding extends Fault {
  readonly rule: string;
  readonly severity: Severity;
  readonly object: KubeObject;
}
