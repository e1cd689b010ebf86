import { existsSync, readFileSync } from 'node:fs';
import { join, posix, relative } from 'node:path';
import { textAt } from '../../base/json';
import { pathWithin, realPathOf, repositoryTopOf } from '../../base/paths';
import { KUSTOMIZE_GROUP } from '../../kube/api-groups';
import { DEFAULT_ENVIRONMENT } from '../../lock/lock';
import { ADOPTED, HEADER, LIVE_FOLDER, PIPELINE_FILE, RECORDS_FOLDER } from '../../protocol/output-layout';
import type { Problem } from '../../sources/files/problem';
import { type Manifest, readManifestFile } from '../../sources/files/read-manifests';
import { isKustomization } from '../../sources/flux/follow';
import { pathOf } from '../../sources/flux/locate';
import { runProgram } from '../../sources/programs/run';
import { entries } from '../../synth/tree/write';
import type { Project } from './config';
import { outputTrees } from './output';

// An entry point is a Kustomization of the user's that points Flux at a project. It lies outside the output, so synth
// does not keep it current. Paths here are from the top of the repository, as Flux has them.

/** The file and the name of the entry point that `init` writes. */
export const ENTRY_FILE = 'flux.yaml';
export const ENTRY_NAME = 'rollouts';

type Fault = Pick<Problem, 'rule' | 'severity' | 'message' | 'fix'>;

interface Tree {
  readonly environment: string;
  /** The folder that its entry point has to apply. */
  readonly entry: string;
  /** Its `flux/` in the output. For an environment that follows others, that is not `entry`. */
  readonly written: string;
  /** One of its Kustomizations that applies a chart. */
  readonly sample?: Manifest;
}

interface Layout {
  readonly output: string;
  readonly live: string;
  readonly trees: readonly Tree[];
  exists(path: string): boolean;
  /** Whether a `flux/` in `live/` has only what its cluster ran before it followed any environment. */
  isAdopted(path: string): boolean;
}

/** What keeps Flux from applying a project's output as it is meant to. Files are named from `cwd`. */
export function entryProblems(project: Project, cwd: string, env: NodeJS.ProcessEnv): Problem[] {
  const folder = realPathOf(project.folder);
  // Outside a repository, the project is taken to become the top of one, as `init` does.
  const top = repositoryTopOf(folder) ?? folder;
  const output = pathWithin(top, join(folder, relative(project.folder, project.output)));
  if (output === undefined) return [];
  const live = posix.join(output, '..', LIVE_FOLDER);
  const nameOf = (path: string): string => relative(realPathOf(cwd), join(top, path)).replaceAll('\\', '/');
  const read = (path: string): Manifest[] => {
    const { text, manifests } = readManifestFile(join(top, path), nameOf(path));
    return manifests.filter((one) => isKustomization(one) && isIn(path, output) === text.startsWith(HEADER));
  };

  const trees = outputTrees(project).map(({ environment, root }): Tree => {
    const written = posix.join(output, pathWithin(project.output, root) ?? '', 'flux');
    const entry = existsSync(join(root, PIPELINE_FILE)) ? `${live}/${environment}/flux` : written;
    const file = entries(join(root, 'flux')).find(({ name }) => /^kustomization\..+-gate\.yaml$/.test(name));
    return { environment, entry, written, sample: file && read(`${written}/${file.name}`)[0] };
  });
  // Another kind of source is filled by a job, which can take any folder for its top.
  const sources = new Set(trees.flatMap(({ sample }) => gitSourceOf(sample) ?? []));
  if (sources.size === 0) return [];

  const own = posix.join(pathWithin(top, folder) ?? '', ENTRY_FILE);
  const mentions = (one: Manifest): boolean =>
    isIn(pathOf(one.object), output) ||
    (isIn(pathOf(one.object), live) && /\/flux$/.test(pathOf(one.object))) ||
    trees.some(({ entry }) => isIn(pathOf(one.object), posix.dirname(entry)));
  const points = [
    ...(existsSync(join(top, own))
      ? read(own).filter((one) => mentions(one) || one.object.metadata.name === ENTRY_NAME)
      : []),
    ...filesWithKustomizations(top, output, env)
      .flatMap((path) => (path === own ? [] : read(path)))
      .filter(mentions),
  ].filter((one) => sources.has(gitSourceOf(one) ?? ''));

  const isAdopted = (path: string): boolean => {
    const records = join(top, path, '..', RECORDS_FOLDER);
    const files = entries(records).filter((entry) => entry.isFile());
    return files.length > 0 && files.every(({ name }) => readFileSync(join(records, name), 'utf8').includes(ADOPTED));
  };
  const layout = { output, live, trees, isAdopted, exists: (path: string) => existsSync(join(top, path)) };
  const at = (manifest: Manifest | undefined, fault: Fault | undefined): Problem[] =>
    manifest && fault
      ? [{ ...fault, file: manifest.file, line: manifest.lineOf(['spec', 'path']), object: manifest.object }]
      : [];
  const paths = points.map(({ object }) => pathOf(object));
  const wrong = points.flatMap((point) => at(point, faultOfEntry(point, layout, point.file === nameOf(own))));
  const isSettled = wrong.length === 0 && paths.length > 0 && !paths.some((path) => path.includes('${'));
  const [misplaced] = trees.flatMap((tree) => at(tree.sample, faultOfTree(tree, output, paths.includes(tree.entry))));
  const unapplied = trees.filter(({ entry }) => isSettled && !paths.includes(entry));
  return [...wrong, ...(misplaced ? [misplaced] : []), ...at(points[0], noteOn(unapplied))];
}

