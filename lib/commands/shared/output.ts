import { existsSync, readFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import { parseAllDocuments } from 'yaml';
import { CliError } from '../../base/errors';
import { isMap, listAt, textAt } from '../../base/json';
import { compareText } from '../../base/names';
import { suggest } from '../../base/suggest';
import { FLAGGER_GROUP } from '../../kube/api-groups';
import type { KubeObject } from '../../kube/object';
import { DEFAULT_ENVIRONMENT } from '../../lock/lock';
import { ROLE } from '../../protocol/conventions';
import { PIPELINE_FILE, RUNNER_FILE, VERDICT_FOLDER } from '../../protocol/output-layout';
import { type PlannedJob, plansIn } from '../../protocol/planned-jobs';
import { entries } from '../../synth/tree/write';
import { liveFolderOf, type Project } from './config';

/** The output of one environment. */
export interface OutputTree {
  /** Its key in the lock. */
  readonly environment: string;
  readonly root: string;
}

/** What the output says about one chart. */
export interface OutputChart {
  readonly name: string;
  readonly gate: KubeObject;
  readonly release: KubeObject;
  /** Absent with no runner, and in the output of 0.1.0. */
  readonly verdict?: KubeObject;
  readonly runner?: PlannedJob;
  /** The runner, and in the output of 0.1.0 the Job that has the work after the release. */
  readonly jobs: readonly PlannedJob[];
  /** The charts that its Kustomizations wait for, by the `namespace/name` of theirs. */
  readonly upstream: ReadonlyMap<string, string>;
  /** The paths of its stamps in the tree. They change with the charts before and after it. */
  readonly stamps: readonly string[];
  readonly canaries: readonly KubeObject[];
  /** The names of the files in its two folders. */
  readonly files: ReadonlySet<string>;
}

export const SYNTH_FIRST = "Run 'rollouts synth' first.";

export function outputTrees({ output }: Project): OutputTree[] {
  const folders = entries(output).map(({ name }) => ({ environment: name, root: join(output, name) }));
  return [{ environment: DEFAULT_ENVIRONMENT, root: output }, ...folders]
    .filter(({ root }) => existsSync(join(root, 'flux/kustomization.yaml')))
    .sort((a, b) => compareText(a.environment, b.environment));
}

/** The tree that `--environment` names, or the only one. It never guesses: the wrong one may be production. */
export function chooseTree(project: Project, asked: string | undefined): OutputTree {
  const trees = outputTrees(project);
  const names = trees.map(({ environment }) => environment);
  const found = asked === undefined && trees.length === 1 ? trees[0] : trees.find((one) => one.environment === asked);
  if (found) return found;
  if (trees.length === 0) throw new CliError(`${project.output} contains no output of a GitOpsApp.`, SYNTH_FIRST);
  if (asked === undefined)
    throw new CliError('The app has several environments.', `Add --environment with one of: ${names.join(', ')}.`);
  throw noSuch(`The output has no environment '${asked}'.`, asked, names);
}

/** The tree that Flux applies for an environment: its output, or for one that follows others, its tree in `live/`. */
export function appliedTree(project: Project, tree: OutputTree): OutputTree {
  if (!existsSync(join(tree.root, PIPELINE_FILE))) return tree;
  const root = join(liveFolderOf(project), tree.environment);
  if (existsSync(root)) return { ...tree, root };
  throw new CliError(`Nothing has advanced to ${tree.environment} yet.`, "Run 'rollouts advance'.");
}

export function noSuch(message: string, word: string, known: readonly string[]): CliError {
  const meant = suggest(word, known);
  const listed = `${known.slice(0, 20).join(', ')}${known.length > 20 ? ', …' : ''}`;
  return new CliError(message, meant ? `Did you mean '${meant}'?` : listed ? `Use one of: ${listed}.` : undefined);
}

/** Release 0.1.0 wrote a file for each object of a runner. */
export const RUNNER_FILES_OF_0_1 = /^(job\..*|configmap\..*-plan)-[0-9a-f]{10}\.yaml$/;

/** Reads only the files that say how each chart is delivered, however large the tree is. */
export function readCharts({ root }: OutputTree): OutputChart[] {
  const list = (folder: string): string[] => entries(join(root, folder)).map(({ name }) => `${folder}/${name}`);
  const named = (paths: readonly string[], pattern: RegExp): string[] =>
    paths.filter((path) => pattern.test(posix.basename(path)));
  const read = (paths: readonly string[]): KubeObject[] => paths.flatMap((path) => readObjects(join(root, path)));

  const kustomizations = read(named(list('flux'), /^kustomization\..+\.yaml$/));
  const byKey = new Map(kustomizations.map((one) => [keyOf(one.metadata), one]));
  const byFolder = new Map(kustomizations.map((one) => [folderOf(one), one]));
  const verdictsByGate = new Map(
    kustomizations
      .filter((one) => textAt(one, 'spec', 'path')?.endsWith(`/${VERDICT_FOLDER}`))
      .map((one) => [keyOf({ ...one.metadata, name: textAt(one, 'spec', 'dependsOn', 0, 'name') ?? '' }), one]),
  );
  return [...byFolder].flatMap(([folder, gate]) => {
    const name = posix.dirname(folder);
    const release = byFolder.get(`${name}/release`);
    if (posix.basename(folder) !== 'gate' || !release) return [];
    const paths = [...list(folder), ...list(`${name}/release`)];
    const runnerFile = `${folder}/${RUNNER_FILE}`;
    const jobs = plansIn(read(paths.includes(runnerFile) ? [runnerFile] : named(paths, RUNNER_FILES_OF_0_1)));
    const runner = jobs.find(({ job }) => job.metadata.labels?.[ROLE] === 'gate');
    const verdict = runner && verdictsByGate.get(keyOf(gate.metadata));
    const canaries = read(named(paths, /^canary\..*\.yaml$/)).filter(({ apiVersion }) =>
      apiVersion.startsWith(`${FLAGGER_GROUP}/`),
    );
    const stamps = named(paths, /^configmap\..*-(content|order)\.yaml$/).filter(
      (path) => read([path])[0]?.metadata.labels?.[ROLE] === 'stamp',
    );
    const files = new Set(paths.map((path) => posix.basename(path)));
    return { name, gate, release, verdict, runner, jobs, upstream: upstreamOf(gate, byKey), stamps, canaries, files };
  });
}

function keyOf({ namespace, name }: { namespace?: string; name?: string }): string {
  return `${namespace}/${name}`;
}

/** The last two parts of a Kustomization's path, such as `shop/gate`. */
function folderOf(kustomization: KubeObject): string {
  return (textAt(kustomization, 'spec', 'path') ?? '').split('/').slice(-2).join('/');
}

/** A release waits for no other chart than its gate does. */
function upstreamOf(gate: KubeObject, byKey: ReadonlyMap<string, KubeObject>): Map<string, string> {
  const upstream = new Map<string, string>();
  for (const entry of listAt(gate, 'spec', 'dependsOn')) {
    const key = keyOf({
      namespace: textAt(entry, 'namespace') ?? gate.metadata.namespace,
      name: textAt(entry, 'name'),
    });
    const dependency = byKey.get(key);
    if (dependency) upstream.set(key, posix.dirname(folderOf(dependency)));
  }
  return upstream;
}

function readObjects(file: string): KubeObject[] {
  try {
    const documents = parseAllDocuments(readFileSync(file, 'utf8'));
    const objects = documents.map((document) => (document.errors.length === 0 ? document.toJS() : undefined));
    const isWhole = objects.every((one) => isMap(one) && textAt(one, 'apiVersion') && textAt(one, 'metadata', 'name'));
    if (isWhole && objects.length > 0) return objects;
  } catch {
    // Reported below, like any other damage.
  }
  throw new CliError(`${file} was changed after synth wrote it.`, SYNTH_FIRST);
}
