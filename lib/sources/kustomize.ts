import { spawnSync } from 'node:child_process';
import { accessSync, constants, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join, relative, resolve } from 'node:path';
import { type JsonObject, listAt, mapAt, textAt } from '../base/json';
import type { KubeObject } from '../kube/object';
import { LIMITS, readManifests } from './read-manifests';

const ORIGIN = 'config.kubernetes.io/origin';
const TIMEOUT_MS = 120_000;

/** The program and the words that start a build. */
export type Program = readonly [path: string, subcommand: string];

export function findKustomize(env: NodeJS.ProcessEnv): Program | undefined {
  const folders = (env.PATH ?? env.Path ?? '').split(delimiter).filter(Boolean);
  for (const [name, subcommand] of Object.entries({ kustomize: 'build', kubectl: 'kustomize' })) {
    const file = process.platform === 'win32' ? `${name}.exe` : name;
    const path = folders.map((folder) => resolve(folder, file)).find(isProgram);
    if (path) return [path, subcommand];
  }
  return undefined;
}

function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}

export type Outcome =
  | { readonly built: readonly { readonly object: KubeObject; readonly origin: string | undefined }[] }
  | { readonly refusal: string }
  | { readonly trouble: string };

/**
 * Builds a `kustomization.yaml` whose `resources` and `components` are absolute paths, and tells the file that each
 * object came from. The caller has made sure that nothing it leads to is remote. Plugins stay off, as they are by
 * default, and with an empty `PATH` there is no `git` or `helm` to start.
 */
export function runKustomize([program, subcommand]: Program, overlay: JsonObject): Outcome {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'rollouts-')));
  try {
    const from = (key: string): string[] => listAt(overlay, key).map((path) => relative(folder, String(path)));
    const paths = { resources: from('resources'), components: from('components') };
    const text = JSON.stringify({ ...overlay, ...paths, buildMetadata: ['originAnnotations'] });
    writeFileSync(join(folder, 'kustomization.yaml'), text);

    const { error, status, stdout, stderr } = spawnSync(
      program,
      [subcommand, '--load-restrictor', 'LoadRestrictionsNone', folder],
      { env: { PATH: '', HOME: folder }, timeout: TIMEOUT_MS, maxBuffer: LIMITS.bytes },
    );
    if (error) return { trouble: error.message };
    if (status !== 0) {
      const said = stderr.toString().trim();
      // Some builds of kubectl log the error in place of printing it.
      const logged = /"command failed" err="(.*)"$/m.exec(said)?.[1]?.replace(/\\(["\\])/g, '$1');
      const refusal = /^error: ([\s\S]*)/im.exec(said)?.[1] ?? logged;
      return refusal && !/unknown flag|buildMetadata/.test(refusal) ? { refusal: causeIn(refusal) } : { trouble: said };
    }

    const { manifests, faults } = readManifests(stdout, program);
    if (faults[0]) return { trouble: faults[0].message };
    return { built: manifests.map(({ object }) => ({ object, origin: takeOrigin(object, folder) })) };
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

/** kustomize wraps the cause once for each folder on the way to it. */
function causeIn(refusal: string): string {
  const inner = refusal.split(/recursed accumulation of path '[^']*': /).at(-1) ?? refusal;
  return inner
    .replace(/\s+/g, ' ')
    .replace(/(?:\.\.\/)+/g, '/')
    .slice(0, 400);
}

function takeOrigin(object: KubeObject, folder: string): string | undefined {
  const annotations = mapAt(object, 'metadata', 'annotations') ?? {};
  const path = /^(?:path|configuredIn): ['"]?(.*?)['"]?$/m.exec(textAt(annotations, ORIGIN) ?? '')?.[1];
  delete annotations[ORIGIN];
  if (Object.keys(annotations).length === 0) delete object.metadata.annotations;
  return path && resolve(folder, path);
}
