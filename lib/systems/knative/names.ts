import { listAt, textAt } from '../../base/json';
import { PREFIX } from '../../base/names';
import { KNATIVE_DOMAIN, KNATIVE_OPERATOR_GROUP, KNATIVE_SERVING_GROUP } from '../../kube/api-groups';
import type { KubeObject } from '../../kube/object';
import type { KnativeCluster } from './settings';

export const KNATIVE_API = `${KNATIVE_SERVING_GROUP}/v1`;
export const DOMAIN_MAPPING_API = `${KNATIVE_SERVING_GROUP}/v1beta1`;

export const KNATIVE_SERVICE = `${KNATIVE_SERVING_GROUP}/Service`;
export const KNATIVE_ROUTE = `${KNATIVE_SERVING_GROUP}/Route`;
export const KNATIVE_CONFIGURATION = `${KNATIVE_SERVING_GROUP}/Configuration`;
export const DOMAIN_MAPPING = `${KNATIVE_SERVING_GROUP}/DomainMapping`;

/** The Operator's custom resources, each of which installs one component of Knative. */
/** On each of Knative's own ConfigMaps: the checksum of its `_example`. */
export const EXAMPLE_CHECKSUM = `${KNATIVE_DOMAIN}/example-checksum`;

export const OPERATOR_SERVING = `${KNATIVE_OPERATOR_GROUP}/KnativeServing`;
export const OPERATOR_EVENTING = `${KNATIVE_OPERATOR_GROUP}/KnativeEventing`;

export const AUTOSCALING = `autoscaling.${KNATIVE_DOMAIN}/`;
export const KPA_CLASS = `kpa.autoscaling.${KNATIVE_DOMAIN}`;
export const HPA_CLASS = `hpa.autoscaling.${KNATIVE_DOMAIN}`;
export const PROGRESS_DEADLINE = `${KNATIVE_SERVING_GROUP}/progress-deadline`;
export const ROLLOUT_DURATION = `${KNATIVE_SERVING_GROUP}/rollout-duration`;
/** The older spelling of `ROLLOUT_DURATION`, which Knative still reads. */
export const OLD_ROLLOUT_DURATION = `${KNATIVE_SERVING_GROUP}/rolloutDuration`;
/** The annotations in which Knative records who created and who last changed an object. */
export const USER_ANNOTATIONS = [`${KNATIVE_SERVING_GROUP}/creator`, `${KNATIVE_SERVING_GROUP}/lastModifier`];
/** The label that names the Service which owns a Route or a Configuration. */
export const OWNER_SERVICE = `${KNATIVE_SERVING_GROUP}/service`;
/** The prefix of the annotations that configure queue-proxy. */
export const QUEUE_SIDECAR = `queue.sidecar.${KNATIVE_SERVING_GROUP}/`;
export const NETWORKING_DOMAIN = `networking.${KNATIVE_DOMAIN}`;
export const VISIBILITY = `${NETWORKING_DOMAIN}/visibility`;
/** The former key of `VISIBILITY`, which Knative now ignores. */
export const OLD_VISIBILITY = `${KNATIVE_SERVING_GROUP}/visibility`;
export const TAG_HEADER = 'Knative-Serving-Tag';

/** On a Service: tags, joined by commas, that something puts on it in the cluster although Git does not list them. */
export const RUNTIME_TAGS = `${PREFIX}tags`;

/** On a Route that has the hosts of one of those tags: the name of the Service. */
export const TAG_OF = `${PREFIX}tag-of`;

/** On a Service or a Route: `required` says that its clients choose a tag by the header. */
export const TAG_HEADER_ROUTING = `${PREFIX}tag-header-routing`;

/** The Service through which each ingress takes requests from inside the cluster, as its own manifests install it. */
export const LOCAL_GATEWAYS = {
  istio: { name: 'knative-local-gateway', namespace: 'istio-system' },
  kourier: { name: 'kourier-internal', namespace: 'kourier-system' },
  contour: { name: 'envoy', namespace: 'contour-internal' },
} as const;

/** Every tag of a Service or a Route: those of its traffic block, and those that it gets in the cluster. */
export function tagsOf(object: KubeObject): string[] {
  const inGit = listAt(object, 'spec', 'traffic').map((target) => textAt(target, 'tag') ?? '');
  const later = textAt(object, 'metadata', 'annotations', RUNTIME_TAGS)?.split(',') ?? [];
  return [...new Set([...inGit, ...later.map((tag) => tag.trim())])].filter((tag) => tag !== '');
}

/** The full name of a revision. As with `kn`, the owner's name is put in front unless it is there already. */
export function revisionName(owner: string, revision: string): string {
  return revision.startsWith(`${owner}-`) ? revision : `${owner}-${revision}`;
}

/** A Service or a Route, or one of its tags. */
export interface Address {
  readonly name: string;
  readonly namespace: string;
  readonly tag?: string;
}

/** The first label of an address's host, which also names its core Service. */
export function hostLabel({ name, tag }: Pick<Address, 'name' | 'tag'>, cluster: KnativeCluster = {}): string {
  return tag ? fill(cluster.tagTemplate ?? '{{.Tag}}-{{.Name}}', { Tag: tag, Name: name }) : name;
}

/** The host that always works inside the cluster. */
export function localHost(address: Address, cluster: KnativeCluster = {}): string {
  return `${hostLabel(address, cluster)}.${address.namespace}.svc.${clusterDomainOf(cluster)}`;
}

export function clusterDomainOf(cluster: KnativeCluster = {}): string {
  return cluster.clusterDomain ?? 'cluster.local';
}

/** The host outside the cluster, where the domain is known. */
export function publicHost(address: Address, cluster: KnativeCluster = {}): string | undefined {
  if (cluster.domain === undefined) return undefined;
  const fields = { Name: hostLabel(address, cluster), Namespace: address.namespace, Domain: cluster.domain };
  return fill(cluster.domainTemplate ?? '{{.Name}}.{{.Namespace}}.{{.Domain}}', fields);
}

function fill(template: string, fields: Readonly<Record<string, string>>): string {
  return template.replace(/\{\{ *\.(\w+) *\}\}/g, (action, field: string) => fields[field] ?? action);
}

/** On each pod of a revision, with that revision's name. */
export const REVISION_LABEL = `${KNATIVE_SERVING_GROUP}/revision`;
