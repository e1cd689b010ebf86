import * as z from 'zod';
import { port, strict, text, textMap } from '../../lib/base/schema';
import { type RoutingOptions, routingShape } from './routing-options';

/** Labels and annotations for an object that Flagger creates. */
export interface ServiceMetadata {
  /**
   * Labels that Flagger sets on the object.
   *
   * @default - only Flagger's own
   */
  readonly labels?: Readonly<Record<string, string>>;

  /**
   * Annotations that Flagger sets on the object.
   *
   * @default - only Flagger's own
   */
  readonly annotations?: Readonly<Record<string, string>>;
}

/** Flagger creates three Services: the main one that clients call (the apex), `<apex>-primary` and `<apex>-canary`. */
export interface CanaryServiceOptions {
  /**
   * The name of the main Service, which Flagger calls the apex.
   *
   * @default - the target's name
   */
  readonly name?: string;

  /**
   * The name of the Service's port. Meshes take the protocol from this name, so use `grpc` for gRPC.
   *
   * @default 'http'
   */
  readonly portName?: string;

  /**
   * The container's port, by number or name.
   *
   * @default - the same as `port`
   */
  readonly targetPort?: number | string;

  /**
   * The port's `appProtocol`. With `TCP`, Istio routes connections instead of requests, and only by weight.
   *
   * @default - none
   */
  readonly appProtocol?: string;

  /**
   * Adds the other container ports to the Services.
   *
   * @default false
   */
  readonly portDiscovery?: boolean;

  /**
   * Gives the Services no cluster IP.
   *
   * @default false
   */
  readonly headless?: boolean;

  /**
   * Makes the Services prefer pods that are near the client.
   *
   * @default - requests are spread over all pods
   */
  readonly trafficDistribution?: 'PreferClose' | 'PreferSameZone' | 'PreferSameNode';

  /**
   * Metadata for the main Service and the routing objects.
   *
   * @default - no labels or annotations are added
   */
  readonly apex?: ServiceMetadata;

  /**
   * Metadata for the Service `<apex>-primary`, which leads to the production pods.
   *
   * @default - no labels or annotations are added
   */
  readonly primary?: ServiceMetadata;

  /**
   * Metadata for the Service `<apex>-canary`, which leads to the new pods.
   *
   * @default - no labels or annotations are added
   */
  readonly canary?: ServiceMetadata;

  /**
   * Keys that other controllers set on the Services, and that Flagger must leave alone.
   *
   * @default - none
   */
  readonly unmanagedMetadata?: { readonly labels?: readonly string[]; readonly annotations?: readonly string[] };
}

const word = text.optional();
const words = z.array(text).optional();
const flag = z.boolean().optional();
const metadata = strict<ServiceMetadata>({ labels: textMap.optional(), annotations: textMap.optional() }).optional();

/** @internal */
export const serviceSchema = strict<CanaryServiceOptions & RoutingOptions>({
  name: word,
  portName: word,
  targetPort: z.union([port, text]).optional(),
  appProtocol: word,
  portDiscovery: flag,
  headless: flag,
  trafficDistribution: z.enum(['PreferClose', 'PreferSameZone', 'PreferSameNode']).optional(),
  apex: metadata,
  primary: metadata,
  canary: metadata,
  unmanagedMetadata: strict<NonNullable<CanaryServiceOptions['unmanagedMetadata']>>({
    labels: words,
    annotations: words,
  }).optional(),
  ...routingShape,
});
