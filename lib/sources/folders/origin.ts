import { basename } from 'node:path';
import { at, type FieldPath, type JsonObject, listAt, textAt } from '../../base/json';
import { append } from '../../base/maps';
import type { KubeObject } from '../../kube/object';
import type { Disk } from '../files/disk';
import type { Item, Patch } from '../files/item';
import type { Manifest, Source } from '../files/read-manifests';
import type { BuiltObject } from '../programs/kustomize';
import type { Inputs } from './inputs';
import type { Overlay } from './overlay';
import { inlinePatch } from './patches';

const GENERATORS: Readonly<Record<string, string>> = { ConfigMap: 'configMapGenerator', Secret: 'secretGenerator' };

/**
 * Finds the manifest or the generator behind each object that kustomize built, and the patches of the build. Where
 * kustomize has not said which file an object came from, all of them are searched.
 */
export function traceOrigins(
  built: readonly BuiltObject[],
  inputs: Inputs,
  fallback: Pick<Item, 'path' | 'source'>,
  disk: Disk,
): Item[] {
  const patches = inputs.overlays.flatMap((overlay) => patchesOf(overlay, inputs, disk)).reverse();
  const [byFile, byKind] = [new Map<string, Item[]>(), new Map<string, Item[]>()];
  for (const item of inputs.items) {
    append(byFile, `${item.path} ${item.object.kind}`, item);
    append(byKind, item.object.kind, item);
  }

  return built.map(({ object, origin }) => {
    const named = origin && byFile.get(`${inputs.files.get(origin)} ${object.kind}`);
    const isNamed = ({ source }: Item): boolean => object.metadata.name.includes(writtenName(source));
    const generated = named ? undefined : generatorOf(object, inputs, disk);
    const [found] = closestFirst(object, named || (byKind.get(object.kind)?.filter(isNamed) ?? []));
    const { path, source } = generated ?? found ?? fallback;
    return { object, path, source, patches: [...patches, ...(generated?.patches ?? [])] };
  });
}

function writtenName(source: Source): string {
  return (source as Manifest).object.metadata.name;
}

/** An overlay may have changed the namespace, and added to the name at both ends. */
function closestFirst({ metadata }: KubeObject, items: readonly Item[]): Item[] {
  const fit = ({ object, source }: Item): number =>
    (metadata.name.includes(writtenName(source)) ? writtenName(source).length * 2 : 0) +
    Number(object.metadata.namespace === metadata.namespace);
  return items.toSorted((a, b) => fit(b) - fit(a));
}

/** The patches of a build, with those that Flux has added to its `overlay`. Some are listed twice. */
export function patchesIn(overlay: JsonObject, inputs: Inputs, disk: Disk): Patch[] {
  const nowhere = () => ({ file: '', line: 1, text: '' });
  return [
    ...inputs.overlays.flatMap((one) => patchesOf(one, inputs, disk)),
    ...listAt(overlay, 'patches').map((one) => inlinePatch(textAt(one, 'patch') ?? '', at(one, 'target'), nowhere)),
  ];
}

function patchesOf({ path, source, value, references }: Overlay, { files }: Inputs, disk: Disk): Patch[] {
  const { text } = disk.read(path);
  return ['patchesStrategicMerge', 'patches', 'patchesJson6902'].flatMap((key) =>
    listAt(value, key).flatMap((entry, position): Patch[] => {
      const target = at(entry, 'target');
      const named = references.find(({ field }) => field[0] === key && field[1] === position)?.path;
      const file = named && files.get(named);
      if (file) {
        const { manifests, others } = disk.read(file);
        return [...manifests.map((one) => ({ ...one, value: one.object })), ...others].map((one) => ({
          target,
          documents: () => [one],
        }));
      }
      const field: FieldPath = typeof entry === 'string' ? [key, position] : [key, position, 'patch'];
      const holder = () => ({ file: source.file, line: source.lineOf(field), text });
      return [inlinePatch(textAt(value, ...field) ?? '', target, holder)];
    }),
  );
}

/** The entry of a `kustomization.yaml` that generates a ConfigMap or a Secret. Each of its files counts as a patch. */
function generatorOf(object: KubeObject, inputs: Inputs, disk: Disk): Omit<Item, 'object'> | undefined {
  const key = Object.hasOwn(GENERATORS, object.kind) ? GENERATORS[object.kind] : undefined;
  if (!key) return undefined;
  const [entry] = inputs.overlays
    .flatMap((overlay) =>
      listAt(overlay.value, key).map((one, position) => ({ overlay, position, name: textAt(one, 'name') ?? '' })),
    )
    .filter(({ name }) => name !== '' && object.metadata.name.includes(name))
    .sort((a, b) => b.name.length - a.name.length);
  if (!entry) return undefined;

  const { overlay, position } = entry;
  const patches = overlay.references.flatMap(({ field, path }): Patch | [] => {
    const file = field[0] === key && field[1] === position && field[2] === 'files' && inputs.files.get(path ?? '');
    if (!file || object.kind === 'Secret') return [];
    const name = /^([^=/]+)=/.exec(textAt(overlay.value, ...field) ?? '')?.[1] ?? basename(path ?? '');
    const value = { data: { [name]: at(object, 'data', name) } };
    const document = { file: disk.keepText(file), lineOf: () => 1, markers: [], value };
    return { target: {}, documents: () => [document] };
  });
  const { source } = overlay;
  return {
    path: overlay.path,
    source: { file: source.file, markers: [], lineOf: () => source.lineOf([key, position]) },
    patches,
  };
}
