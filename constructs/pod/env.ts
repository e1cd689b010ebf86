import * as z from 'zod';
import { strict, text } from '../../lib/base/schema';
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
  /**
   * Put before each key to make the variable's name.
   *
   * @default - the key alone is the name
   */
  readonly prefix?: string;

  /**
   * Lets the container start when the Secret or the ConfigMap is missing.
   *
   * @default false
   */
  readonly optional?: boolean;
};

const flag = z.boolean().optional();
const secret = referenceTo('Secret', 'SealedSecret', 'ExternalSecret');
const configMap = referenceTo('ConfigMap');

/** @internal */
export const configReference = { secret, configMap };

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

const envSource = { prefix: text.optional(), optional: flag };

/** @internal */
export const envSourceSchema: z.ZodType<EnvSource> = z.union([
  strict<Extract<EnvSource, { secret: Reference }>>({ secret, ...envSource }),
  strict<Extract<EnvSource, { configMap: Reference }>>({ configMap, ...envSource }),
]);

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
export function envSourceSpec({ prefix, optional, ...from }: EnvSource): Record<string, unknown> {
  return 'secret' in from
    ? { prefix, secretRef: { name: nameOf(from.secret), optional } }
    : { prefix, configMapRef: { name: nameOf(from.configMap), optional } };
}
