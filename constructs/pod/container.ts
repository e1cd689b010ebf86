import type { Size } from 'cdk8s';
import { z } from 'zod';
import { count, type Shape, strict, text } from '../../lib/props/schema';
import { nameOf, type Reference, referenceTo } from '../core/values';

/** The value of an environment variable: text, or where the kubelet finds it. */
export type EnvValue =
  | string
  | { readonly secret: Reference; readonly key: string; readonly optional?: boolean }
  | { readonly configMap: Reference; readonly key: string; readonly optional?: boolean }
  | { readonly fieldPath: string }
  | { readonly resource: string; readonly divisor?: string };

/** A Secret or a ConfigMap whose every key becomes an environment variable. */
export type EnvSource = ({ readonly secret: Reference } | { readonly configMap: Reference }) & {
  readonly prefix?: string;
  readonly optional?: boolean;
};

/** Amounts by resource, such as `{ cpu: '250m', memory: Size.mebibytes(256) }`. */
export type ResourceAmounts = Readonly<Record<string, string | number | Size>>;

export interface ContainerResources {
  readonly requests?: ResourceAmounts;
  readonly limits?: ResourceAmounts;
}

export interface VolumeMount {
  /** The name of one of the pod's `volumes`. */
  readonly name: string;
  readonly mountPath: string;
  readonly subPath?: string;
  readonly readOnly?: boolean;
}

export interface SeccompProfile {
  readonly type: 'RuntimeDefault' | 'Localhost' | 'Unconfined';
  readonly localhostProfile?: string;
}

/** The security settings that a pod and a container both have. */
export interface RunAs {
  readonly runAsUser?: number;
  readonly runAsGroup?: number;
  readonly runAsNonRoot?: boolean;
  readonly seccompProfile?: SeccompProfile;
}

export interface ContainerSecurityContext extends RunAs {
  readonly allowPrivilegeEscalation?: boolean;
  readonly readOnlyRootFilesystem?: boolean;
  readonly capabilities?: { readonly add?: readonly string[]; readonly drop?: readonly string[] };
}

/** A container, in the words of Kubernetes. What is left out has the default of Kubernetes. */
export interface ContainerOptions {
  readonly image: string;
  readonly name?: string;
  /** Replaces the image's entry point. It is not run through a shell. */
  readonly command?: readonly string[];
  readonly args?: readonly string[];
  readonly workingDir?: string;
  /** Written in this order, so a value can refer to an earlier one as `$(NAME)`. */
  readonly env?: Readonly<Record<string, EnvValue>>;
  readonly envFrom?: readonly EnvSource[];
  readonly resources?: ContainerResources;
  readonly volumeMounts?: readonly VolumeMount[];
  readonly imagePullPolicy?: 'Always' | 'IfNotPresent' | 'Never';
  readonly securityContext?: ContainerSecurityContext;
}

const flag = z.boolean().optional();
const secret = referenceTo('Secret', 'SealedSecret', 'ExternalSecret');
const configMap = referenceTo('ConfigMap');

/** @internal */
export const configReference = { secret, configMap };

/** @internal */
export const amount = z.union([
  z.string(),
  z.number(),
  z.custom<Size>((value) => typeof Object(value).asString === 'function', "cdk8s's Size"),
]);
const amounts = z.record(z.string(), amount).optional();

/** @internal */
export const envSchema: z.ZodType<Readonly<Record<string, EnvValue>>> = z.record(
  z.string().regex(/^[ -<>-~]+$/, "printable ASCII with no '='"),
  z.union([
    z.string(),
    strict<Extract<EnvValue, { secret: Reference }>>({ secret, key: text, optional: flag }),
    strict<Extract<EnvValue, { configMap: Reference }>>({ configMap, key: text, optional: flag }),
    strict<Extract<EnvValue, { fieldPath: string }>>({ fieldPath: text }),
    strict<Extract<EnvValue, { resource: string }>>({ resource: text, divisor: text.optional() }),
  ]),
);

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
const envSource = { prefix: text.optional(), optional: flag };

/** @internal */
export const containerShape: Shape<ContainerOptions> = {
  image: text,
  name: text.optional(),
  command: words,
  args: words,
  workingDir: text.optional(),
  env: envSchema.optional(),
  envFrom: z
    .array(
      z.union([
        strict<Extract<EnvSource, { secret: Reference }>>({ secret, ...envSource }),
        strict<Extract<EnvSource, { configMap: Reference }>>({ configMap, ...envSource }),
      ]),
    )
    .optional(),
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
    ...{ image, name, command, args, workingDir, volumeMounts, imagePullPolicy, securityContext },
    env: container.env && envSpec(container.env),
    envFrom: container.envFrom?.map(({ prefix, optional, ...from }) =>
      'secret' in from
        ? { prefix, secretRef: { name: nameOf(from.secret), optional } }
        : { prefix, configMapRef: { name: nameOf(from.configMap), optional } },
    ),
    resources: container.resources && resourcesSpec(container.resources),
  };
}

/** @internal */
export function envSpec(env: Readonly<Record<string, EnvValue>>): Record<string, unknown>[] {
  return Object.entries(env).map(([name, value]) =>
    typeof value === 'string' ? { name, value } : { name, valueFrom: valueFrom(value) },
  );
}

function valueFrom(value: Exclude<EnvValue, string>): Record<string, unknown> {
  if ('fieldPath' in value) return { fieldRef: value };
  if ('resource' in value) return { resourceFieldRef: value };
  const { key, optional } = value;
  if ('secret' in value) return { secretKeyRef: { name: nameOf(value.secret), key, optional } };
  return { configMapKeyRef: { name: nameOf(value.configMap), key, optional } };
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
