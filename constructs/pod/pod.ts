import * as z from 'zod';
import { count, type Shape, strict, textMap } from '../../lib/base/schema';
import { nameOf, type Reference, referenceTo } from '../core/values';
import { type RunAs, runAsShape } from './container';
import { configReference } from './env';
import { type SchedulingOptions, schedulingShape, schedulingSpec } from './scheduling';
import { type Volume, volumeSchema, volumeSpec } from './volume';

/** The user and the groups of all containers in a pod. */
export interface PodSecurityContext extends RunAs {
  /**
   * A group that the processes join, and that is made the owner of the volumes that allow it.
   *
   * @default - volumes keep their owners
   */
  readonly fsGroup?: number;

  /**
   * More groups that the processes of every container join.
   *
   * @default - only those that the image gives the user
   */
  readonly supplementalGroups?: readonly number[];
}

/** The settings of a pod, other than its containers. Omitted fields have the Kubernetes defaults. */
export interface PodOptions extends SchedulingOptions {
  /**
   * The pod's volumes, which containers mount with `volumeMounts`.
   *
   * @default - none
   */
  readonly volumes?: readonly Volume[];

  /**
   * The ServiceAccount with which the pod calls the Kubernetes API.
   *
   * @default - the namespace's `default` ServiceAccount; a Job then gets no token
   */
  readonly serviceAccount?: Reference;

  /**
   * Secrets with which the kubelet logs in to registries.
   *
   * @default - those of the service account
   */
  readonly imagePullSecrets?: readonly Reference[];

  /**
   * The user, groups and seccomp profile of all containers.
   *
   * @default - a Job meets Pod Security `restricted`; otherwise the cluster's settings
   */
  readonly podSecurityContext?: PodSecurityContext;

  /**
   * Labels to add to each pod.
   *
   * @default - none
   */
  readonly podLabels?: Readonly<Record<string, string>>;

  /**
   * Annotations to add to each pod.
   *
   * @default - none
   */
  readonly podAnnotations?: Readonly<Record<string, string>>;
}

/** @internal */
export const podShape: Shape<PodOptions> = {
  ...schedulingShape,
  volumes: z.array(volumeSchema).optional(),
  serviceAccount: referenceTo('ServiceAccount').optional(),
  imagePullSecrets: z.array(configReference.secret).optional(),
  podSecurityContext: strict<PodSecurityContext>({
    ...runAsShape,
    fsGroup: count.optional(),
    supplementalGroups: z.array(count).optional(),
  }).optional(),
  podLabels: textMap.optional(),
  podAnnotations: textMap.optional(),
};

/**
 * The fields of `PodOptions` as a pod spec, still without containers. Labels and annotations are left to the caller.
 *
 * @internal
 */
export function podSpec(pod: PodOptions): Record<string, unknown> {
  return {
    ...schedulingSpec(pod),
    volumes: pod.volumes?.map(volumeSpec),
    serviceAccountName: nameOf(pod.serviceAccount),
    imagePullSecrets: pod.imagePullSecrets?.map((secret) => ({ name: nameOf(secret) })),
    securityContext: pod.podSecurityContext,
  };
}

/**
 * The props behind the fields of a pod template at `spec.template`, for a construct with one `container`.
 *
 * @internal
 */
export const POD_PROPS: Readonly<Record<string, string>> = {
  'spec.template.spec': '',
  'spec.template.spec.containers.0': 'container',
  'spec.template.spec.containers.0.env': 'container.env!',
  'spec.template.spec.serviceAccountName': 'serviceAccount',
  'spec.template.spec.securityContext': 'podSecurityContext',
  'spec.template.metadata.labels': 'podLabels',
  'spec.template.metadata.annotations': 'podAnnotations',
};
