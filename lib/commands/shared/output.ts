import { existsSync, readFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import { parse } from 'yaml';
import { CliError } from '../../base/errors';
import { isMap, textAt } from '../../base/json';
import { compareText } from '../../base/names';
import { suggest } from '../../base/suggest';
import { FLAGGER_GROUP } from '../../kube/api-groups';
import type { KubeObject } from '../../kube/object';
import { DEFAULT_ENVIRONMENT } from '../../lock/lock';
import { type PlannedJob, plansIn } from '../../protocol/planned-jobs';
import { entries } from '../../synth/tree/write';
import type { Project } from './config';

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
  readonly jobs: readonly PlannedJob[];
  readonly canaries: readonly KubeObject[];
  /** The names of the files in its two folders. */
  readonly files: ReadonlySet<string>;
}

export const SYNTH_FIRST = "Run 'rollouts synth' first.";

function outputTrees({ output }: Project): OutputTree[] {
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

export function noSuch(message: string, word: string, known: readonly string[]): CliError {
  const meant = suggest(word, known);
  const listed = `${known.slice(0, 20).join(', ')}${known.length > 20 ? ', …' : ''}`;
  return new CliError(message, meant ? `Did you mean '${meant}'?` : listed ? `Use one of: ${listed}.` : undefined);
}

/** Reads only the files that say how each chart is delivered, however large the tree is. */
export function readCharts({ root }: OutputTree): OutputChart[] {
  const list = (folder: string): string[] => entries(join(root, folder)).map(({ name }) => `${folder}/${name}`);
  const read = (paths: readonly string[], pattern: RegExp): KubeObject[] =>
    paths.filter((path) => pattern.test(posix.basename(path))).map((path) => readObject(join(root, path)));

  const byFolder = new Map(
    read(list('flux'), /^kustomization\..+\.yaml$/).map((kustomization) => {
      const path = textAt(kustomization, 'spec', 'path') ?? '';
      return [path.split('/').slice(-2).join('/'), kustomization];
    }),
  );
  return [...byFolder].flatMap(([folder, gate]) => {
    const name = posix.dirname(folder);
    const release = byFolder.get(`${name}/release`);
    if (posix.basename(folder) !== 'gate' || !release) return [];
    const paths = [...list(`${name}/gate`), ...list(`${name}/release`)];
    const jobs = plansIn(read(paths, /^(job\..*|configmap\..*-plan-[0-9a-f]{10})\.yaml$/));
    const canaries = read(paths, /^canary\..*\.yaml$/).filter(({ apiVersion }) =>
      apiVersion.startsWith(`${FLAGGER_GROUP}/`),
    );
    return { name, gate, release, jobs, canaries, files: new Set(paths.map((path) => posix.basename(path))) };
  });
}

function readObject(file: string): KubeObject {
  try {
    const object = parse(readFileSync(file, 'utf8'));
    if (isMap(object) && textAt(object, 'apiVersion') && textAt(object, 'metadata', 'name'))
      return object as KubeObject;
  } catch {
    // Reported below, like any other damage.
  }
  throw new CliError(`${file} was changed after synth wrote it.`, SYNTH_FIRST);
}
