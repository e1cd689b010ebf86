import type { ApiObject } from 'cdk8s';
import { Construct } from 'constructs';
import * as z from 'zod';
import { httpUrl, type Shape, strict, text } from '../../lib/base/schema';
import { FLAGGER_API } from '../../lib/systems/flagger/names';
import { type PrometheusServer, prometheusServerShape } from '../analysis/metric';
import { checkProps } from '../core/check';
import { declareObject } from '../core/declare';
import { clusterOf } from '../core/notes';
import { nameOf, type Reference, referenceTo } from '../core/values';
import { nameById } from './name';
import { checkSameNamespace } from './same-namespace';

/** The monitoring system that Flagger queries. A `secret` must be in the template's namespace. */
export type MetricProvider =
  | ({ readonly type: 'prometheus' } & PrometheusServer)
  | {
      /** Flagger sends the query to Graphite's render API. */
      readonly type: 'graphite';
      /** The URL of the system's API, as Flagger's pod reaches it. */
      readonly address: string;
      /**
       * A Secret with the keys `username` and `password`.
       *
       * @default - no credentials
       */
      readonly secret?: Reference;
      /**
       * Flagger accepts any certificate from the server.
       *
       * @default false
       */
      readonly insecureSkipVerify?: boolean;
    }
  | {
      /** The system that Flagger queries. The query is written in its language. */
      readonly type: 'influxdb' | 'dynatrace' | 'splunk';
      /** The URL of the system's API, as Flagger's pod reaches it. */
      readonly address: string;
      /**
       * A Secret with the keys `token` and `org` for InfluxDB, `dynatrace_token` for Dynatrace, or `sf_token_key` for
       * Splunk.
       */
      readonly secret: Reference;
    }
  | {
      /** The vendor that Flagger queries. The query is written in its language. */
      readonly type: 'datadog' | 'newrelic';
      /**
       * The URL of the vendor's API.
       *
       * @default - the vendor's site in the US
       */
      readonly address?: string;
      /**
       * A Secret with the keys `datadog_api_key` and `datadog_application_key`, or `newrelic_account_id` and
       * `newrelic_query_key`.
       */
      readonly secret: Reference;
    }
  | {
      /** Flagger sends the query to Google Cloud Monitoring. */
      readonly type: 'stackdriver';
      /** A Secret with the key `project`, and optionally `serviceAccountKey`. */
      readonly secret: Reference;
    }
  | { readonly type: 'cloudwatch'; readonly region: string }
  | { readonly type: 'keptn' }
  | {
      /** Flagger reads the External Metrics API of Kubernetes. */
      readonly type: 'externalmetrics';
      /**
       * The URL of the API server.
       *
       * @default - the cluster's own API server
       */
      readonly address?: string;
      /**
       * A Secret with the key `token`.
       *
       * @default - the token of Flagger's service account
       */
      readonly secret?: Reference;
      /**
       * Flagger accepts any certificate from the server.
       *
       * @default false
       */
      readonly insecureSkipVerify?: boolean;
    };

export interface MetricTemplateProps {
  /** Where Flagger sends the query, and with which credentials. */
  readonly provider: MetricProvider;

  /**
   * A query that returns one number, in the provider's language. Flagger fills in `{{ name }}`, `{{ namespace }}`,
   * `{{ target }}`, `{{ service }}`, `{{ ingress }}`, `{{ route }}`, `{{ interval }}` and `{{ variables.key }}`.
   */
  readonly query: string;

  /**
   * The name of the MetricTemplate object.
   *
   * @default - the construct's id
   */
  readonly name?: string;
}

type Of<Type> = Extract<MetricProvider, { type: Type }>;

// `strict` hides that its schemas are objects, which a discriminated union has to know.
function variant<T>(shape: Shape<T>): z.ZodObject {
  return strict(shape) as z.ZodType<unknown> as z.ZodObject;
}

const secret = referenceTo('Secret');
const insecureSkipVerify = z.boolean().optional();
const provider = z.discriminatedUnion('type', [
  variant<Of<'prometheus'>>({ type: z.literal('prometheus'), ...prometheusServerShape }),
  variant<Of<'graphite'>>({
    type: z.literal('graphite'),
    address: httpUrl,
    secret: secret.optional(),
    insecureSkipVerify,
  }),
  variant<Of<'influxdb' | 'dynatrace' | 'splunk'>>({
    type: z.enum(['influxdb', 'dynatrace', 'splunk']),
    address: httpUrl,
    secret,
  }),
  variant<Of<'datadog' | 'newrelic'>>({ type: z.enum(['datadog', 'newrelic']), address: httpUrl.optional(), secret }),
  variant<Of<'stackdriver'>>({ type: z.literal('stackdriver'), secret }),
  variant<Of<'cloudwatch'>>({ type: z.literal('cloudwatch'), region: text }),
  variant<Of<'keptn'>>({ type: z.literal('keptn') }),
  variant<Of<'externalmetrics'>>({
    type: z.literal('externalmetrics'),
    address: httpUrl.optional(),
    secret: secret.optional(),
    insecureSkipVerify,
  }),
]);

const schema = strict<MetricTemplateProps>({
  provider: provider as z.ZodType<unknown> as z.ZodType<MetricProvider>,
  query: text,
  name: text.optional(),
});

/** A Flagger query that several Canaries can share, in any chart, through `Metric.fromTemplate`. */
export class MetricTemplate extends Construct {
  /** Flagger's MetricTemplate object, for patches. */
  readonly apiObject: ApiObject;

  constructor(scope: Construct, id: string, props: MetricTemplateProps) {
    super(scope, id);
    const spec = checkProps(this, schema, props) ? templateSpec(this, props.provider, props.query) : undefined;
    this.apiObject = declareObject(
      this,
      'Resource',
      { apiVersion: FLAGGER_API, kind: 'MetricTemplate', metadata: { name: nameById(id, props) }, spec },
      { props: { 'metadata.name': 'name', spec: '', 'spec.provider.secretRef': 'provider.secret!' } },
    );
    if (spec)
      checkSameNamespace(this, this.apiObject.metadata.namespace, {
        'provider.secret': Reflect.get(props.provider, 'secret'),
      });
  }
}

/** @internal */
export function templateSpec(scope: Construct, given: MetricProvider, query: string): object {
  const { secret, headers, address, ...rest }: PrometheusServer & { type: string } = given;
  return {
    provider: {
      ...rest,
      address: address ?? (given.type === 'prometheus' ? clusterOf(scope).prometheus : undefined),
      secretRef: secret && { name: nameOf(secret) },
      headers: headers && Object.fromEntries(Object.entries(headers).map(([name, value]) => [name, [value]])),
    },
    query,
  };
}
