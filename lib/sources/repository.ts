import type { FieldPath } from '../base/json';
import type { KubeObject } from '../kube/object';
import type { Snapshot } from '../systems/flux/snapshot';
import type { FileFacts } from './file-facts';
import type { Build } from './files/item';
import type { Problem, Unchecked } from './files/problem';
import type { FileContents, Source } from './files/read-manifests';
import type { ReadCache } from './folders/read-cache';

/** A repository as Flux would see it. */
export interface Repository {
  /** One for each cluster, each overlay that no cluster uses, and each set of plain files. */
  readonly views: readonly View[];
  /** What is wrong with the files themselves. */
  readonly problems: readonly Problem[];
  readonly unchecked: readonly Unchecked[];
  /** The files that no cluster reads, in a repository that has clusters. */
  readonly unapplied: ReadonlySet<string>;
  /** The folder that holds all the paths that were given. The names of views start there. */
  readonly top: string;
  readonly builds: readonly Build[];
  /** The text of a file that was read, by the name that sources and problems give it. */
  textOf(file: string): string | undefined;
}

/** The objects that go to one cluster, after patches, `targetNamespace` and the `postBuild` variables that are known. */
export interface View extends Snapshot {
  /** The folder or file where it starts, from the path that was given: `clusters/prod`, or `.`. */
  readonly name: string;
  readonly objects: readonly KubeObject[];
  /** The repository has clusters, and as far as can be seen none of them applies these objects. */
  readonly isUnapplied: boolean;
  /** It is the output of an environment that follows others, which gets it only from `rollouts advance`. */
  readonly isStaged: boolean;
  /** Where an object of this view was written. With a field, that may be the patch which sets it. */
  sourceOf(object: KubeObject, field?: FieldPath): Source;
  /** An object of this view as it was built, before its variables were substituted. */
  builtOf(object: KubeObject): KubeObject;
  /** The file of an object's manifest, and those of the patches that name it. */
  filesOf(object: KubeObject): string[];
  /** The Kustomizations whose objects are missing here, all or some: another repository, a failed build. */
  readonly unread: ReadonlySet<KubeObject>;
  readonly files: FileFacts;
}

export interface ReadOptions {
  /** What paths are relative to, both those given and those in the result. */
  readonly cwd: string;
  /** Its `PATH` is searched for `kustomize` and `kubectl`. @default process.env */
  readonly env?: NodeJS.ProcessEnv;
  /** Give two readings the same one, and what they have in common is parsed and built once. */
  readonly cache?: ReadCache;
  /** The contents of the path `-`. */
  readonly stdin?: Uint8Array | string;
  /** Files to take for all that is in `cwd`, named by their paths from there. kustomize is not run on them. */
  readonly files?: readonly FileContents[];
}
