import type { Duration } from 'cdk8s';
import * as z from 'zod';
import { count, port, strict, text, textMap } from '../../lib/base/schema';
import { duration } from '../core/values';
import { type GatewayApiReference, type GatewayReference, gatewayRefsSchema, referenceShape } from '../routing/gateway';
import { type TextMatch, textMatch } from '../routing/text-match';
import { type IstioRouteMatch, routeMatchSchema } from './match';
import { type TrafficPolicy, trafficPolicySchema } from './traffic-policy';

/** Changes to the headers of a request or a response. */
export interface HeaderChanges {
  /**
   * Values that the proxy appends, by header.
   *
   * @default - none
   */
  readonly add?: Readonly<Record<string, string>>;

  /**
   * Values that replace what the header had, by header.
   *
   * @default - none
   */
  readonly set?: Readonly<Record<string, string>>;

  /**
   * Headers that the proxy drops.
   *
   * @default - none
   */
  readonly remove?: readonly string[];
}

/** How the proxy answers cross-origin (CORS) requests. */
export interface CorsPolicy {
  /**
   * The origins whose pages may call the service, each written out.
   *
   * @default - only those of `allowOrigins`
   */
  readonly allowOrigin?: readonly string[];

  /**
   * Tests for the origins whose pages may call the service. Istio only.
   *
   * @default - only those of `allowOrigin`
   */
  readonly allowOrigins?: readonly TextMatch[];

  /**
   * The methods that the response to a preflight request allows.
   *
   * @default - none is listed
   */
  readonly allowMethods?: readonly string[];

  /**
   * The request headers that the response to a preflight request allows.
   *
   * @default - none is listed
   */
  readonly allowHeaders?: readonly string[];

  /**
   * The response headers that a page's scripts may read.
   *
   * @default - only those that browsers always show
   */
  readonly exposeHeaders?: readonly string[];

  /**
   * Lets a page send cookies and other credentials.
   *
   * @default false
   */
  readonly allowCredentials?: boolean;

  /**
   * How long a browser may keep the response to a preflight request.
   *
   * @default - as the provider or the browser decides
   */
  readonly maxAge?: Duration;
}

/** What goes into the route that Flagger writes. Each provider supports some fields; defaults are that provider's. */
export interface RoutingOptions {
  /**
   * The host names of the route. With Istio, the name of the main Service is added.
   *
   * @default - the main Service with Istio, and the listener's host names with Gateway API
   */
  readonly hosts?: readonly string[];

  /**
   * Istio Gateways, as `namespace/name`. If you list any, add `mesh` too for calls from inside the mesh.
   *
   * @default - only calls from inside the mesh are routed
   */
  readonly gateways?: readonly string[];

  /**
   * The Gateways that the HTTPRoute attaches to.
   *
   * @default - none, and Gateway API needs at least one
   */
  readonly gatewayRefs?: readonly GatewayReference[];

  /**
   * Makes the VirtualService a delegate of another, which then has the hosts and gateways.
   *
   * @default false
   */
  readonly delegation?: boolean;

  /**
   * The requests that the route matches, for either version. A request has to match one entry.
   *
   * @default - every request
   */
  readonly match?: readonly IstioRouteMatch[];

  /**
   * Changes the path or the host. `type` is for Gateway API only.
   *
   * @default - requests are passed on as they came
   */
  readonly rewrite?: {
    readonly uri?: string;
    readonly authority?: string;
    readonly type?: 'ReplacePrefixMatch' | 'ReplaceFullPath';
  };

  /**
   * How long the proxy waits for a whole request, retries included.
   *
   * @default - the provider's default
   */
  readonly timeout?: Duration;

  /**
   * How long the proxy waits for one try.
   *
   * @default - the provider's default
   */
  readonly backendTimeout?: Duration;

  /**
   * How the proxy repeats a failed request. `retryOn` is a comma-separated list, such as
   * `'gateway-error,connect-failure'`.
   *
   * @default - the provider's default
   */
  readonly retries?: { readonly attempts: number; readonly perTryTimeout?: Duration; readonly retryOn?: string };

  /**
   * What the proxy changes in the headers of each request and each response.
   *
   * @default - no changes
   */
  readonly headers?: { readonly request?: HeaderChanges; readonly response?: HeaderChanges };

  /**
   * Makes the proxy answer browsers' cross-origin checks.
   *
   * @default - the pods answer them
   */
  readonly corsPolicy?: CorsPolicy;

  /**
   * How Istio connects to the pods of both versions.
   *
   * @default - the mesh's settings
   */
  readonly trafficPolicy?: TrafficPolicy;

  /**
   * Other services that get a copy of each request, at all times.
   *
   * @default - no copies
   */
  readonly mirror?: readonly { readonly backendRef: GatewayApiReference & { readonly port: number } }[];

  /**
   * The App Mesh that the service is in.
   *
   * @default - none
   */
  readonly meshName?: string;

  /**
   * The App Mesh virtual services that the pods may call.
   *
   * @default - none
   */
  readonly backends?: readonly string[];
}

type Routing<Key extends keyof RoutingOptions> = NonNullable<RoutingOptions[Key]>;
type Mirror = Routing<'mirror'>[0];

const word = text.optional();
const words = z.array(text).optional();
const flag = z.boolean().optional();
const time = duration.optional();
const changes = strict<HeaderChanges>({ add: textMap.optional(), set: textMap.optional(), remove: words }).optional();

/** @internal */
export const routingShape = {
  hosts: words,
  gateways: words,
  gatewayRefs: gatewayRefsSchema.optional(),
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
  mirror: z.array(strict<Mirror>({ backendRef: strict<Mirror['backendRef']>({ ...referenceShape, port }) })).optional(),
  meshName: word,
  backends: words,
};
