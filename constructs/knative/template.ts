import type { Duration } from 'cdk8s';
import * as z from 'zod';
import type { FieldPath } from '../../lib/base/json';
import { count, type Shape, strict, text } from '../../lib/base/schema';
import { PROGRESS_DEADLINE } from '../../lib/systems/knative/names';
import { propFor } from '../core/judge';
import { durationText, positiveSeconds, secondsOf, wholeSeconds } from '../core/values';
import { type ContainerOptions, containerShape, containerSpec } from '../pod/container';
import type { HostAlias, PodDnsConfig, PodDnsConfigOption } from '../pod/dns';
import { POD_PROPS, type PodOptions, podShape, podSpec } from '../pod/pod';
import { annotationFor, autoscalingAnnotations, autoscalingSchema, type KnativeAutoscaling } from './autoscaling';
import {
  type KnativeContainer,
  type KnativeSidecar,
  servingSchema,
  servingSpec,
  sidecarShape,
  sidecarSpec,
} from './container';

/**
 * What a revision runs. Any change here creates a new revision. Knative accepts scheduling, host and DNS settings, init
 * containers, `podSecurityContext` and most kinds of volume only with feature flags: see `cluster.knative`.
 */
export interface KnativeTemplateOptions extends PodOptions {
  /** The container that gets the requests. */
  readonly container: KnativeContainer;

  /**
   * Containers that run beside the serving container.
   *
   * @default - none
   */
  readonly sidecars?: readonly KnativeSidecar[];

  /**
   * Containers that run to completion before the others start.
   *
   * @default - none
   */
  readonly initContainers?: readonly ContainerOptions[];

  /**
   * How Knative scales the revision.
   *
   * @default - as the cluster's `config-autoscaler` says
   */
  readonly autoscaling?: KnativeAutoscaling;

  /**
   * The maximum number of concurrent requests for one pod. Others wait.
   *
   * @default 0, which is no limit
   */
  readonly containerConcurrency?: number;

  /**
   * How long a request may take.
   *
   * @default Duration.minutes(5)
   */
  readonly timeout?: Duration;

  /**
   * How long a request may wait for the first byte of its response.
   *
   * @default - up to `timeout`
   */
  readonly responseStartTimeout?: Duration;

  /**
   * How long a response may stay open while no bytes flow.
   *
   * @default - up to `timeout`
   */
  readonly idleTimeout?: Duration;

  /**
   * How long a new revision has to become ready before it counts as failed.
   *
   * @default Duration.minutes(10)
   */
  readonly progressDeadline?: Duration;

  /**
   * Whether containers get variables for each Service of the namespace.
   *
   * @default false
   */
  readonly enableServiceLinks?: boolean;

  /**
   * Set it to `false` to keep the ServiceAccount's token out of the pod. Knative rejects `true`.
   *
   * @default - as the service account says
   */
  readonly automountServiceAccountToken?: false;

  /**
   * Entries for the pod's `/etc/hosts`. Needs the feature flag `kubernetes.podspec-hostaliases`.
   *
   * @default - none
   */
  readonly hostAliases?: readonly HostAlias[];

  /**
   * The pod's DNS policy. Needs the feature flag `kubernetes.podspec-dnspolicy`.
   *
   * @default 'ClusterFirst'
   */
  readonly dnsPolicy?: 'ClusterFirst' | 'ClusterFirstWithHostNet' | 'Default' | 'None';

  /**
   * Additions to the pod's `resolv.conf`. Needs the feature flag `kubernetes.podspec-dnsconfig`.
   *
   * @default - only what `dnsPolicy` gives
   */
  readonly dnsConfig?: PodDnsConfig;

  /**
   * Shares the node's IPC namespace with the pod. Needs the feature flag `kubernetes.podspec-hostipc`.
   *
   * @default false
   */
  readonly hostIPC?: boolean;

  /**
   * Lets the pod see the node's processes. Needs the feature flag `kubernetes.podspec-hostpid`.
   *
   * @default false
   */
  readonly hostPID?: boolean;

  /**
   * Puts the pod on the node's network. Needs the feature flag `kubernetes.podspec-hostnetwork`.
   *
   * @default false
   */
  readonly hostNetwork?: boolean;

  /**
   * Lets the containers see each other's processes. Needs the feature flag `kubernetes.podspec-shareprocessnamespace`.
   *
   * @default false
   */
  readonly shareProcessNamespace?: boolean;
}

