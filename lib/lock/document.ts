import type { Document, Node, Scalar, YAMLMap } from 'yaml';
import type { FieldPath } from '../base/json';
import { emitYaml } from '../yaml/emit';
import { yaml } from '../yaml/library';

type Path = readonly string[];

/** YAML maps of text, with their comments, order and positions. */
export class LockDocument {
  private readonly document: Document<Node>;

  constructor(private readonly source: string) {
    this.document = yaml().parseDocument<Node>(source, {
      schema: 'failsafe',
      stringKeys: true,
      prettyErrors: false,
    });
    this.detachComments();
  }

  /** The first reason why this is not one document of plain maps. */
  syntaxFault(): { line: number; message: string } | undefined {
    const [error] = [...this.document.errors, ...this.document.warnings];
    if (error) {
      const message = error.code === 'MULTIPLE_DOCS' ? 'It holds more than one document' : error.message;
      return { line: this.lineAt(error.pos[0]), message };
    }
    let line: number | undefined;
    yaml().visit(this.document, {
      Alias: (_, alias) => {
        line ??= this.lineAt(alias.range?.[0]);
      },
    });
    return line === undefined ? undefined : { line, message: 'An alias would let one edit change two entries' };
  }

  /** A key with nothing after it has the value `undefined`. */
  data(): unknown {
    const plain = (node: unknown): unknown => {
      if (yaml().isScalar(node)) return node.value || undefined;
      if (yaml().isSeq(node)) return node.items.map(plain);
      if (!yaml().isMap<Scalar>(node)) return undefined;
      return Object.fromEntries(node.items.map(({ key, value }) => [key.value, plain(value)]));
    };
    return plain(this.document.contents);
  }

  /** The line of a key, or of the nearest one above it that exists. */
  lineOf(path: FieldPath): number {
    if (path.length === 0) return this.lineAt(this.document.contents?.range?.[0]);
    const key = this.pair(path.map(String))?.key;
    return key ? this.lineAt(key.range?.[0]) : this.lineOf(path.slice(0, -1));
  }

  /** The comment on the line of a value. */
  commentAt(path: Path): string | undefined {
    const value = this.pair(path)?.value;
    return (yaml().isScalar(value) && value.comment) || undefined;
  }

  /** Each line on which a value is followed by a comment that holds some text. */
  linesCommented(text: string): number[] {
    return this.source
      .split('\n')
      .flatMap((line, i) => (/^\s*[^\s#][^#]*#(.*)/.exec(line)?.[1]?.includes(text) ? i + 1 : []));
  }

  /** Sets a value, keeping its comment. New keys go last. Text is quoted where another reader would give it a type. */
  set(path: Path, value: string | number | true): void {
    const scalar = typeof value === 'string' ? textNode(value) : new (yaml().Scalar)(String(value));
    const pair = this.ensurePair(path);
    if (yaml().isScalar(pair.value) && pair.value.value === scalar.value) return;
    scalar.comment = this.commentAt(path);
    scalar.commentBefore = pair.value?.commentBefore;
    pair.value = scalar;
  }

  /** Adds an empty map before the key `next`, or last if there is no such key. A key that is there stays as it is. */
  addMapBefore(path: Path, next: string): void {
    if (this.pair(path)) return;
    this.ensureMap(path);
    const { items } = this.ensureMap(path.slice(0, -1));
    const position = items.findIndex(({ key }) => key.value === next);
    if (position >= 0) items.splice(position, 0, ...items.splice(-1));
  }

  /** Sets a list of text, on one line. */
  setList(path: Path, values: readonly string[]): void {
    const pair = this.ensurePair(path);
    const list = new (yaml().YAMLSeq)();
    list.items = values.map(textNode);
    list.flow = true;
    list.comment = pair.value?.comment;
    pair.key.commentBefore = joined(pair.key.commentBefore, pair.value?.commentBefore);
    pair.value = list;
  }

  /** Sets the comment on the line of a value. With `keep`, the one that was there moves above that line. */
  setComment(path: Path, comment: string | undefined, keep: boolean): void {
    const { key, value } = this.ensurePair(path);
    if (!value) return;
    if (keep) key.commentBefore = joined(key.commentBefore, value.comment);
    value.comment = comment;
  }

  /** Removes a key with its comments, and each map that this leaves empty. */
  delete(path: Path): void {
    if (!this.pair(path)) return;
    this.document.deleteIn(path);
    const parent = this.pair(path.slice(0, -1))?.value;
    if (yaml().isMap(parent) && parent.items.length === 0) this.delete(path.slice(0, -1));
  }

  toString(): string {
    return this.document.toString({ lineWidth: 0, flowCollectionPadding: false });
  }

  private pair(path: Path): Entry | undefined {
    if (path.length === 0) return undefined;
    const map = path.length === 1 ? this.document.contents : this.pair(path.slice(0, -1))?.value;
    return yaml().isMap<Scalar, Node>(map) ? map.items.find(({ key }) => key.value === path.at(-1)) : undefined;
  }

  private ensurePair(path: Path): Entry {
    const map = this.ensureMap(path.slice(0, -1));
    const pair = this.pair(path) ?? new (yaml().Pair)<Scalar, Node>(textNode(path.at(-1) ?? ''));
    if (!map.items.includes(pair)) map.items.push(pair);
    return pair;
  }

  private ensureMap(path: Path): YAMLMap<Scalar, Node> {
    const pair = path.length === 0 ? { value: this.document.contents } : this.ensurePair(path);
    const old = pair.value;
    const map = yaml().isMap<Scalar, Node>(old) ? old : new (yaml().YAMLMap)<Scalar, Node>();
    if (map !== old) map.commentBefore = joined(old?.commentBefore, old?.comment);
    // A marker needs a line of its own.
    map.flow = false;
    pair.value = map;
    return map;
  }

  /**
   * `yaml` joins the comment on a value's line with indented ones below it, and writes them all below, where Flux sees
   * no marker. So those below go to what follows.
   */
  private detachComments(): void {
    yaml().visit(this.document, {
      Map: (_, map) => {
        for (const [position, { value }] of map.items.entries()) {
          if (!yaml().isScalar(value) || !value.comment || !value.range) continue;
          const lines = value.comment.split('\n');
          value.comment = /^[ \t]*#/.test(this.source.slice(value.range[1])) ? lines.shift() : undefined;
          const next = map.items[position + 1]?.key;
          if (yaml().isScalar(next)) next.commentBefore = joined(...lines, next.commentBefore);
          else map.comment = joined(...lines, map.comment);
        }
      },
    });
  }

  private lineAt(offset = 0): number {
    return this.source.slice(0, offset).split('\n').length;
  }
}

type Entry = YAMLMap<Scalar, Node>['items'][number];

function textNode(text: string): Scalar {
  const scalar = new (yaml().Scalar)(text);
  if (emitYaml({ text }) !== `text: ${text}\n`) scalar.type = 'QUOTE_DOUBLE';
  return scalar;
}

function joined(...comments: (string | null | undefined)[]): string | undefined {
  return comments.filter(Boolean).join('\n') || undefined;
}
