import { existsSync, readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { parseAllDocuments } from 'yaml';
import { crdFolder, sharedFolder } from '../../scripts/crds/folder';

/** The top folder of this checkout. */
export const checkout: string = resolve(__dirname, '../..');

const shared = sharedFolder();

/** Whether the folder of third-party CRDs and manifests is there. Tests that read it use `test.skipIf(!hasShared)`. */
export const hasShared: boolean = existsSync(shared);

/** A path in the shared folder: `ROLLOUTS_SHARED`, or else `shared` beside the checkout. */
export function sharedPath(...parts: string[]): string {
  return resolve(shared, ...parts);
}

/** Whether the CRDs are there. Unit tests never download them: those that read them use `test.skipIf(!hasCrds)`. */
export const hasCrds: boolean = existsSync(crdFolder());

/** A file in the folder of CRDs. */
export function crdPath(name: string): string {
  return resolve(crdFolder(), name);
}

/** The non-empty documents of a YAML file, as plain data. */
export function readYaml<T = Record<string, unknown>>(file: string): T[] {
  return parseAllDocuments(readFileSync(file, 'utf8')).flatMap((document) => {
    const [error] = document.errors;
    if (error) throw new Error(`${file}: ${error.message}`);
    return (document.toJS() as T | null) ?? [];
  });
}

/** The non-empty documents of a YAML file in the shared folder. */
export function readShared<T = Record<string, unknown>>(...parts: string[]): T[] {
  return readYaml<T>(sharedPath(...parts));
}
