import { escapeRegex, quote } from './promql';
import { httpStatus, ISTIO_STATUS, type RequestSeries, type StatusLabel } from './request-queries';

/** The Prometheus series in which your application counts and times its requests. Each field overrides the preset. */
export interface RequestMetrics {
  /**
   * The instrumentation library or mesh. It sets the names of the series and their labels, and what counts as an error.
   *
   * @default - the defaults below
   */
  readonly preset?: 'promhttp' | 'prom-client' | 'micrometer' | 'opentelemetry' | 'grpc' | 'istio' | 'linkerd';
  /**
   * The name of the histogram of request durations, without `_bucket` or `_count`.
   *
   * @default 'http_request_duration_seconds'
   */
  readonly histogram?: string;
  /**
   * A counter of requests by status, such as `http_requests_total`. Set it if the histogram has no status label.
   *
   * @default - the histogram's `_count`
   */
  readonly counter?: string;
  /**
   * The unit of the histogram's buckets.
   *
   * @default 'seconds'
   */
  readonly unit?: 'seconds' | 'milliseconds';
  /**
   * The label that contains the response status. A request with no status counts as failed.
   *
   * @default - any of `status`, `code` and `status_code`
   */
  readonly statusLabel?: string;
  /**
   * The label that contains the request path, for `ignorePaths`.
   *
   * @default - any of `path`, `route`, `handler` and `uri`
   */
  readonly pathLabel?: string;
  /**
   * Requests to these paths are left out. A `*` at the end stands for any text.
   *
   * @default - `/metrics`, and the paths of the target's HTTP probes other than `/`
   */
  readonly ignorePaths?: readonly string[];
  /**
   * The label that contains the pod's name.
   *
   * @default 'pod'
   */
  readonly podLabel?: string;
  /**
   * The label that contains the pod's namespace.
   *
   * @default 'namespace'
   */
  readonly namespaceLabel?: string;
}

type RequestPreset = NonNullable<RequestMetrics['preset']>;

interface Preset {
  /** Without `_count` or `_bucket`. */
  readonly histogram: string;
  /** Where the histogram has no status, or not the whole of it. */
  readonly counter?: string;
  readonly unit: 'seconds' | 'milliseconds';
  /** `statusLabel` renames the first, and drops the others that can show a success. */
  readonly status: readonly [StatusLabel, ...StatusLabel[]];
  readonly pathLabels: readonly string[];
  readonly matchers?: readonly string[];
  readonly filter?: readonly string[];
  readonly timed?: readonly string[];
}

// Not `endpoint`, in which the Prometheus Operator puts the name of the scraped port.
const USUAL: Preset = {
  histogram: 'http_request_duration_seconds',
  unit: 'seconds',
  status: [httpStatus('status'), httpStatus('code'), httpStatus('status_code')],
  pathLabels: ['path', 'route', 'handler', 'uri'],
};

/** The codes that are not the server's fault, as Go and as other languages spell them. */
const GRPC_SUCCEEDED =
  '(?i)OK|Cancell?ed|Invalid_?Argument|Not_?Found|Already_?Exists|Permission_?Denied|Resource_?Exhausted|' +
  'Failed_?Precondition|Aborted|Out_?Of_?Range|Unauthenticated';

