import { existsSync } from 'node:fs';
import { join, relative } from 'node:path';
import { CliError } from '../../base/errors';
import { listAt, textAt } from '../../base/json';
import { entryIn } from '../../base/maps';
import { realPathOf, repositoryTopOf } from '../../base/paths';
import { identity, identityOf, type KubeObject, typeOf } from '../../kube/object';
import type { Problem } from '../../sources/files/problem';
import { counterpartOf, type Repository, type View } from '../../sources/read-repository';
import { KUSTOMIZATION } from '../../systems/flux/names';
import { liveFolderOf, type Project } from '../shared/config';
import { ENTRY_FILE, entryProblems } from '../shared/entry-points';
import type { Io } from '../shared/io';

/** The part of a repository that a check reports on. */
export interface Scope {
  /** The object is one of `view`, or of that view at the base. */
  hasObject(object: KubeObject, view: View): boolean;
  hasProblem(problem: Problem): boolean;
}

export const EVERYTHING: Scope = { hasObject: () => true, hasProblem: () => true };

/** The whole repository. The project's trees are named too, so that they count even if nothing here applies them. */
export function pathsAround(project: Project): string[] {
  if (!existsSync(project.output)) throw new CliError('The project has no output.', "Run 'rollouts synth' first.");
  const folder = realPathOf(project.folder);
  return [repositoryTopOf(folder) ?? folder, project.output, liveFolderOf(project)].filter((one) => existsSync(one));
}

/**
 * What concerns a project: the objects that are in its output or in `live/` at either commit, wherever they are at
 * the other, and their entry points, namespaces and variables.
 */
export function scopeOf(project: Project, now: Repository, base: Repository | undefined, { cwd, env }: Io): Scope {
  const fromCwd = (path: string): string => relative(realPathOf(cwd), realPathOf(path)).replaceAll('\\', '/');
  const trees = [project.output, liveFolderOf(project)].map(fromCwd);
  const entryFile = fromCwd(join(project.folder, ENTRY_FILE));
  const hasFile = (file: string): boolean => trees.some((tree) => `${file}/`.startsWith(`${tree}/`));

  const known = new Map<View, Set<string>>();
  const identitiesIn = (view: View): Set<string> =>
    entryIn(known, view, () => {
      const views = [view, (base && counterpartOf(view, base, now)) ?? []].flat();
      return new Set(views.flatMap((one) => identitiesAround(one, hasFile)));
    });
  const hasObject = (object: KubeObject, view: View): boolean => identitiesIn(view).has(identityOf(object));

  // A file that can no longer be read has its objects only at the base.
  const files = new Map<string, Set<string>>();
  for (const view of [...now.views, ...(base?.views ?? [])]) {
    for (const object of view.objects.filter((one) => hasObject(one, view)))
      entryIn(files, view.sourceOf(object).file, () => new Set<string>()).add(nameOf(object));
  }
  const entries = new Set(entryProblems(project, cwd, env).map(keyOf));
  const hasProblem = (problem: Problem): boolean => {
    const { file, object } = problem;
    return (
      hasFile(file) ||
      entries.has(keyOf(problem)) ||
      (object ? !!files.get(file)?.has(nameOf(object)) : files.has(file) || file === entryFile)
    );
  };
  return { hasObject, hasProblem };
}

function identitiesAround(view: View, hasFile: (file: string) => boolean): string[] {
  return view.objects.flatMap((object) => {
    if (!hasFile(view.sourceOf(object).file)) return [];
    const { namespace } = object.metadata;
    const isKustomization = typeOf(object) === KUSTOMIZATION;
    const holders = isKustomization ? listAt(object, 'spec', 'postBuild', 'substituteFrom') : [];
    return [
      ...[object, view.appliedBy(object) ?? object].map(identityOf),
      ...(namespace && !isKustomization ? [identity('core/Namespace', undefined, namespace)] : []),
      ...holders.map((from) => identity(`core/${textAt(from, 'kind')}`, namespace, textAt(from, 'name') ?? '')),
    ];
  });
}

/** A problem's object may be as it is written, before an overlay gives it a namespace. */
function nameOf({ kind, metadata }: KubeObject): string {
  return `${kind} ${metadata.name}`;
}

function keyOf({ rule, file, line }: Problem): string {
  return `${rule} ${file} ${line}`;
}
