import type * as z from 'zod';
import { strict, text } from '../../lib/base/schema';

export type Operator = 'exact' | 'prefix' | 'suffix' | 'regex';

/**
 * A test of a string: exactly one of `{ exact }`, `{ prefix }` and `{ regex }`, and for App Mesh `{ suffix }`. A
 * `regex` uses RE2's syntax.
 */
export type TextMatch<Allowed extends Operator = 'exact' | 'prefix' | 'regex'> = {
  readonly [Chosen in Allowed]: { readonly [Key in Chosen]: string } & {
    readonly [Key in Exclude<Operator, Chosen>]?: never;
  };
}[Allowed];

/**
 * Takes exactly one of these operators, each with its own schema for the text.
 *
 * @internal
 */
export function textMatchOf<Allowed extends Operator>(
  operators: Readonly<Record<Allowed, z.ZodType<string>>>,
): z.ZodType<TextMatch<Allowed>> {
  const shape = Object.entries<z.ZodType<string>>(operators).map(([operator, one]) => [operator, one.optional()]);
  const schema = strict<Record<string, string | undefined>>(Object.fromEntries(shape)).refine(
    (given) => Object.values(given).filter((value) => value !== undefined).length === 1,
    `exactly one of ${Object.keys(operators).join(', ')}`,
  );
  return schema as z.ZodType<unknown> as z.ZodType<TextMatch<Allowed>>;
}

/** @internal */
export const textMatch = textMatchOf({ exact: text, prefix: text, regex: text });
