import { z } from 'zod';
import { port, strict, text, textMap } from '../../lib/props/schema';

type Operator = 'exact' | 'prefix' | 'suffix' | 'regex';

/** Exactly one test of a text, such as `{ prefix: '/api' }`. A `regex` is in RE2's syntax. */
export type TextMatch<Allowed extends Operator = 'exact' | 'prefix' | 'regex'> = {
  readonly [Chosen in Allowed]: { readonly [Key in Chosen]: string } & {
    readonly [Key in Exclude<Operator, Chosen>]?: never;
  };
}[Allowed];

/** Requests whose headers pass all these tests. */
export interface HeaderMatch<Allowed extends Operator> {
  readonly headers: Readonly<Record<string, TextMatch<Allowed>>>;
}

/** Requests that meet all these conditions. */
export interface RequestMatch<Allowed extends Operator = 'exact' | 'prefix' | 'regex'> {
  readonly headers?: Readonly<Record<string, TextMatch<Allowed>>>;
  readonly queryParams?: Readonly<Record<string, TextMatch<Allowed>>>;
}

export interface IstioRequestMatch<Allowed extends Operator = 'exact' | 'prefix' | 'regex'>
  extends RequestMatch<Allowed> {
  /** The labels of the calling pod. */
  readonly sourceLabels?: Readonly<Record<string, string>>;
}

/** Requests that a Gateway API route takes. */
export interface GatewayRouteMatch extends RequestMatch<'exact' | 'regex'> {
  readonly uri?: TextMatch;
  readonly method?: TextMatch<'exact'>;
}

/** Requests that an Istio route takes, as in Istio's `HTTPMatchRequest`. */
export interface IstioRouteMatch extends IstioRequestMatch {
  readonly name?: string;
  readonly uri?: TextMatch;
  readonly ignoreUriCase?: boolean;
  readonly method?: TextMatch;
  readonly scheme?: TextMatch;
  readonly authority?: TextMatch;
  readonly port?: number;
  readonly gateways?: readonly string[];
  readonly sourceNamespace?: string;
  readonly withoutHeaders?: Readonly<Record<string, TextMatch>>;
}

/**
 * What any provider can match in an A/B test.
 *
 * @internal
 */
export type AnyRequestMatch = IstioRequestMatch<Operator>;

function oneOf<Allowed extends Operator>(...operators: readonly Allowed[]): z.ZodType<TextMatch<Allowed>> {
  const shape = Object.fromEntries(operators.map((operator) => [operator, text.optional()]));
  const schema = strict<Record<string, string | undefined>>(shape).refine(
    (given) => Object.values(given).filter((value) => value !== undefined).length === 1,
    `exactly one of ${operators.join(', ')}`,
  );
  return schema as z.ZodType<unknown> as z.ZodType<TextMatch<Allowed>>;
}

/** @internal */
export const textMatch = oneOf('exact', 'prefix', 'regex');
const byName = z.record(text, textMatch).optional();

/** @internal */
export const requestMatchSchema = strict<AnyRequestMatch>({
  headers: z.record(text, oneOf('exact', 'prefix', 'suffix', 'regex')).optional(),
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
