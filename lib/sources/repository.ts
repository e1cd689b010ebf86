import type { Severity } from '../base/fault';
import type { FieldPath } from '../base/json';
import type { KubeObject } from '../kube/object';
import type { Snapshot } from '../systems/flux/snapshot';
import type { FileFacts } from './file-facts';
import type { Source } from './read-manifests';

/** A repository as Flux would see it. */
export interface Repository {
  /** One for each cluster, each overlay that no cluster uses, and each set of plain files. */
  readonly views: readonly View[];
  /** What is wrong with the files themselves. */
  readonly problems: readonly Problem[];
  readonly unchecked: readonly Unchecked[];
  /** The text of a file that was read, by the name that sources and problems give it. */
  textOf(file: string): string | undefined;
}

/** The objects that go to one cluster, after patches, `targetNamespace` and the `postBuild` variables that are known. */
export interface View extends Snapshot {
  /** The folder or file where it starts, from the path that was given: `clusters/prod`, or `.`. */
  readonly name: string;
  readonly objects: readonly KubeObject[];
  /** Where an object of this view was written. With a field, that may be the patch which sets it. */
  sourceOf(object: KubeObject, field?: FieldPath): Source;
  /** The Kustomizations whose objects are missing here, all or some: another repository, a failed build. */
  readonly unread: ReadonlySet<KubeObject>;
  readonly files: FileFacts;
}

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

export interface ReadOptions {
  /** What paths are relative to, both those given and those in the result. */
  readonly cwd: string;
  /** Its `PATH` is searched for `kustomize` and `kubectl`. @default process.env */
  readonly env?: NodeJS.ProcessEnv;
  /** The contents of the path `-`. */
  readonly stdin?: Uint8Array | string;
}

/** An object on its way into a view. */
export interface Item {
  readonly object: KubeObject;
  /** The absolute path of the file that declares it. */
  readonly path: string;
  readonly source: Source;
  /** The patches that name it, last first. */
  readonly patches?: readonly (Source & { readonly object: KubeObject })[];
}

/** What a folder or a file builds to. */
export interface Built {
  readonly items: readonly Item[];
  readonly isComplete: boolean;
}
