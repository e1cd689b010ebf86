import type { ApiObject } from 'cdk8s';
import type { IConstruct } from 'constructs';
import type { KubeObject } from '../../lib/kube/object';
import { type MarkerCandidate, type Markers, placeMarkers } from '../../lib/synth/images/markers';
import { ImagePins } from '../../lib/synth/images/pins';
import type { Collected } from '../core/collect';
import { FILL_IMAGES, LOADED_MARKERS } from '../core/images';

/** The images of one synth: tags go in while objects are rendered, and markers once they are finished. */
export class SynthImages extends ImagePins<ApiObject> {
  private readonly adaptationInputs = new Set<ApiObject>();

  /** Gives each object of the app that is rendered during `build` its tags. */
  during<T>(app: IConstruct, build: () => T): T {
    FILL_IMAGES.set(app, (object, source, isInput) => {
      this.fill(object, source);
      if (isInput && this.fields.has(source)) this.adaptationInputs.add(source);
    });
    try {
      return build();
    } finally {
      FILL_IMAGES.set(app, undefined);
    }
  }

  markersFor(entries: Collected['entries'], gateInputs: ReadonlySet<KubeObject>): Markers {
    const unmatched = new Map(this.fields);
    const candidates: MarkerCandidate[] = [];
    for (const { object, source } of entries) {
      const pinned = this.fields.get(source) ?? [];
      const loaded = LOADED_MARKERS.get(source) ?? [];
      if (pinned.length + loaded.length === 0) continue;
      unmatched.delete(source);
      candidates.push({ object, pinned, loaded, isInput: gateInputs.has(object) || this.adaptationInputs.has(source) });
    }
    for (const pinned of unmatched.values()) candidates.push({ object: undefined, pinned, loaded: [], isInput: false });
    return placeMarkers(candidates);
  }
}
