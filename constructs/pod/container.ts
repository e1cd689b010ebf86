import type { Size } from 'cdk8s';
import * as z from 'zod';
import { count, type Shape, strict, text } from '../../lib/base/schema';
import { type EnvSource, type EnvValue, envSchema, envSourceSchema, envSourceSpec, envSpec } from './env';

/** Amounts by resource, such as `{ cpu: '250m', memory: Size.mebibytes(256) }`. */
export type ResourceAmounts = Readonly<Record<string, string | number | Size>>;

/** The resource requests and limits of a container. */
export interface ContainerResources {
  /**
   * The resources that the scheduler reserves for the container.
   *
   * @default - the limits, or else the cluster's defaults
   */
  readonly requests?: ResourceAmounts;

  /**
   * Above these limits, the container is throttled (CPU) or killed (memory).
   *
   * @default - the cluster's defaults, or else no limits
   */
  readonly limits?: ResourceAmounts;
}

/** Where a container mounts one of the pod's volumes. */
export interface VolumeMount {
  /** The name of one of the pod's `volumes`. */
  readonly name: string;

  /** Where the volume appears in the container. */
  readonly mountPath: string;

  /**
   * The one file or folder of the volume to mount. It does not follow later changes of a ConfigMap or a Secret.
   *
   * @default - the whole volume
   */
  readonly subPath?: string;

  /**
   * Keeps the container from writing to the volume.
   *
   * @default - false, but Knative turns it on for a Secret, a ConfigMap and the like
   */
  readonly readOnly?: boolean;
}

/** A filter for the system calls that a process can make. */
export interface SeccompProfile {
  /** The container runtime's default filter, a filter from a file on the node, or no filter. */
  readonly type: 'RuntimeDefault' | 'Localhost' | 'Unconfined';

  /**
   * The path of the file, relative to the kubelet's seccomp folder. Required for `Localhost`.
   *
   * @default - none
   */
  readonly localhostProfile?: string;
}

/** The security settings that a pod and a container both have. */
export interface RunAs {
  /**
   * The id of the user that the processes run as.
   *
   * @default - the pod's, or else the image's; 65532 in a Job that does not set `runAsNonRoot` either
   */
  readonly runAsUser?: number;

  /**
   * The id of the processes' primary group.
   *
   * @default - the pod's, or else as the container runtime decides
   */
  readonly runAsGroup?: number;

  /**
   * Makes the kubelet refuse to start a container as root.
   *
   * @default - the pod's, or else the cluster's; true in a Job, unless `runAsUser` is 0
   */
  readonly runAsNonRoot?: boolean;

  /**
   * Limits the system calls that the processes can make.
   *
   * @default - the pod's, or else the cluster's; `RuntimeDefault` in a Job
   */
  readonly seccompProfile?: SeccompProfile;
}

/** The user and the privileges of a container. */
export interface ContainerSecurityContext extends RunAs {
  /**
   * Lets a process gain privileges that its parent lacks, as by a setuid program.
   *
   * @default - false in a Job; otherwise the cluster's
   */
  readonly allowPrivilegeEscalation?: boolean;

  /**
   * Makes the root filesystem read-only, so that the container can write only to its volumes.
   *
   * @default false
   */
  readonly readOnlyRootFilesystem?: boolean;

  /**
   * The Linux capabilities to add and to drop.
   *
   * @default - a Job drops all; otherwise the cluster's
   */
  readonly capabilities?: { readonly add?: readonly string[]; readonly drop?: readonly string[] };
}

/** A container, with the field names of Kubernetes. Omitted fields have the Kubernetes defaults. */
export interface ContainerOptions {
  /** The container image, with its tag or digest. Leave the tag out to take it from the lock. */
  readonly image: string;

  /**
   * Names the container in the pod, as for `kubectl logs -c`.
   *
   * @default - `main` in a Job; Knative names its containers itself
   */
  readonly name?: string;

  /**
   * Replaces the image's entry point. It is not run through a shell.
   *
   * @default - the image's entry point
   */
  readonly command?: readonly string[];

  /**
   * The arguments of the entry point.
   *
   * @default - the image's, or none if `command` is given
   */
  readonly args?: readonly string[];

