import type { IConstruct } from 'constructs';
import type { FieldPath } from '../../lib/base/json';
import type { Folder } from '../../lib/protocol/output-layout';
import type { Cluster } from '../../lib/systems/cluster';
import type { SynthFinding } from './synth-error';

/**
 * Gives the prop that a field of an object came from. As a table, it maps the start of a field to a prop, and the
 * longest match wins: `{ 'spec.traffic': 'traffic', 'spec.traffic.*.revisionName': 'traffic.*.revision' }`.
 * A `*` stands for any list index. A prop that ends in `!` drops the rest of the field.
 */
export type PropMap = Readonly<Record<string, string>> | ((field: FieldPath) => FieldPath | undefined);

/** What any construct can leave on the tree for synth to read. A module keeps a note of its own with `defineNote`. */
export interface Notes {
  /** The findings that a construct reported about itself. */
  findings?: SynthFinding[];
  /** Its props are invalid, so its objects are placeholders that the rules should skip. */
  refused?: boolean;
  /** The reasons for which rules are waived here, by the key of their annotation. */
  waivers?: Readonly<Record<string, string>>;
  /** On an `ApiObject`: the construct that the user wrote, and how to name its props. */
  author?: IConstruct;
  props?: PropMap;
  /** On an `ApiObject`: its folder, where that does not follow from its kind. */
  folder?: Folder;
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

export function hasNotes(construct: Noted): boolean {
  return construct[NOTES] !== undefined;
}

export function note(construct: Noted, notes: Notes): void {
  construct[NOTES] = { ...construct[NOTES], ...notes };
}

/** A note that one module owns. */
export interface NoteKey<T> {
  get(construct: IConstruct): T | undefined;
  set(construct: IConstruct, value: T | undefined): void;
}

/** Another installed copy of this package finds the note by `name`, so a change of `T` needs a new name. */
export function defineNote<T>(name: string): NoteKey<T> {
  type Holder = IConstruct & { [NOTES]?: Readonly<Record<string, T | undefined>> };
  return {
    get: (construct: Holder) => construct[NOTES]?.[name],
    set: (construct: Holder, value) => {
      construct[NOTES] = { ...construct[NOTES], [name]: value };
    },
  };
}

/** What the app states about its cluster. A plain `App` states nothing. */
export function clusterOf(scope: IConstruct): Cluster {
  return notesOn(scope.node.root).cluster ?? {};
}

export function isUnderGitOpsApp(scope: IConstruct): boolean {
  return notesOn(scope.node.root).cluster !== undefined;
}