const PRESETS: Readonly<Record<RequestPreset, Preset>> = {
  promhttp: { ...USUAL, status: [httpStatus('code')] },
  'prom-client': { ...USUAL, status: [httpStatus('status_code')] },
  micrometer: {
    histogram: 'http_server_requests_seconds',
    unit: 'seconds',
    status: [httpStatus('status')],
    pathLabels: ['uri'],
  },
  opentelemetry: {
    histogram: 'http_server_request_duration_seconds',
    unit: 'seconds',
    status: [httpStatus('http_response_status_code')],
    pathLabels: ['http_route'],
  },
  grpc: {
    histogram: 'grpc_server_handling_seconds',
    counter: 'grpc_server_handled_total',
    unit: 'seconds',
    status: [{ label: 'grpc_code', succeeded: GRPC_SUCCEEDED, abandoned: '(?i)Cancell?ed' }],
    pathLabels: [],
    filter: ['grpc_service!="grpc.health.v1.Health"'],
    // A stream lasts as long as its client likes.
    timed: ['grpc_type=~"(?i)unary"'],
  },
  // Istio sends the kubelet's probes past its proxy.
  istio: {
    histogram: 'istio_request_duration_milliseconds',
    counter: 'istio_requests_total',
    unit: 'milliseconds',
    status: ISTIO_STATUS,
    pathLabels: [],
    matchers: ['reporter="destination"'],
  },
  linkerd: {
    histogram: 'response_latency_ms',
    counter: 'response_total',
    unit: 'milliseconds',
    status: [{ label: 'classification', succeeded: 'success' }],
    pathLabels: [],
    matchers: ['direction="inbound"'],
    // 4191 is the proxy's own port, which is probed and scraped.
    filter: ['target_port!="4191"', 'route_name!="probe"'],
  },
};

export const REQUEST_PRESETS = Object.keys(PRESETS) as RequestPreset[];

/** The requests of the pods that the runner puts in `{{ pods }}`. `probePaths` are those of their HTTP probes. */
export function podRequests(options: RequestMetrics, namespace: string, probePaths: readonly string[]): RequestSeries {
  const preset = presetOf(options);
  const { histogram = preset.histogram, unit = preset.unit, statusLabel } = options;
  const { podLabel = 'pod', namespaceLabel = 'namespace' } = options;
  const [first, ...others] = preset.status;

  const ignored = ignoredPaths(options, probePaths);
  const butProbes = ignored.filter((one) => !probePaths.some((path) => isAmong(path, [one])));
  const without = (paths: readonly string[]): string[] => [
    ...(preset.filter ?? []),
    ...(paths.length > 0 ? pathLabelsOf(options) : []).map(
      (label) => `${label}!~${quote(paths.map(patternOf).join('|'))}`,
    ),
  ];
  return {
    count: options.counter ?? preset.counter ?? `${histogram}_count`,
    bucket: `${histogram}_bucket`,
    unit,
    matchers: [`${namespaceLabel}=${quote(namespace)}`, `${podLabel}=~"{{ pods }}"`, ...(preset.matchers ?? [])],
    filter: without(ignored),
    filterWithProbes: butProbes.length < ignored.length && hasPathLabel(options) ? without(butProbes) : undefined,
    timed: preset.timed,
    status: statusLabel
      ? [{ ...first, label: statusLabel }, ...others.filter(({ succeeded }) => !succeeded)]
      : preset.status,
    podLabel,
  };
}

/** The paths that the queries leave out, where a label shows them. */
export function ignoredPaths({ ignorePaths, preset }: RequestMetrics, probePaths: readonly string[]): string[] {
  // Users call `/` too.
  const probed = probePaths.filter((path) => path !== '/').flatMap(spellings);
  return [...new Set(ignorePaths ?? [...probed, preset === 'micrometer' ? '/actuator/prometheus' : '/metrics'])];
}

/** Whether one of `ignoredPaths` covers this path. */
export function isAmong(path: string, ignored: readonly string[]): boolean {
  return ignored.some((one) => new RegExp(`^${patternOf(one)}$`).test(path));
}

/** A mesh and gRPC have none, and keep probes apart in ways of their own. */
export function hasPathLabel(options: RequestMetrics): boolean {
  return pathLabelsOf(options).length > 0;
}

function presetOf({ preset }: RequestMetrics): Preset {
  return preset ? PRESETS[preset] : USUAL;
}

function pathLabelsOf(options: RequestMetrics): readonly string[] {
  return options.pathLabel ? [options.pathLabel] : presetOf(options).pathLabels;
}

/** Spring counts its groups of health checks under one pattern. */
function spellings(path: string): string[] {
  const [, health] = /^(.*\/health)\/(?:liveness|readiness)$/.exec(path) ?? [];
  return health ? [path, `${health}/*`] : [path];
}

function patternOf(path: string): string {
  return path.endsWith('*') ? `${escapeRegex(path.replace(/\*+$/, ''))}.*` : escapeRegex(path);
}
