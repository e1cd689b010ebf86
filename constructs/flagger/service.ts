import * as z from 'zod';
import { port, strict, text, textMap } from '../../lib/base/schema';
import { type RoutingOptions, routingShape } from './routing-options';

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

/** Flagger makes three Services: the apex, which clients call, `<apex>-primary` and `<apex>-canary`. */
export interface CanaryServiceOptions {
  /**
   * The name of the apex.
   *
   * @default - the target's name
   */
  readonly name?: string;

  /**
   * Meshes take the protocol from it: use `grpc` for gRPC.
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
   * With `TCP`, Istio routes connections, and by weight only.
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

  /** @default - requests are spread over all pods */
  readonly trafficDistribution?: 'PreferClose' | 'PreferSameZone' | 'PreferSameNode';

  /**
   * For the apex Service and the routing objects.
   *
   * @default - no labels or annotations are added
   */
  readonly apex?: ServiceMetadata;

  /**
   * For the Service `<apex>-primary`, which reaches the production pods.
   *
   * @default - no labels or annotations are added
   */
  readonly primary?: ServiceMetadata;

  /**
   * For the Service `<apex>-canary`, which reaches the new pods.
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
