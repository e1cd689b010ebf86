import type { ApiObject } from 'cdk8s';
import type { Construct } from 'constructs';
import * as z from 'zod';
import { type JsonObject, listAt, numberAt, textAt } from '../../lib/base/json';
import { isDns1035Label } from '../../lib/base/names';
import { strict, text } from '../../lib/base/schema';
import type { KubeObject } from '../../lib/kube/object';
import { DEFAULT_TAGS, type KnativeTrafficPlan } from '../../lib/protocol/routers/knative-traffic';
import { SSA } from '../../lib/systems/flux/names';
import {
  hostLabel,
  KNATIVE_API,
  NETWORKING_DOMAIN,
  RUNTIME_TAGS,
  revisionName,
  TAG_OF,
} from '../../lib/systems/knative/names';
import { refuse } from '../core/check';
import { declareObject } from '../core/declare';
import { clusterOf } from '../core/notes';
import type { GateBuilder } from '../gate/gate-builder';

/** The tags that a rollout manages. Tags at 0 percent in the Service's own `traffic` are kept too. */
export interface KnativeRolloutTags {
  /**
   * The tag of the revision that serves.
   *
   * @default 'stable'
   */
  readonly stable?: string;

  /**
   * The tag of the revision under test. `CANARY_URL` is its address.
   *
   * @default 'candidate'
   */
  readonly candidate?: string;

  /**
   * A tag for the release before the current one. It moves only when a release and its watch are complete, so it never
   * leads to a rejected version. A separate Route serves it.
   *
   * @default - none
   */
  readonly previous?: string;

  /**
   * Tags that stay on older revisions, as in `{ v1: 'web-00007' }`. A separate Route serves each tag, so a missing
   * revision breaks only that tag.
   *
   * @default - none
   */
  readonly fixed?: Readonly<Record<string, string>>;
}

const TAG = "a tag of lower-case letters, digits and '-' that starts with a letter";
const tagName = z.string().refine(isDns1035Label, TAG).optional();

/** @internal */
export const tagsSchema = strict<KnativeRolloutTags>({
  stable: tagName,
  candidate: tagName,
  previous: tagName,
  fixed: z.record(z.string(), text).optional(),
});

/**
 * The tags of one rollout, and the Routes of those that are not in the Service's traffic block.
 *
 * @internal
 */
export class RolloutTags {
  readonly stable: string;
  readonly candidate: string;
  private readonly routes = new Map<string, ApiObject>();

  constructor(
    private readonly rollout: Construct,
    private readonly service: ApiObject,
    private readonly props: KnativeRolloutTags = {},
  ) {
    const { stable = DEFAULT_TAGS.stable, candidate = DEFAULT_TAGS.candidate, previous, fixed = {} } = props;
    [this.stable, this.candidate] = [stable, candidate];
    const names = new Set([stable]);
    const claim = (tag: string, prop: string): boolean => {
      const problem = names.has(tag)
        ? { message: `The rollout has two tags called '${tag}'.`, fix: 'Give each a name of its own.' }
        : !isDns1035Label(tag) && { message: 'A tag becomes part of a host name.', fix: `Give ${TAG}.` };
      if (problem) refuse(rollout, { rule: 'props/invalid', prop: `tags.${prop}`, value: tag, ...problem });
      else names.add(tag);
      return !problem;
    };

    claim(candidate, props.candidate ? 'candidate' : 'stable');
    // Until the runner has written it, the first release is its own predecessor.
    if (previous && claim(previous, 'previous'))
      this.addRoute(previous, { configurationName: service.name, latestRevision: true }, { [SSA]: 'IfNotPresent' });
    for (const [tag, revision] of Object.entries(fixed)) {
      if (!claim(tag, `fixed.${tag}`)) continue;
      this.addRoute(tag, { revisionName: revisionName(service.name, revision), latestRevision: false });
    }
    service.metadata.addAnnotation(RUNTIME_TAGS, [...names].join(','));
  }

