/** Text that goes into a query as it is, for another program to replace: Flagger's `{{ route }}`. Never user input. */
export interface Placeholder {
  readonly placeholder: string;
}

/** A name in a query. A string is always taken literally. */
export type QueryText = string | Placeholder;

/** A piece of a regular expression that keeps its meaning. Never user input. */
export interface Pattern {
  readonly pattern: string;
}

/** A PromQL string that holds the parts, joined. No part can end it, or start an action of a Go template. */
export function quote(...parts: readonly QueryText[]): string {
  return `"${parts.map((part) => (typeof part === 'string' ? escapeString(part) : part.placeholder)).join('')}"`;
}

/** A PromQL string for `=~` and `!~`, in which each string part matches only itself. */
export function quoteRegex(...parts: readonly (QueryText | Pattern)[]): string {
  return quote(
    ...parts.map((part) => {
      if (typeof part === 'string') return escapeRegex(part);
      return 'pattern' in part ? part.pattern : part;
    }),
  );
}

/** A regular expression, in RE2 and in JavaScript, that matches this text alone. */
export function escapeRegex(text: string): string {
  return text.replace(/[\\^$.|?*+()[\]{}]/g, '\\$&');
}

/** The brackets after a selector: `[90s]`. Takes a duration as Prometheus writes it, and throws on any other text. */
export function range(window: QueryText): string {
  if (typeof window !== 'string') return `[${window.placeholder}]`;
  if (!/^(\d+(ms|[smhdwy]))+$/.test(window)) throw new RangeError(`'${window}' is not a PromQL duration, such as '1m'`);
  return `[${window}]`;
}

// Braces would reach Flagger's templates and Flux's substitution, and Flagger collapses white space.
function escapeString(text: string): string {
  return text.replace(/[^!-~]|["\\{}]/gu, (character) => {
    if (character === '"' || character === '\\') return `\\${character}`;
    const code = character.codePointAt(0) ?? 0;
    if (code >= 0xd800 && code <= 0xdfff) return '\\ufffd';
    return code > 0xffff ? `\\U${code.toString(16).padStart(8, '0')}` : `\\u${code.toString(16).padStart(4, '0')}`;
  });
}
