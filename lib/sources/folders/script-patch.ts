import { isDeepStrictEqual } from 'node:util';
import { type Json, type JsonObject, textAt } from '../../base/json';
import { parseJson } from '../../base/json-text';
import { typeOf } from '../../kube/object';
import { SCRIPT_NAME } from '../../protocol/output-layout';
import type { Item } from '../files/item';

// Each gate takes the runner's script from one shared folder, and renames it with a JSON patch. That patch is applied
// here, so that synth's output can be read without kustomize. Any other patch is left to kustomize.

export interface Rename {
  readonly name: string;
  readonly namespace: string;
}

/** What an overlay's `patches` call the script, if that is all they do. */
export function renameIn(overlay: JsonObject): Rename | undefined {
  const patch = textAt(overlay, 'patches', 0, 'patch') ?? '';
  if (!isDeepStrictEqual(overlay.patches, [{ target: { kind: 'ConfigMap', name: SCRIPT_NAME }, patch }]))
    return undefined;
  const operations = parse(patch);
  const [name, namespace] = [0, 1].map((position) => textAt(operations, position, 'value'));
  const expected = Object.entries({ name, namespace }).map(([key, value]) => ({
    op: 'add',
    path: `/metadata/${key}`,
    value,
  }));
  return name && namespace && isDeepStrictEqual(operations, expected) ? { name, namespace } : undefined;
}

/** Renames the script among the items from `start` on. Returns whether there was exactly one. Its text is shared. */
export function renameScript(items: Item[], start: number, rename: Rename): boolean {
  const [script, second] = items
    .slice(start)
    .filter(({ object }) => object.metadata.name === SCRIPT_NAME && typeOf(object) === 'core/ConfigMap');
  if (!script || second) return false;
  const { object } = script;
  items[items.indexOf(script, start)] = {
    ...script,
    object: { ...object, metadata: { ...object.metadata, ...rename } },
  };
  return true;
}

function parse(text: string): Json | undefined {
  try {
    return parseJson(text);
  } catch {
    return undefined;
  }
}
