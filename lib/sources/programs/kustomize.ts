import {
  accessSync,
  constants,
  existsSync,
  mkdirSync,
  readFileSync,
  rmSync,
  statSync,
  unlinkSync,
  writeFileSync,
} from 'node:fs';
import { basename, delimiter, dirname, join, parse, resolve } from 'node:path';
import { type JsonObject, listAt, mapAt, textAt } from '../../base/json';
import { stringifyJson } from '../../base/json-text';
import type { KubeObject } from '../../kube/object';
import { asObject, LIMITS, readManifests } from '../files/read-manifests';
import { hideValues } from './hide-values';
import { readSimple } from './read-simple';
import { type ProgramResult, type Rendered, runProgram, startProgram } from './run';
import { temporaryFolder } from './supervisor';

const ORIGIN = 'config.kubernetes.io/origin';
const TIMEOUT_MS = 120_000;

/** `kustomize build`, or `kubectl kustomize`. */
export interface Kustomize {
  readonly path: string;
  readonly subcommand: string;
  readonly timeoutMs: number;
}

/** Looks for `kustomize` on the `PATH`, and then for `kubectl`. */
export function findKustomize(env: NodeJS.ProcessEnv): Kustomize | undefined {
  const folders = (env.PATH ?? env.Path ?? '').split(delimiter).filter(Boolean);
  for (const [name, subcommand] of Object.entries({ kustomize: 'build', kubectl: 'kustomize' })) {
    const file = process.platform === 'win32' ? `${name}.exe` : name;
    const path = folders.map((folder) => resolve(folder, file)).find(isExecutable);
    if (path) return { path, subcommand, timeoutMs: TIMEOUT_MS };
  }
  return undefined;
}

function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

export interface BuildFailure {
  readonly ok: false;
  /** kustomize rejected the files. Otherwise it could not run, timed out or is too old. */
  readonly isInputError: boolean;
  readonly reason: string;
}

/**
 * Every build has the same limits on time and output. As under Flux, it may read files above its folder,
 * and plugins are off. `env` decides whether kustomize can start `git`.
 */
function commandFor({ path, subcommand, timeoutMs }: Kustomize, folder: string, env: NodeJS.ProcessEnv) {
  const args = [subcommand, '--load-restrictor', 'LoadRestrictionsNone', resolve(folder)];
  return [path, args, { env, timeout: timeoutMs, maxBuffer: LIMITS.bytes }] as const;
}

function failureOf(result: Extract<ProgramResult, { ok: false }>): BuildFailure {
  const error = result.cause === 'exit' ? inputErrorIn(result.reason) : undefined;
  return {
    ok: false,
    isInputError: error !== undefined,
    reason: hideValues(error ?? result.reason).replace(/\s+/g, ' '),
  };
}

