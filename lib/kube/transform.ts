import { at, isMap, type Json, type JsonObject, listAt, textAt } from '../base/json';
import { parseImage } from './image';
import { imageSites } from './image-sites';
import { type KubeObject, typeOf } from './object';
import { clusterScopedCustomTypes, scopeOf } from './scope';

/** SOPS signs every value in its order, so such an object is best left exactly as it is. */
export function isEncrypted(object: KubeObject): boolean {
  return at(object, 'sops', 'mac') !== undefined;
}

/** Moves objects to a namespace. A binding follows those of its ServiceAccounts that move with it. */
export function moveTo(namespace: string, objects: readonly KubeObject[]): void {
  const accounts = objects.filter((object) => typeOf(object) === 'core/ServiceAccount');
  const moving = new Set(accounts.map(({ metadata }) => `${metadata.namespace ?? 'default'}/${metadata.name}`));
  const clusterWide = clusterScopedCustomTypes(objects);

  for (const object of objects) {
    const type = typeOf(object);
    for (const subject of type.startsWith('rbac.') ? listAt(object, 'subjects').filter(isMap) : []) {
      const account = `${subject.namespace ?? object.metadata.namespace ?? 'default'}/${subject.name}`;
      if (subject.kind === 'ServiceAccount' && moving.has(account)) subject.namespace = namespace;
    }
    if (scopeOf(type) !== 'cluster' && !clusterWide.has(type)) object.metadata.namespace = namespace;
  }
}

/** Replaces each image whose repository is a key. Adds every repository that it sees to `met`. */
export function replaceImages(object: KubeObject, images: ReadonlyMap<string, string>, met: Set<string>): void {
  for (const { repository, field, holder, tagKey } of imageSites(object)) {
    met.add(repository);
    const image = images.get(repository);
    if (image === undefined) continue;
    const key = String(field.at(-1));
    if (!tagKey) {
      holder[key] = image;
      continue;
    }

    // As in a Helm chart's values, where each part can have a field of its own.
    const { repository: name = '', tag = '', digest } = parseImage(image) ?? {};
    const slash = holder.registry ? name.indexOf('/') : -1;
    if (holder.registry) holder.registry = name.slice(0, Math.max(slash, 0));
    holder[key] = name.slice(slash + 1);
    holder[tagKey] = digest && !('digest' in holder) ? `${tag}@${digest}` : tag;
    if ('digest' in holder) holder.digest = digest ?? '';
  }
}

/** Merges a patch in place: `null` removes a key, lists of named items merge by name, and other lists are replaced. */
export function merge(target: JsonObject, patch: JsonObject): void {
  for (const [key, change] of Object.entries(patch)) {
    if (change === undefined || key === '__proto__') continue;
    if (change === null) delete target[key];
    else target[key] = merged(at(target, key), change);
  }
}

function merged(old: Json | undefined, change: Json): Json {
  if (isMap(change)) {
    const target = isMap(old) ? old : {};
    merge(target, change);
    return target;
  }
  if (!isNamedList(old) || !isNamedList(change)) return structuredClone(change);
  for (const item of change) {
    const same = old.find(({ name }) => name === item.name);
    if (same) merge(same, item);
    else old.push(structuredClone(item));
  }
  return old;
}

function isNamedList(value: Json | undefined): value is JsonObject[] {
  return Array.isArray(value) && value.length > 0 && value.every((item) => textAt(item, 'name'));
}
