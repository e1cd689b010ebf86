import { isMap, type Json, type JsonObject, mapAt } from '../base/json';
import { emitYaml } from './emit';
import { LIMITS } from './read-syntax';

// Commands read thousands of files that synth wrote, and the general parser takes most of their time. This one knows
// only the layout of `emitYaml`, and checks nothing. Its result counts only if that is emitted as the very same text.

const BEFORE_DOCUMENT = /^(?:---\n)?(?:#[ -~]*\n)*/;
const WORDS: Readonly<Record<string, Json>> = { true: true, false: false, null: null };

/** The value of a document that is as `emitYaml` wrote it, below any comment lines. Any other gives `undefined`. */
export function readEmitted(document: string): JsonObject | undefined {
  const text = document.replace(BEFORE_DOCUMENT, '');
  let value: Json;
  try {
    value = new Reader(text).node(0);
  } catch {
    return undefined;
  }
  return isMap(value) && !mayReadOtherwise(value) && emitYaml(value) === text ? value : undefined;
}

/** Flux takes each annotation for text, also in the items of a List. */
export function mayReadOtherwise(value: JsonObject): boolean {
  const annotations = Object.values(mapAt(value, 'metadata', 'annotations') ?? {});
  return 'items' in value || annotations.some((one) => typeof one !== 'string');
}

class Reader {
  private readonly lines: readonly string[];
  private row = 0;

  constructor(text: string) {
    this.lines = text.split('\n');
  }

  /** The value that starts in this column of the current line. */
  node(column: number): Json {
    if (column > LIMITS.depth) throw new RangeError('too deep');
    const line = this.line();
    if (line.startsWith('- ', column)) return this.list(column);
    return endOfKey(line, column) < 0 ? this.scalar(column, column) : this.map(column);
  }

  private list(column: number): Json[] {
    const items: Json[] = [];
    do items.push(this.node(column + 2));
    while (this.isIndented(column));
    return items;
  }

  private map(column: number): JsonObject {
    const map: JsonObject = {};
    do {
      const line = this.line();
      const end = endOfKey(line, column);
      const key = String(inline(line.slice(column, end)));
      if (end + 1 < line.length) map[key] = this.scalar(end + 2, column + 2);
      else {
        this.row++;
        map[key] = this.node(column + 2);
      }
    } while (this.isIndented(column));
    return map;
  }

  /** `indent` is that of the further lines of a block. */
  private scalar(column: number, indent: number): Json {
    const written = this.line().slice(column);
    this.row++;
    if (written !== '|' && written !== '|-') return inline(written);

    const [margin, block] = [' '.repeat(indent), [] as string[]];
    for (; this.row < this.lines.length - 1 && (this.line() === '' || this.line().startsWith(margin)); this.row++)
      block.push(this.line().slice(indent));
    if (written === '|') block.push('');
    return block.join('\n');
  }

  private isIndented(column: number): boolean {
    const line = this.line();
    let spaces = 0;
    while (line[spaces] === ' ') spaces++;
    return spaces === column && line !== '';
  }

  private line(): string {
    return this.lines[this.row] ?? '';
  }
}

/** The place of the colon after a key, or -1 if no key starts in this column. */
function endOfKey(line: string, column: number): number {
  if (line[column] === "'") return -1;
  if (line[column] === '"') {
    const end = line.indexOf('"', column + 1) + 1;
    return line[end] === ':' ? end : -1;
  }
  const end = line.indexOf(': ', column);
  return end < 0 && line.endsWith(':') ? line.length - 1 : end;
}

function inline(written: string): Json {
  if (written[0] === '"') return JSON.parse(written);
  if (written[0] === "'") return written.slice(1, -1).replaceAll("''", "'");
  if (written === '{}') return {};
  if (written === '[]') return [];
  if (Object.hasOwn(WORDS, written)) return WORDS[written] ?? null;
  return /^-?[\d.]+$/.test(written) ? Number(written) : written;
}
