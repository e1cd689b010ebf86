import type { Json, JsonObject } from '../../base/json';
import { mayReadOtherwise } from '../../yaml/read-emitted';
import { resolvePlain } from '../../yaml/read-scalar';

// Parsing kustomize's output takes the general parser about as long as kustomize takes to make it. Most of its documents
// have only block maps, block lists, and plain values. This reads those, and gives up on anything else.

const KEY = /^([A-Za-z][\w./-]{0,100}):(?: (.+))?$/;
const PLAIN = /^(?:[\w./$(]|-[\w-])[ -~]*$/;
const NOT_PLAIN = /: | #|[: ]$|^\.\.\.|^---/;
const QUOTED = /^(?:"([ !#-[\]-~]*)"|'([ -&(-~]*)')$/;
const PRINTABLE = /^[ -~]*$/;
const MAX_COLUMN = 60;

class NotSimple extends Error {}

/** The map that a document holds, or `undefined` if it takes the general parser. */
export function readSimple(document: string): JsonObject | undefined {
  const lines = document.replace(/\n$/, '').split('\n');
  let row = 0;
  const line = (): string => lines[row] ?? '';
  const isAt = (column: number): boolean => line().search(/[^ ]/) === column;
  const isItem = (column: number): boolean => line().startsWith('- ', column);

  const node = (column: number): Json => {
    if (column > MAX_COLUMN) throw new NotSimple();
    if (isItem(column)) return list(column);
    return KEY.test(line().slice(column)) ? map(column) : scalar(line().slice(column));
  };
  const list = (column: number): Json[] => {
    const items: Json[] = [];
    do items.push(node(column + 2));
    while (isAt(column) && isItem(column));
    return items;
  };
  const map = (column: number): JsonObject => {
    const result: JsonObject = {};
    do {
      const [, key, value] = KEY.exec(line().slice(column)) ?? [];
      if (!key || key in result || resolvePlain(key) !== key) throw new NotSimple();
      if (value === '|') result[key] = block(column + 2);
      else result[key] = value ? scalar(value) : below(column);
    } while (isAt(column));
    return result;
  };
  const below = (column: number): Json => {
    row++;
    if (isAt(column) && isItem(column)) return list(column);
    if (isAt(column + 2)) return node(column + 2);
    throw new NotSimple();
  };
  const block = (column: number): string => {
    row++;
    if (!isAt(column)) throw new NotSimple();
    let text = '';
    for (; line().search(/[^ ]/) >= column && PRINTABLE.test(line()); row++) text += `${line().slice(column)}\n`;
    return text;
  };
  const scalar = (text: string): Json => {
    row++;
    if (PLAIN.test(text) && !NOT_PLAIN.test(text)) return resolvePlain(text);
    if (text === '{}' || text === '[]') return JSON.parse(text);
    const quoted = QUOTED.exec(text);
    if (!quoted) throw new NotSimple();
    return quoted[1] ?? quoted[2] ?? '';
  };

  try {
    const value = map(0);
    // The rest of a value of several lines is indented further than any map or list expects.
    return row === lines.length && !mayReadOtherwise(value) ? value : undefined;
  } catch (error) {
    if (error instanceof NotSimple) return undefined;
    throw error;
  }
}
