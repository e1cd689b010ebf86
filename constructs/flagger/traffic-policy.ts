import type { Duration } from 'cdk8s';
import * as z from 'zod';
import { count, strict, text } from '../../lib/base/schema';
import { duration } from '../core/values';

/** The part of Istio's `TrafficPolicy` that Flagger copies to both DestinationRules. Defaults are Istio's. */
export interface TrafficPolicy {
  /**
   * Limits on each proxy's connections and requests to the pods.
   *
   * @default - Istio's limits
   */
  readonly connectionPool?: {
    readonly http?: {
      readonly h2UpgradePolicy?: 'DEFAULT' | 'DO_NOT_UPGRADE' | 'UPGRADE';
      readonly http1MaxPendingRequests?: number;
      readonly http2MaxRequests?: number;
      readonly idleTimeout?: Duration;
      readonly maxRequestsPerConnection?: number;
      readonly maxRetries?: number;
    };
  };

  /**
   * How a proxy picks a pod. Takes exactly one of `simple` and `consistentHash`.
   *
   * @default - the mesh's load balancing
   */
  readonly loadBalancer?: {
    readonly simple?: 'ROUND_ROBIN' | 'LEAST_CONN' | 'RANDOM' | 'PASSTHROUGH' | 'LEAST_REQUEST';
    /** Takes exactly one key to hash by. */
    readonly consistentHash?: {
      readonly httpCookie?: { readonly name: string; readonly path?: string; readonly ttl?: Duration };
      readonly httpHeaderName?: string;
      readonly httpQueryParameterName?: string;
      readonly minimumRingSize?: number;
      readonly useSourceIp?: boolean;
    };
    readonly localityLbSetting?: {
      readonly enabled?: boolean;
      readonly distribute?: readonly { readonly from: string; readonly to: Readonly<Record<string, number>> }[];
      readonly failover?: readonly { readonly from: string; readonly to: string }[];
    };
    readonly warmupDurationSecs?: Duration;
  };

  /**
   * When a proxy stops sending requests to a pod that keeps failing, and for how long.
   *
   * @default - no pod is ejected
   */
  readonly outlierDetection?: {
    readonly baseEjectionTime?: Duration;
    readonly consecutive5xxErrors?: number;
    readonly consecutiveErrors?: number;
    readonly consecutiveGatewayErrors?: number;
    readonly consecutiveLocalOriginFailures?: number;
    readonly interval?: Duration;
    readonly maxEjectionPercent?: number;
    readonly minHealthPercent?: number;
    readonly splitExternalLocalOriginErrors?: boolean;
  };

  /**
   * How a proxy secures its connections to the pods.
   *
   * @default - the mesh's TLS settings
   */
  readonly tls?: {
    readonly mode?: 'DISABLE' | 'SIMPLE' | 'MUTUAL' | 'ISTIO_MUTUAL';
    readonly caCertificates?: string;
    readonly clientCertificate?: string;
    readonly privateKey?: string;
    readonly sni?: string;
    readonly subjectAltNames?: readonly string[];
  };
}

type Part<T, Key extends keyof T> = NonNullable<T[Key]>;
type Pool = Part<TrafficPolicy, 'connectionPool'>;
type Balancer = Part<TrafficPolicy, 'loadBalancer'>;
type Hash = Part<Balancer, 'consistentHash'>;
type Locality = Part<Balancer, 'localityLbSetting'>;

const HASH_KEYS = ['httpCookie', 'httpHeaderName', 'httpQueryParameterName', 'useSourceIp'] as const;

const number = count.optional();
const percent = count.max(100);
const time = duration.optional();
const word = text.optional();
const flag = z.boolean().optional();

/** @internal */
export const trafficPolicySchema = strict<TrafficPolicy>({
  connectionPool: strict<Pool>({
    http: strict<Part<Pool, 'http'>>({
      h2UpgradePolicy: z.enum(['DEFAULT', 'DO_NOT_UPGRADE', 'UPGRADE']).optional(),
      http1MaxPendingRequests: number,
      http2MaxRequests: number,
      idleTimeout: time,
      maxRequestsPerConnection: number,
      maxRetries: number,
    }).optional(),
  }).optional(),
  loadBalancer: strict<Balancer>({
    simple: z.enum(['ROUND_ROBIN', 'LEAST_CONN', 'RANDOM', 'PASSTHROUGH', 'LEAST_REQUEST']).optional(),
    consistentHash: strict<Hash>({
      httpCookie: strict<Part<Hash, 'httpCookie'>>({ name: text, path: word, ttl: time }).optional(),
      httpHeaderName: word,
      httpQueryParameterName: word,
      minimumRingSize: number,
      useSourceIp: flag,
    })
      .refine(
        (hash) => HASH_KEYS.filter((key) => hash[key] !== undefined).length === 1,
        `exactly one of ${HASH_KEYS.join(', ')}`,
      )
      .optional(),
    localityLbSetting: strict<Locality>({
      enabled: flag,
      distribute: z
        .array(strict<Part<Locality, 'distribute'>[0]>({ from: text, to: z.record(text, percent) }))
        .optional(),
      failover: z.array(strict<Part<Locality, 'failover'>[0]>({ from: text, to: text })).optional(),
    }).optional(),
    warmupDurationSecs: time,
  })
    .refine(({ simple, consistentHash }) => !simple !== !consistentHash, 'exactly one of simple and consistentHash')
    .optional(),
  outlierDetection: strict<Part<TrafficPolicy, 'outlierDetection'>>({
    baseEjectionTime: time,
    consecutive5xxErrors: number,
    consecutiveErrors: number,
    consecutiveGatewayErrors: number,
    consecutiveLocalOriginFailures: number,
    interval: time,
    maxEjectionPercent: percent.optional(),
    minHealthPercent: percent.optional(),
    splitExternalLocalOriginErrors: flag,
  }).optional(),
  tls: strict<Part<TrafficPolicy, 'tls'>>({
    mode: z.enum(['DISABLE', 'SIMPLE', 'MUTUAL', 'ISTIO_MUTUAL']).optional(),
    caCertificates: word,
    clientCertificate: word,
    privateKey: word,
    sni: word,
    subjectAltNames: z.array(text).optional(),
  }).optional(),
});
