import { at, type Json, type JsonObject, listAt, textAt } from '../../base/json';
import type { KubeObject } from '../../kube/object';
import type { Patch } from '../files/item';
import type { BuiltObject } from '../programs/kustomize';
import type { Inputs } from './inputs';

// kustomize takes up to three times as long if it must note the file of each object. Most builds rename nothing, and
// then an object's kind and name say which file it is from.

/** The fields of a `kustomization.yaml` that rename nothing but a Namespace, unless a patch does. */
const KEEP_NAMES = new Set(
  `apiVersion kind metadata resources bases components namespace labels commonLabels commonAnnotations images replicas
  patches patchesStrategicMerge patchesJson6902 configMapGenerator secretGenerator generatorOptions sortOptions`.split(
    /\s+/,
  ),
);
const IDENTITY = /^\/?(?:kind|metadata(?:\/name)?)?$/;

/** Whether `withOrigins` finds the same files as kustomize would. In doubt, it does not. */
export function namesTellOrigins(overlay: JsonObject, inputs: Inputs, patches: readonly Patch[]): boolean {
  const overlays = [overlay, ...inputs.overlays.map(({ value }) => value)];
  const mayRename = (one: JsonObject): boolean =>
    Object.keys(one).some((key) => !KEEP_NAMES.has(key)) ||
    listAt(one, 'patches').some((patch) => at(patch, 'options'));
  const renames = (operation: Json): boolean => IDENTITY.test(textAt(operation, 'path') ?? '');
  const operations = patches.flatMap(({ documents }) => documents().flatMap(({ value }) => listAt(value)));
  if (overlays.some(mayRename) || operations.some(renames)) return false;

  const files = new Map<string, string>();
  for (const [kind, key] of Object.entries({ ConfigMap: 'configMapGenerator', Secret: 'secretGenerator' })) {
    for (const entry of overlays.flatMap((one) => listAt(one, key))) files.set(`${kind} ${at(entry, 'name')}`, '');
  }
  return inputs.items.every(({ object, path }) => {
    const other = files.get(keyOf(object));
    files.set(keyOf(object), path);
    return other === undefined || other === path;
  });
}

/** A generated object gets none. */
export function withOrigins(built: readonly BuiltObject[], { items, files }: Inputs): BuiltObject[] {
  const inTree = new Map([...files].map(([path, onDisk]) => [onDisk, path]));
  const origins = new Map(items.map(({ object, path }) => [keyOf(object), inTree.get(path)]));
  return built.map(({ object }) => ({ object, origin: origins.get(keyOf(object)) }));
}

/** `namespace:` renames a Namespace, so all of those count as one. */
function keyOf({ kind, metadata }: KubeObject): string {
  return kind === 'Namespace' ? kind : `${kind} ${metadata.name}`;
}
