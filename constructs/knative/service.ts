import type { ApiObject } from 'cdk8s';
import type { Construct } from 'constructs';
import * as z from 'zod';
import { contentHash } from '../../lib/base/hash';
import { at, ensureMap, type FieldPath, isMap, listAt, mapAt, textAt } from '../../lib/base/json';
import { strict, text } from '../../lib/base/schema';
import type { KubeObject } from '../../lib/kube/object';
import { writeDefaults } from '../../lib/systems/knative/container-defaults';
import { KNATIVE_API, revisionName } from '../../lib/systems/knative/names';
import { checkProps } from '../core/check';
import { adapt, declareObject } from '../core/declare';
import { propFor } from '../core/judge';
import { clusterOf } from '../core/notes';
import { KnativeEndpoint } from './endpoint';
import { type KnativeRoutingOptions, metadataProp, nameFrom, routingMetadata, routingShape } from './routable';
import { type KnativeTemplateOptions, templateProp, templateShape, templateSpec } from './template';

/**
 * One share of a Service's requests. With neither `revision` nor `latestRevision`, it goes to the revision of the
 * current template.
 */
export interface KnativeTrafficTarget {
  /** The share of the requests, as a whole number from 0 to 100. */
  readonly percent: number;

  /**
   * Gives the revision a URL of its own, which works even at 0 percent.
   *
   * @default - reachable only through the service's main URL
   */
  readonly tag?: string;

  /**
   * A revision that an earlier commit created, such as `'v6'` or `'web-v6'`. A cluster that never applied that commit
   * lacks the revision, and then serves no requests at all. To keep every version in Git, use `KnativeRoute`.
   *
   * @default - the revision of this template
   */
  readonly revision?: string;

  /**
   * Sends the share to the newest revision that is ready. While the current template starts, or after it has failed,
   * that is an older revision.
   *
   * @default - true only if the template's revision has no name
   */
  readonly latestRevision?: true;
}

export interface KnativeServiceProps extends KnativeRoutingOptions, KnativeTemplateOptions {
  /**
   * The name of this template's revision. `'v7'` becomes `<service>-v7`, and you must change it whenever the template
   * changes. `{ hash: true }` becomes `<service>-<hash of the template>`, which changes by itself.
   *
   * @default - Knative numbers the revisions, differently in each cluster
   */
  readonly revision?: string | { readonly hash: true };

  /**
   * How requests are divided. The shares must total 100. Leave it out when Flagger moves the traffic. Under a
   * `KnativeRollout`, give the latest revision 100, and list your own tags at 0.
   *
   * @default - not written: all requests go to the newest revision that is ready
   */
  readonly traffic?: readonly KnativeTrafficTarget[];

  /**
   * Writes Knative's container defaults into a named revision. Without them, Knative rejects every apply after the
   * first. Turn this off only to keep a Service from existing YAML exactly as it was.
   *
   * @default true
   */
  readonly containerDefaults?: boolean;
}

const schema = strict<KnativeServiceProps>({
  ...routingShape,
  ...templateShape,
  containerDefaults: z.boolean().optional(),
  revision: z.union([text, strict<{ hash: true }>({ hash: z.literal(true) })]).optional(),
  traffic: z
    .array(
      strict<KnativeTrafficTarget>({
        percent: z.number(),
        tag: text.optional(),
        revision: text.optional(),
        latestRevision: z.literal(true).optional(),
      }),
    )
    .min(1)
    .optional(),
});

const OWN_PROPS = {
  'spec.template.metadata.name': 'revision',
  'spec.traffic': 'traffic',
  'spec.traffic.*.revisionName': 'traffic.*.revision',
};

/**
 * A Knative Service. Each change of its template creates a revision, and `traffic` divides requests among the
 * revisions.
 */
export class KnativeService extends KnativeEndpoint {
  /** Knative's Service object, for patches. */
  readonly apiObject: ApiObject;

  constructor(scope: Construct, id: string, props: KnativeServiceProps) {
    super(scope, id);
    const name = nameFrom(id, props);
    const type = { apiVersion: KNATIVE_API, kind: 'Service' };
    if (!checkProps(this, schema, props)) {
      this.apiObject = declareObject(this, 'Resource', { ...type, metadata: { name } });
      return;
    }

    const spec = {
      template: templateSpec(
        props,
        typeof props.revision === 'string' ? revisionName(name, props.revision) : undefined,
      ),
      traffic: props.traffic?.map(({ revision, ...target }) => ({
        ...target,
        revisionName: revision && revisionName(name, revision),
      })),
    };
    const propOf = (field: FieldPath): FieldPath | undefined =>
      field[0] === 'metadata' ? metadataProp(props, field) : (propFor(OWN_PROPS, field) ?? templateProp(props, field));
    const manifest = { ...type, metadata: routingMetadata(name, props), spec };
    this.apiObject = declareObject(this, 'Resource', manifest, { props: propOf });

    const complete = (service: KubeObject): void => {
      this.nameRevision(service, props);
      pointAtTemplate(service);
      this.checkAskedTags(service);
    };
    adapt(this.apiObject, complete, { ignoresImages: typeof props.revision !== 'object' });
  }

  private nameRevision(service: KubeObject, { revision, containerDefaults = true }: KnativeServiceProps): void {
    const byHash = typeof revision === 'object';
    const template = mapAt(service, 'spec', 'template');
    const pod = mapAt(template, 'spec');
    const isNamed = Boolean(at(template, 'metadata', 'name'));
    if (!template || !pod || !(isNamed || byHash)) return;

    if (containerDefaults) writeDefaults(pod, clusterOf(this).knative);
    if (isNamed) return;
    const name = `${service.metadata.name}-${contentHash(template)}`;
    ensureMap(service, 'spec').template = { metadata: { ...mapAt(template, 'metadata'), name }, spec: pod };
  }
}

/** Sends each target that names no revision to the template's. */
function pointAtTemplate(service: KubeObject): void {
  const name = textAt(service, 'spec', 'template', 'metadata', 'name');
  const traffic = listAt(service, 'spec', 'traffic');
  for (const [position, target] of traffic.entries()) {
    if (!isMap(target) || target.revisionName !== undefined || target.latestRevision !== undefined) continue;
    const { tag, ...rest } = target;
    traffic[position] = {
      ...(name ? { ...rest, revisionName: name } : { latestRevision: true, ...rest }),
      ...(tag !== undefined && { tag }),
    };
  }
}
