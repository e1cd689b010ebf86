import type { IConstruct } from 'constructs';
import type { FieldPath } from '../../lib/base/json';
import type { KubeObject } from '../../lib/kube/object';
import type { Folder } from '../../lib/protocol/output-layout';
import type { Cluster } from '../../lib/systems/cluster';
import type { SynthFinding } from './synth-error';

/**
 * Gives the prop that a field of an object came from. As a table, it maps the start of a field to a prop, and the
 * longest match wins: `{ 'spec.traffic': 'traffic', 'spec.traffic.*.revisionName': 'traffic.*.revision' }`.
 * A `*` stands for any list index. A prop that ends in `!` drops the rest of the field.
 */
export type PropMap = Readonly<Record<string, string>> | ((field: FieldPath) => FieldPath | undefined);

/** What our constructs leave on the tree for synth to read. */
export interface Notes {
  /** Faults that a construct found in itself. */
  findings?: SynthFinding[];
  /** Its props were refused, so its objects are placeholders that the rules should not judge. */
  refused?: boolean;
  /** The reasons for which rules are waived here, by the key of their annotation. */
  waivers?: Readonly<Record<string, string>>;
  /** On an `ApiObject`: the construct that the user wrote, and how to name its props. */
  author?: IConstruct;
  props?: PropMap;
  /** On an `ApiObject`: its folder, where that does not follow from its kind. */
  folder?: Folder;
  /** It has work for its chart's gate: a `GateWork`. */
  work?: unknown;
  /** On an `ImageAutomation` whose props are sound. */
  automation?: { readonly repository: string; readonly initialTag: string };
  /** It is a `RolloutAlert` whose props are sound. */
  isAlert?: boolean;
  /** On the root, during a synth: gives an object's untagged images their tags. */
  fillImages?: (object: KubeObject) => void;
  /** On the root: a `GitOpsApp`'s `AppLayout`. */
  layout?: unknown;
  /** On the root: the rules are set to run. */
  watched?: boolean;
  /** On the root: `GitOpsApp` is running them itself. */
  building?: boolean;
  /** On the root: set by `GitOpsApp` alone. */
  cluster?: Cluster;
}

// A registered symbol lets two installed copies of this package read each other's notes.
const NOTES = Symbol.for('cdk8s-rollouts.notes');

type Noted = IConstruct & { [NOTES]?: Notes };

const NO_NOTES: Notes = {};

export function notesOn(construct: Noted): Readonly<Notes> {
  return construct[NOTES] ?? NO_NOTES;
}

export function note(construct: Noted, notes: Notes): void {
  construct[NOTES] = { ...construct[NOTES], ...notes };
}

/** What the app states about its cluster. A plain `App` states nothing. */
export function clusterOf(scope: IConstruct): Cluster {
  return notesOn(scope.node.root).cluster ?? {};
}

export function isUnderGitOpsApp(scope: IConstruct): boolean {
  return notesOn(scope.node.root).cluster !== undefined;
}
