/** Names one object. Every whole object is a `Ref` to itself. */
export interface Ref {
  readonly apiVersion: string;
  readonly kind: string;
  readonly metadata: { readonly name: string; readonly namespace?: string };
}

export interface Metadata {
  name: string;
  namespace?: string;
  uid?: string;
  generation?: number;
  resourceVersion?: string;
  deletionTimestamp?: string;
  deletionGracePeriodSeconds?: number;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  ownerReferences?: { kind: string; name: string; uid: string }[];
  managedFields?: { manager: string; operation: string; subresource?: string; fieldsV1?: object }[];
}

export interface Condition {
  type: string;
  status: string;
  reason?: string;
  message?: string;
  lastTransitionTime?: string;
}

export interface KubeObject<Spec = Record<string, unknown>, Status = Record<string, unknown>> {
  apiVersion: string;
  kind: string;
  metadata: Metadata;
  spec?: Spec;
  status?: Status & { conditions?: Condition[]; observedGeneration?: number };
  data?: Record<string, string>;
  binaryData?: Record<string, string>;
}

/** A type is an API version and a kind: `v1/Pod`, `apps/v1/Deployment`, `serving.knative.dev/v1/Service`. */
export function ref(type: string, name: string, namespace?: string): Ref {
  const cut = type.lastIndexOf('/');
  if (cut < 0) throw new Error(`'${type}' lacks an API version; write it like 'v1/Pod' or 'apps/v1/Deployment'`);
  return { apiVersion: type.slice(0, cut), kind: type.slice(cut + 1), metadata: { name, namespace } };
}

/** One of an object's status conditions. */
export function condition(object: { status?: { conditions?: Condition[] } }, type: string): Condition | undefined {
  return object.status?.conditions?.find((entry) => entry.type === type);
}
