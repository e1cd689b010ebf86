import { type FieldPath, type Json, type JsonObject, toText } from '../base/json';
import { IMAGE_GROUP } from './api-groups';
import { parseImage } from './image';
import { type KubeObject, typeOf } from './object';

/** A place in an object that names an image. */
export interface ImageSite {
  readonly repository: string;
  /** The field that holds the repository, and the map that holds that field. */
  readonly field: FieldPath;
  readonly holder: JsonObject;
  /** The key of the tag where that is a field of its own, as in a Helm chart's values. */
  readonly tagKey?: string;
  /** Its author has given it a tag or a digest. */
  readonly hasVersion: boolean;
}

const IMAGE_KEY = /image(?:_?(?:name|ref))?$/i;

/** In these, `image: nginx` is a label, not an image. */
const LABEL_KEYS = new Set([
  'metadata',
  'labels',
  'podLabels',
  'annotations',
  'matchLabels',
  'selector',
  'nodeSelector',
]);

/** These name a repository and not an image of it, describe a field, or may be signed. */
function isSkipped(type: string): boolean {
  return type.startsWith(`${IMAGE_GROUP}/`) || type.startsWith('apiextensions.k8s.io/') || type === 'core/Secret';
}

/** Every image of an object of any kind, at any depth. */
export function imageSites(object: KubeObject): ImageSite[] {
  const sites: ImageSite[] = [];
  const path: (string | number)[] = [];
  const enter = (key: string | number, value: Json | undefined): void => {
    if (typeof value !== 'object' || value === null) return;
    path.push(key);
    if (!Array.isArray(value)) visit(value);
    else for (let position = 0; position < value.length; position++) enter(position, value[position]);
    path.pop();
  };
  const visit = (map: JsonObject): void => {
    for (const key in map) {
      const member = map[key];
      const site = typeof member === 'string' && isImageKey(key) && siteAt(map, path, key, member);
      if (site) sites.push(site);
      else if (typeof member === 'object' && !LABEL_KEYS.has(key)) enter(key, member);
    }
  };
  if (!isSkipped(typeOf(object))) visit(object);
  return sites;
}

function isImageKey(key: string): boolean {
  return key === 'repository' || IMAGE_KEY.test(key);
}

function siteAt(holder: JsonObject, path: FieldPath, key: string, text: string): ImageSite | undefined {
  let tagKey = [`${key}Tag`, ...(key === 'image' || key === 'repository' ? ['tag'] : [])].find((one) => one in holder);
  if (key === 'repository') {
    // Elsewhere a repository with no tag beside it may be a Git repository.
    if (!tagKey && !path.includes('values') && !IMAGE_KEY.test(String(path.at(-1)))) return undefined;
    tagKey ??= 'tag';
  }

  const registry = tagKey && typeof holder.registry === 'string' && holder.registry ? `${holder.registry}/` : '';
  const image = parseImage(registry + text);
  if (!image) return undefined;
  const given = [image.tag, image.digest, ...(tagKey ? [holder[tagKey], holder.digest] : [])];
  const hasVersion = given.some((part) => (part ?? '') !== '');
  return { repository: image.repository, field: [...path, key], holder, tagKey, hasVersion };
}

/** The tag of an image and any digest, from whichever fields have them. With no valid tag there is no version. */
export function versionAt({ field, holder, tagKey }: ImageSite): { tag: string; digest?: string } | undefined {
  const part = (mark: string, value: Json | undefined): string =>
    tagKey && (value ?? '') !== '' ? mark + toText(value) : '';
  const written = toText(holder[String(field.at(-1))]) + part(':', holder[tagKey ?? '']) + part('@', holder.digest);
  const { tag, digest } = parseImage(written) ?? {};
  return tag === undefined ? undefined : { tag, digest };
}

/** Whether a site is certainly a container's image, which gets `latest` if it has no tag. */
export function isContainerImage({ field }: ImageSite): boolean {
  return field.at(-1) === 'image' && /containers$/i.test(String(field.at(-3)));
}
