import type { Json, JsonObject } from '../base/json';
import { type Comment, type CommentTree, commentTree } from './comments';

// Flux's image automation writes a whole file anew with kyaml when it changes one value. Every choice of layout,
// quoting and escaping here is the one that kyaml makes, so that its commit changes that value and no other byte.

/** Starts that no YAML 1.1 or 1.2 reader takes for a number, a date or an indicator. */
const PLAIN = /^(?:(?:[A-Za-z/]|\.\/|--[a-z])[ -~]*|\d+(?:\.\d+)?(?:ms|s|m|h|[KMGT]i))$/;
const NOT_PLAIN = /^(?:y|n|yes|no|on|off|true|false|null|e[-+]?\d+)$|: | #|[: ]$/i;

/** The characters that kyaml leaves unescaped. Emoji and other astral characters are not among them. */
const PRINTABLE = ' -~\\u00a0-\\u2027\\u202a-\\ud7ff\\ue000-\\ufefe\\uff00-\\ufffd';
const ONE_LINE = new RegExp(`^[${PRINTABLE}]*$`);
const LINES = new RegExp(`^[\\n\\t${PRINTABLE}]*$`);
const ESCAPED = new RegExp(`["\\\\]|[^${PRINTABLE}]`, 'gu');
const ESCAPES: Readonly<Record<string, string>> = {
  '\0': '0',
  '\x07': 'a',
  '\b': 'b',
  '\t': 't',
  '\n': 'n',
  '\v': 'v',
  '\f': 'f',
  '\r': 'r',
  '\x1b': 'e',
  '"': '"',
  '\\': '\\',
  '\x85': 'N',
  '\u2028': 'L',
  '\u2029': 'P',
};

/** A key of more bytes is written in the explicit `? key` form. */
const MAX_SIMPLE_KEY = 128;

// Most keys and values come up again and again, and a lookup is far cheaper than the patterns above.
const labels = new Map<string, string>();
const oneLiners = new Map<string, string>();
const MAX_REMEMBERED = 5000;
/** A lookup hashes the whole text, and one as long as a plan does not come up again. */
const MAX_LOOKED_UP = 1000;

function remember(known: Map<string, string>, value: string, written: string): string {
  if (known.size >= MAX_REMEMBERED) known.clear();
  known.set(value, written);
  return written;
}

/** One YAML document that reads the same under YAML 1.1 and 1.2. Keys keep their order. */
export function emitYaml(document: JsonObject, comments: readonly Comment[] = []): string {
  return `${node(document, 0, comments.length > 0 ? commentTree(comments) : undefined)}\n`;
}

const newLines: string[] = [];

/** A line break, and the indent of this depth. */
function newLine(depth: number): string {
  newLines[depth] ??= `\n${'  '.repeat(depth)}`;
  return newLines[depth];
}

/** A value whose first line continues the current one, and whose further lines are at this depth. */
function node(value: Json | undefined, depth: number, comments?: CommentTree): string {
  if (typeof value === 'object' && value !== null)
    return Array.isArray(value) ? list(value, depth, comments) : map(value, depth, comments);
  if (comments?.comment) return commented(value, comments.comment);
  if (typeof value === 'string') return (value.length < MAX_LOOKED_UP && oneLiners.get(value)) || text(value, depth);
  return typeof value === 'number' ? number(value) : String(value ?? null);
}

function list(items: readonly Json[], depth: number, comments?: CommentTree): string {
  let lines = '';
  for (let i = 0; i < items.length; i++)
    lines += `${lines && newLine(depth)}- ${node(items[i], depth + 1, comments?.members.get(String(i)))}`;
  return lines || '[]';
}

function map(value: JsonObject, depth: number, comments?: CommentTree): string {
  let lines = '';
  for (const key in value) {
    const member = value[key];
    if (member === undefined) continue;
    if (lines !== '') lines += newLine(depth);

    const body = node(member, depth + 1, comments?.members.get(key));
    const isBlock = typeof member === 'object' && member !== null && body !== '{}' && body !== '[]';
    const label = labels.get(key) ?? (isSimpleKey(key) && remember(labels, key, `${inline(key)}:`));
    if (label) lines += label + (isBlock ? newLine(depth + 1) : ' ') + body;
    else lines += `? ${inline(key)}${newLine(depth)}: ${body}`;
  }
  return lines || '{}';
}

function commented(value: Json | undefined, comment: string): string {
  if (typeof value !== 'string') return `${node(value, 0)} # ${comment}`;
  // kyaml keeps a value's quotes when it changes it, so a tag or a digest has them even if this one needs none.
  return `${/^(?:[\w.-]*@)?(?:sha\d+:)?[\w.-]*$/.test(value) ? `"${value}"` : inline(value)} # ${comment}`;
}

function isSimpleKey(key: string): boolean {
  return !/[\n\r\x85\u2028\u2029]/.test(key) && (key.length < 32 || Buffer.byteLength(key) <= MAX_SIMPLE_KEY);
}

function number(value: number): string {
  if (Number.isSafeInteger(value)) return String(value);
  // YAML 1.1 reads an exponent only after a decimal point.
  return String(value).replace(/^(-?\d)e/, '$1.0e');
}

function text(value: string, depth: number): string {
  if (!value.includes('\n') || !LINES.test(value) || !fitsBlock(value)) {
    return value.length < MAX_LOOKED_UP ? remember(oneLiners, value, inline(value)) : inline(value);
  }

  const endsInNewline = value.endsWith('\n');
  const lines = `\n${endsInNewline ? value.slice(0, -1) : value}`;
  return `${endsInNewline ? '|' : '|-'}${lines.replace(/\n(?!\n)/g, newLine(depth))}`;
}

/** A block has no white space at its start or at the end of a line, and no empty line at its end. */
function fitsBlock(value: string): boolean {
  return !/^\s/.test(value) && !/[ \t]$|\n\n$/.test(value.slice(-2)) && !/[ \t]\n/.test(value);
}

function inline(value: string): string {
  if (PLAIN.test(value) && !NOT_PLAIN.test(value)) return value;
  if (/["\\]/.test(value) && ONE_LINE.test(value)) return `'${value.replaceAll("'", "''")}'`;
  // kyaml escapes every character of a text that starts with a byte-order mark.
  return `"${value.replace(value.startsWith('\ufeff') ? /./gsu : ESCAPED, escapeCharacter)}"`;
}

function escapeCharacter(character: string): string {
  const named = character === '\xa0' ? '_' : ESCAPES[character];
  if (named) return `\\${named}`;

  const hex = (character.codePointAt(0) ?? 0).toString(16).toUpperCase();
  if (hex.length <= 2) return `\\x${hex.padStart(2, '0')}`;
  return hex.length <= 4 ? `\\u${hex.padStart(4, '0')}` : `\\U${hex.padStart(8, '0')}`;
}
