import type { ApiObject } from 'cdk8s';
import { Construct } from 'constructs';
import { describe, type KubeObject } from '../../lib/kube/object';
import { publicHost, tagsOf } from '../../lib/systems/knative/names';
import { type OwnFinding, refuse, report } from '../core/check';
import { clusterOf, notesOn } from '../core/notes';
import { addressOf, localUrl } from './routable';

/** The addresses that a `KnativeService` and a `KnativeRoute` both have. */
export abstract class KnativeEndpoint extends Construct {
  /** The Service or the Route. */
  abstract readonly apiObject: ApiObject;

  private readonly askedTags = new Set<string>();

  /** The name of the Service or the Route. */
  get name(): string {
    return this.apiObject.name;
  }

  /** The URL inside the cluster. Its requests are divided as `traffic` says. */
  get url(): string {
    return localUrl(this, addressOf(this.apiObject));
  }

  /** The URL of a tag inside the cluster. All its requests go to that tag's revision, even at 0 percent. */
  tagUrl(tag: string): string {
    this.askedTags.add(tag);
    return localUrl(this, addressOf(this.apiObject, tag));
  }

  /** The host of the service, or of one tag, outside the cluster. It needs `cluster.knative.domain`. */
  publicHost(tag?: string): string {
    if (tag !== undefined) this.askedTags.add(tag);
    const host = publicHost(addressOf(this.apiObject, tag), clusterOf(this).knative);
    if (host !== undefined) return host;
    report(this, {
      rule: 'knative/domain-unknown',
      message: 'A public host was requested, but the domain of the cluster is not known.',
      fix: "Set 'cluster.knative.domain' on the GitOpsApp, or use the URL inside the cluster.",
    });
    return this.name;
  }

  /**
   * Called with the rendered object, since a tag can be added after its URL was asked for.
   *
   * @internal
   */
  protected checkAskedTags(object: KubeObject): void {
    if (notesOn(this).refused) return;
    for (const tag of this.askedTags) {
      const problem = unknownTag(object, tag);
      if (problem) report(this, problem);
    }
  }
}

function unknownTag(object: KubeObject, tag: string): OwnFinding | undefined {
  const tags = tagsOf(object);
  if (tags.includes(tag)) return undefined;
  return {
    rule: 'knative/unknown-tag',
    message: `${describe(object)} has no tag '${tag}', so no request can reach it by that tag.`,
    fix: tags.length > 0 ? `Use one of its tags: ${tags.join(', ')}.` : "Give this tag to a target in its 'traffic'.",
  };
}

/**
 * Refuses each use of a tag that `target` does not have. Call it while rendering, when all tags are there.
 *
 * @internal
 */
export function checkTags(user: Construct, target: ApiObject, tags: Iterable<[prop: string, tag: string]>): void {
  if (notesOn(notesOn(target).author ?? target).refused) return;
  const object: KubeObject = target.toJson();
  for (const [prop, tag] of tags) {
    const problem = unknownTag(object, tag);
    if (problem) refuse(user, { ...problem, prop, value: tag });
  }
}