function faultOfEntry(
  { object }: Manifest,
  { output, live, trees, exists, isAdopted }: Layout,
  isOwn: boolean,
): Fault | undefined {
  const [path, name] = [pathOf(object), object.metadata.name];
  if (path.includes('${') || trees.some(({ entry }) => entry === path)) return undefined;
  const meant = trees.filter(({ environment }) => path.split('/').includes(environment));
  const choices = (meant.length > 0 ? meant : trees).map(({ entry }) => `./${entry}`);
  const change =
    choices.length === 1
      ? `Change the path to ${choices}.`
      : `Give each cluster a Kustomization with the path of its own environment: ${choices.join(', ')}.`;
  const fix = isOwn ? `${change} If Flux reads a copy of this file, change the copy too.` : change;

  if (trees.some(({ written }) => written === path)) {
    const message = `This environment follows others, and '${name}' applies its output. A deleted chart goes at once, and the gates do not match what has advanced.`;
    return { rule: 'pipeline/output-applied', message, fix: `${fix} 'rollouts advance' writes that folder.` };
  }
  if (!exists(path)) {
    const message = `There is no folder './${path}' in this repository, so '${name}' applies nothing.`;
    return { rule: 'flux/path-not-found', message, fix };
  }
  if (isIn(path, live) && /\/flux$/.test(path)) {
    const message = `'${name}' applies ./${path}, but no environment that follows others is written there, so the cluster gets no more changes.`;
    if (!isAdopted(path)) return { rule: 'flux/wrong-entry-point', message, fix };
    // This is the first of the two commits that add `follows` to a running environment.
    const next = `Once Flux has applied this, commit 'follows' and the output. If the environment is not to follow others: ${fix}`;
    return { rule: 'flux/wrong-entry-point', severity: 'warning', message, fix: next };
  }
  const spanned = trees.filter(({ written, entry }) => isIn(written, path) || isIn(entry, path));
  // A listing decides what is applied, and the user's own may name just the right folder.
  if (!isIn(path, output) && spanned.length > 0 && exists(`${path}/kustomization.yaml`)) return undefined;
  const what =
    spanned.length > 1
      ? `contains the environments ${spanned.map(({ environment }) => environment).join(', ')}. Flux would apply them all to one cluster, and with no gate`
      : spanned.length === 1
        ? "contains the charts' own folders. Flux would apply each release at once, with no gate"
        : "is not the folder of this project's Kustomizations";
  return { rule: 'flux/wrong-entry-point', message: `'${name}' applies ./${path}, which ${what}.`, fix };
}

/** It is certain only where an entry point shows that the top of the repository is the top of the source. */
function faultOfTree({ entry, sample }: Tree, output: string, isCertain: boolean): Fault | undefined {
  const path = sample && gitSourceOf(sample) && pathOf(sample.object);
  if (!path || isIn(path, posix.dirname(entry))) return undefined;
  return {
    rule: 'flux/path-not-found',
    severity: isCertain ? 'error' : 'warning',
    message: `Flux looks for './${path}' from the top of the repository, but the output is in './${output}'. It would apply no chart.`,
    fix: `Give each GitOpsApp flux: { path: '${output}' }, and run 'rollouts synth'.`,
  };
}

function noteOn(trees: readonly Tree[]): Fault | undefined {
  if (trees.length === 0) return undefined;
  const names = trees.map(({ environment }) => (environment === DEFAULT_ENVIRONMENT ? 'the app' : environment));
  return {
    rule: 'flux/no-entry-point',
    message: `No Kustomization in this repository points Flux at ${names.join(', ')}.`,
    fix: `Give each cluster a Kustomization like this one, with its own path: ${trees.map(({ entry }) => `./${entry}`).join(', ')}. If that is kept in another repository, nothing is wrong.`,
  };
}

/** Users move the entry point to where their cluster's Flux looks, so it can be anywhere outside the output. */
export function filesWithKustomizations(top: string, output: string, env: NodeJS.ProcessEnv): string[] {
  const search = ['grep', '-lzF', '--untracked', '-e', `${KUSTOMIZE_GROUP}/v`];
  const files = ['*.yaml', '*.yml', `:(exclude,literal)${output}`];
  const result = runProgram('git', [...search, '--', ...files], { cwd: top, env });
  return result.ok ? result.stdout.toString().split('\0').filter(Boolean) : [];
}

/** Without its namespace, which a file may get from whatever applies it. */
function gitSourceOf(manifest: Manifest | undefined): string | undefined {
  const part = (key: string): string | undefined => textAt(manifest?.object, 'spec', 'sourceRef', key);
  return part('kind') === 'GitRepository' ? part('name') : undefined;
}

function isIn(path: string, folder: string): boolean {
  return folder === '' || `${path}/`.startsWith(`${folder}/`);
}
