import { at, type Json } from '../../base/json';

/**
 * Whether kustomize, and so Flux, leaves a document out of its output. Any value of the annotation has that effect,
 * even an empty one, except `false` with or without quotes.
 */
export function isLocalConfig(document: Json): boolean {
  const value = at(document, 'metadata', 'annotations', 'config.kubernetes.io/local-config');
  return value !== undefined && value !== 'false' && value !== false;
}
