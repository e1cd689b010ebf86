import type { NamespacedReference } from '../analysis/reference';
import type { Reference } from '../core/values';
import type { GatewayReference } from '../routing/gateway';
import type { CanaryOptions, CanarySteps, WorkloadOptions } from './canary-options';
import type { GatewayRouteMatch, HeaderMatch, IstioRequestMatch, RequestMatch } from './match';
import type { CorsPolicy, RoutingOptions } from './routing-options';
import type { CanaryServiceOptions } from './service';
import type { SessionAffinity } from './session-affinity';

/** A prop that cannot be given here. The compiler's error shows why. */
export interface Unsupported<Why extends string> {
  /** The reason. No value has this field: it is there for the compiler to print. */
  readonly unsupported: Why;
}

type Refusing<Keys extends string, Why extends string> = { readonly [Key in Keys]?: Unsupported<Why> };

/** A release in weighted steps. */
interface Weighted extends Refusing<'iterations' | 'match', "this does not go with 'steps'"> {
  /** The canary's percentage of the traffic in each round. A round that fails is repeated at the same step. */
  readonly steps: CanarySteps;

  /**
   * After promotion, traffic returns to the primary by this percentage in each round.
   *
   * @default - all at once
   */
  readonly stepWeightPromotion?: number;
}

/** A release in a number of rounds: blue/green, or with `match` an A/B test. */
interface Iterated
  extends Refusing<'steps', "'steps' does not go with 'iterations', with 'match', or outside Istio with 'mirror'">,
    Refusing<'stepWeightPromotion' | 'sessionAffinity', "this does not go with 'iterations'"> {
  /**
   * The number of rounds that must pass, for a blue/green or an A/B release. The canary gets only the requests that
   * `match` or `mirror` sends to it.
   */
  readonly iterations: number;
}

interface Matching<Entries> {
  /**
   * Makes the release an A/B test: requests that meet any entry go to the canary.
   *
   * @default - no A/B test
   */
  readonly match?: Entries;
}

interface Mirroring {
  /**
   * Sends the canary a copy of each request, writes included, and drops its responses.
   *
   * @default false
   */
  readonly mirror?: boolean;
}

interface IstioMirroring extends Mirroring {
  /**
   * The percentage of requests that `mirror` copies.
   *
   * @default 100
   */
  readonly mirrorWeight?: number;
}

interface Sticky {
  /**
   * Uses a cookie to keep a user on the canary once the user has reached it.
   *
   * @default - each request may reach either version
   */
  readonly sessionAffinity?: SessionAffinity;
}

type NoMatch = Refusing<'match', 'this provider cannot route by request'>;
type NoMirror = Refusing<'mirror' | 'mirrorWeight', 'this provider cannot mirror, or not with this strategy'>;
type NoAffinity = Refusing<'sessionAffinity', 'only Istio and Gateway API have session affinity'>;
type PlainWeighted = Weighted & NoMirror & NoAffinity;
type BlueGreen = Iterated & NoMatch & NoMirror;
type WithoutMatch = PlainWeighted | BlueGreen;
type WithMatch<Entries> = PlainWeighted | (Iterated & Matching<Entries> & NoMirror);

type Routing<Keys extends keyof RoutingOptions = never, Own = unknown> = CanaryServiceOptions &
  Pick<RoutingOptions, Keys> &
  Own &
  Refusing<Exclude<keyof RoutingOptions, Keys | keyof Own>, 'this provider ignores this option'>;

interface Serving<Service> {
  /**
   * The settings of the Services and the route that Flagger creates.
   *
   * @default - Services named after the target, and the provider's plain route
   */
  readonly service?: Service;
}

type ReferenceProp = 'ingress' | 'route' | 'upstream';

type Workload<Provider, Service = Routing, Own = unknown> = CanaryOptions &
  WorkloadOptions &
  Serving<Service> &
  Own &
  Refusing<Exclude<ReferenceProp, keyof Own>, 'this provider routes nothing through this'> & {
    /** The mesh or ingress through which Flagger moves the traffic. */
    readonly provider: Provider;
  };

interface BehindIngress {
  /** Your Ingress. One of its backends must be the Service that clients call. Flagger copies it for the canary. */
  readonly ingress: Reference;
}

interface BehindRoute {
  /** Your ApisixRoute. One of its backends must be the Service that clients call. */
  readonly route: Reference;
}

interface BehindUpstream {
  /**
   * An Upstream whose settings Flagger copies to the Upstreams that it creates.
   *
   * @default - Gloo's defaults
   */
  readonly upstream?: NamespacedReference;
}

