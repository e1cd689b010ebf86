import { isDeepStrictEqual } from 'node:util';
import { at, type FieldPath, type Json, listAt, textAt } from '../../base/json';
import type { KubeObject } from '../../kube/object';
import type { Patch } from '../files/item';
import { readManifests, type Source } from '../files/read-manifests';

/** A line of a file, and the text of that file. */
export interface Line {
  readonly file: string;
  readonly line: number;
  readonly text: string;
}

/** The first line that holds some text, from a line on. It is that line if there is none. */
export function lineWith(wanted: string, { text, line }: Omit<Line, 'file'>): number {
  const found = text.split('\n').findIndex((one, position) => position >= line - 1 && one.includes(wanted));
  return found < 0 ? line : found + 1;
}

/** A patch that is text inside another document. `holder` gives the line where that text starts. */
export function inlinePatch(patch: string, target: Json | undefined, holder: () => Line): Patch {
  let documents: ReturnType<Patch['documents']> | undefined;
  const read = (): ReturnType<Patch['documents']> => {
    const { manifests, others } = readManifests(patch, '');
    const start = holder();
    const lines = patch.split('\n');
    const lineOf = (inner: number): number => {
      // In a block each line of the patch is a line of the file. In any other style the whole patch counts as one.
      const expected = start.line + inner;
      const wanted = lines[inner - 1]?.trim() ?? '';
      const isBlock = /\|[-+\d]*\s*(?:#.*)?$/.test(start.text.split('\n')[start.line - 1] ?? '');
      return isBlock || start.text.split('\n')[expected - 1]?.trim() === wanted ? expected : start.line;
    };
    return [...manifests.map((one) => ({ ...one, value: one.object })), ...others].map((one) => ({
      file: start.file,
      markers: [],
      value: one.value,
      lineOf: (field) => lineOf(one.lineOf(field)),
    }));
  };
  return {
    target,
    documents: () => {
      documents ??= read();
      return documents;
    },
  };
}

/**
 * Where a field of a built object is written: in its own manifest, or else in the first of the patches that gives it
 * that value. The source's `lineOf` takes fields of the built object.
 */
export function writerOf(object: KubeObject, field: FieldPath, own: Source, patches: Iterable<Patch>): Source {
  const manifest = 'object' in own ? (own.object as KubeObject) : undefined;
  const inOwn = { ...own, lineOf: (inner: FieldPath = []) => own.lineOf(aligned(object, inner, manifest)) };
  const value = at(object, ...field);
  const isIdentity = field[0] === 'metadata' && !['labels', 'annotations'].includes(`${field[1]}`);
  const holds = (document: Json | undefined, place: FieldPath): boolean =>
    isDeepStrictEqual(at(document, ...place), value);
  if (field.length === 0 || value === undefined || isIdentity || holds(manifest, aligned(object, field, manifest)))
    return inOwn;

  for (const { target, documents } of patches) {
    for (const document of documents()) {
      const { value: patch } = document;
      if (!selects(target ?? { kind: at(patch, 'kind'), name: at(patch, 'metadata', 'name') }, object, manifest))
        continue;
      const places = Array.isArray(patch) ? operationsOn(field, patch) : [aligned(object, field, patch)];
      const place = places.findLast((one) => holds(patch, one));
      if (place) return { file: document.file, markers: [], lineOf: () => document.lineOf(place) };
    }
  }
  return inOwn;
}

/** The same field in a document that may list containers, ports and the like in another order. */
function aligned(object: KubeObject, field: FieldPath, document: Json | undefined): FieldPath {
  const place: (string | number)[] = [];
  for (const [depth, step] of field.entries()) {
    const name = typeof step === 'number' ? textAt(object, ...field.slice(0, depth + 1), 'name') : undefined;
    const list = name === undefined ? [] : listAt(document, ...place);
    const isInPlace = typeof step === 'number' && textAt(list[step], 'name') === name;
    const position = isInPlace ? -1 : list.findIndex((item) => textAt(item, 'name') === name);
    place.push(position < 0 ? step : position);
  }
  return place;
}

/** The places in a JSON patch that can hold the value of a field. */
function operationsOn(field: FieldPath, operations: readonly Json[]): FieldPath[] {
  return operations.flatMap((operation, position): FieldPath[] => {
    const steps = (textAt(operation, 'path') ?? '').split('/').slice(1);
    const isAbove = steps.every(
      (step, depth) =>
        typeof field[depth] === 'number' || field[depth] === step.replaceAll('~1', '/').replaceAll('~0', '~'),
    );
    return isAbove ? [[position, 'value', ...field.slice(steps.length)]] : [];
  });
}

/** Only plain kinds and names are compared. A pattern or a selector counts as a match, since the value must fit too. */
function selects(target: Json, object: KubeObject, manifest: KubeObject | undefined): boolean {
  const fits = (key: string, ...values: (string | undefined)[]): boolean => {
    const wanted = textAt(target, key) ?? '';
    return !/^[\w-]+$/.test(wanted) || values.includes(wanted);
  };
  return fits('kind', object.kind) && fits('name', object.metadata.name, manifest?.metadata.name);
}
