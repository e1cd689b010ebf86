import { existsSync, readdirSync, statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { CrdError } from './error';
import { installCrds } from './install';
import { PINS } from './pins';

const checkout = resolve(__dirname, '../..');

/** Where `npm run crds` puts the pinned CRDs. */
export const DOWNLOADS: string = join(checkout, '.crds');

/** The folder of third-party files: `ROLLOUTS_SHARED`, or else `shared` beside the checkout. It may not exist. */
export function sharedFolder(env: NodeJS.ProcessEnv = process.env): string {
  return resolve(env.ROLLOUTS_SHARED || join(checkout, '../shared'));
}

/** Where the tests read CRDs: `ROLLOUTS_CRDS`, or else `crds` in the shared folder if it exists, or else `.crds`. */
export function crdFolder(env: NodeJS.ProcessEnv = process.env): string {
  if (env.ROLLOUTS_CRDS) return resolve(env.ROLLOUTS_CRDS);
  const shared = join(sharedFolder(env), 'crds');
  return existsSync(shared) ? shared : DOWNLOADS;
}

/** The names of the YAML files in a folder of CRDs. Only `.crds` is ever filled or checked against the pins. */
export async function ensureCrds(folder: string): Promise<string[]> {
  if (folder === DOWNLOADS) await installCrds(folder, PINS, { log: console.error });
  const isFolder = existsSync(folder) && statSync(folder).isDirectory();
  const names = isFolder ? readdirSync(folder).filter((name) => /\.ya?ml$/.test(name)) : [];
  if (names.length > 0) return names;
  throw new CrdError(`${folder} holds no CRDs. Run 'npm run crds', and set ROLLOUTS_CRDS to ${DOWNLOADS}.`);
}
