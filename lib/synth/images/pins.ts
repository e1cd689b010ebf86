import { append } from '../../base/maps';
import { type ImageSite, imageSites } from '../../kube/image-sites';
import type { KubeObject } from '../../kube/object';
import { markerFor } from '../../lock/format';
import type { Comment } from '../../yaml/comments';

/** What the untagged images of one repository get. */
export interface Pin {
  readonly tag: string;
  readonly digest?: string;
  /** The ImagePolicy that may change the output, as `namespace:name`. */
  readonly policy?: string;
  /** That policy gives digests. */
  readonly followsDigest?: boolean;
  /** The repository in the lock, and the one to write, where a registry of its own makes them differ. */
  readonly key?: string;
  readonly repository?: string;
}

/** A field that got the version of an automated image, with the marker that it gets if Flux may update it. */
export interface PinnedField extends Comment {
  readonly repository: string;
  readonly value: string;
  /** False for a tag and a digest in one field, which no marker of Flux can write. */
  readonly isMarkable: boolean;
}

/** Fills in the images of one synth, and records where. A `Source` is what an object is rendered from. */
export class ImagePins<Source> {
  /** The repositories that got a tag somewhere. */
  readonly used = new Set<string>();
  /** A source that is rendered twice lists its fields twice. */
  readonly fields = new Map<Source, PinnedField[]>();

  constructor(private readonly pins: ReadonlyMap<string, Pin>) {}

  /** Gives each untagged image of an object its version. A second call changes nothing. */
  fill(object: KubeObject, source: Source): void {
    if (this.pins.size === 0) return;
    for (const site of imageSites(object)) {
      const pin = !site.hasVersion && this.pins.get(site.repository);
      if (pin) this.fillSite(site, pin, source);
    }
  }

  private fillSite({ repository, field, holder, tagKey }: ImageSite, pin: Pin, source: Source): void {
    const write = (key: string, value: string, part = '', isMarkable = true): void => {
      holder[key] = value;
      if (!pin.policy) return;
      const comment = markerFor(pin.policy + part).trim();
      append(this.fields, source, { field: field.with(-1, key), comment, repository, value, isMarkable });
    };

    this.used.add(pin.key ?? repository);
    const [key, written] = [String(field.at(-1)), pin.repository ?? repository];
    if (tagKey && written !== repository) {
      const slash = holder.registry ? written.indexOf('/') : -1;
      if (slash >= 0) holder.registry = written.slice(0, slash);
      holder[key] = written.slice(slash + 1);
    }
    if (!tagKey) write(key, `${written}:${versionText(pin)}`);
    else if ('digest' in holder) {
      write(tagKey, pin.tag, ':tag');
      write('digest', pin.digest ?? '', ':digest');
    } else write(tagKey, versionText(pin), ':tag', !pin.followsDigest);
  }
}

/** `1.4.0`, or `1.4.0@sha256:…`. */
export function versionText({ tag, digest }: Pick<Pin, 'tag' | 'digest'>): string {
  return digest === undefined ? tag : `${tag}@${digest}`;
}
