import type { KubeObject } from '../../kube/object';
import type { Source } from './read-manifests';

/** An object and the file that it was read from. */
export interface Item {
  readonly object: KubeObject;
  /** The absolute path of the file that declares it. */
  readonly path: string;
  readonly source: Source;
  /** The patches that name it, last first. */
  readonly patches?: readonly (Source & { readonly object: KubeObject })[];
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