function inputErrorIn(stderr: string): string | undefined {
  // Some builds of kubectl log the error instead of printing it.
  const logged = /"command failed" err="(.*)"$/m.exec(stderr)?.[1]?.replace(/\\(["\\])/g, '$1');
  const error = /^error: ([\s\S]*)/im.exec(stderr)?.[1] ?? logged;
  if (!error || /unknown flag|buildMetadata/.test(error)) return undefined;
  // kustomize wraps the cause once for each folder on the way to it.
  return error.split(/recursed accumulation of path '[^']*': /).at(-1);
}

/** Builds a folder that the user asked to load. It runs in the user's environment, so remote bases work. */
export function buildFolder(kustomize: Kustomize | undefined, folder: string, env: NodeJS.ProcessEnv): Rendered {
  if (!kustomize) {
    const message = 'This kustomization does more than list files, and neither kustomize nor kubectl is on the PATH.';
    return { ok: false, message, fix: 'Install one of them.' };
  }
  const ended = runProgram(...commandFor(kustomize, folder, env));
  if (ended.ok) return ended;
  const result = failureOf(ended);
  const name = basename(kustomize.path, '.exe');
  const fix = result.isInputError
    ? `Fix the error that ${name} reports.`
    : `Check that '${name} ${kustomize.subcommand} ${folder}' works.`;
  return { ok: false, message: `${name} failed: ${result.reason}`, fix };
}

/** An object that kustomize built, and the file that it came from. */
export interface BuiltObject {
  readonly object: KubeObject;
  readonly origin: string | undefined;
}

export type BuildOutput = { readonly ok: true; readonly yaml: string } | BuildFailure;

/** Work that kustomize is spared, where that changes no result. */
export interface Shortcuts {
  /** An OpenAPI document to use in place of kustomize's own. */
  readonly schema?: string;
  /** It need not note the file that each object is from. */
  readonly skipsOrigins?: boolean;
}

/** A `kustomization.yaml`, and all that it reads. */
export interface OfflineBuild extends Shortcuts {
  readonly folder: string;
  readonly overlay: JsonObject;
  /** For each absolute path that the build reads, the file on disk that has its contents. */
  readonly files: ReadonlyMap<string, string>;
}

/**
 * Builds a copy of the files, so that kustomize sees what Flux would give it and nothing else. The caller has made sure
 * that they refer to nothing remote, and with an empty `PATH` there is no `git` or `helm` to start.
 */
export function buildOffline(kustomize: Kustomize, build: OfflineBuild): BuildOutput {
  const copy = temporaryFolder('rollouts-');
  try {
    return outputOf(runProgram(...commandOnCopy(kustomize, build, copy)), copy);
  } catch (error) {
    return notCopied(error);
  } finally {
    rmSync(copy, { recursive: true, force: true });
  }
}

/**
 * `buildOffline` without blocking. `copy` is a folder with no file in it, before and after. Its subfolders stay for
 * the next build, since making and removing those takes longer than copying the files.
 */
export async function startOffline(
  kustomize: Kustomize,
  build: OfflineBuild,
  copy: string,
  stop: AbortSignal,
): Promise<BuildOutput> {
  const written = new Set<string>();
  try {
    return outputOf(await startProgram(...commandOnCopy(kustomize, build, copy, written), stop), copy);
  } catch (error) {
    return notCopied(error);
  } finally {
    for (const file of written) unlinkSync(file);
  }
}

/** Copies the files of a build, and gives the command that builds the copy. */
function commandOnCopy(kustomize: Kustomize, build: OfflineBuild, copy: string, written = new Set<string>()) {
  const { folder, overlay, files, schema, skipsOrigins } = build;
  const write = (path: string, content: Buffer | string): string => {
    const place = join(copy, path.slice(parse(path).root.length));
    if (!existsSync(dirname(place))) mkdirSync(dirname(place), { recursive: true });
    // In another source of Flux, an earlier build may have had a folder of this name.
    else if (existsSync(place)) rmSync(place, { recursive: true });
    writeFileSync(place, content);
    written.add(place);
    return place;
  };
  for (const [path, from] of files) write(path, readFileSync(from));
  const added = {
    ...(!skipsOrigins && { buildMetadata: [...new Set([...listAt(overlay, 'buildMetadata'), 'originAnnotations'])] }),
    ...(schema && { openapi: { path: write('rollouts-openapi.json', schema) } }),
  };
  const file = write(join(folder, 'kustomization.yaml'), stringifyJson({ ...overlay, ...added }));
  // A short run would spend much of its time collecting garbage, and the other cores have builds of their own.
  return commandFor(kustomize, dirname(file), { PATH: '', HOME: copy, GOGC: '400', GOMAXPROCS: '1' });
}

function outputOf(result: ProgramResult, copy: string): BuildOutput {
  if (result.ok) return { ok: true, yaml: result.stdout.toString() };
  const failure = failureOf(result);
  return { ...failure, reason: failure.reason.replaceAll(copy, '') };
}

function notCopied(error: unknown): BuildFailure {
  const { code } = error as NodeJS.ErrnoException;
  if (!code) throw error;
  return { ok: false, isInputError: false, reason: `its inputs could not be copied (${code})` };
}

/** The objects in the output of an offline build. Each origin is a path from the folder that was built. */
export function readOutput(
  yaml: string,
): { readonly ok: true; readonly objects: readonly BuiltObject[] } | BuildFailure {
  const simple = asObject(readSimple(yaml) ?? null);
  if (simple) return { ok: true, objects: [{ object: simple, origin: takeOrigin(simple) }] };
  const { manifests, faults } = readManifests(yaml, 'the output of kustomize');
  if (faults[0]) return { ok: false, isInputError: false, reason: faults[0].message };
  return { ok: true, objects: manifests.map(({ object }) => ({ object, origin: takeOrigin(object) })) };
}

function takeOrigin(object: KubeObject): string | undefined {
  const annotations = mapAt(object, 'metadata', 'annotations') ?? {};
  const path = /^(?:path|configuredIn): ['"]?(.*?)['"]?$/m.exec(textAt(annotations, ORIGIN) ?? '')?.[1];
  delete annotations[ORIGIN];
  if (Object.keys(annotations).length === 0) delete object.metadata.annotations;
  return path;
}
