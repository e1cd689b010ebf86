import type { Json } from '../../base/json';
import type { KubeObject } from '../../kube/object';
import type { OtherDocument, Source } from './read-manifests';

/** An object and the file that it was read from. */
export interface Item {
  readonly object: KubeObject;
  /** The absolute path of the file that declares it. */
  readonly path: string;
  readonly source: Source;
  /** The patches of its build, last first. */
  readonly patches?: readonly Patch[];
}

/** A strategic merge patch or a JSON patch, and where it is written. */
export interface Patch {
  /** Without one, each document names its own object. */
  readonly target: Json | undefined;
  documents(): readonly OtherDocument[];
}

/** A folder that was built, or that was to be. Its names are those of sources and problems. */
export interface Build {
  readonly folder: string;
  /** The Flux Kustomization that builds it, if one does. */
  readonly owner?: KubeObject;
  /** The files that it reads, as far as those are known. */
  readonly files: readonly string[];
  readonly isComplete: boolean;
}

/** What a folder or a file builds to. */
export interface Built {
  readonly items: readonly Item[];
  readonly isComplete: boolean;
}
