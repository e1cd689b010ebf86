import type { Severity } from '../../../base/fault';
import { type FieldPath, formatPath, isSet, type Json } from '../../../base/json';
import { KNATIVE_SERVING_GROUP } from '../../../kube/api-groups';
import { type KubeObject, typeOf } from '../../../kube/object';
import { FLUX_TYPES } from '../../../systems/flux/kinds';
import { hasPolicy } from '../../../systems/flux/policy';
import { resolvePlain } from '../../../yaml/read-scalar';
import type { Mismatch } from './walk';

// What becomes of a field that does not fit its schema, on its way through Flux, webhooks and the API server.

export const REFUSED = 'the API server refuses the object';

/**
 * Flux reads a built-in kind into its Go type before it applies it, which loses the fields that the type lacks. It
 * does not do so for these.
 */
const APPLIED_AS_WRITTEN = /^(rbac\.authorization\.k8s\.io\/(Cluster)?Role$|api(extensions|registration)\.)/;

const isKnative = (object: KubeObject): boolean => object.apiVersion.startsWith(`${KNATIVE_SERVING_GROUP}/`);

/** For a field that Kubernetes' own schemas lack. */
export function effectOfUnknownField(object: KubeObject): string {
  if (isKnative(object)) return 'the object is refused, or Knative ignores the field';
  return APPLIED_AS_WRITTEN.test(typeOf(object)) ? REFUSED : 'Flux silently drops it, and kubectl refuses it';
}

export function isNeverApplied(object: KubeObject): boolean {
  return hasPolicy(object, 'ssa', 'ignore') || hasPolicy(object, 'reconcile', 'disabled');
}

/** Decryption removes `sops`. kustomize removes an object's labels or annotations if it has none, as in `labels: []`. */
export function isRemovedByFlux(field: FieldPath, value: Json): boolean {
  return field[0] === 'sops' || (/^metadata\.(labels|annotations)$/.test(formatPath(field)) && !isSet(value));
}

/** `undefined` where the value is known to be repaired in time. */
export function severityOfWrongType(
  object: KubeObject,
  { value, expected }: Mismatch,
  isCrd: boolean,
  isAppliedByFlux: boolean,
): Severity | undefined {
  // Server-side apply lets these pass, and the CRD's own validation comes only after the mutating webhooks.
  const isRepairable = isCrd && (value === null || (expected?.type === 'int-or-string' && typeof value === 'number'));
  if (isRepairable && isKnative(object)) return undefined;
  if (isRepairable && !FLUX_TYPES.includes(typeOf(object))) return 'warning';

  // kubectl and Helm leave out a null, and take `yes` for a boolean.
  const isWord = expected?.type === 'boolean' && typeof value === 'string' && resolvePlain(value) === value;
  const passesKubectl = value === null || (isWord && typeof resolvePlain(value, 'kubectl') === 'boolean');
  return passesKubectl && !isAppliedByFlux ? 'warning' : 'error';
}
