import type { Document, YAMLError } from 'yaml';
import { yaml } from './library';

/** The limits of the reader. Past one of them a file is refused at once. */
export const LIMITS = {
  /** Of one file. */
  bytes: 64 * 1024 * 1024,
  /** Maps and lists inside each other. */
  depth: 200,
  /** Values that the aliases of one file may expand to. */
  aliasedValues: 1_000_000,
} as const;

/** Why a document cannot be read, and at which offset of its text. */
export class Unreadable extends Error {
  constructor(
    readonly offset: number,
    message: string,
    readonly fix: string,
  ) {
    super(message);
  }
}

export interface Syntax {
  readonly document: Document.Parsed;
  /** The text that the document's offsets refer to. It has the same lines as the text that was given. */
  readonly text: string;
}

const OPTIONS = { schema: 'failsafe', uniqueKeys: false, prettyErrors: false, resolveKnownTags: false } as const;
const MAX_REPAIRS = 200;
const DEEP = new RegExp(`(?:[[{]\\s*){${LIMITS.depth + 1}}|^ *(?:- +){${LIMITS.depth + 1}}`, 'm');

export function tooDeep(offset: number): Unreadable {
  return new Unreadable(offset, `This is nested more than ${LIMITS.depth} levels deep.`, 'Flatten it.');
}

