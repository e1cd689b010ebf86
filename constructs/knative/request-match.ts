import * as z from 'zod';
import { strict, text } from '../../lib/base/schema';
import { escapeRegex } from '../../lib/systems/prometheus/promql';
import { type TextMatch, textMatchOf } from '../routing/text-match';

/** Requests that go to one tag. All of its conditions must match. */
export interface KnativeTagMatch {
  /** One of the target's tags. */
  readonly tag: string;

  /**
   * By header name, in any case.
   *
   * @default - any headers
   */
  readonly headers?: Readonly<Record<string, TextMatch>>;

  /**
   * A cookie with exactly this value, among any others.
   *
   * @default - any cookies
   */
  readonly cookie?: { readonly name: string; readonly value: string };
}

const token = z.string().regex(/^[-!#$%&'*+.^`|~\w]+$/, "a name of letters, digits and '-'");
const headerText = z.string().regex(/^[!-~]([ -~]*[!-~])?$/, 'printable ASCII with no space at either end');

/** @internal */
export const tagMatchSchema = strict<KnativeTagMatch>({
  tag: text,
  headers: z
    .record(
      token,
      textMatchOf({
        exact: headerText,
        prefix: text,
        regex: text.refine(isRe2, 'an RE2 expression, which has no look-around and no back-references'),
      }),
    )
    .optional(),
  cookie: strict<NonNullable<KnativeTagMatch['cookie']>>({
    name: token,
    value: z.string().regex(/^[!-:<-~]+$/, "printable ASCII with no space or ';'"),
  }).optional(),
});

function isRe2(regex: string): boolean {
  // Literal parts say nothing about the syntax, and JavaScript spells RE2's flags and named groups otherwise.
  const syntax = regex
    .replace(/\\Q.*?(\\E|$)|\\[^1-9]|\[\^?\]?(\\.|[^\]])*\]/g, 'x')
    .replace(/\(\?(P<\w+>|[-imsU]+:)/g, '(');
  if (/\(\?<?[=!]|\\[1-9](?!\d)/.test(syntax)) return false;
  try {
    new RegExp(syntax.replace(/\(\?[-imsU]+\)/g, ''));
    return true;
  } catch {
    return false;
  }
}

/** @internal */
export type Condition = readonly [header: string, match: TextMatch];

/**
 * A match as conditions on headers, whose names are in lower case as Istio needs them.
 *
 * @internal
 */
export function conditionsOf({ headers = {}, cookie }: KnativeTagMatch): Condition[] {
  const conditions = Object.entries(headers).map(([name, match]): Condition => [name.toLowerCase(), match]);
  if (!cookie) return conditions;
  return [...conditions, ['cookie', { regex: `^(.*; ?)?${escapeRegex(`${cookie.name}=${cookie.value}`)}(;.*)?$` }]];
}
