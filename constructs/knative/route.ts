import type { ApiObject } from 'cdk8s';
import type { Construct } from 'constructs';
import * as z from 'zod';
import { contentHash } from '../../lib/base/hash';
import { at, type FieldPath, isMap, listAt } from '../../lib/base/json';
import { MAX_LABEL } from '../../lib/base/names';
import { strict, text } from '../../lib/base/schema';
import type { KubeObject } from '../../lib/kube/object';
import { KNATIVE_API, revisionName } from '../../lib/systems/knative/names';
import { checkProps } from '../core/check';
import { adapt, declareObject } from '../core/declare';
import { KnativeEndpoint } from './endpoint';
import { type KnativeRoutingOptions, metadataProp, nameFrom, routingMetadata, routingShape } from './routable';
import { type KnativeTemplateOptions, templateProp, templateShape, templateSpec } from './template';

/** One version of a service, which becomes a Configuration. */
export interface KnativeRouteVersion extends KnativeTemplateOptions {
  /**
   * Names the Configuration: `'v7'` gives `<route>-v7`. A change under the same name moves this version's whole share
   * to the new revision as soon as that is ready.
   *
   * @default - a hash of the template, so that any change is another version
   */
  readonly version?: string;
}

/** A version and its share of a Route's requests. */
export interface KnativeRouteTarget extends KnativeRouteVersion {
  /** The version's share of the requests, as a whole number from 0 to 100. */
  readonly percent: number;

  /**
   * Gives the version a URL of its own, which works even at 0 percent.
   *
   * @default - reachable only through the Route's main URL
   */
  readonly tag?: string;
}

export interface KnativeRouteProps extends KnativeRoutingOptions {
  /**
   * The versions that serve. Their shares must total 100. A version that cannot start blocks the whole Route, even at 0
   * percent.
   */
  readonly traffic: readonly KnativeRouteTarget[];

  /**
   * Versions that still run, but get no traffic. To remove a version, first move it here unchanged for one commit.
   * Otherwise Flux deletes it while requests still go to it.
   *
   * @default - none
   */
  readonly drained?: readonly KnativeRouteVersion[];
}

const versionShape = { ...templateShape, version: text.optional() };
const schema = strict<KnativeRouteProps>({
  traffic: z.array(strict<KnativeRouteTarget>({ percent: z.number(), tag: text.optional(), ...versionShape })).min(1),
  drained: z.array(strict<KnativeRouteVersion>(versionShape)).optional(),
  ...routingShape,
});

/**
 * Runs several versions at once, with a Configuration for each and one Route. All versions are in Git, so a new cluster
 * gets the same traffic split. There is no Knative Service, so Flagger and `kn service` do not work with it.
 */
export class KnativeRoute extends KnativeEndpoint {
  /** Knative's Route object, for patches. */
  readonly apiObject: ApiObject;

  /** The Configuration of each entry of `traffic`, and then of `drained`. Equal versions share one. */
  readonly configurations: readonly ApiObject[] = [];

  constructor(scope: Construct, id: string, props: KnativeRouteProps) {
    super(scope, id);
    const name = nameFrom(id, props);
    const type = { apiVersion: KNATIVE_API, kind: 'Route' };
    if (!checkProps(this, schema, props)) {
      this.apiObject = declareObject(this, 'Resource', { ...type, metadata: { name } });
      return;
    }

    this.configurations = (['traffic', 'drained'] as const).flatMap((list) =>
      (props[list] ?? []).map((version, position) => this.declareVersion(name, version, [list, position], props)),
    );
    const traffic = props.traffic.map(({ percent, tag }, position) => ({
      configurationName: this.configurations[position]?.name,
      percent,
      tag,
    }));
    const propOf = (field: FieldPath): FieldPath | undefined =>
      field[0] === 'metadata' ? metadataProp(props, field) : field.slice(1);
    const manifest = { ...type, metadata: routingMetadata(name, props), spec: { traffic } };
    this.apiObject = declareObject(this, 'Resource', manifest, { props: propOf });

    adapt(this.apiObject, (route) => {
      this.followRenames(route);
      this.checkAskedTags(route);
    });
  }

  private declareVersion(
    route: string,
    options: KnativeRouteVersion,
    prop: FieldPath,
    { labels }: KnativeRouteProps,
  ): ApiObject {
    const template = templateSpec(options);
    const name = options.version === undefined ? hashedName(route, template) : revisionName(route, options.version);
    const id = `Configuration-${contentHash([name, template])}`;
    const existing = this.node.tryFindChild(id);
    if (existing) return existing as ApiObject;

    const propOf = (field: FieldPath): FieldPath | undefined => {
      if (field[0] !== 'metadata') return [...prop, ...(templateProp(options, field) ?? [])];
      if (field[1] !== 'name') return metadataProp({}, field);
      return options.version === undefined ? ['name'] : [...prop, 'version'];
    };
    const manifest = { apiVersion: KNATIVE_API, kind: 'Configuration', metadata: { name, labels }, spec: { template } };
    const configuration = declareObject(this, id, manifest, { props: propOf });
    if (options.version === undefined) {
      const isRenamed = (object: KubeObject): boolean => object.metadata.name !== name;
      const rehash = (object: KubeObject): void => {
        if (!isRenamed(object)) object.metadata.name = hashedName(route, at(object, 'spec', 'template'));
      };
      adapt(configuration, rehash, { ignoresImages: isRenamed });
    }
    return configuration;
  }

  /** A JSON patch on a Configuration changes its hash, and so its name. */
  private followRenames(route: KubeObject): void {
    for (const target of listAt(route, 'spec', 'traffic')) {
      if (!isMap(target)) continue;
      const configuration = this.configurations.find(({ name }) => name === target.configurationName);
      if (configuration) target.configurationName = configuration.toJson().metadata.name;
    }
  }
}

/** Leaves room for the `-00001` of the first revision, which Knative would otherwise shorten with a hash of its own. */
function hashedName(route: string, template: unknown): string {
  const hash = contentHash(template);
  return `${route.slice(0, MAX_LABEL - `-${hash}-00001`.length).replace(/-+$/, '')}-${hash}`;
}
