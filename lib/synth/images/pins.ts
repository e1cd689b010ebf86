import { at, type Json, type JsonObject } from '../../base/json';
import { type ImageSite, imageSites } from '../../kube/image-sites';
import { type KubeObject, typeOf } from '../../kube/object';
import { markerFor } from '../../lock/format';
import { versionOf } from '../../protocol/conditions';
import { commentsOn, setComment } from '../../yaml/comments';

/** What the untagged images of one repository get. */
export interface Pin {
  readonly tag: string;
  readonly digest?: string;
  /** The ImagePolicy that may change the output, as `namespace:name`. */
  readonly policy?: string;
  /** That policy gives digests. */
  readonly followsDigest?: boolean;
}

/**
 * Fills in the images of one synth. Each automated image gets its marker at once, which then shows where it goes:
 * once anything is derived from it, Flux must not change it alone, and `unmarkDerived` takes all its markers away.
 */
export class ImagePins {
  /** The repositories that got a tag somewhere. */
  readonly used = new Set<string>();
  private readonly derived = new Set<string>();
  private readonly repositoryByMarker = new Map<string, string>();

  constructor(private readonly pins: ReadonlyMap<string, Pin>) {}

  /** Gives each untagged image of an object its version. A second call changes nothing. */
  fill(object: KubeObject): void {
    if (this.pins.size === 0) return;
    for (const site of imageSites(object)) {
      const pin = !site.hasVersion && this.pins.get(site.repository);
      if (pin) this.fillSite(site, pin);
    }
  }

  /** Notes that a name or a checksum is made from a value. */
  noteHashed(value: unknown): void {
    this.eachMarker(value, (repository) => this.derived.add(repository));
  }

  /** Takes away the markers of each image that cannot change without a synth. Call it on the finished objects. */
  unmarkDerived(objects: readonly KubeObject[]): void {
    for (const object of objects) if (isFrozen(object)) this.noteHashed(object);
    if (this.derived.size === 0) return;
    this.eachMarker(objects, (repository, holder, key) => {
      if (this.derived.has(repository)) setComment(holder, [key], undefined);
    });
  }

  private fillSite({ repository, field, holder, tagKey }: ImageSite, pin: Pin): void {
    const write = (key: string, value: string, part = ''): void => {
      holder[key] = value;
      if (!pin.policy) return;
      const marker = markerFor(pin.policy + part).trim();
      this.repositoryByMarker.set(marker, repository);
      setComment(holder, [key], marker);
    };

    this.used.add(repository);
    if (!tagKey) write(String(field.at(-1)), `${repository}:${versionText(pin)}`);
    else if ('digest' in holder) {
      write(tagKey, pin.tag, ':tag');
      write('digest', pin.digest ?? '', ':digest');
    } else {
      write(tagKey, versionText(pin), ':tag');
      // No marker of Flux's writes a tag and a digest into one field.
      if (pin.followsDigest) this.derived.add(repository);
    }
  }

  private eachMarker(value: unknown, visit: (repository: string, holder: JsonObject, key: string) => void): void {
    if (this.repositoryByMarker.size === 0 || typeof value !== 'object' || value === null) return;
    const holder = value as JsonObject;
    for (const [key, comment = ''] of Object.entries(commentsOn(holder) ?? {})) {
      const repository = this.repositoryByMarker.get(comment);
      if (repository) visit(repository, holder, key);
    }
    for (const member of Object.values<Json | undefined>(holder)) this.eachMarker(member, visit);
  }
}

/** `1.4.0`, or `1.4.0@sha256:…`. */
export function versionText({ tag, digest }: Pick<Pin, 'tag' | 'digest'>): string {
  return digest === undefined ? tag : `${tag}@${digest}`;
}

/** Whether the cluster refuses a new image under the object's old name, or would run it under its old version. */
function isFrozen(object: KubeObject): boolean {
  const type = typeOf(object);
  if (type === 'batch/Job' || versionOf(object) !== undefined) return true;
  return type.startsWith('serving.knative.dev/') && at(object, 'spec', 'template', 'metadata', 'name') !== undefined;
}
