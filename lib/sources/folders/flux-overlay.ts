import { at, isMap, isSet, type Json, type JsonObject, listAt, textAt, toText } from '../../base/json';

/** The fields of a `kustomization.yaml`. Flux drops any other from the one in its `path`, where kustomize would fail. */
const FIELDS = new Set(
  `apiVersion kind metadata openapi namePrefix nameSuffix namespace commonLabels labels commonAnnotations patches
  patchesStrategicMerge patchesJson6902 images imageTags replacements replicas vars sortOptions resources components crds
  bases configMapGenerator secretGenerator generatorOptions configurations generators transformers validators
  buildMetadata`
    .toLowerCase()
    .split(/\s+/),
);

/** Whether the spec of a Flux Kustomization asks for more than a namespace, and so for kustomize. */
export function changesObjects(spec: JsonObject): boolean {
  return ['patches', 'images', 'namePrefix', 'nameSuffix'].some((key) => isSet(spec[key]));
}

/**
 * The `kustomization.yaml` that Flux builds. It edits the folder's own and does not wrap it, so that file's patches and
 * namespace reach the objects of Flux's `components`, and Flux's patches see names without that file's prefix.
 */
export function asFluxEdits(overlay: JsonObject, spec: JsonObject, components: readonly string[]): JsonObject {
  const edited = Object.fromEntries(Object.entries(overlay).filter(([key]) => FIELDS.has(key.toLowerCase())));
  const extend = (key: string, more: readonly Json[]): void => {
    if (more.length > 0) edited[key] = [...listAt(overlay, key), ...more];
  };
  for (const key of ['targetNamespace', 'namePrefix', 'nameSuffix']) {
    if (textAt(spec, key)) edited[key === 'targetNamespace' ? 'namespace' : key] = spec[key];
  }
  // Only inline patches: Flux has no `path` here, and kustomize would read any file or URL that it named.
  const patches = listAt(spec, 'patches').filter((one) => textAt(one, 'patch'));
  extend(
    'patches',
    patches.map((one) => ({ patch: at(one, 'patch'), target: at(one, 'target'), options: at(one, 'options') })),
  );
  extend('components', components);
  const images = withImages(listAt(overlay, 'images'), listAt(spec, 'images'));
  if (images.length > 0) edited.images = images;
  if (!isSet(edited.resources)) edited.resources = [];
  return edited;
}

function withImages(own: readonly Json[], overrides: readonly Json[]): JsonObject[] {
  const images = own.filter(isMap).map((image) => ({ ...image }));
  for (const override of overrides.filter(isMap)) {
    const image = images.find(({ name }) => name === override.name);
    if (!image) images.push({ ...override });
    if (image && override.newName) image.newName = override.newName;
    if (image && (override.newTag || override.digest))
      [image.newTag, image.digest] = [override.newTag, override.digest];
  }
  // Flux reads a tag without quotes as text.
  return images.map((image) => (typeof image.newTag === 'number' ? { ...image, newTag: toText(image.newTag) } : image));
}
