import type { ApiObject } from 'cdk8s';
import type { KubeObject } from '../../lib/kube/object';
import type { Comment } from '../../lib/yaml/comments';
import { defineNote } from './notes';

/**
 * On the root, during a synth: gives an object's untagged images their tags. `isInput` says that the caller may go on
 * to derive something from those tags.
 */
export const FILL_IMAGES = defineNote<(object: KubeObject, source: ApiObject, isInput: boolean) => void>('fillImages');

/** On an `ApiObject` from YAML, once it is rendered: the Flux markers that it keeps. */
export const LOADED_MARKERS = defineNote<readonly Comment[]>('loadedMarkers');
