import type { Alias, ParsedNode, Scalar, YAMLMap } from 'yaml';
import { type FieldPath, isMap, type Json, type JsonObject } from '../base/json';
import { yaml } from './library';
import { type Dialect, resolvePlain } from './read-scalar';
import { LIMITS, type Syntax, tooDeep, Unreadable } from './read-syntax';

/** Starts the message of an error that some other parsers accept. */
export const DUPLICATE_KEY = 'Duplicate key';

/** What the documents of one file share. */
export interface FileState {
  readonly dialect: Dialect;
  aliasedValues: number;
}

export interface Value {
  readonly value: Json;
  /** The rest of the line, for each scalar that is followed by a comment about an image policy. */
  readonly comments: readonly { readonly field: FieldPath; readonly comment: string }[];
  /** The first key that is a number or a boolean. */
  readonly oddKey: FieldPath | undefined;
}

const TAG = 'tag:yaml.org,2002:';
const COMMENT = /[ \t,]*#([^\n]*\$imagepolicy[^\n]*)/y;

/** Turns a parsed document into plain data. No two places share a map or a list, so each can be changed alone. */
export function toValue({ document, text }: Syntax, state: FileState): Value {
  const path: (string | number)[] = [];
  const comments: Value['comments'][number][] = [];
  const anchors = new Map<string, ParsedNode>();
  // A later anchor may take the same name, and must not change an alias inside an earlier one.
  const targets = new Map<Alias, ParsedNode>();
  let expanding: Alias.Parsed | undefined;
  const hasMarkers = text.includes('$imagepolicy');
  let oddKey: FieldPath | undefined;

  function convert(node: ParsedNode | null): Json {
    if (node === null) return null;
    if (path.length > LIMITS.depth) throw tooDeep((expanding ?? node).range[0]);
    if (expanding && ++state.aliasedValues > LIMITS.aliasedValues) {
      const message = `The aliases of this file expand to more than ${LIMITS.aliasedValues} values.`;
      throw new Unreadable(expanding.range[0], message, 'Use fewer aliases inside anchored values.');
    }
    if (yaml().isAlias(node)) return expand(node);

    let value: Json;
    if (yaml().isScalar(node)) value = scalar(node);
    else if (yaml().isSeq(node)) value = node.items.map((item, position) => member(position, item));
    else value = map(node);
    if (node.anchor && !expanding) anchors.set(node.anchor, node);
    return value;
  }

  /** Reads the anchored node again in the place of its alias: `8080` is text in an annotation, and a number elsewhere. */
  function expand(alias: Alias.Parsed): Json {
    const anchored = targets.get(alias) ?? anchors.get(alias.source);
    if (!anchored) {
      // The name is left out, since it may be a password that starts with '*'.
      const message = 'This alias refers to an anchor that is not defined before it.';
      throw new Unreadable(alias.range[0], message, "Define the anchor first, or quote a value that starts with '*'.");
    }
    targets.set(alias, anchored);
    const outer = expanding;
    expanding ??= alias;
    const value = convert(anchored);
    expanding = outer;
    return value;
  }

  /** In a `List`, each item has annotations of its own. */
  function isAnnotation(): boolean {
    if (path.at(-2) !== 'annotations' || path.at(-3) !== 'metadata') return false;
    if (path.length === 3) return true;
    const isInItems = path.slice(0, -3).every((step, i) => (i % 2 === 0 ? step === 'items' : typeof step === 'number'));
    return isInItems && String(document.get('kind')).endsWith('List');
  }

  /** The maps that `<<` merges, each read in the place of the map that takes its keys. */
  function mergedMaps(node: ParsedNode | null): Json {
    return yaml().isSeq(node) && !node.anchor ? node.items.map(convert) : convert(node);
  }

  function member(step: string | number, node: ParsedNode | null): Json {
    path.push(step);
    const value = convert(node);
    path.pop();
    return value;
  }

  function scalar(node: Scalar.Parsed): Json {
    if (hasMarkers && !expanding) {
      COMMENT.lastIndex = node.range[1];
      const comment = COMMENT.exec(text)?.[1]?.trim();
      if (comment) comments.push({ field: [...path], comment });
    }
    // Go gives a block that ends the file no line break that the file does not have.
    const isCutShort = node.type?.startsWith('BLOCK') && node.range[1] >= text.length && !/\n[ \t]*$/.test(text);
    const source = isCutShort ? String(node.value).replace(/\n$/, '') : String(node.value ?? '');
    if (node.tag === `${TAG}binary`) return Buffer.from(source, 'base64').toString();
    const isTyped = node.tag ? /:(int|float|bool|null)$/.test(node.tag) : node.type === 'PLAIN';
    if (!isTyped || (state.dialect === 'flux' && isAnnotation())) return source;
    const value = resolvePlain(source, state.dialect);
    return typeof value === 'bigint' && node.tag === `${TAG}float` ? Number(value) : value;
  }

  function map(node: YAMLMap.Parsed): JsonObject {
    const result: JsonObject = {};
    let merged: Set<string> | undefined;
    for (const pair of node.items) {
      const offset = pair.key?.range[0] ?? node.range[0];
      if (yaml().isScalar(pair.key) && pair.key.type === 'PLAIN' && pair.key.value === '<<') {
        merged ??= new Set();
        merge(result, mergedMaps(pair.value), merged, offset);
        continue;
      }
      const key = keyOf(pair.key, offset);
      if (Object.hasOwn(result, key) && !merged?.delete(key)) {
        throw new Unreadable(offset, `${DUPLICATE_KEY} '${key}'.`, 'Remove one of the two.');
      }
      put(result, key, member(key, pair.value));
    }
    return result;
  }

  function keyOf(node: ParsedNode | null, offset: number): string {
    const key = convert(node);
    if (typeof key === 'string') return key;
    if (typeof key === 'object' && key !== null) {
      throw new Unreadable(offset, 'A map or a list is used as a key.', "Quote a value that starts with '{'.");
    }
    oddKey ??= [...path, String(key)];
    return String(key);
  }

  const value = convert(document.contents);
  return { value, comments, oddKey };
}

/** A key that is written out wins over a merged one, wherever it appears. */
function merge(into: JsonObject, from: Json, merged: Set<string>, offset: number): void {
  for (const source of Array.isArray(from) ? from : [from]) {
    if (!isMap(source)) throw new Unreadable(offset, "'<<' merges only maps.", 'Give it a map or a list of maps.');
    for (const [key, value] of Object.entries(source)) {
      if (Object.hasOwn(into, key)) continue;
      put(into, key, value ?? null);
      merged.add(key);
    }
  }
}

function put(map: JsonObject, key: string, value: Json): void {
  if (key !== '__proto__') map[key] = value;
  else Object.defineProperty(map, key, { value, enumerable: true, writable: true, configurable: true });
}

/** The offset of a field's key, or of the nearest field around it that is written in this document. */
export function offsetOf({ document }: Syntax, field: FieldPath): number {
  let node: unknown = document.contents;
  let offset = document.contents?.range[0] ?? 0;
  for (const step of field) {
    const pair = yaml().isMap(node)
      ? node.items.find(({ key }) => yaml().isScalar(key) && key.value === `${step}`)
      : undefined;
    const place = (pair?.key ?? (yaml().isSeq(node) ? node.items[Number(step)] : undefined)) as ParsedNode | undefined;
    if (!place) break;
    offset = place.range[0];
    node = pair ? pair.value : place;
  }
  return offset;
}
