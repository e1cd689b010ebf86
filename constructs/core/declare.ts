import { ApiObject, type ApiObjectProps } from 'cdk8s';
import type { Construct } from 'constructs';
import type { KubeObject } from '../../lib/kube/object';
import { FILL_IMAGES } from './images';
import { type Notes, note } from './notes';
import { rendererOf } from './renderer';

/** Adds an object to one of our constructs. Findings on it name that construct and, through `props`, its prop. */
export function declareObject(
  author: Construct,
  id: string,
  manifest: ApiObjectProps,
  notes: Pick<Notes, 'props' | 'folder'> = {},
): ApiObject {
  const apiObject = new ApiObject(author, id, manifest);
  note(apiObject, { author, ...notes });
  return apiObject;
}

export interface AdaptOptions {
  /**
   * States that the change makes no name, hash or copy from the object's images, so that they can keep their Flux
   * markers. A function is asked before the change.
   *
   * @default false
   */
  readonly ignoresImages?: boolean | ((object: KubeObject) => boolean);
}

/**
 * Changes an object each time it is rendered: after its JSON patches, whenever they are added, and after earlier
 * adaptations. Unlike a patch, this can remove a field that may be absent, or derive one field from others.
 * During a synth, its images have their tags from the lock by then.
 */
export function adapt(
  apiObject: ApiObject,
  change: (object: KubeObject) => void,
  { ignoresImages = false }: AdaptOptions = {},
): void {
  const render = rendererOf(apiObject);
  apiObject.toJson = (): KubeObject => {
    const object = render();
    const isIgnored = typeof ignoresImages === 'function' ? ignoresImages(object) : ignoresImages;
    FILL_IMAGES.get(apiObject.node.root)?.(object, apiObject, !isIgnored);
    change(object);
    return object;
  };
}
