import type { Size } from 'cdk8s';
import * as z from 'zod';
import { count, type Shape, strict, text, textMap } from '../../lib/base/schema';
import { nameOf, type Reference, referenceTo } from '../core/values';
import { amount, amountText } from './container';
import { configReference } from './env';

/** Which keys of a Secret or a ConfigMap become files. */
export interface KeyFiles {
  /**
   * The keys to mount, and the file for each.
   *
   * @default - every key, under its own name
   */
  readonly items?: readonly { readonly key: string; readonly path: string; readonly mode?: number }[];
  /**
   * Lets the pod start when the Secret or the ConfigMap is missing.
   *
   * @default - the pod does not start without the object
   */
  readonly optional?: boolean;
}

/** One part of a projected volume. */
export type Projection =
  | ({ readonly secret: Reference } & KeyFiles)
  | ({ readonly configMap: Reference } & KeyFiles)
  | {
      /** A file with a token of the pod's service account, which the kubelet renews. */
      readonly serviceAccountToken: {
        readonly path: string;
        readonly audience?: string;
        readonly expirationSeconds?: number;
      };
    }
  | { readonly downwardAPI: readonly { readonly path: string; readonly fieldPath: string }[] };

/** A volume, with a name for `volumeMounts` to use, and exactly one source. */
export type Volume = { readonly name: string } & (
  | ({ readonly secret: Reference; readonly defaultMode?: number } & KeyFiles)
  | ({ readonly configMap: Reference; readonly defaultMode?: number } & KeyFiles)
  | { readonly projected: readonly Projection[]; readonly defaultMode?: number }
  | { readonly emptyDir: { readonly medium?: 'Memory'; readonly sizeLimit?: string | number | Size } }
  | { readonly persistentVolumeClaim: Reference; readonly readOnly?: boolean }
  | { readonly hostPath: { readonly path: string; readonly type?: string } }
  | { readonly image: { readonly reference: string; readonly pullPolicy?: 'Always' | 'IfNotPresent' | 'Never' } }
  | {
      /** A volume that a CSI driver makes for this pod, and removes with it. */
      readonly csi: {
        readonly driver: string;
        readonly readOnly?: boolean;
        readonly fsType?: string;
        readonly volumeAttributes?: Readonly<Record<string, string>>;
        readonly nodePublishSecretRef?: { readonly name: string };
      };
    }
);

/** The member of a union that has a key. */
type With<Union, Key extends string> = Extract<Union, Record<Key, unknown>>;

const { secret, configMap } = configReference;
const flag = z.boolean().optional();
const mode = count.max(0o777).optional();
const name = text;

const keyFiles: Shape<KeyFiles> = {
  items: z.array(strict<NonNullable<KeyFiles['items']>[number]>({ key: text, path: text, mode })).optional(),
  optional: flag,
};

const projection = z.union([
  strict<With<Projection, 'secret'>>({ secret, ...keyFiles }),
  strict<With<Projection, 'configMap'>>({ configMap, ...keyFiles }),
  strict<With<Projection, 'serviceAccountToken'>>({
    serviceAccountToken: strict<With<Projection, 'serviceAccountToken'>['serviceAccountToken']>({
      path: text,
      audience: text.optional(),
      expirationSeconds: count.min(600).optional(),
    }),
  }),
  strict<With<Projection, 'downwardAPI'>>({
    downwardAPI: z.array(strict<{ path: string; fieldPath: string }>({ path: text, fieldPath: text })),
  }),
]);

/** @internal */
export const volumeSchema: z.ZodType<Volume> = z.union([
  strict<With<Volume, 'secret'>>({ name, secret, defaultMode: mode, ...keyFiles }),
  strict<With<Volume, 'configMap'>>({ name, configMap, defaultMode: mode, ...keyFiles }),
  strict<With<Volume, 'projected'>>({ name, projected: z.array(projection).min(1), defaultMode: mode }),
  strict<With<Volume, 'emptyDir'>>({
    name,
    emptyDir: strict<With<Volume, 'emptyDir'>['emptyDir']>({
      medium: z.literal('Memory').optional(),
      sizeLimit: amount.optional(),
    }),
  }),
  strict<With<Volume, 'persistentVolumeClaim'>>({
    name,
    persistentVolumeClaim: referenceTo('PersistentVolumeClaim'),
    readOnly: flag,
  }),
  strict<With<Volume, 'hostPath'>>({
    name,
    hostPath: strict<With<Volume, 'hostPath'>['hostPath']>({ path: text, type: text.optional() }),
  }),
  strict<With<Volume, 'image'>>({
    name,
    image: strict<With<Volume, 'image'>['image']>({
      reference: text,
      pullPolicy: z.enum(['Always', 'IfNotPresent', 'Never']).optional(),
    }),
  }),
  strict<With<Volume, 'csi'>>({
    name,
    csi: strict<With<Volume, 'csi'>['csi']>({
      driver: text,
      readOnly: flag,
      fsType: text.optional(),
      volumeAttributes: textMap.optional(),
      nodePublishSecretRef: strict<{ name: string }>({ name }).optional(),
    }),
  }),
]);

/** @internal */
export function volumeSpec(volume: Volume): object {
  if ('secret' in volume) {
    const { name, secret, ...files } = volume;
    return { name, secret: { secretName: nameOf(secret), ...files } };
  }
  if ('configMap' in volume) {
    const { name, configMap, ...files } = volume;
    return { name, configMap: { name: nameOf(configMap), ...files } };
  }
  if ('projected' in volume) {
    const { name, projected, defaultMode } = volume;
    return { name, projected: { sources: projected.map(projectionSpec), defaultMode } };
  }
  if ('persistentVolumeClaim' in volume) {
    const { name, persistentVolumeClaim, readOnly } = volume;
    return { name, persistentVolumeClaim: { claimName: nameOf(persistentVolumeClaim), readOnly } };
  }
  if ('emptyDir' in volume) {
    const { medium, sizeLimit } = volume.emptyDir;
    return { ...volume, emptyDir: { medium, sizeLimit: sizeLimit === undefined ? undefined : amountText(sizeLimit) } };
  }
  return volume;
}

function projectionSpec(source: Projection): object {
  if ('secret' in source) {
    const { secret, ...files } = source;
    return { secret: { name: nameOf(secret), ...files } };
  }
  if ('configMap' in source) {
    const { configMap, ...files } = source;
    return { configMap: { name: nameOf(configMap), ...files } };
  }
  if ('serviceAccountToken' in source) return source;
  return {
    downwardAPI: { items: source.downwardAPI.map(({ path, fieldPath }) => ({ path, fieldRef: { fieldPath } })) },
  };
}
