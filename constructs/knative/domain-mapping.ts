import type { ApiObject } from 'cdk8s';
import { Construct, type IConstruct } from 'constructs';
import * as z from 'zod';
import { strict, text, textMap } from '../../lib/base/schema';
import { KNATIVE_INTERNAL_NETWORKING_GROUP } from '../../lib/kube/api-groups';
import { DOMAIN_MAPPING_API, hostLabel } from '../../lib/systems/knative/names';
import { checkProps } from '../core/check';
import { adapt, declareObject } from '../core/declare';
import { clusterOf } from '../core/notes';
import { apiObjectOf, nameOf, type Reference, referenceTo } from '../core/values';
import { checkTags } from './endpoint';
import { addressOf, routableTarget } from './routable';

export interface KnativeDomainMappingProps {
  /** The host to serve, such as `shop.example.com`. Its DNS record must point at Knative's public gateway. */
  readonly host: string;

  /** A `KnativeService`, a `KnativeRoute`, or an `ApiObject` of one of their kinds. It may be `cluster-local`. */
  readonly target: IConstruct;

  /**
   * Sends all requests for the host to one tag.
   *
   * @default - they follow the target's split
   */
  readonly tag?: string;

  /**
   * The Secret that contains the host's certificate.
   *
   * @default - Knative requests a certificate if the cluster has `external-domain-tls`, and otherwise serves plain HTTP
   */
  readonly tlsSecret?: Reference;

  /**
   * Also creates the ClusterDomainClaim, which a default Knative installation needs to serve the host. Turn it off if
   * an administrator creates the claim, or if the cluster has `autocreate-cluster-domain-claims`.
   *
   * @default true
   */
  readonly claim?: boolean;

  /**
   * The annotations of the DomainMapping.
   *
   * @default - none
   */
  readonly annotations?: Readonly<Record<string, string>>;
}

const schema = strict<KnativeDomainMappingProps>({
  host: text,
  target: routableTarget,
  tag: text.optional(),
  tlsSecret: referenceTo('Secret', 'SealedSecret', 'ExternalSecret').optional(),
  claim: z.boolean().optional(),
  annotations: textMap.optional(),
});

/** Serves a Knative Service or Route under your own host name. */
export class KnativeDomainMapping extends Construct {
  /** Knative's DomainMapping object, for patches. */
  readonly apiObject: ApiObject;

  constructor(scope: Construct, id: string, props: KnativeDomainMappingProps) {
    super(scope, id);
    const type = { apiVersion: DOMAIN_MAPPING_API, kind: 'DomainMapping' };
    const target = checkProps(this, schema, props) ? apiObjectOf(props.target) : undefined;
    if (!target) {
      this.apiObject = declareObject(this, 'Resource', { ...type, metadata: { name: id } });
      return;
    }

    const { host, tag, tlsSecret, annotations } = props;
    const address = addressOf(target, tag);
    // A tag has no object of Knative's to refer to, but it has a core Service.
    const { apiVersion, kind } = tag ? { apiVersion: 'v1', kind: 'Service' } : target;
    const spec = {
      ref: { apiVersion, kind, name: hostLabel(address, clusterOf(this).knative) },
      tls: tlsSecret && { secretName: nameOf(tlsSecret) },
    };
    const metadata = { name: host, namespace: target.metadata.namespace, annotations };
    const notes = { props: { 'metadata.name': 'host', 'metadata.annotations': 'annotations' } };
    this.apiObject = declareObject(this, 'Resource', { ...type, metadata, spec }, notes);
    if (tag) adapt(this.apiObject, () => checkTags(this, target, [['tag', tag]]));
    if (props.claim === false) return;

    const claim = {
      apiVersion: `${KNATIVE_INTERNAL_NETWORKING_GROUP}/v1alpha1`,
      kind: 'ClusterDomainClaim',
      metadata: { name: host },
      spec: { namespace: address.namespace },
    };
    // cdk8s stamps a chart's namespace on everything.
    adapt(declareObject(this, 'Claim', claim, notes), (object) => delete object.metadata.namespace);
  }

  /** The name of the DomainMapping, which is the host. */
  get name(): string {
    return this.apiObject.name;
  }
}
