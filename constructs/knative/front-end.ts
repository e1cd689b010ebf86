import { type ApiObject, Chart } from 'cdk8s';
import { Construct, type IConstruct } from 'constructs';
import * as z from 'zod';
import { isDnsSubdomain } from '../../lib/base/names';
import { dnsLabel, port, type Shape, strict, text } from '../../lib/base/schema';
import { GATEWAY_API, REFERENCE_GRANT_API } from '../../lib/systems/gateway/names';
import { LOCAL_GATEWAYS, localHost } from '../../lib/systems/knative/names';
import { checkProps, refuse } from '../core/check';
import { adapt, declareObject } from '../core/declare';
import { clusterOf } from '../core/notes';
import { apiObjectOf } from '../core/values';
import { type GatewayReference, gatewayRefsSchema } from '../routing/gateway';
import { conditionsOf } from '../routing/request-match';
import { checkTags } from './endpoint';
import { type Forward, httpRouteRule, referenceGrantSpec, virtualServiceRule } from './front-end-specs';
import { type KnativeTagMatch, tagMatchSchema } from './request-match';
import { addressOf, nameFrom, routableTarget } from './routable';

/** The Service through which Knative's ingress takes requests from inside the cluster. */
export interface KnativeLocalGateway {
  /** The Service's name, such as `'knative-local-gateway'`. */
  readonly name: string;

  /** The namespace in which Knative's ingress runs. */
  readonly namespace: string;

  /**
   * The Service's port.
   *
   * @default 80
   */
  readonly port?: number;
}

/** What both kinds of front end have. */
export interface KnativeFrontEndOptions {
  /** A `KnativeService`, a `KnativeRoute`, or an `ApiObject` of one of their kinds. It may be `cluster-local`. */
  readonly target: IConstruct;

  /** The hosts that users call. They must not be hosts that Knative serves itself. */
  readonly hosts: readonly string[];

  /**
   * Which requests go to which tag. If several entries match, the one with the most conditions wins, and then the
   * first. All other requests are divided as the target's `traffic` says.
   */
  readonly match: readonly KnativeTagMatch[];

  /**
   * How the tag is passed to Knative. `host` works on any cluster, but returns 404 while the tag does not exist.
   * `header` needs the feature flag `tag-header-based-routing`, and uses the normal traffic split while the tag does
   * not exist.
   *
   * @default 'host'
   */
  readonly selectBy?: 'host' | 'header';

  /**
   * The Service of Knative's cluster-local gateway. Set it if the Knative Operator installs Kourier, which then runs in
   * the namespace of Serving.
   *
   * @default - the gateway of `cluster.knative.ingress`, or else Istio's with the provider `istio`
   */
  readonly localGateway?: KnativeLocalGateway;

  /**
   * The name of the VirtualService or the HTTPRoute.
   *
   * @default - the construct's id
   */
  readonly name?: string;
}

/** A front end that is an Istio VirtualService. */
export interface KnativeIstioFrontEndProps extends KnativeFrontEndOptions {
  /** Istio routes the requests. */
  readonly provider: 'istio';

  /** The Istio Gateways that take the requests, as `namespace/name`, or `mesh` for calls from sidecars. */
  readonly gateways: readonly string[];
}

/** A front end that is an HTTPRoute. The gateway must support host rewrites, and for cookies regular expressions. */
export interface KnativeGatewayApiFrontEndProps extends KnativeFrontEndOptions {
  /** The cluster's Gateway API controller routes the requests. */
  readonly provider: 'gatewayapi:v1';

  /** The Gateways that take the requests. */
  readonly gatewayRefs: readonly GatewayReference[];

  /**
   * Also creates the ReferenceGrant that the route needs in the namespace of Knative's gateway. Turn it off if an
   * administrator creates the grant.
   *
   * @default true
   */
  readonly referenceGrant?: boolean;
}

export type KnativeFrontEndProps = KnativeIstioFrontEndProps | KnativeGatewayApiFrontEndProps;

// A variable of Flux's stands for any part of a host.
const host = z
  .string()
  .refine(
    (name) => isDnsSubdomain(name.replace(/^\*\./, '').replace(/\$\{[^}]+\}/g, 'x')),
    "a host such as 'shop.example.com'",
  );
const shape: Shape<KnativeFrontEndOptions> = {
  target: routableTarget,
  hosts: z.array(host).min(1),
  match: z.array(tagMatchSchema).min(1),
  selectBy: z.enum(['host', 'header']).optional(),
  localGateway: strict<KnativeLocalGateway>({ name: dnsLabel, namespace: dnsLabel, port: port.optional() }).optional(),
  name: text.optional(),
};
const SCHEMAS = {
  istio: strict<KnativeIstioFrontEndProps>({ ...shape, provider: z.literal('istio'), gateways: z.array(text).min(1) }),
  'gatewayapi:v1': strict<KnativeGatewayApiFrontEndProps>({
    ...shape,
    provider: z.literal('gatewayapi:v1'),
    // An HTTPRoute holds 16 of each, and one rule is for all other requests.
    hosts: z.array(host).min(1).max(16),
    match: z.array(tagMatchSchema).min(1).max(15),
    gatewayRefs: gatewayRefsSchema.min(1),
    referenceGrant: z.boolean().optional(),
  }),
};
const providerSchema = z.object({ provider: z.enum(['istio', 'gatewayapi:v1']) });

