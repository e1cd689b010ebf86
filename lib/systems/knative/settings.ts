import * as z from 'zod';
import { isDnsSubdomain } from '../../base/names';
import { count, type Shape, strict, textMap } from '../../base/schema';
import { FEATURES, type KnativeFeatures, valuesOf } from './features';

/** The ceilings that a cluster puts on revisions. */
export interface KnativeLimits {
  /**
   * `max-revision-timeout-seconds` in `config-defaults`.
   *
   * @default 600
   */
  readonly timeoutSeconds?: number;

  /**
   * `container-concurrency-max-limit` in `config-defaults`.
   *
   * @default 1000
   */
  readonly containerConcurrency?: number;

  /**
   * `max-scale-limit` in `config-autoscaler`.
   *
   * @default 0, which is no limit
   */
  readonly maxScale?: number;

  /**
   * `allow-zero-initial-scale` in `config-autoscaler`.
   *
   * @default false
   */
  readonly allowZeroInitialScale?: boolean;
}

/** How Knative Serving is set up. */
export interface KnativeCluster {
  /**
   * The version of Serving, such as `'1.22'`.
   *
   * @default - unknown
   */
  readonly version?: string;

  /**
   * The networking layer. It decides which series the built-in metrics read, and where a front end sends requests.
   *
   * @default - metrics are read from Kourier
   */
  readonly ingress?: 'kourier' | 'contour' | 'istio' | 'gateway-api';

  /**
   * The source of the series that the built-in metrics read. queue-proxy does not see requests that fail before they
   * reach a pod. Its series changed in Knative 1.19, so also set `version` on an older cluster.
   *
   * @default 'ingress', but 'queue-proxy' with the ingress 'gateway-api'
   */
  readonly metrics?: 'ingress' | 'queue-proxy';

  /**
   * The data of `config-features`. A flag that you leave out has Knative's default, so `{}` means a default
   * installation.
   *
   * @default - unknown, so a field that needs a flag gets a warning
   */
  readonly features?: KnativeFeatures;

  /**
   * The cluster's limits on revisions. A limit that you leave out has Knative's default, so `{}` means a default
   * installation.
   *
   * @default - unknown, so a value above Knative's default limit gets a warning
   */
  readonly limits?: KnativeLimits;

  /**
   * The requests and limits that `config-defaults` gives to containers. Synth writes them into named revisions.
   *
   * @default - none
   */
  readonly defaultResources?: {
    readonly requests?: Readonly<Record<string, string>>;
    readonly limits?: Readonly<Record<string, string>>;
  };

  /**
   * The default domain in `config-domain`, under which services are public.
   *
   * @default - unknown, and so are public hosts
   */
  readonly domain?: string;

  /**
   * `domain-template` in `config-network`.
   *
   * @default '{{.Name}}.{{.Namespace}}.{{.Domain}}'
   */
  readonly domainTemplate?: string;

  /**
   * `tag-template` in `config-network`.
   *
   * @default '{{.Tag}}-{{.Name}}'
   */
  readonly tagTemplate?: string;

  /**
   * The DNS suffix of the cluster.
   *
   * @default 'cluster.local'
   */
  readonly clusterDomain?: string;
}

const domain = z.string().refine(isDnsSubdomain, "a domain such as 'example.com'").optional();

function templateOf(...fields: readonly string[]): z.ZodType<string | undefined> {
  const pattern = new RegExp(`^([-.a-z0-9]|\\{\\{ *\\.(${fields.join('|')}) *\\}\\})+$`);
  const actions = fields.map((field) => `{{.${field}}}`).join(', ');
  return z.string().regex(pattern, `a host name with no template actions but ${actions}`).optional();
}

const flags = Object.fromEntries(FEATURES.map((feature) => [feature, z.enum(valuesOf(feature)).optional()]));

/** @internal */
export const knativeClusterSchema = strict<KnativeCluster>({
  version: z
    .string()
    .regex(/^\d+\.\d+(\.\d+)?$/, "a version such as '1.22'")
    .optional(),
  ingress: z.enum(['kourier', 'contour', 'istio', 'gateway-api']).optional(),
  metrics: z.enum(['ingress', 'queue-proxy']).optional(),
  features: strict<KnativeFeatures>(flags as unknown as Shape<KnativeFeatures>).optional(),
  limits: strict<KnativeLimits>({
    timeoutSeconds: count.optional(),
    containerConcurrency: count.optional(),
    maxScale: count.optional(),
    allowZeroInitialScale: z.boolean().optional(),
  }).optional(),
  defaultResources: strict<NonNullable<KnativeCluster['defaultResources']>>({
    requests: textMap.optional(),
    limits: textMap.optional(),
  }).optional(),
  domain,
  domainTemplate: templateOf('Name', 'Namespace', 'Domain'),
  tagTemplate: templateOf('Tag', 'Name'),
  clusterDomain: domain,
});
