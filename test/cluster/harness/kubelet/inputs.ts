import { posix } from 'node:path';
import type { Client } from '../client';
import { ref } from '../objects';
import type { DataSource, FieldSource, Pod, VolumeSource } from './pod';

/** What a pod's first container starts with. Paths are those inside the container. */
export interface Inputs {
  readonly command: readonly string[];
  readonly env: Readonly<Record<string, string>>;
  readonly files: ReadonlyMap<string, Buffer>;
  /** The files that hold a token, each with the spec of its TokenRequest. */
  readonly tokens: ReadonlyMap<string, object>;
}

/** Resolves env and volumes. It throws while a ConfigMap, a Secret or a key that is not optional is missing. */
export async function readInputs(kube: Client, pod: Pod): Promise<Inputs> {
  const [container] = pod.spec.containers;

  const read = async (kind: 'ConfigMap' | 'Secret', source: DataSource): Promise<Map<string, Buffer>> => {
    const name = source.name ?? source.secretName ?? '';
    const object = await kube.find(ref(`v1/${kind}`, name, pod.metadata.namespace));
    if (!object && !source.optional) throw new Error(`${kind} "${name}" not found`);
    const data = new Map([
      ...decode(object?.data, kind === 'Secret' ? 'base64' : 'utf8'),
      ...decode(object?.binaryData, 'base64'),
    ]);
    const items = source.key ? [{ key: source.key, path: source.key }] : source.items;
    if (!items) return data;
    return new Map(
      items.flatMap(({ key, path }) => {
        const value = data.get(key);
        if (!value && !source.optional) throw new Error(`couldn't find key ${key} in ${kind} "${name}"`);
        return value ? [[path, value] as const] : [];
      }),
    );
  };
  const readEither = async (map?: DataSource, secret?: DataSource): Promise<Map<string, Buffer>> => {
    if (map) return read('ConfigMap', map);
    return secret ? read('Secret', secret) : new Map();
  };

  const env: Record<string, string> = {};
  for (const { prefix = '', configMapRef, secretRef } of container.envFrom ?? []) {
    for (const [key, value] of await readEither(configMapRef, secretRef)) env[prefix + key] = String(value);
  }
  for (const { name, value = '', valueFrom } of container.env ?? []) {
    if (!valueFrom) env[name] = expand(value, env);
    else if (!valueFrom.configMapKeyRef && !valueFrom.secretKeyRef) env[name] = field(pod, valueFrom);
    else
      for (const [, data] of await readEither(valueFrom.configMapKeyRef, valueFrom.secretKeyRef))
        env[name] = String(data);
  }

  const files = new Map<string, Buffer>();
  const tokens = new Map<string, object>();
  for (const { name, mountPath, subPath = '' } of container.volumeMounts ?? []) {
    const volume: VolumeSource = pod.spec.volumes?.find((entry) => entry.name === name) ?? {};
    const place = <T>(into: Map<string, T>, path: string, value: T): void => {
      const inside = posix.relative(`/${subPath}`, `/${path}`);
      if (inside.split('/')[0] !== '..') into.set(posix.join(mountPath, inside), value);
    };
    for (const source of volume.projected?.sources ?? [volume]) {
      for (const [path, data] of await readEither(source.configMap, source.secret)) place(files, path, data);
      for (const item of source.downwardAPI?.items ?? []) place(files, item.path, Buffer.from(field(pod, item)));
      if (source.serviceAccountToken) {
        const { path, audience, expirationSeconds } = source.serviceAccountToken;
        const boundObjectRef = { apiVersion: 'v1', kind: 'Pod', name: pod.metadata.name, uid: pod.metadata.uid };
        place(tokens, path, { audiences: audience ? [audience] : [], expirationSeconds, boundObjectRef });
      }
    }
  }

  const command = [...(container.command ?? []), ...(container.args ?? [])].map((word) => expand(word, env));
  return { command, env, files, tokens };
}

function decode(data: Record<string, string> = {}, encoding: BufferEncoding): [string, Buffer][] {
  return Object.entries(data).map(([key, value]) => [key, Buffer.from(value, encoding)]);
}

/** Kubernetes turns `$$` into `$`, and `$(NAME)` into the variable's value if it has one. */
function expand(text: string, env: Record<string, string>): string {
  return text.replace(/\$\$|\$\(([^)]*)\)/g, (match, name?: string) => {
    if (name === undefined) return '$';
    return Object.hasOwn(env, name) ? String(env[name]) : match;
  });
}

/** A field of the downward API. Resource limits and the node's address are empty. */
function field(pod: Pod, { fieldRef }: FieldSource): string {
  if (!fieldRef) return '';
  const [, path = '', key] = /^(.*?)(?:\['(.*)'\])?$/.exec(fieldRef.fieldPath) ?? [];
  const value = [...path.split('.'), ...(key ? [key] : [])].reduce<unknown>(
    (parent, name) => (parent as Record<string, unknown> | undefined)?.[name],
    pod,
  );
  if (typeof value !== 'object' || value === null) return String(value ?? '');
  return Object.entries(value)
    .map(([name, text]) => `${name}=${JSON.stringify(text)}`)
    .join('\n');
}
