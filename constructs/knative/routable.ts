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

  /** @default - those of the chart */
  readonly labels?: Readonly<Record<string, string>>;

  /** @default - none */
  readonly annotations?: Readonly<Record<string, string>>;

  /**
   * `cluster-local` keeps the service and all its tags off the public gateway.
   *
   * @default 'public'
   */
  readonly visibility?: 'public' | 'cluster-local';

  /**
   * Moves a share to its new latest revision in even steps over this time, with no regard to metrics. It does not
   * act on named revisions or on a change of percentages.
   *
   * @default - as the cluster's `config-network` says: at once
   */
  readonly rolloutDuration?: Duration;

  /**
   * States that clients choose a tag with the header `Knative-Serving-Tag`. Knative applies it for a whole cluster or
   * not at all, so synth refuses this where the flag `tag-header-based-routing` is known to be off.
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