  /**
   * The folder in which the process starts.
   *
   * @default - the image's
   */
  readonly workingDir?: string;

  /**
   * Environment variables. They are written in this order, so a value can refer to an earlier one as `$(NAME)`.
   *
   * @default - none
   */
  readonly env?: Readonly<Record<string, EnvValue>>;

  /**
   * Secrets and ConfigMaps whose keys become variables. `env` wins where both have a name.
   *
   * @default - none
   */
  readonly envFrom?: readonly EnvSource[];

  /**
   * The CPU, memory and other resources that the container requests and is limited to.
   *
   * @default - the cluster's defaults
   */
  readonly resources?: ContainerResources;

  /**
   * Where the container sees the pod's `volumes`.
   *
   * @default - it sees none of them
   */
  readonly volumeMounts?: readonly VolumeMount[];

  /**
   * When the kubelet pulls the image.
   *
   * @default - `Always` for the tag `latest` or no tag, and otherwise `IfNotPresent`
   */
  readonly imagePullPolicy?: 'Always' | 'IfNotPresent' | 'Never';

  /**
   * The container's user and privileges. It wins over `podSecurityContext`.
   *
   * @default - a Job meets Pod Security `restricted`; otherwise the pod's and the cluster's settings
   */
  readonly securityContext?: ContainerSecurityContext;
}

const flag = z.boolean().optional();

/** @internal */
export const amount = z.union([
  z.string(),
  z.number(),
  z.custom<Size>((value) => typeof Object(value).asString === 'function', "cdk8s's Size"),
]);
const amounts = z.record(z.string(), amount).optional();

/** @internal */
export const resourcesSchema = strict<ContainerResources>({ requests: amounts, limits: amounts });

/** @internal */
export const runAsShape: Shape<RunAs> = {
  runAsUser: count.optional(),
  runAsGroup: count.optional(),
  runAsNonRoot: flag,
  seccompProfile: strict<SeccompProfile>({
    type: z.enum(['RuntimeDefault', 'Localhost', 'Unconfined']),
    localhostProfile: text.optional(),
  }).optional(),
};

const words = z.array(z.string()).optional();

/** @internal */
export const containerShape: Shape<ContainerOptions> = {
  image: text,
  name: text.optional(),
  command: words,
  args: words,
  workingDir: text.optional(),
  env: envSchema.optional(),
  envFrom: z.array(envSourceSchema).optional(),
  resources: resourcesSchema.optional(),
  volumeMounts: z
    .array(strict<VolumeMount>({ name: text, mountPath: text, subPath: text.optional(), readOnly: flag }))
    .optional(),
  imagePullPolicy: z.enum(['Always', 'IfNotPresent', 'Never']).optional(),
  securityContext: strict<ContainerSecurityContext>({
    ...runAsShape,
    allowPrivilegeEscalation: flag,
    readOnlyRootFilesystem: flag,
    capabilities: strict<NonNullable<ContainerSecurityContext['capabilities']>>({ add: words, drop: words }).optional(),
  }).optional(),
};

/**
 * The fields of `ContainerOptions` as a Kubernetes container. Fields that a subtype adds are left to the caller.
 *
 * @internal
 */
export function containerSpec(container: ContainerOptions): Record<string, unknown> {
  const { image, name, command, args, workingDir, volumeMounts, imagePullPolicy, securityContext } = container;
  return {
    image,
    name,
    command,
    args,
    workingDir,
    volumeMounts,
    imagePullPolicy,
    securityContext,
    env: container.env && envSpec(container.env),
    envFrom: container.envFrom?.map(envSourceSpec),
    resources: container.resources && resourcesSpec(container.resources),
  };
}

/** @internal */
export function resourcesSpec({ requests, limits }: ContainerResources): Record<string, unknown> {
  const written = (given?: ResourceAmounts): Record<string, string> | undefined =>
    given && Object.fromEntries(Object.entries(given).map(([resource, value]) => [resource, amountText(value)]));
  return { requests: written(requests), limits: written(limits) };
}

/**
 * Always a string: the schema of a custom resource refuses a number with a fraction.
 *
 * @internal
 */
export function amountText(value: string | number | Size): string {
  return typeof value === 'object' ? value.asString() : String(value);
}
