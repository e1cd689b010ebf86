import type { JsonObject } from '../base/json';

export interface Metadata extends JsonObject {
  name: string;
  namespace?: string;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
}

/** A Kubernetes object. Only its identity can be trusted: read all else through the accessors below. */
export interface KubeObject extends JsonObject {
  apiVersion: string;
  kind: string;
  metadata: Metadata;
}

/** Group and kind without the version, such as `apps/Deployment` or `core/Service`. */
export function typeOf(object: { readonly apiVersion: string; readonly kind: string }): string {
  const { apiVersion, kind } = object;
  const known = types.get(apiVersion)?.get(kind);
  if (known !== undefined) return known;

  const slash = apiVersion.indexOf('/');
  const type = `${slash < 0 ? 'core' : apiVersion.slice(0, slash)}/${kind}`;
  types.set(apiVersion, (types.get(apiVersion) ?? new Map()).set(kind, type));
  return type;
}

// Types are the keys of most lookups, and a string that is used again has its hash already.
const types = new Map<string, Map<string, string>>();

/** Equal for two manifests exactly when they describe one object in the cluster. */
export function identityOf(object: KubeObject): string {
  return identity(typeOf(object), object.metadata.namespace, object.metadata.name);
}

export function identity(type: string, namespace: string | undefined, name: string): string {
  return `${type} ${namespace ?? ''}/${name}`;
}

/** An object as messages name it: `Deployment shop/cart`. */
export function describe({ kind, metadata }: KubeObject): string {
  return `${kind} ${metadata.namespace === undefined ? '' : `${metadata.namespace}/`}${metadata.name}`;
}
