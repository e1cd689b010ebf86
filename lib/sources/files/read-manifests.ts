import { readFileSync, statSync } from 'node:fs';
import { at, type FieldPath, isMap, type Json, mapAt, textAt } from '../../base/json';
import { stringifyJson } from '../../base/json-text';
import { decodeText } from '../../base/text';
import type { KubeObject } from '../../kube/object';
import { HEADER } from '../../protocol/output-layout';
import { type Marker, parseMarker } from '../../systems/flux/marker';
import { readEmitted } from '../../yaml/read-emitted';
import type { Dialect } from '../../yaml/read-scalar';
import { LIMITS, parseSyntax, type Syntax, Unreadable } from '../../yaml/read-syntax';
import { type FileState, offsetOf, toValue, type Value } from '../../yaml/read-value';

export type { Dialect, Marker };
export { LIMITS };

/** Where a value was read. */
export interface Source {
  /** The name that the reader was given. */
  readonly file: string;
  /** The line of a field, from 1, or of the nearest field around it that exists. The first call parses again. */
  lineOf(field?: FieldPath): number;
  readonly markers: readonly Marker[];
  /** The first key that is a number or a boolean without quotes. kubectl reads it as a string, and kustomize fails. */
  readonly oddKey?: FieldPath;
}

/** A document, or an item of a `List`, with an `apiVersion`, a `kind` and a `metadata.name`. */
export interface Manifest extends Source {
  readonly object: KubeObject;
}

/** Any other document that is not empty: Helm values, a `kustomization.yaml`, an object with only a `generateName`. */
export interface OtherDocument extends Source {
  readonly value: Json;
}

/** Why a file, or one document of it, cannot be read. */
export interface ReadFault {
  readonly file: string;
  readonly line: number;
  readonly message: string;
  readonly fix: string;
}

export interface FileContents {
  readonly file: string;
  /** Decoded, with LF line ends. Empty where the file is not text. */
  readonly text: string;
  readonly manifests: readonly Manifest[];
  readonly others: readonly OtherDocument[];
  /** At most one for each document. The file's other documents are still read. */
  readonly faults: readonly ReadFault[];
}

export type Parse = (bytes: Uint8Array, file: string) => FileContents;

/** `readManifests` on a file, called `file` in the result. A file that cannot be opened gives an error. */
export function readManifestFile(path: string, file = path, parse: Parse = readManifests): FileContents {
  let bytes: Uint8Array;
  try {
    if (statSync(path).size > LIMITS.bytes) return tooLarge(file);
    bytes = readFileSync(path);
  } catch (error) {
    const message = `The file cannot be opened (${(error as NodeJS.ErrnoException).code}).`;
    return refused({ file, line: 1, message, fix: 'Check that it exists and that you may read it.' });
  }
  return parse(bytes, file);
}

/**
 * Reads YAML or JSON as Flux does, and never throws. Aliases and merge keys are expanded, a `List` gives its items,
 * and empty documents give nothing. Keys keep their order, except that JavaScript puts whole numbers first.
 * A `metadata.namespace` that is empty or null is removed, and one that is not text is made text.
 */
export function readManifests(input: Uint8Array | string, file: string, dialect: Dialect = 'flux'): FileContents {
  if (input.length > LIMITS.bytes) return tooLarge(file);
  const decoded = decodeText(typeof input === 'string' ? Buffer.from(input) : input);
  if (!('text' in decoded)) return refused({ file, ...decoded });

  // kustomize cuts a file at each '---' after its first line, so each part may start with a byte-order mark.
  const text = decoded.text.replace(/(?<=\n)(---(?:[ \t].*)?\n)\ufeff/g, '$1');
  const contents: Gathered = { file, text, manifests: [], others: [], faults: [] };
  const state: FileState = { dialect, aliasedValues: 0 };
  let line = 1;
  for (const part of text.split(/^(?=---(?:[ \t]|$))/m)) {
    // A directive belongs to the next document, and changes nothing for Go.
    readDocument(part.replace(/^%(?:YAML|TAG) .*$/gm, ''), line, state, contents);
    if (state.aliasedValues > LIMITS.aliasedValues) break;
    line += linesBefore(part, part.length);
  }
  return contents;
}

