import { basename, join, resolve } from 'node:path';
import { type FieldPath, isMap, type Json, type JsonObject, listAt, textAt } from '../../base/json';
import { entryIn } from '../../base/maps';
import type { Disk } from '../files/disk';
import type { Source } from '../files/read-manifests';
import { type FileTree, wholeDisk } from './file-tree';

export const OVERLAY_FILES: readonly string[] = ['kustomization.yaml', 'kustomization.yml', 'Kustomization'];

export interface Reference {
  /** `resource`: objects, or a folder of them. `plugin`: a generator or a transformer. `data`: any other input. */
  readonly role: 'resource' | 'component' | 'patch' | 'plugin' | 'data';
  readonly text: string;
  readonly field: FieldPath;
  /** Where it leads, unless it is a URL or a Git address. */
  readonly path?: string;
}

/** A `kustomization.yaml`. */
export interface Overlay {
  readonly folder: string;
  /** Its file, on disk. */
  readonly path: string;
  readonly source: Source;
  readonly value: JsonObject;
  readonly references: readonly Reference[];
}

const REMOTE =
  /:\/\/|^git(?:@|::)|^[\w.-]+@[\w.-]+:|^(?:github\.com|gitlab\.com|bitbucket\.org)[/:]|\?(?:ref|version)=/i;

/** One reading asks for each overlay several times. */
const resolved = new WeakMap<JsonObject, Map<string, Reference[]>>();

/** The `kustomization.yaml` of a folder. One that cannot be read comes back empty. */
export function overlayIn(folder: string, disk: Disk, tree: FileTree = wholeDisk(disk)): Overlay | undefined {
  const entries = tree.entries(folder);
  const name = OVERLAY_FILES.find((one) => entries.get(one) === 'file');
  if (!name) return undefined;

  const path = tree.onDisk(join(folder, name));
  const { file, manifests, others } = disk.read(path);
  const value = manifests[0]?.object ?? others[0]?.value;
  const source = manifests[0] ?? others[0] ?? { file, lineOf: () => 1, markers: [] };
  if (!isMap(value)) return { folder, path, source, value: {}, references: [] };
  const byFolder = resolved.get(value) ?? new Map<string, Reference[]>();
  resolved.set(value, byFolder);
  return { folder, path, source, value, references: entryIn(byFolder, folder, () => referencesIn(value, folder)) };
}

export function referencesIn(value: Json | undefined, folder: string): Reference[] {
  const references: Reference[] = [];
  const add = (role: Reference['role'], ...field: FieldPath): void => {
    const given = textAt(value, ...field);
    // A patch or a plugin may be inline instead of a file name.
    if (!given || given.includes('\n') || given.startsWith('{')) return;
    const text = field[2] === 'files' ? given.replace(/^[^=/:]*=/, '') : given;
    references.push({ role, text, field, path: REMOTE.test(text) ? undefined : resolve(folder, text) });
  };
  const each = (role: Reference['role'], list: FieldPath, ...rest: FieldPath): void => {
    for (const position of listAt(value, ...list).keys()) add(role, ...list, position, ...rest);
  };

  for (const key of ['resources', 'bases']) each('resource', [key]);
  each('component', ['components']);
  for (const key of ['patches', 'patchesStrategicMerge']) each('patch', [key]);
  for (const key of ['patches', 'patchesJson6902']) each('patch', [key], 'path');
  for (const key of ['generators', 'transformers', 'validators']) each('plugin', [key]);
  for (const key of ['configurations', 'crds']) each('data', [key]);
  each('data', ['replacements'], 'path');
  add('data', 'openapi', 'path');
  for (const key of ['configMapGenerator', 'secretGenerator']) {
    for (const position of listAt(value, key).keys()) {
      each('data', [key, position, 'files']);
      each('data', [key, position, 'envs']);
      add('data', key, position, 'env');
    }
  }
  return references;
}

export function isOverlayFile(path: string): boolean {
  return OVERLAY_FILES.includes(basename(path));
}
