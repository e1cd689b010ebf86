import type { Duration } from 'cdk8s';
import * as z from 'zod';
import { parsePath } from '../../lib/base/parse-path';
import { httpUrl, type Shape, strict, text } from '../../lib/base/schema';
import { positiveSeconds, type Reference } from '../core/values';
import { configReference } from '../pod/env';
import { type CertificateAuthority, caSchema, headerName, headerText } from './server-options';

/** A header's value from a Secret in the rollout's namespace. */
export interface SecretHeader {
  /** The Secret, which is mounted into the runner's pod. */
  readonly secret: Reference;

  /** The key of that Secret whose value is sent. */
  readonly key: string;

  /**
   * Text to put before the value, such as `'Bearer '`.
   *
   * @default - nothing
   */
  readonly prefix?: string;
}

/** An HTTP request that returns JSON, and the place of the number in that JSON. */
export interface HttpQuery {
  /** The metric's name in events and alerts. */
  readonly name: string;

  /** The URL to call. It can use the placeholders of `Metric.promql`, whose values are percent-encoded. */
  readonly url: string;

  /**
   * The path to the number, such as `data.failed`, `rows[0].count` or `["http.errors"]`. A list for which you give no
   * index must have exactly one item. A null or an empty list counts as no data.
   *
   * @default - the whole response is the number
   */
  readonly path?: string;

  /**
   * The HTTP method.
   *
   * @default - POST if there is a body, otherwise GET
   */
  readonly method?: 'GET' | 'POST';

  /**
   * The request's body, which is sent as JSON. Placeholders inside its strings are filled in.
   *
   * @default - none
   */
  readonly body?: object;

  /**
   * The request's headers. To send a token, give its value as `{ secret, key }`.
   *
   * @default - none
   */
  readonly headers?: Readonly<Record<string, string | SecretHeader>>;

  /**
   * How long to wait for the response.
   *
   * @default Duration.seconds(15)
   */
  readonly timeout?: Duration;

  /**
   * The certificate authority that signed the server's certificate.
   *
   * @default - the public authorities
   */
  readonly ca?: CertificateAuthority;

  /**
   * Accepts any TLS certificate from the server.
   *
   * @default false
   */
  readonly insecureSkipVerify?: boolean;
}

function isUrlTemplate(template: string): boolean {
  const url = template.replace(/\{\{.*?\}\}/g, 'x');
  return httpUrl.safeParse(url).success && URL.canParse(url) && !/^[^/]*\/\/[^/?]*@|#/.test(url);
}

/** Whether `JSON.stringify` keeps all of a value. It drops an undefined field, as users expect. */
function isJson(value: unknown, parents: readonly unknown[] = []): boolean {
  if (typeof value !== 'object')
    return ['string', 'boolean', 'undefined'].includes(typeof value) || Number.isFinite(value);
  if (value === null) return true;
  const isPlain = Array.isArray(value) || [Object.prototype, null].includes(Object.getPrototypeOf(value));
  return isPlain && !parents.includes(value) && Object.values(value).every((one) => isJson(one, [...parents, value]));
}

const secretHeader = strict<SecretHeader>({
  secret: configReference.secret,
  key: z.string().regex(/^[\w.-]+$/, "a key of letters, digits, '-', '_' and '.'"),
  prefix: headerText.optional(),
});

/** @internal */
export const httpQueryShape: Shape<HttpQuery> = {
  name: text,
  url: z.string().refine(isUrlTemplate, "an http:// or https:// URL with no space, '#' or password"),
  path: z.string().refine(parsePath, 'a path such as data.failed, rows[0].count or ["http.errors"]').optional(),
  method: z.enum(['GET', 'POST']).optional(),
  body: z
    .custom<object>(
      (body) => typeof body === 'object' && body !== null && isJson(body),
      'an object or a list of plain JSON',
    )
    .optional(),
  headers: z.record(headerName, z.union([headerText, secretHeader])).optional(),
  timeout: positiveSeconds.optional(),
  ca: caSchema.optional(),
  insecureSkipVerify: z.boolean().optional(),
};