interface Gathered extends FileContents {
  readonly manifests: Manifest[];
  readonly others: OtherDocument[];
  readonly faults: ReadFault[];
}

function readDocument(text: string, firstLine: number, state: FileState, into: Gathered): void {
  const { file } = into;
  let parsedText = text;
  try {
    const readInFull = (): Value => {
      const syntax = parseSyntax(text);
      parsedText = syntax.text;
      return toValue(syntax, state);
    };
    const emitted = into.text.startsWith(HEADER) ? readEmitted(text) : undefined;
    const { value, comments, oddKey } = emitted ? { value: emitted, comments: [], oddKey: undefined } : readInFull();
    const lineOf = lineFinder(text, firstLine);

    for (const [item, path] of itemsOf(value, [])) {
      const isInside = (field: FieldPath): boolean => path.every((step, i) => field[i] === step);
      const source: Source = {
        file,
        lineOf: (field = []) => lineOf([...path, ...field]),
        markers: comments
          .filter(({ field }) => isInside(field))
          .map(({ field, comment }) => parseMarker(field.slice(path.length), comment)),
        oddKey: oddKey && isInside(oddKey) ? oddKey.slice(path.length) : undefined,
      };
      const object = asObject(item);
      if (object) into.manifests.push({ ...source, object });
      else into.others.push({ ...source, value: item });
    }
  } catch (error) {
    const fault = error instanceof RangeError ? new Unreadable(0, 'This is nested too deeply.', 'Flatten it.') : error;
    if (!(fault instanceof Unreadable)) throw fault;
    const line = firstLine + linesBefore(parsedText, Math.min(fault.offset, parsedText.trimEnd().length));
    into.faults.push({ file, line, message: fault.message, fix: fault.fix });
  }
}

/** Few lines are ever asked for, so the syntax tree is not kept from the first reading. */
function lineFinder(text: string, firstLine: number): (field: FieldPath) => number {
  let syntax: Syntax | undefined;
  return (field) => {
    syntax ??= parseSyntax(text);
    return firstLine + linesBefore(syntax.text, offsetOf(syntax, field));
  };
}

function linesBefore(text: string, offset: number): number {
  let lines = 0;
  for (let next = text.indexOf('\n'); next >= 0 && next < offset; next = text.indexOf('\n', next + 1)) lines++;
  return lines;
}

function* itemsOf(value: Json, path: FieldPath): Iterable<[Json, FieldPath]> {
  const items = textAt(value, 'kind')?.endsWith('List') ? at(value, 'items') : undefined;
  if (Array.isArray(items)) {
    for (const [position, item] of items.entries()) yield* itemsOf(item, [...path, 'items', position]);
  } else if (items !== null && value !== null && !(isMap(value) && Object.keys(value).length === 0)) {
    yield [value, path];
  }
}

export function asObject(value: Json): KubeObject | undefined {
  const metadata = mapAt(value, 'metadata');
  if (!metadata || !textAt(value, 'apiVersion') || !textAt(value, 'kind') || !textAt(metadata, 'name'))
    return undefined;
  const { namespace } = metadata;
  if (namespace === '' || namespace === null) delete metadata.namespace;
  else if (namespace !== undefined && typeof namespace !== 'string') metadata.namespace = stringifyJson(namespace);
  return value as KubeObject;
}

function tooLarge(file: string): FileContents {
  const message = `The file is larger than ${LIMITS.bytes / 2 ** 20} MiB.`;
  return refused({ file, line: 1, message, fix: 'Split it into several files.' });
}

function refused(fault: ReadFault): FileContents {
  return { file: fault.file, text: '', manifests: [], others: [], faults: [fault] };
}