interface ByPrefix {
  /**
   * The path under which the route matches requests.
   *
   * @default - every path
   */
  readonly match?: readonly [{ readonly uri: { readonly prefix: string } }];
}

type IstioService = Routing<
  'hosts' | 'gateways' | 'delegation' | 'match' | 'timeout' | 'retries' | 'headers' | 'corsPolicy' | 'trafficPolicy',
  { readonly rewrite?: { readonly uri?: string; readonly authority?: string } }
>;

interface Attached {
  /** The Gateways that the HTTPRoute attaches to. */
  readonly gatewayRefs: readonly GatewayReference[];

  /**
   * The requests that the route matches, for either version. A request has to match one entry.
   *
   * @default - every request
   */
  readonly match?: readonly GatewayRouteMatch[];
}

type GatewayKeys = 'hosts' | 'rewrite' | 'headers' | 'mirror';
type GatewayService = Routing<
  GatewayKeys | 'timeout' | 'backendTimeout',
  Attached & { readonly corsPolicy?: Omit<CorsPolicy, 'allowOrigins'> }
>;
type GatewayStrategy =
  | (Weighted & Sticky & NoMirror)
  | (Iterated & Matching<readonly RequestMatch<'exact' | 'regex'>[]> & NoMirror)
  | (Iterated & Mirroring & NoMatch & Refusing<'mirrorWeight', 'only Istio can mirror a part of the requests'>);

type AppMeshKeys = 'hosts' | 'backends' | 'timeout' | 'retries';
type AppMeshStrategy = WithMatch<readonly [HeaderMatch<'exact' | 'prefix' | 'suffix' | 'regex'>]>;

type WithService<Provider, Service> = Workload<Provider, Service> & Required<Serving<Service>>;

type IstioCanaryProps = Workload<'istio', IstioService> &
  (
    | (Weighted & Sticky & IstioMirroring)
    | (Iterated & Matching<readonly IstioRequestMatch[]> & NoMirror)
    | (Iterated & IstioMirroring & NoMatch)
  );

type KnativeCanaryProps = CanaryOptions &
  Pick<Weighted, 'steps'> &
  Refusing<'port' | 'service' | ReferenceProp, 'Knative does its own routing'> &
  Refusing<'autoscaler' | 'primaryScalerReplicas' | 'primaryScalerQueries', 'set autoscaling on the KnativeService'> &
  Refusing<
    | 'iterations'
    | 'match'
    | 'mirror'
    | 'mirrorWeight'
    | 'sessionAffinity'
    | 'stepWeightPromotion'
    | 'disruptionBudget'
    | 'progressDeadline'
    | 'skipAnalysis'
    | 'revertOnDeletion',
    'under Flagger this does not work on Knative; see KnativeRollout'
  > & { readonly provider: 'knative' };

type KubernetesCanaryProps = Workload<'kubernetes'> &
  Pick<Iterated, 'iterations'> &
  NoMatch &
  NoMirror &
  Refusing<
    'steps' | 'stepWeightPromotion' | 'sessionAffinity',
    "with no mesh there are no weights; give 'iterations', or see ReplicaRollout"
  >;

/**
 * `provider` decides which other props are allowed. Give `steps` for a release by traffic weights, or `iterations` for
 * a blue/green or an A/B release.
 */
export type CanaryProps =
  | IstioCanaryProps
  | KnativeCanaryProps
  | KubernetesCanaryProps
  | (WithService<'gatewayapi:v1', GatewayService> & GatewayStrategy)
  | (WithService<'gatewayapi:v1beta1', Routing<GatewayKeys, Attached>> & GatewayStrategy)
  | (Workload<'nginx', Routing, BehindIngress> & WithMatch<readonly HeaderMatch<'exact' | 'regex'>[]>)
  | (Workload<'contour', Routing<'timeout' | 'retries', ByPrefix>> & WithMatch<readonly [HeaderMatch<'exact'>]>)
  | (Workload<'gloo', Routing, BehindUpstream> & WithMatch<readonly [HeaderMatch<'exact' | 'regex'>]>)
  | (WithService<'appmesh', Routing<AppMeshKeys, ByPrefix & { readonly meshName: string }>> & AppMeshStrategy)
  | (Workload<'appmesh:v1beta2', Routing<AppMeshKeys, ByPrefix>> & AppMeshStrategy)
  | (Workload<'skipper', Routing, BehindIngress> & WithoutMatch)
  | (Workload<'apisix', Routing, BehindRoute> & WithoutMatch)
  | (Workload<'traefik' | 'kuma'> & WithoutMatch)
  | (Workload<'linkerd' | 'osm' | `smi:v1alpha${1 | 2 | 3}`, Routing<'hosts' | 'gateways'>> & WithoutMatch);
