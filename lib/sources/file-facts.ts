import type { KubeObject } from '../kube/object';
import type { Marker } from '../systems/flux/marker';

/** An image marker anywhere in the repository. */
export interface PlacedMarker extends Marker {
  /** Its file, as an absolute path. */
  readonly path: string;
}

export interface FileFacts {
  /** Everything that the Kustomizations apply was read. */
  readonly isComplete: boolean;
  /** The objects start at a Kustomization that applies itself, as `flux bootstrap` sets it up. */
  readonly isBootstrapped: boolean;
  /** Every marker that was read, for whichever cluster and in whatever kind of document. */
  readonly markers: readonly PlacedMarker[];
  /** The text of each helmfile. Such a file installs charts before Flux is there. */
  readonly helmfiles: readonly string[];
  /** The folder `flux` in the output of each environment that follows others, as an absolute path with `/`. */
  readonly staged: readonly string[];
  /** The markers in the manifest of an object, at the object's own fields. */
  markersOf(object: KubeObject): readonly PlacedMarker[];
  /** The name in the manifest of an object, before an overlay or a Kustomization changed it. */
  writtenNameOf(object: KubeObject): string | undefined;
  /** The top folder of the source that an object names, if that is this repository and was read whole. */
  rootOf(object: KubeObject): string | undefined;
}
