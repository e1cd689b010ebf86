/** Every value that Flagger's CRD takes for `spec.provider`. */
export const FLAGGER_PROVIDERS = [
  'apisix',
  'appmesh',
  'appmesh:v1beta2',
  'contour',
  'gatewayapi:v1',
  'gatewayapi:v1beta1',
  'gloo',
  'istio',
  'knative',
  'kubernetes',
  'kuma',
  'linkerd',
  'nginx',
  'osm',
  'skipper',
  'smi:v1alpha1',
  'smi:v1alpha2',
  'smi:v1alpha3',
  'traefik',
] as const;

/** The mesh or ingress through which Flagger moves traffic. `kubernetes` means none. */
export type FlaggerProvider = (typeof FLAGGER_PROVIDERS)[number];

/** The parts of a request that a router can match, each with the operators that it keeps. */
export type Matchable = Readonly<Record<string, readonly string[]>>;

/** What one of Flagger's routers reads. It silently ignores everything else. */
export interface Router {
  /** What `analysis.match` can test. Without it there is no A/B test. */
  readonly match?: Matchable;
  /** It joins all entries of `analysis.match` into one condition, where others take them as alternatives. */
  readonly joinsMatches?: boolean;
  readonly mirror?: 'always' | 'with-iterations';
  readonly sessionAffinity?: boolean;
  /** Which of `ROUTING_OPTIONS` it reads. */
  readonly options?: readonly string[];
  /** What `service.match` can test, where that is less than everything. */
  readonly serviceMatch?: Matchable;
  /** The field of `spec` without which it cannot start. */
  readonly needs?: readonly string[];
  /** Which of `ROUTER_REFERENCES` it reads. */
  readonly reference?: string;
  /** Its built-in metrics count only requests that come through the ingress. */
  readonly isIngress?: boolean;
}

/** The fields of `spec.service` that only some routers read. */
export const ROUTING_OPTIONS: readonly string[] = [
  'backendTimeout',
  'backends',
  'corsPolicy',
  'delegation',
  'gatewayRefs',
  'gateways',
  'headers',
  'hosts',
  'match',
  'meshName',
  'mirror',
  'retries',
  'rewrite',
  'timeout',
  'trafficPolicy',
];

export const ROUTER_REFERENCES: readonly string[] = ['ingressRef', 'routeRef', 'upstreamRef'];

const EXACT_OR_REGEX = ['exact', 'regex'];
const ANY = ['exact', 'prefix', 'regex'];
const PREFIX_ONLY: Matchable = { uri: ['prefix'] };

const APP_MESH_OPTIONS = ['backends', 'hosts', 'match', 'retries', 'timeout'];
const appMesh: Router = {
  match: { headers: [...ANY, 'suffix'] },
  joinsMatches: true,
  options: APP_MESH_OPTIONS,
  serviceMatch: PREFIX_ONLY,
};

const GATEWAY_OPTIONS = ['gatewayRefs', 'headers', 'hosts', 'match', 'mirror', 'rewrite'];
const gatewayApi: Router = {
  match: { headers: EXACT_OR_REGEX, queryParams: EXACT_OR_REGEX },
  mirror: 'with-iterations',
  sessionAffinity: true,
  options: GATEWAY_OPTIONS,
  serviceMatch: { uri: ANY, method: ['exact'], headers: EXACT_OR_REGEX, queryParams: EXACT_OR_REGEX },
  needs: ['service', 'gatewayRefs'],
};

const smi: Router = { options: ['gateways', 'hosts'] };
const ingress: Router = { needs: ['ingressRef'], reference: 'ingressRef', isIngress: true };

export const ROUTERS: Readonly<Record<FlaggerProvider, Router>> = {
  apisix: { needs: ['routeRef'], reference: 'routeRef', isIngress: true },
  appmesh: { ...appMesh, options: [...APP_MESH_OPTIONS, 'meshName'], needs: ['service', 'meshName'] },
  'appmesh:v1beta2': appMesh,
  contour: {
    match: { headers: ['exact'] },
    joinsMatches: true,
    options: ['match', 'retries', 'timeout'],
    serviceMatch: PREFIX_ONLY,
    isIngress: true,
  },
  'gatewayapi:v1': { ...gatewayApi, options: [...GATEWAY_OPTIONS, 'backendTimeout', 'corsPolicy', 'timeout'] },
  'gatewayapi:v1beta1': gatewayApi,
  gloo: { match: { headers: EXACT_OR_REGEX }, joinsMatches: true, reference: 'upstreamRef', isIngress: true },
  istio: {
    match: { headers: ANY, queryParams: ANY, sourceLabels: [] },
    mirror: 'always',
    sessionAffinity: true,
    options: [
      'corsPolicy',
      'delegation',
      'gateways',
      'headers',
      'hosts',
      'match',
      'retries',
      'rewrite',
      'timeout',
      'trafficPolicy',
    ],
  },
  knative: {},
  kubernetes: {},
  kuma: {},
  linkerd: smi,
  nginx: { ...ingress, match: { headers: EXACT_OR_REGEX } },
  osm: smi,
  skipper: ingress,
  'smi:v1alpha1': smi,
  'smi:v1alpha2': smi,
  'smi:v1alpha3': smi,
  traefik: { isIngress: true },
};

export function isFlaggerProvider(name: unknown): name is FlaggerProvider {
  return typeof name === 'string' && Object.hasOwn(ROUTERS, name);
}
