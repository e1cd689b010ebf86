import { contentHash } from '../../base/hash';
import type { JsonObject } from '../../base/json';
import { append } from '../../base/maps';
import { compareText, HASH_SUFFIX } from '../../base/names';
import { identityOf, type KubeObject } from '../../kube/object';
import { ROLE } from '../../protocol/conventions';
import { HEADER, RUNNER_FILE, RUNNER_FOLDER, SCRIPT_NAME } from '../../protocol/output-layout';
import type { Comment } from '../../yaml/comments';
import { emitYaml } from '../../yaml/emit';
import type { RunnerObjects } from '../gate/runner-objects';

/** Well inside the limit of every file system, and of Windows paths. */
const MAX_STEM = 100;

/** The file in which a folder lists its objects. */
export const LISTING = 'kustomization.yaml';

/** The runner's script in its folder. */
export const SCRIPT_FILE = `configmap.${SCRIPT_NAME}.yaml`;

export interface FolderOptions {
  readonly comments?: ReadonlyMap<KubeObject, readonly Comment[]>;
  /** The runner's objects among those of the folder. They share one file, and its script is not written again. */
  readonly runner?: RunnerObjects;
  /** The starts of the names of other files in the folder, such as `configmap.settings`. */
  readonly taken?: ReadonlySet<string>;
}

/** The files of one folder: one for each object, and the `kustomization.yaml` that lists them. */
export function* folderFiles(
  objects: readonly KubeObject[],
  { comments, runner, taken }: FolderOptions = {},
): Iterable<[name: string, content: string]> {
  const byStem = new Map<string, KubeObject[]>();
  for (const object of objects) {
    if (object !== runner?.script && !runner?.objects.includes(object))
      append(byStem, stemOf(object, runner !== undefined), object);
  }

  const byFile = new Map<string, KubeObject>();
  for (const [stem, sharing] of byStem) {
    for (const object of sharing) {
      // No stem contains a '+', so a name with a hash cannot collide with one without.
      const base = sharing.length === 1 && !taken?.has(stem) ? stem : `${stem}+${contentHash(identityOf(object))}`;
      let file = `${base}.yaml`;
      // One object is here twice only where its author has waived the rule against that.
      for (let copy = 2; byFile.has(file); copy++) file = `${base}+${copy}.yaml`;
      byFile.set(file, object);
    }
  }

  for (const [file, object] of byFile) yield [file, HEADER + emitYaml(object, comments?.get(object))];
  if (runner) yield [RUNNER_FILE, runnerFile(runner.objects)];
  yield [LISTING, listingOf([...byFile.keys()], runner?.script.metadata)];
}

/** The one file that a runner's objects share. */
export function runnerFile(objects: readonly KubeObject[]): string {
  return HEADER + objects.map((object) => emitYaml(object)).join('---\n');
}

/** A chart's copy of the runner's script, and the folder of the tree that it is taken from. */
interface ScriptCopy {
  readonly name: string;
  readonly namespace?: string;
  readonly folder?: string;
}

/** The `kustomization.yaml` of a folder with these files. With a script, the runner's file comes last. */
export function listingOf(files: readonly string[], script?: ScriptCopy): string {
  const resources = files.filter((file) => file !== RUNNER_FILE).sort(compareText);
  if (script) resources.push(RUNNER_FILE, `../../${script.folder ?? RUNNER_FOLDER}`);
  const patches = script && [scriptPatch(script)];
  return (
    HEADER + emitYaml({ apiVersion: 'kustomize.config.k8s.io/v1beta1', kind: 'Kustomization', resources, patches })
  );
}

/** Gives the shared script the name and the namespace that it has in this chart. */
function scriptPatch({ name, namespace }: ScriptCopy): JsonObject {
  const operations = Object.entries({ name, namespace }).map(([key, value]) => ({
    op: 'add',
    path: `/metadata/${key}`,
    value,
  }));
  return { target: { kind: 'ConfigMap', name: SCRIPT_NAME }, patch: JSON.stringify(operations) };
}

/**
 * In lower case, since macOS and Windows treat `A` and `a` as the same file. The hash in the name of a template, a
 * copy or a stamp is left out, so that a release changes the file and does not rename it.
 */
function stemOf({ kind, metadata }: KubeObject, isBesideRunner: boolean): string {
  const isHashed = isBesideRunner || metadata.labels?.[ROLE] === 'stamp';
  return `${kind}.${isHashed ? metadata.name.replace(HASH_SUFFIX, '') : metadata.name}`
    .toLowerCase()
    .replace(/[^a-z0-9.-]/g, '_')
    .slice(0, MAX_STEM);
}
