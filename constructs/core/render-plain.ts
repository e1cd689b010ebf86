import { type ApiObject, App } from 'cdk8s';
import { sortedKeys } from '../../lib/base/json';
import type { KubeObject } from '../../lib/kube/object';

// `ApiObject.toJson()` copies an object twice, and shows each value to three resolvers. Most objects hold nothing
// to resolve, so one pass gives the same result. This reads cdk8s's private fields: use it through `rendererOf`.

/** An `ApiObject` with its private fields. If one is missing, cdk8s renders the object. */
interface Internals {
  readonly apiVersion: string;
  readonly kind: string;
  readonly props?: Readonly<Record<string, unknown>>;
  readonly patches?: readonly unknown[];
  readonly metadata: {
    readonly name?: unknown;
    readonly namespace?: unknown;
    readonly labels?: object;
    readonly annotations?: object;
    readonly finalizers?: readonly unknown[];
    readonly ownerReferences?: readonly unknown[];
    readonly _additionalAttributes?: object;
    toJson(): unknown;
  };
}

const STOCK_RESOLVERS = 3;
const USUAL_KEYS = new Set(['name', 'namespace', 'labels', 'annotations']);
const NOT_PLAIN = Symbol('not plain');

/** What cdk8s would give, or `undefined` where only cdk8s can tell. */
export function renderPlain(apiObject: ApiObject): KubeObject | undefined {
  const { apiVersion, kind, props, patches, metadata } = apiObject as unknown as Internals;
  const isStock = App.of(apiObject).resolvers?.length === STOCK_RESOLVERS;
  if (!isStock || patches?.length !== 0 || !kind || props?.kind !== kind || props.apiVersion !== apiVersion)
    return undefined;

  try {
    const whole = { ...props, metadata: usualMetadata(metadata) ?? metadata.toJson() };
    return sortedCopy(whole, { apiVersion, kind, metadata: undefined }) as KubeObject;
  } catch {
    return undefined;
  }
}

/** Metadata with no more than a name, a namespace, and labels and annotations that are text. */
function usualMetadata(metadata: Internals['metadata']): object | undefined {
  const { name, namespace, labels, annotations, finalizers, ownerReferences, _additionalAttributes: given } = metadata;
  if (!given || !labels || !annotations || finalizers?.length !== 0 || ownerReferences?.length !== 0) return undefined;
  for (const key in given) if (!USUAL_KEYS.has(key)) return undefined;
  const [labelValues, annotationValues] = [Object.values(labels), Object.values(annotations)];
  if (![name, namespace ?? '', ...labelValues, ...annotationValues].every((value) => typeof value === 'string'))
    return undefined;
  return {
    annotations: annotationValues.length > 0 ? annotations : undefined,
    labels: labelValues.length > 0 ? labels : undefined,
    name,
    namespace,
  };
}

function copyOf(value: unknown): unknown {
  if (typeof value !== 'object' || value === null) return value ?? undefined;
  if (value.constructor === Array) return (value as unknown[]).map(copyOf);
  return sortedCopy(value as Record<string, unknown>, {});
}

function sortedCopy(map: Readonly<Record<string, unknown>>, copy: Record<string, unknown>): object {
  if (map.constructor !== Object) throw NOT_PLAIN;
  for (const key of sortedKeys(map)) {
    const member = copyOf(map[key]);
    if (typeof member === 'function' || key === '__proto__') throw NOT_PLAIN;
    if (member !== undefined) copy[key] = member;
  }
  return copy;
}