  /** Gives the traffic block for Git, with the user's tags in it, and the runner's plan. */
  compile(
    gate: GateBuilder,
    target: KubeObject,
    hasFrontEnd: boolean,
  ): { traffic: JsonObject[]; router: KnativeTrafficPlan } {
    const own = this.ownTags(gate, target);
    const keepCandidateTag = hasFrontEnd || own.some(({ tag }) => tag === this.candidate);
    const others = own.filter(({ tag }) => tag !== this.candidate);
    const latest = others.flatMap(({ tag, revision }) => (revision ? [] : tag));
    const fixed = others.flatMap(({ tag, revision }) => (revision ? { tag, revision } : []));

    // These decide a Route's domain, visibility, ingress and TLS.
    const { labels, annotations = {} } = target.metadata;
    const networking = Object.entries(annotations).filter(([key]) => key.startsWith(NETWORKING_DOMAIN));
    let previous: KubeObject | undefined;
    for (const [tag, declared] of this.routes) {
      const route = gate.app.objectOf(declared);
      if (!route) continue;
      const { metadata } = route;
      if (labels) Object.assign(metadata, { labels: { ...metadata.labels, ...labels } });
      Object.assign(metadata, { annotations: { ...Object.fromEntries(networking), ...metadata.annotations } });
      if (tag === this.props.previous) previous = structuredClone(route);
    }

    const traffic = [
      { latestRevision: true, percent: 100, tag: this.stable },
      ...[...(keepCandidateTag ? [this.candidate] : []), ...latest].map((tag) => ({
        latestRevision: true,
        percent: 0,
        tag,
      })),
      ...fixed.map(({ tag, revision }) => ({ latestRevision: false, percent: 0, revisionName: revision, tag })),
    ];
    const router: KnativeTrafficPlan = {
      type: 'knative-traffic',
      keepCandidateTag,
      stable: this.props.stable,
      candidate: this.props.candidate,
      latest: latest.length > 0 ? latest : undefined,
      fixed: fixed.length > 0 ? fixed : undefined,
      previous,
    };
    return { traffic, router };
  }

  /** The tags at 0 percent in the Service's own traffic block. It reports what else is there and cannot be kept. */
  private ownTags(gate: GateBuilder, service: KubeObject): { tag: string; revision?: string }[] {
    const fault = (message: string, fix: string): [] => {
      gate.report(this.rollout, { rule: 'rollout/target', prop: 'target', message, fix });
      return [];
    };
    const targets = listAt(service, 'spec', 'traffic');
    const takesShare = targets.some((one) => {
      const percent = numberAt(one, 'percent') ?? 0;
      return percent !== 0 && (percent !== 100 || textAt(one, 'revisionName'));
    });
    if (takesShare) {
      return fault(
        'Its traffic block gives a share to something other than the latest revision, and the rollout sets all shares.',
        'Give the latest revision 100 percent, and each other target 0 percent and a tag.',
      );
    }

    return targets.flatMap((one) => {
      const [tag, revision] = [textAt(one, 'tag'), textAt(one, 'revisionName')];
      if (numberAt(one, 'percent')) {
        if (!tag || tag === this.stable) return [];
        return fault(
          `Its traffic block calls the serving revision '${tag}', and the rollout calls it '${this.stable}'.`,
          `Set tags: { stable: '${tag}' } on the rollout.`,
        );
      }
      if (!tag)
        return fault('Its traffic block has a target with no share and no tag.', 'Give it a tag, or remove it.');
      if (tag === this.stable || this.routes.has(tag) || (tag === this.candidate && revision)) {
        return fault(
          `Its traffic block has the tag '${tag}' at 0 percent, and the rollout manages a tag of that name.`,
          "Remove that target, or give the rollout another name in 'tags'.",
        );
      }
      return { tag, revision };
    });
  }

  /** Knative gives a Route of this name the very hosts that it would give the tag. */
  private addRoute(tag: string, target: JsonObject, annotations: Record<string, string> = {}): void {
    const { rollout, service } = this;
    const name = hostLabel({ name: service.name, tag }, clusterOf(rollout).knative);
    const manifest = {
      apiVersion: KNATIVE_API,
      kind: 'Route',
      metadata: { name, annotations: { [TAG_OF]: service.name, ...annotations } },
      spec: { traffic: [{ ...target, percent: 100 }] },
    };
    const prop = tag === this.props.previous ? ['tags', 'previous'] : ['tags', 'fixed', tag];
    this.routes.set(tag, declareObject(rollout, `tag-${tag}`, manifest, { props: () => prop }));
  }
}
