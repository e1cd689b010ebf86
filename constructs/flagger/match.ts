import * as z from 'zod';
import { port, strict, text, textMap } from '../../lib/base/schema';
import { type Operator, type TextMatch, textMatch, textMatchOf } from '../routing/text-match';

/** Matches requests whose headers pass all of these tests. */
export interface HeaderMatch<Allowed extends Operator> {
  /** The test for each header, by the header's name. */
  readonly headers: Readonly<Record<string, TextMatch<Allowed>>>;
}

/** Matches requests that meet all of these conditions. */
export interface RequestMatch<Allowed extends Operator = 'exact' | 'prefix' | 'regex'> {
  /**
   * The test for each header, by the header's name.
   *
   * @default - any headers
   */
  readonly headers?: Readonly<Record<string, TextMatch<Allowed>>>;

  /**
   * The test for each parameter of the query string, by its name.
   *
   * @default - any query
   */
  readonly queryParams?: Readonly<Record<string, TextMatch<Allowed>>>;
}

export interface IstioRequestMatch<Allowed extends Operator = 'exact' | 'prefix' | 'regex'>
  extends RequestMatch<Allowed> {
  /**
   * The labels of the calling pod.
   *
   * @default - any caller
   */
  readonly sourceLabels?: Readonly<Record<string, string>>;
}

/** Requests that a Gateway API route matches. */
export interface GatewayRouteMatch extends RequestMatch<'exact' | 'regex'> {
  /**
   * A test of the request's path.
   *
   * @default - any path
   */
  readonly uri?: TextMatch;

  /**
   * The HTTP method, such as `{ exact: 'GET' }`.
   *
   * @default - any method
   */
  readonly method?: TextMatch<'exact'>;
}

/** Requests that an Istio route matches, as in Istio's `HTTPMatchRequest`. */
export interface IstioRouteMatch extends IstioRequestMatch {
  /**
   * Names this entry in the proxy's access log.
   *
   * @default - no name
   */
  readonly name?: string;

  /**
   * A test of the request's path.
   *
   * @default - any path
   */
  readonly uri?: TextMatch;

  /**
   * Makes an `exact` or `prefix` test of `uri` ignore case.
   *
   * @default false
   */
  readonly ignoreUriCase?: boolean;

  /**
   * A test of the HTTP method.
   *
   * @default - any method
   */
  readonly method?: TextMatch;

  /**
   * A test of the scheme, such as `{ exact: 'https' }`.
   *
   * @default - any scheme
   */
  readonly scheme?: TextMatch;

  /**
   * A test of the host that the request names.
   *
   * @default - any host of the route
   */
  readonly authority?: TextMatch;

  /**
   * The port that the request is sent to.
   *
   * @default - any port
   */
  readonly port?: number;

  /**
   * The Istio Gateways at which this entry applies.
   *
   * @default - the route's `gateways`
   */
  readonly gateways?: readonly string[];

  /**
   * The namespace of the calling pod.
   *
   * @default - any namespace
   */
  readonly sourceNamespace?: string;

  /**
   * A request whose header passes one of these tests does not match.
   *
   * @default - no request is left out
   */
  readonly withoutHeaders?: Readonly<Record<string, TextMatch>>;
}

/**
 * What any provider can match in an A/B test.
 *
 * @internal
 */
export type AnyRequestMatch = IstioRequestMatch<Operator>;

const byName = z.record(text, textMatch).optional();

/** @internal */
export const requestMatchSchema = strict<AnyRequestMatch>({
  headers: z.record(text, textMatchOf({ exact: text, prefix: text, suffix: text, regex: text })).optional(),
  queryParams: byName,
  sourceLabels: textMap.optional(),
}).refine(
  (match) => Object.values(match).some((part) => Object.keys(part ?? {}).length > 0),
  'at least one condition: an empty entry sends every request to the canary',
);

/** @internal */
export const routeMatchSchema = strict<IstioRouteMatch>({
  name: text.optional(),
  uri: textMatch.optional(),
  ignoreUriCase: z.boolean().optional(),
  method: textMatch.optional(),
  scheme: textMatch.optional(),
  authority: textMatch.optional(),
  port: port.optional(),
  gateways: z.array(text).optional(),
  headers: byName,
  withoutHeaders: byName,
  queryParams: byName,
  sourceLabels: textMap.optional(),
  sourceNamespace: text.optional(),
});
