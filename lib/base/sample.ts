/** What a query gave: a finite number, or why there is none. */
export type Sample =
  { readonly value: number } | { readonly problem: 'no-data' | 'unreachable' | 'unusable'; readonly why: string };
