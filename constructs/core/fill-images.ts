import type { ApiObject } from 'cdk8s';
import type { KubeObject } from '../../lib/kube/object';
import { defineNote } from './notes';

/** On the root, during a synth: gives an object's untagged images their tags. */
export const FILL_IMAGES = defineNote<(object: KubeObject, source: ApiObject) => void>('fillImages');
