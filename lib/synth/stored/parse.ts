import { CliError } from '../../base/errors';
import { isMap, type JsonObject, textAt } from '../../base/json';
import type { KubeObject } from '../../kube/object';
import { readEmitted } from '../../yaml/read-emitted';
import { parseSyntax, Unreadable } from '../../yaml/read-syntax';
import { toValue } from '../../yaml/read-value';

/** Most files are the same from commit to commit, and from `dist/` to `live/`. */
const parsed = new Map<string, readonly JsonObject[]>();

/**
 * The documents of a file that we wrote. Equal files give the same objects, so copy one before you change it.
 *
 * @throws CliError that names `path`, if the file is damaged
 */
export function documentsIn(path: string, text: string): readonly JsonObject[] {
  let documents = parsed.get(text);
  if (documents) return documents;
  // A YAML linter puts a marker before the first document too.
  const unmarked = text.replace(/^((?:#.*\n)*)---\n/, '$1');
  documents = unmarked.split(/^---\n/m).map((document) => {
    try {
      const value =
        readEmitted(document) ?? toValue(parseSyntax(document), { dialect: 'flux', aliasedValues: 0 }).value;
      if (isMap(value)) return value;
    } catch (error) {
      if (!(error instanceof Unreadable)) throw error;
    }
    throw damaged(path);
  });
  parsed.set(text, documents);
  return documents;
}

/** As `documentsIn`, for a file of Kubernetes objects. */
export function objectsIn(path: string, text: string): readonly KubeObject[] {
  const documents = documentsIn(path, text);
  if (documents.every(isObject)) return documents;
  throw damaged(path);
}

function isObject(document: JsonObject): document is KubeObject {
  return [['apiVersion'], ['kind'], ['metadata', 'name']].every((field) => textAt(document, ...field));
}

/** A generated file is not as it was written. */
export class DamagedTree extends CliError {}

export function damaged(path: string, how = 'was changed after it was generated, and cannot be read'): DamagedTree {
  return new DamagedTree(`${path} ${how}.`, "Restore it from Git, or for the output run 'rollouts synth'.");
}
