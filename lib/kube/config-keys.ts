import { at, type FieldPath, type Json, listAt, mapAt, textAt, toText } from '../base/json';
import { type KubeObject, typeOf } from './object';
import { type ConfigReference, configReferences, containersOf } from './pod-template';

/** The keys of a ConfigMap, of a Secret, or of the Secret that an object makes. `undefined`: only the cluster knows. */
export function keysOf(object: KubeObject): string[] | undefined {
  const names = (...path: FieldPath): string[] => Object.keys(mapAt(object, ...path) ?? {});
  const type = typeOf(object);
  if (type === 'bitnami.com/SealedSecret')
    return [...names('spec', 'encryptedData'), ...names('spec', 'template', 'data')];
  if (type !== 'external-secrets.io/ExternalSecret')
    return ['data', 'binaryData', 'stringData'].flatMap((key) => names(key));

  const template = ['spec', 'target', 'template'];
  const templated = names(...template, 'data');
  if (listAt(object, ...template, 'templateFrom').length > 0) return undefined;
  if (templated.length > 0 && at(object, ...template, 'mergePolicy') !== 'Merge') return templated;
  if (listAt(object, 'spec', 'dataFrom').length > 0) return undefined;
  return [...templated, ...listAt(object, 'spec', 'data').flatMap((entry) => textAt(entry, 'secretKey') ?? [])];
}

/** A pod's use of a ConfigMap or a Secret that is not optional. */
export interface KeyUse extends ConfigReference {
  /** Absent where the pod takes all keys, and only its program knows which it reads. */
  readonly key?: string;
  /** Without the key, the pod does not start, a mount is an empty folder, or a `$(VARIABLE)` stays as it is written. */
  readonly by: 'name' | 'subPath' | 'variable' | 'all';
}

type KeysOfConfig = (reference: ConfigReference) => readonly string[] | undefined;

/** The keys that a pod spec uses. The `path` of each is that of the field which names the key. */
export function keyUses(pod: Json | undefined, keysIn: KeysOfConfig): KeyUse[] {
  const references = configReferences(pod);
  return references.flatMap((reference): KeyUse[] => {
    const holder = reference.path.slice(0, -1);
    if (at(pod, ...holder, 'optional') === true) return [];
    const named = (...path: FieldPath): KeyUse => ({ ...reference, path, key: toText(at(pod, ...path)), by: 'name' });
    if (holder.includes('valueFrom')) return [named(...holder, 'key')];
    const items = listAt(pod, ...holder, 'items');
    if (items.length > 0) return items.map((_, position) => named(...holder, 'items', position, 'key'));

    // The other sources of the same volume, or of the same container's `envFrom`, may give the key instead.
    const depth = holder[0] === 'volumes' ? 2 : 3;
    const others = references.filter(
      (other) => other !== reference && holder.slice(0, depth).every((step, i) => other.path[i] === step),
    );
    const prefixOf = ({ path }: ConfigReference): string => textAt(pod, ...path.slice(0, -2), 'prefix') ?? '';
    const isElsewhere = (name: string): boolean =>
      others.some((other) => keysIn(other)?.some((key) => prefixOf(other) + key === name) ?? true);

    const [by, names] =
      holder[0] === 'volumes'
        ? (['subPath', subPathsOf(pod, textAt(pod, ...holder.slice(0, 2), 'name'))] as const)
        : (['variable', variablesOf(pod, holder.slice(0, 2))] as const);
    const prefix = prefixOf(reference);
    const own = names.filter(([name]) => name.startsWith(prefix) && !isElsewhere(name));
    return [
      ...own.map(([name, path]) => ({ ...reference, path, key: name.slice(prefix.length), by })),
      { ...reference, by: 'all' },
    ];
  });
}

type Named = [name: string, path: FieldPath];

function subPathsOf(pod: Json | undefined, volume: string | undefined): Named[] {
  return [...containersOf(pod)].flatMap(([container, path]) =>
    listAt(container, 'volumeMounts').flatMap((mount, position): Named[] => {
      const file = textAt(mount, 'name') === volume && textAt(mount, 'subPath');
      return file ? [[file, [...path, 'volumeMounts', position, 'subPath']]] : [];
    }),
  );
}

/** Each `$(NAME)` in a container's command, arguments and `env`, but for those that `env` itself sets. */
function variablesOf(pod: Json | undefined, container: FieldPath): Named[] {
  const list = (key: string): Json[] => listAt(pod, ...container, key);
  const fields = [
    ...['command', 'args'].flatMap((key) => list(key).map((_, position) => [...container, key, position])),
    ...list('env').map((_, position) => [...container, 'env', position, 'value']),
  ];
  const set = new Set(list('env').map((variable) => textAt(variable, 'name')));
  return fields.flatMap((field) =>
    [...(textAt(pod, ...field) ?? '').matchAll(/\$\$|\$\(([^()]+)\)/g)].flatMap(([, name]): Named[] =>
      name && !set.has(name) ? [[name, field]] : [],
    ),
  );
}
