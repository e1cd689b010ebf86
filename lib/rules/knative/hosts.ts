import { at, type FieldPath, textAt } from '../../base/json';
import { MAX_LABEL } from '../../base/names';
import { describe, identityOf, type KubeObject, typeOf } from '../../kube/object';
import type { ObjectIndex } from '../../kube/object-index';
import {
  clusterDomainOf,
  DOMAIN_MAPPING,
  hostLabel,
  KNATIVE_CONFIGURATION,
  KNATIVE_SERVICE,
  OLD_VISIBILITY,
  TAG_OF,
  tagsOf,
  VISIBILITY,
} from '../../systems/knative/names';
import type { KnativeCluster } from '../../systems/knative/settings';
import type { Rule, RuleContext } from '../core/rule';
import { ROUTED, servingRule, TEMPLATE_METADATA, targetsOf } from './serving';

/** A core Service that Knative makes for an object: for its name, one of its tags, or its named revision. */
export interface Claim {
  readonly label: string;
  readonly owner: KubeObject;
  readonly part: string;
  readonly tag?: string;
  readonly field: FieldPath;
}

function* claimsOf(owner: KubeObject, cluster: KnativeCluster | undefined): Iterable<Claim> {
  const { name } = owner.metadata;
  // The tag of its Service makes this claim.
  if (at(owner, 'metadata', 'annotations', TAG_OF)) return;
  if (typeOf(owner) !== KNATIVE_CONFIGURATION) yield { label: name, owner, part: 'name', field: ['metadata', 'name'] };

  const field = [...TEMPLATE_METADATA, 'name'];
  const revision = textAt(owner, ...field);
  if (revision?.startsWith(`${name}-`)) yield { label: revision, owner, part: 'revision', field };

  for (const tag of tagsOf(owner)) {
    const [, path] = targetsOf(owner).find(([target]) => at(target, 'tag') === tag) ?? [];
    const field = path ? [...path, 'tag'] : ['metadata', 'name'];
    yield { label: hostLabel({ name, tag }, cluster), owner, part: `tag '${tag}'`, tag, field };
  }
}

const tables = (_index: ObjectIndex): Map<KnativeCluster | undefined, Map<string, Claim>> => new Map();

/** The first claim on the name of a core Service. */
export function claimOn(
  label: string,
  namespace: string | undefined,
  { index, cluster }: RuleContext,
): Claim | undefined {
  let table = index.derive(tables).get(cluster.knative);
  if (!table) {
    const all = [...ROUTED, KNATIVE_CONFIGURATION].flatMap((type) => index.ofType(type));
    const claims = all.flatMap((object) => [...claimsOf(object, cluster.knative)]).reverse();
    table = new Map(claims.map((claim) => [`${claim.owner.metadata.namespace}/${claim.label}`, claim]));
    index.derive(tables).set(cluster.knative, table);
  }
  return table.get(`${namespace}/${label}`);
}

const tagHostTooLong = servingRule({
  id: 'knative/tag-host-too-long',
  severity: 'error',
  summary: 'A tag and the name together do not fit a DNS label, which blocks the whole Route.',
  types: ROUTED,
  *check(object, { cluster }) {
    for (const { label, tag, field } of claimsOf(object, cluster.knative)) {
      if (tag === undefined || label.length <= MAX_LABEL) continue;
      yield {
        field,
        message: `The host of the tag '${tag}' would start with '${label}', which has ${label.length} characters. Knative accepts this, and then routes nothing.`,
        fix: `Shorten the tag or the name by ${label.length - MAX_LABEL}, to ${MAX_LABEL} characters together.`,
      };
    }
  },
});

const nameClash = servingRule({
  id: 'knative/name-clash',
  severity: 'error',
  summary: 'Knative needs to create an object whose name is already taken, and so reports NotOwned.',
  types: [...ROUTED, KNATIVE_CONFIGURATION],
  *check(object, context) {
    const { name, namespace } = object.metadata;
    if (typeOf(object) !== KNATIVE_SERVICE && context.index.get(KNATIVE_SERVICE, namespace, name)) {
      const message = `The Knative Service '${name}' makes a ${object.kind} of that name itself, and cannot share it.`;
      yield { field: ['metadata', 'name'], message, fix: 'Rename one of the two.' };
      return;
    }
    for (const { label, part, field } of claimsOf(object, context.cluster.knative)) {
      const first = claimOn(label, namespace, context);
      const isTaken = first && (identityOf(first.owner) !== identityOf(object) || first.part !== part);
      if (!isTaken && !context.index.get('core/Service', namespace, label)) continue;
      const rival = isTaken ? `so does the ${first.part} of ${describe(first.owner)}` : 'one is declared already';
      yield {
        field,
        message: `This ${part} needs a core Service called '${label}', and ${rival}. Whichever comes second never becomes ready.`,
        fix: 'Rename one of the two.',
      };
    }
  },
});

const NO_EFFECT: readonly FieldPath[] = [
  ['metadata', 'annotations', VISIBILITY],
  ['metadata', 'annotations', OLD_VISIBILITY],
  ['metadata', 'labels', OLD_VISIBILITY],
  [...TEMPLATE_METADATA, 'labels', VISIBILITY],
  [...TEMPLATE_METADATA, 'annotations', VISIBILITY],
];

const visibilityIgnored = servingRule({
  id: 'knative/visibility-ignored',
  severity: 'warning',
  summary: 'A service is marked as private in a way that Knative ignores, so it is public.',
  types: ROUTED,
  *check(object) {
    if (at(object, 'metadata', 'labels', VISIBILITY) === 'cluster-local') return;
    for (const field of NO_EFFECT) {
      if (at(object, ...field) !== 'cluster-local') continue;
      yield {
        field,
        message: 'Knative ignores this, so the service is public.',
        fix: `Set the label '${VISIBILITY}: cluster-local' on the ${object.kind} itself, as the prop 'visibility' does.`,
      };
    }
  },
});

const invalidDomainMapping: Rule = {
  id: 'knative/invalid-domain-mapping',
  severity: 'error',
  summary: 'A DomainMapping is not named by a public host, or refers to another namespace.',
  types: [DOMAIN_MAPPING],
  *check(mapping, { cluster }) {
    const { name, namespace } = mapping.metadata;
    if (!name.includes('.') || name.endsWith(`.${clusterDomainOf(cluster.knative)}`)) {
      const fix = "Give a full host outside the cluster's own domain, such as 'shop.example.com'.";
      yield { field: ['metadata', 'name'], message: `Knative refuses to map '${name}'.`, fix };
    }
    const field = ['spec', 'ref', 'namespace'];
    const other = textAt(mapping, ...field);
    if (other && namespace && other !== namespace) {
      const message = 'A DomainMapping can refer only to its own namespace.';
      yield { field, message, fix: `Move it to the namespace '${other}'.` };
    }
  },
};

export const hostRules: readonly Rule[] = [tagHostTooLong, nameClash, visibilityIgnored, invalidDomainMapping];