const VIRTUAL_SERVICE = { apiVersion: 'networking.istio.io/v1', kind: 'VirtualService' };
const HTTP_ROUTE = { apiVersion: GATEWAY_API, kind: 'HTTPRoute' };
const NOTES = { props: { 'metadata.name': 'name', 'spec.http': 'selectBy!', 'spec.rules': 'selectBy!' } };

/** A route in front of Knative that sends requests to a tag by header or cookie, for A/B tests. */
export class KnativeFrontEnd extends Construct {
  /** The VirtualService or the HTTPRoute. */
  readonly apiObject: ApiObject;

  constructor(scope: Construct, id: string, props: KnativeFrontEndProps) {
    super(scope, id);
    const metadata = { name: nameFrom(id, props) };
    const isValid = checkProps(this, providerSchema, props) && checkProps(this, SCHEMAS[props.provider], props);
    const target = isValid ? apiObjectOf(props.target) : undefined;
    const gateway = target && this.gatewayFor(props);
    if (!target || !gateway) {
      const type = props?.provider === 'istio' ? VIRTUAL_SERVICE : HTTP_ROUTE;
      this.apiObject = declareObject(this, 'Resource', { ...type, metadata });
      return;
    }

    const forwards = this.forwardsFor(props, target);
    if (props.provider === 'istio') {
      const destination = { host: localHost(gateway, clusterOf(this).knative), port: gateway.port };
      const http = forwards.map((forward) => virtualServiceRule(forward, destination));
      const spec = { hosts: props.hosts, gateways: props.gateways, http };
      this.apiObject = declareObject(this, 'Resource', { ...VIRTUAL_SERVICE, metadata, spec }, NOTES);
    } else {
      const rules = forwards.map((forward) => httpRouteRule(forward, gateway));
      const spec = { hostnames: props.hosts, parentRefs: props.gatewayRefs, rules };
      this.apiObject = declareObject(this, 'Resource', { ...HTTP_ROUTE, metadata, spec }, NOTES);
      if (props.referenceGrant !== false) this.declareGrant(gateway);
    }

    const tags = props.match.map(({ tag }, position): [string, string] => [`match[${position}].tag`, tag]);
    adapt(this.apiObject, () => checkTags(this, target, tags));
  }

  /** The name of the VirtualService or the HTTPRoute. */
  get name(): string {
    return this.apiObject.name;
  }

  private gatewayFor({ localGateway, provider }: KnativeFrontEndProps): Required<KnativeLocalGateway> | undefined {
    const ingress = clusterOf(this).knative?.ingress ?? (provider === 'istio' ? provider : 'gateway-api');
    const gateway = localGateway ?? (ingress === 'gateway-api' ? undefined : LOCAL_GATEWAYS[ingress]);
    if (gateway) return { ...gateway, port: localGateway?.port ?? 80 };
    refuse(this, {
      rule: 'props/missing',
      prop: 'localGateway',
      message: "The front end forwards to Knative's gateway for requests from inside the cluster, which is not known.",
      fix: "Give the name and namespace of its Service, or set 'cluster.knative.ingress' to 'kourier', 'contour' or 'istio'.",
    });
    return undefined;
  }

  private forwardsFor({ match, selectBy }: KnativeFrontEndProps, target: ApiObject): Forward[] {
    const hostOf = (tag?: string): string => localHost(addressOf(target, tag), clusterOf(this).knative);
    const forwards = match.map((one, position): Forward => {
      const conditions = conditionsOf(one);
      const names = conditions.map(([name]) => name);
      const problem = { rule: 'props/invalid', prop: `match[${position}]`, value: one };
      if (names.length === 0) {
        refuse(this, {
          ...problem,
          message: 'This would send every request to the tag.',
          fix: "Give 'headers' or 'cookie'.",
        });
      } else if (new Set(names).size < names.length) {
        const fix = "Name each header once, in any case, and give either 'cookie' or the header of that name.";
        refuse(this, { ...problem, message: 'A route can have only one condition for each header.', fix });
      }
      return selectBy === 'header'
        ? { conditions, host: hostOf(), tagHeader: one.tag }
        : { conditions, host: hostOf(one.tag) };
    });
    // Istio takes the first rule that matches, and Gateway API the one with the most headers. This way they agree.
    forwards.sort((a, b) => b.conditions.length - a.conditions.length);
    return [...forwards, { conditions: [], host: hostOf() }];
  }

  private declareGrant(gateway: KnativeLocalGateway): void {
    const namespace = Chart.of(this).namespace ?? 'default';
    if (namespace === gateway.namespace) return;
    declareObject(this, 'Grant', {
      apiVersion: REFERENCE_GRANT_API,
      kind: 'ReferenceGrant',
      // A namespace has no dots, so no two front ends can arrive at one name.
      metadata: { name: `${namespace}.${this.name}`, namespace: gateway.namespace },
      spec: referenceGrantSpec(namespace, gateway.name),
    });
  }
}
