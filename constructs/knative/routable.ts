import type { ApiObject, ApiObjectMetadata, Duration } from 'cdk8s';
import type { IConstruct } from 'constructs';
import * as z from 'zod';
import type { FieldPath } from '../../lib/base/json';
import { type Shape, text, textMap } from '../../lib/base/schema';
import { typeOf } from '../../lib/kube/object';
import {
  type Address,
  KNATIVE_ROUTE,
  KNATIVE_SERVICE,
  localHost,
  ROLLOUT_DURATION,
  TAG_HEADER_ROUTING,
  VISIBILITY,
} from '../../lib/systems/knative/names';
import { clusterOf } from '../core/notes';
import { apiObjectOf, durationText, wholeSeconds } from '../core/values';

/** What a Service and a Route have in common. A change here makes no revision. */
export interface KnativeRoutingOptions {
  /**
   * The name of the object, which is part of every URL.
   *
   * @default - the construct's id
   */
  readonly name?: string;

  /**
   * The object's labels.
   *
   * @default - the chart's labels
   */
  readonly labels?: Readonly<Record<string, string>>;

  /**
   * The object's annotations.
   *
   * @default - none
   */
  readonly annotations?: Readonly<Record<string, string>>;

  /**
   * With `cluster-local`, the service and all its tags can be reached only from inside the cluster.
   *
   * @default 'public'
   */
  readonly visibility?: 'public' | 'cluster-local';

  /**
   * Has Knative move traffic to a new latest revision gradually over this time. No metrics are checked. It has no
   * effect on named revisions, or on a change of percentages.
   *
   * @default - the cluster's `config-network` setting, which is at once unless changed
   */
  readonly rolloutDuration?: Duration;

  /**
   * Declares that clients choose a tag with the header `Knative-Serving-Tag`. This does not turn the feature on, which
   * only the cluster's flag `tag-header-based-routing` can do. Synth reports an error if it knows that the flag is off.
   *
   * @default false
   */
  readonly tagHeaderRouting?: boolean;
}

/** @internal */
export const routingShape: Shape<KnativeRoutingOptions> = {
  name: text.optional(),
  labels: textMap.optional(),
  annotations: textMap.optional(),
  visibility: z.enum(['public', 'cluster-local']).optional(),
  rolloutDuration: wholeSeconds.optional(),
  tagHeaderRouting: z.boolean().optional(),
};

/**
 * The name of a construct's object. It has one even when its props are invalid.
 *
 * @internal
 */
export function nameFrom(id: string, props: { readonly name?: string } | undefined): string {
  return typeof props?.name === 'string' && props.name !== '' ? props.name : id;
}

/** @internal */
export function routingMetadata(name: string, options: KnativeRoutingOptions): ApiObjectMetadata {
  const { labels, annotations, visibility, rolloutDuration, tagHeaderRouting } = options;
  return {
    name,
    labels: { ...labels, ...(visibility === 'cluster-local' && { [VISIBILITY]: visibility }) },
    annotations: {
      ...annotations,
      ...(rolloutDuration && { [ROLLOUT_DURATION]: durationText(rolloutDuration) }),
      ...(tagHeaderRouting && { [TAG_HEADER_ROUTING]: 'required' }),
    },
  };
}

/**
 * The prop behind a field of `metadata`.
 *
 * @internal
 */
export function metadataProp(options: KnativeRoutingOptions, [, ...field]: FieldPath): FieldPath | undefined {
  if (field[0] === 'namespace') return undefined;
  if (field[1] === TAG_HEADER_ROUTING) return ['tagHeaderRouting'];
  return options.rolloutDuration && field[1] === ROLLOUT_DURATION ? ['rolloutDuration'] : field;
}

/** @internal */
export function addressOf({ name, metadata }: ApiObject, tag?: string): Address {
  return { name, namespace: metadata.namespace ?? 'default', tag };
}

/** @internal */
export function localUrl(scope: IConstruct, address: Address): string {
  return `http://${localHost(address, clusterOf(scope).knative)}`;
}

/** @internal */
export const routableTarget = z.custom<IConstruct>((value) => {
  const object = apiObjectOf(value);
  return object !== undefined && [KNATIVE_SERVICE, KNATIVE_ROUTE].includes(typeOf(object));
}, 'a KnativeService, a KnativeRoute, or an ApiObject of one of their kinds');