/** Parses one document. Go's readers ask for no indentation inside quotes and brackets, so that is added first. */
export function parseSyntax(given: string): Syntax {
  const deep = given.search(DEEP);
  if (deep >= 0 && /^[^'"|>]*$/.test(given.slice(0, deep))) throw tooDeep(deep);

  const mark = given.search(/^\ufeff(?:---|[#{]|\w+:|$)/m);
  if (mark >= 0) {
    const message = 'This line starts with a byte-order mark, which kustomize takes for text.';
    throw new Unreadable(mark, message, "Remove it. When you join files, put a line of '---' before each.");
  }

  let text = given;
  let first: Unreadable | undefined;
  for (let repairs = 0; ; repairs++) {
    const document = yaml().parseDocument(text, OPTIONS);
    const error = document.errors.filter((one) => !goAccepts(one)).sort((a, b) => a.pos[0] - b.pos[0])[0];
    if (!error) return { document, text };

    // A repair that does not end in a valid document was a wrong guess, such as at a quote that was never closed.
    first ??= pasted(text, error.pos[0]) ?? explain(error);
    const repaired = repairs < MAX_REPAIRS && indentContinuation(text, document);
    if (!repaired) throw first;
    text = repaired;
  }
}

function goAccepts({ code, message }: YAMLError): boolean {
  return code === 'MISSING_CHAR' && message.startsWith('Comments must be separated');
}

const QUOTE_IT = 'Put a value that starts with a special character in quotes.';

/** Mostly errors for which the parser's own message quotes the text, which may be a Secret's value. */
const OWN_WORDS: Partial<Record<string, readonly [cause: string, fix: string]>> = {
  BAD_DIRECTIVE: ["A line that starts with '%' is not a directive", 'Indent the line, or remove it.'],
  BAD_DQ_ESCAPE: [
    'A backslash in double quotes starts no known escape',
    'Use single quotes, or write two backslashes.',
  ],
  BAD_PROP_ORDER: ['An anchor or a tag is in the wrong place', QUOTE_IT],
  BAD_SCALAR_START: ['A value starts with a reserved character', QUOTE_IT],
  MULTIPLE_DOCS: ['Text follows the end of a document', "Put '---' between documents."],
  TAG_RESOLVE_FAILED: ["A value starts with '!', and is not a valid tag", QUOTE_IT],
  UNEXPECTED_TOKEN: ['There is unexpected text here', `Check the indentation, quotes and brackets. ${QUOTE_IT}`],
};

/** What comes along when YAML is copied from a page or a chat. */
const PASTED = [
  [/^\s*```/, 'This line is a Markdown code fence.', 'Remove it.'],
  [/^\s*(?:\/\/|\/\*)/, "YAML and JSON have no comments that start with '/'.", "Remove it, or start it with '#'."],
  [
    /^[ -]*\u00a0|^[^:#]*:\u00a0/,
    'This line has a no-break space where YAML needs a space.',
    'Replace it with a normal space.',
  ],
] as const;

function pasted(text: string, offset: number): Unreadable | undefined {
  const start = text.slice(0, offset).lastIndexOf('\n') + 1;
  const [line = ''] = text.slice(start).split('\n', 1);
  const [, message, fix] = PASTED.find(([pattern]) => pattern.test(line)) ?? [];
  return message && fix ? new Unreadable(start, message, fix) : undefined;
}

function explain({ code, message, pos }: YAMLError): Unreadable {
  if (code === 'RESOURCE_EXHAUSTION') return tooDeep(pos[0]);
  const fixes: Partial<Record<string, string>> = {
    TAB_AS_INDENT: 'Indent with spaces.',
    BLOCK_AS_IMPLICIT_KEY: "Check the indentation of this line and the next, and quote a value that holds ': '.",
    BAD_INDENT: 'Line this up with the entries beside it, and close each bracket.',
  };
  const [cause, fix] = OWN_WORDS[code] ?? [message, fixes[code] ?? 'Fix the syntax at this line.'];
  return new Unreadable(pos[0], `This is not valid YAML: ${cause}.`, fix);
}

/** Indents the further lines of the first quoted text or bracket that the parser gave up on. */
function indentContinuation(text: string, document: Document.Parsed): string | undefined {
  const start = firstUnclosed(text, document.contents);
  const end = start === undefined ? undefined : endOf(text, start);
  if (start === undefined || end === undefined) return undefined;

  const span = text.slice(start, end);
  const lineStart = text.lastIndexOf('\n', start) + 1;
  const indent = ' '.repeat(Math.min(start - lineStart, 400) + 1);
  const indented = span.replace(/\n[ \t]*/g, `\n${indent}`);
  return indented === span ? undefined : text.slice(0, start) + indented + text.slice(end);
}

interface Loose {
  readonly range?: readonly number[];
  readonly type?: string;
  readonly flow?: boolean;
  readonly items?: readonly unknown[];
  readonly key?: unknown;
  readonly value?: unknown;
}

function firstUnclosed(text: string, given: unknown): number | undefined {
  if (typeof given !== 'object' || given === null) return undefined;
  const { range: [start = 0, end = 0] = [], type, flow, items, key, value }: Loose = given;
  if (flow || type?.startsWith('QUOTE')) return (endOf(text, start) ?? end + 1) > end ? start : undefined;
  for (const child of items ?? [key, value]) {
    const found = firstUnclosed(text, child);
    if (found !== undefined) return found;
  }
  return undefined;
}

/** The offset after the quote or bracket that closes the one at `start`. */
function endOf(text: string, start: number): number | undefined {
  let depth = 0;
  for (let at = start; at < text.length; at++) {
    const character = text.charAt(at);
    if ('"\''.includes(character) && (at === start || /[\s[{,:]/.test(text.charAt(at - 1)))) {
      at = closingQuote(text, at);
    } else if (character === '#' && /\s/.test(text.charAt(at - 1))) {
      at = text.indexOf('\n', at);
    } else {
      depth += Number('[{'.includes(character)) - Number(']}'.includes(character));
    }
    if (at < 0) return undefined;
    if (depth === 0) return at + 1;
  }
  return undefined;
}

function closingQuote(text: string, start: number): number {
  const quote = text.charAt(start);
  for (let at = start + 1; at < text.length; at++) {
    if (quote === '"' ? text[at] === '\\' : text.startsWith("''", at)) at++;
    else if (text[at] === quote) return at;
  }
  return -1;
}
