import type { LRParser } from '@lezer/lr';

const STRING = /"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|`[^`]*`|#.*/g;
const NEEDS_RANGE = /^(?:i?rate|increase|i?delta|deriv|changes|resets|(?!quantile)\w+_over_time)$/;

let parser: LRParser | undefined;
const faultsByShape = new Map<string, string | undefined>();

/** Why Prometheus would refuse a query, in a sentence, or `undefined`. Checks the grammar and a few types. */
export function promqlFault(query: string): string | undefined {
  for (const [text] of query.matchAll(STRING)) {
    const unknown =
      /^["']/.test(text) && [...text.matchAll(/\\(.)/g)].find(([, c]) => !/[abfnrtv\\0-7xuU"']/.test(`${c}`));
    if (unknown) return `'${unknown[0]}' is not an escape in a string. A regular expression needs '\\${unknown[0]}'.`;
  }
  // The queries of thousands of services differ only in their strings.
  const shape = query.replace(STRING, (text) => (text.startsWith('#') ? '' : '"…"'));
  if (!faultsByShape.has(shape)) faultsByShape.set(shape, parse(shape));
  return faultsByShape.get(shape);
}

function parse(query: string): string | undefined {
  parser ??= require('@prometheus-io/lezer-promql').parser as LRParser;
  const cursor = parser.parse(query).cursor();
  do {
    if (cursor.type.isError) {
      const [before, rest] = [query.slice(0, cursor.from), query.slice(cursor.from)].map((part) =>
        part.replace(/\s+/g, ' ').trim(),
      );
      if (!rest) return before ? `It ends too early, after '${before.slice(-30)}'.` : 'It is empty.';
      return `Syntax error at '${rest.slice(0, 30)}'${before ? `, after '${before.slice(-30)}'` : ''}.`;
    }
    if (cursor.name === 'FunctionCall') {
      const { firstChild: name, lastChild: body } = cursor.node;
      const called = query.slice(name?.from, name?.to);
      if (NEEDS_RANGE.test(called) && body?.firstChild?.name === 'VectorSelector') {
        return `${called}() needs a range, such as '[1m]', after its selector.`;
      }
    }
  } while (cursor.next());
  // The grammar accepts a string that is never closed.
  return /["'`]/.test(query.replaceAll('"…"', '')) ? 'A string is never closed.' : undefined;
}
