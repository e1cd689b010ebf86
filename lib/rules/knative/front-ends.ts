import { at, type FieldPath, type Json, listAt, mapAt, textAt } from '../../base/json';
import { describe, type KubeObject } from '../../kube/object';
import { HTTP_ROUTE_TYPE } from '../../systems/gateway/names';
import {
  hostLabel,
  KNATIVE_ROUTE,
  LOCAL_GATEWAYS,
  TAG_HEADER,
  TAG_HEADER_ROUTING,
  TAG_OF,
  tagsOf,
} from '../../systems/knative/names';
import type { Rule, RuleContext } from '../core/rule';
import { flagIsOff, flagOf } from './cluster-settings';
import { type Claim, claimOn } from './hosts';
import { ROUTED } from './serving';

const FRONT_ENDS = ['networking.istio.io/VirtualService', HTTP_ROUTE_TYPE];

/** A Service, or the first two labels of its host. */
interface Place {
  readonly name: string;
  readonly namespace: string | undefined;
}

/** One destination of one rule of a VirtualService or an HTTPRoute. */
interface Forward {
  readonly field: FieldPath;
  readonly to: Place | undefined;
  /** The Host header, where the rule rewrites it. */
  readonly host?: string;
  readonly tagHeader?: string;
}

function placeOf(host: string | undefined, ownNamespace?: string): Place | undefined {
  const [name, namespace = ownNamespace, zone = 'svc'] = host?.replace(/:\d+$/, '').split('.') ?? [];
  return name && zone === 'svc' ? { name, namespace } : undefined;
}

function* forwardsOf(object: KubeObject): Iterable<Forward> {
  const { namespace } = object.metadata;
  const [rules, backends] = object.kind === 'VirtualService' ? ['http', 'route'] : ['rules', 'backendRefs'];
  for (const [position, rule] of listAt(object, 'spec', rules).entries()) {
    for (const backend of listAt(rule, backends)) {
      const filters = [...listAt(rule, 'filters'), ...listAt(backend, 'filters')];
      const headers = new Map([rule, backend, ...filters].flatMap(headersSetBy));
      const rewrites = [
        textAt(rule, 'rewrite', 'authority'),
        ...filters.map((one) => textAt(one, 'urlRewrite', 'hostname')),
      ];
      const name = textAt(backend, 'name');
      yield {
        field: ['spec', rules, position],
        to: name
          ? { name, namespace: textAt(backend, 'namespace') ?? namespace }
          : placeOf(textAt(backend, 'destination', 'host'), namespace),
        host: rewrites.find(Boolean) ?? headers.get('host') ?? headers.get(':authority'),
        tagHeader: headers.get(TAG_HEADER.toLowerCase()),
      };
    }
  }
}

function headersSetBy(part: Json): [name: string, value: string][] {
  return ['set', 'add'].flatMap((verb) => {
    const istio = Object.entries(mapAt(part, 'headers', 'request', verb) ?? {});
    const gatewayApi = listAt(part, 'requestHeaderModifier', verb).map((one) => [at(one, 'name'), at(one, 'value')]);
    return [...istio, ...gatewayApi].map(([name, value]): [string, string] => [
      (textAt(name) ?? '').toLowerCase(),
      textAt(value) ?? '',
    ]);
  });
}

function isLocalGateway(place: Place | undefined): boolean {
  // Contour's gateway has a common name, so its namespace must match too. The others can be in any namespace.
  return Object.values(LOCAL_GATEWAYS).some(
    ({ name, namespace }) => place?.name === name && (name !== 'envoy' || place.namespace === namespace),
  );
}

function claimAt(place: Place | undefined, context: RuleContext): Claim | undefined {
  const claim = place && claimOn(place.name, place.namespace, context);
  return claim?.part === 'revision' ? undefined : claim;
}

const hostNotRewritten: Rule = {
  id: 'knative/host-not-rewritten',
  severity: 'warning',
  summary: 'A route sends requests to Knative without rewriting their Host, so they get a 404.',
  types: FRONT_ENDS,
  *check(object, context) {
    // Requests for a host inside the cluster carry that host already.
    const hosts = [...listAt(object, 'spec', 'hosts'), ...listAt(object, 'spec', 'hostnames')];
    if (hosts.length === 0 || hosts.some((host) => /\.svc(\.|$)|^\*$/.test(textAt(host) ?? ''))) return;
    for (const { field, to, host } of forwardsOf(object)) {
      const claim = claimAt(to, context);
      if (host !== undefined || !(claim || isLocalGateway(to))) continue;
      const example = claim ? `${claim.label}.${to?.namespace}` : '<tag>-<name>.<namespace>';
      yield {
        field,
        message: "Knative's gateway routes by Host alone, and answers 404 to a host that it does not serve.",
        fix: `Rewrite the host to '${example}.svc.cluster.local', as KnativeFrontEnd does.`,
      };
    }
  },
};

const routeToUnknownTag: Rule = {
  id: 'knative/route-to-unknown-tag',
  severity: 'warning',
  summary: 'A route sends requests to a tag that its Service or Route does not have.',
  types: FRONT_ENDS,
  *check(object, context) {
    for (const { field, to, host, tagHeader } of forwardsOf(object)) {
      const place = placeOf(host);
      const claim = claimAt(place, context);
      const byHost = place && !claim && isLocalGateway(to) ? splitTag(place, context) : undefined;
      const [owner, tag] = byHost ?? [claim?.owner, tagHeader];
      if (!owner || !tag) continue;
      const { name, namespace } = owner.metadata;
      const ownRoute = context.index.get(KNATIVE_ROUTE, namespace, hostLabel({ name, tag }, context.cluster.knative));
      if (!byHost && textAt(ownRoute, 'metadata', 'annotations', TAG_OF) === name) {
        const message = `A Route of its own serves the tag '${tag}', so ${describe(owner)} ignores it in a header, and these requests follow its split.`;
        yield { field, message, fix: 'Select this tag by its host.' };
      }
      if (tagsOf(owner).includes(tag)) continue;
      yield {
        field,
        message: `${describe(owner)} has no tag '${tag}', so these requests ${byHost ? 'get a 404' : 'follow its split'}.`,
        fix: 'Add the tag to its traffic, or send the requests to another tag.',
      };
    }
  },
};

/** Reads a name as `<tag>-<name>` of a Service or a Route that is here. */
function splitTag({ name, namespace }: Place, { index }: RuleContext): [owner: KubeObject, tag: string] | undefined {
  if (index.get('core/Service', namespace, name)) return undefined;
  for (const { index: dash } of name.matchAll(/-/g)) {
    const owner = ROUTED.map((type) => index.get(type, namespace, name.slice(dash + 1))).find(Boolean);
    if (owner) return [owner, name.slice(0, dash)];
  }
  return undefined;
}

const tagHeaderOff: Rule = {
  id: 'knative/tag-header-off',
  severity: 'error',
  summary: `An object relies on the header ${TAG_HEADER}, but the cluster has that feature turned off.`,
  types: [...FRONT_ENDS, ...ROUTED],
  *check(object, context) {
    const feature = 'tag-header-based-routing';
    const stated = ['metadata', 'annotations', TAG_HEADER_ROUTING];
    const field = at(object, ...stated) ? stated : [...forwardsOf(object)].find(({ tagHeader }) => tagHeader)?.field;
    if (!field || flagOf(context, feature) === 'enabled') return;
    yield flagIsOff(context, field, feature, `Knative ignores the header ${TAG_HEADER}`);
  },
};

export const frontEndRules: readonly Rule[] = [hostNotRewritten, routeToUnknownTag, tagHeaderOff];
