import type { Duration } from 'cdk8s';
import { z } from 'zod';
import { isDnsLabel, isDnsSubdomain } from '../../lib/manifest/names';
import { count, port, strict, text, textMap } from '../../lib/props/schema';
import { duration } from '../core/values';
import { type IstioRouteMatch, routeMatchSchema, type TextMatch, textMatch } from './match';
import { type TrafficPolicy, trafficPolicySchema } from './traffic-policy';

export interface ServiceMetadata {
  readonly labels?: Readonly<Record<string, string>>;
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

  /** For the apex Service and the routing objects. */
  readonly apex?: ServiceMetadata;
  readonly primary?: ServiceMetadata;
  readonly canary?: ServiceMetadata;

  /** Keys that other controllers set on the Services, and that Flagger must leave alone. */
  readonly unmanagedMetadata?: { readonly labels?: readonly string[]; readonly annotations?: readonly string[] };
}

export interface HeaderChanges {
  readonly add?: Readonly<Record<string, string>>;
  readonly set?: Readonly<Record<string, string>>;
  readonly remove?: readonly string[];
}

export interface CorsPolicy {
  readonly allowOrigin?: readonly string[];
  /** Istio only. */
  readonly allowOrigins?: readonly TextMatch[];
  readonly allowMethods?: readonly string[];
  readonly allowHeaders?: readonly string[];
  readonly exposeHeaders?: readonly string[];
  readonly allowCredentials?: boolean;
  readonly maxAge?: Duration;
}

/** An object as Gateway API refers to one. */
export interface GatewayApiReference {
  readonly name: string;
  /** @default - the Canary's */
  readonly namespace?: string;
  readonly group?: string;
  readonly kind?: string;
  readonly port?: number;
}

export interface GatewayReference extends GatewayApiReference {
  /** @default - every listener */
  readonly sectionName?: string;
}

/** What goes into the route that Flagger writes. Each provider takes some; defaults are that provider's. */
export interface RoutingOptions {
  /** The host names of the route. Istio adds the apex. */
  readonly hosts?: readonly string[];

  /** Istio Gateways, as `namespace/name`. Once there is one, calls from inside the mesh need `mesh` here too. */
  readonly gateways?: readonly string[];

  /** The Gateways that the HTTPRoute attaches to. */
  readonly gatewayRefs?: readonly GatewayReference[];

  /** Makes the VirtualService a delegate of another, which then has the hosts and gateways. */
  readonly delegation?: boolean;

  /** The requests that the route takes at all, for either version. Any entry is enough. */
  readonly match?: readonly IstioRouteMatch[];

  /** Changes the path or the host. `type` is for Gateway API only. */
  readonly rewrite?: {
    readonly uri?: string;
    readonly authority?: string;
    readonly type?: 'ReplacePrefixMatch' | 'ReplaceFullPath';
  };

  /** For a whole request, retries included. */
  readonly timeout?: Duration;

  /** For one try. */
  readonly backendTimeout?: Duration;

  /** `retryOn` is a list with commas, such as `'gateway-error,connect-failure'`. */
  readonly retries?: { readonly attempts: number; readonly perTryTimeout?: Duration; readonly retryOn?: string };

  readonly headers?: { readonly request?: HeaderChanges; readonly response?: HeaderChanges };
  readonly corsPolicy?: CorsPolicy;
  readonly trafficPolicy?: TrafficPolicy;

  /** Other services that get a copy of each request, at all times. */
  readonly mirror?: readonly { readonly backendRef: GatewayApiReference & { readonly port: number } }[];

  /** The App Mesh that the service is in. */
  readonly meshName?: string;

  /** The App Mesh virtual services that the pods may call. */
  readonly backends?: readonly string[];
}

type Routing<Key extends keyof RoutingOptions> = NonNullable<RoutingOptions[Key]>;
type Mirror = Routing<'mirror'>[0];

const word = text.optional();
const words = z.array(text).optional();
const flag = z.boolean().optional();
const time = duration.optional();
const metadata = strict<ServiceMetadata>({ labels: textMap.optional(), annotations: textMap.optional() }).optional();
const changes = strict<HeaderChanges>({ add: textMap.optional(), set: textMap.optional(), remove: words }).optional();
const dnsName = z.string().refine(isDnsSubdomain, "a name of lower-case letters, digits, '-' and '.'");
const reference = {
  name: dnsName,
  namespace: z.string().refine(isDnsLabel, 'the name of a namespace').optional(),
  group: z.union([dnsName, z.literal('')]).optional(),
  kind: z
    .string()
    .regex(/^[A-Z][A-Za-z0-9]{0,62}$/, "a kind such as 'Gateway'")
    .optional(),
  port: port.optional(),
};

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
  hosts: words,
  gateways: words,
  gatewayRefs: z
    .array(strict<GatewayReference>({ ...reference, sectionName: dnsName.optional() }))
    .max(32)
    .optional(),
  delegation: flag,
  match: z.array(routeMatchSchema).optional(),
  rewrite: strict<Routing<'rewrite'>>({
    uri: word,
    authority: word,
    type: z.enum(['ReplacePrefixMatch', 'ReplaceFullPath']).optional(),
  }).optional(),
  timeout: time,
  backendTimeout: time,
  retries: strict<Routing<'retries'>>({ attempts: count, perTryTimeout: time, retryOn: word }).optional(),
  headers: strict<Routing<'headers'>>({ request: changes, response: changes }).optional(),
  corsPolicy: strict<CorsPolicy>({
    allowOrigin: words,
    allowOrigins: z.array(textMatch).optional(),
    allowMethods: words,
    allowHeaders: words,
    exposeHeaders: words,
    allowCredentials: flag,
    maxAge: time,
  }).optional(),
  trafficPolicy: trafficPolicySchema.optional(),
  mirror: z.array(strict<Mirror>({ backendRef: strict<Mirror['backendRef']>({ ...reference, port }) })).optional(),
  meshName: word,
  backends: words,
});
