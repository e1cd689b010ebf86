import * as z from 'zod';
import { type Shape, strict, text } from '../../lib/base/schema';
import type { HeaderMatch } from '../../lib/systems/gateway/route-rules';
import { escapeRegex } from '../../lib/systems/prometheus/promql';
import { type TextMatch, textMatchOf } from './text-match';

/** Chooses requests by header or cookie. A request must meet all conditions. */
export interface UserMatch {
  /**
   * The test for each header, by the header's name. Names are not case-sensitive.
   *
   * @default - any headers
   */
  readonly headers?: Readonly<Record<string, TextMatch>>;

  /**
   * A cookie that the request must have, with exactly this value.
   *
   * @default - any cookies
   */
  readonly cookie?: { readonly name: string; readonly value: string };
}

const token = z.string().regex(/^[-!#$%&'*+.^`|~\w]+$/, "a name of letters, digits and '-'");
const headerText = z.string().regex(/^[!-~]([ -~]*[!-~])?$/, 'printable ASCII with no space at either end');

/** @internal */
export const requestMatchShape: Shape<UserMatch> = {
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
  cookie: strict<NonNullable<UserMatch['cookie']>>({
    name: token,
    value: z.string().regex(/^[!-:<-~]+$/, "printable ASCII with no space or ';'"),
  }).optional(),
};

/** The longest name and value of a header in a Gateway API match. */
const [MAX_NAME, MAX_VALUE] = [256, 4096];

/** @internal */
export const requestMatchSchema = strict<UserMatch>(requestMatchShape)
  .refine((match) => conditionsOf(match).length > 0, 'a header or a cookie')
  .refine(
    (match) => new Set(conditionsOf(match).map(([name]) => name)).size === conditionsOf(match).length,
    'one condition for each header, of which a cookie is one',
  )
  .refine(
    (match) => headerMatchesOf(match).every(({ name, value }) => name.length <= MAX_NAME && value.length <= MAX_VALUE),
    `names of at most ${MAX_NAME} characters, and values of at most ${MAX_VALUE}`,
  );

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
export function conditionsOf({ headers = {}, cookie }: UserMatch): Condition[] {
  const conditions = Object.entries(headers).map(([name, match]): Condition => [name.toLowerCase(), match]);
  if (!cookie) return conditions;
  return [...conditions, ['cookie', { regex: `^(.*; ?)?${escapeRegex(`${cookie.name}=${cookie.value}`)}(;.*)?$` }]];
}

/**
 * A condition as Gateway API has it, which knows no prefix.
 *
 * @internal
 */
export function headerMatchOf([name, { exact, prefix, regex = '' }]: Condition): HeaderMatch {
  if (exact !== undefined) return { name, type: 'Exact', value: exact };
  return { name, type: 'RegularExpression', value: prefix === undefined ? regex : `^${escapeRegex(prefix)}.*` };
}

/** @internal */
export function headerMatchesOf(match: UserMatch): HeaderMatch[] {
  return conditionsOf(match).map(headerMatchOf);
}