const flag = z.boolean().optional();
const words = z.array(text).optional();

/** The props that are fields of the revision's spec, unchanged. */
const plainShape = {
  containerConcurrency: count.optional(),
  enableServiceLinks: flag,
  automountServiceAccountToken: z.literal(false).optional(),
  hostAliases: z.array(strict<HostAlias>({ ip: text, hostnames: words })).optional(),
  dnsPolicy: z.enum(['ClusterFirst', 'ClusterFirstWithHostNet', 'Default', 'None']).optional(),
  dnsConfig: strict<PodDnsConfig>({
    nameservers: words,
    searches: words,
    options: z.array(strict<PodDnsConfigOption>({ name: text, value: z.string().optional() })).optional(),
  }).optional(),
  hostIPC: flag,
  hostPID: flag,
  hostNetwork: flag,
  shareProcessNamespace: flag,
};

/** @internal */
export const templateShape: Shape<KnativeTemplateOptions> = {
  container: servingSchema,
  sidecars: z.array(strict<KnativeSidecar>(sidecarShape)).optional(),
  initContainers: z.array(strict<ContainerOptions>(containerShape)).optional(),
  autoscaling: autoscalingSchema.optional(),
  timeout: positiveSeconds.optional(),
  responseStartTimeout: wholeSeconds.optional(),
  idleTimeout: wholeSeconds.optional(),
  progressDeadline: wholeSeconds.optional(),
  ...podShape,
  ...plainShape,
};

/**
 * `spec.template` of a Service or a Configuration.
 *
 * @internal
 */
export function templateSpec(options: KnativeTemplateOptions, name?: string): object {
  const { container, sidecars = [], progressDeadline } = options;
  const metadata = {
    name,
    labels: unlessEmpty(options.podLabels ?? {}),
    annotations: unlessEmpty({
      ...options.podAnnotations,
      ...autoscalingAnnotations(options.autoscaling),
      ...(progressDeadline && { [PROGRESS_DEADLINE]: durationText(progressDeadline) }),
    }),
  };
  const spec = {
    ...podSpec(options),
    ...Object.fromEntries(Object.keys(plainShape).map((key) => [key, Reflect.get(options, key)])),
    containers: [servingSpec(container, sidecars.length > 0), ...sidecars.map((sidecar) => sidecarSpec(sidecar))],
    initContainers: options.initContainers?.map(containerSpec),
    timeoutSeconds: secondsOf(options.timeout),
    responseStartTimeoutSeconds: secondsOf(options.responseStartTimeout),
    idleTimeoutSeconds: secondsOf(options.idleTimeout),
  };
  return { metadata: unlessEmpty(metadata), spec };
}

function unlessEmpty(map: object): object | undefined {
  return Object.values(map).some((value) => value !== undefined) ? map : undefined;
}

const SPEC = 'spec.template.spec';
const TEMPLATE_PROPS = {
  ...POD_PROPS,
  [`${SPEC}.containers`]: 'sidecars',
  [`${SPEC}.containers.0.ports`]: 'container.port!',
  [`${SPEC}.timeoutSeconds`]: 'timeout',
  [`${SPEC}.responseStartTimeoutSeconds`]: 'responseStartTimeout',
  [`${SPEC}.idleTimeoutSeconds`]: 'idleTimeout',
};
const PROBE_PROPS = new Map<unknown, string>([
  ['initialDelaySeconds', 'initialDelay'],
  ['periodSeconds', 'period'],
  ['timeoutSeconds', 'timeout'],
]);

/**
 * The prop behind a field of `spec.template`.
 *
 * @internal
 */
export function templateProp(options: KnativeTemplateOptions, field: FieldPath): FieldPath | undefined {
  const prop = propFor(TEMPLATE_PROPS, field)?.map((step) => PROBE_PROPS.get(step) ?? step);
  const [first, second, ...rest] = prop ?? [];

  if (first === 'podAnnotations') {
    const scaling = Object.keys(options.autoscaling ?? {}).find((key) => annotationFor(key) === second);
    if (scaling) return ['autoscaling', scaling];
  }
  if ((first !== 'sidecars' && first !== 'initContainers') || typeof second !== 'number') return prop;
  return [first, first === 'sidecars' ? second - 1 : second, ...(rest[0] === 'env' ? ['env'] : rest)];
}
