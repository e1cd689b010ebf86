import { parseImage } from '../manifest/image';
import { type FieldPath, type Json, type JsonObject, type KubeObject, typeOf } from '../manifest/object';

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

/** In these, `image: nginx` is a label and no image. */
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
const SKIPPED_TYPES = /^(?:image\.toolkit\.fluxcd\.io\/.*|apiextensions\.k8s\.io\/.*|core\/Secret)$/;

/** Every image of an object of any kind, at any depth. */
export function imageSites(object: KubeObject): ImageSite[] {
  const sites: ImageSite[] = [];
  const path: (string | number)[] = [];
  const visit = (value: JsonObject | Json[]): void => {
    for (const key of Array.isArray(value) ? value.keys() : Object.keys(value)) {
      const member: Json | undefined = Reflect.get(value, key);
      if (typeof member === 'object' && member !== null && !LABEL_KEYS.has(String(key))) {
        path.push(key);
        visit(member);
        path.pop();
      } else if (typeof member === 'string' && typeof key === 'string' && !Array.isArray(value)) {
        const site = siteAt(value, path, key, member);
        if (site) sites.push(site);
      }
    }
  };
  if (!SKIPPED_TYPES.test(typeOf(object))) visit(object);
  return sites;
}

function siteAt(holder: JsonObject, path: FieldPath, key: string, text: string): ImageSite | undefined {
  if (key !== 'repository' && !IMAGE_KEY.test(key)) return undefined;
  let tagKey = [`${key}Tag`, ...(key === 'image' || key === 'repository' ? ['tag'] : [])].find((one) => one in holder);
  if (key === 'repository') {
    // Elsewhere a repository with no tag beside it may well be one of Git.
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

/** Whether a site is surely what a pod pulls, so that with no tag it gets `latest`. */
export function isContainerImage({ field }: ImageSite): boolean {
  return field.at(-1) === 'image' && /containers$/i.test(String(field.at(-3)));
}
