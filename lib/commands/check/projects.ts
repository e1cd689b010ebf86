import { dirname, join, relative, resolve } from 'node:path';
import { counted } from '../../base/counted';
import { CliError } from '../../base/errors';
import { nearestWith, pathWithin, realPathOf, repositoryTopOf } from '../../base/paths';
import { printable } from '../../base/printable';
import { HEADER } from '../../protocol/output-layout';
import { realPath } from '../../sources/files/disk';
import type { Problem } from '../../sources/files/problem';
import { readManifestFile } from '../../sources/files/read-manifests';
import { isKustomization } from '../../sources/flux/follow';
import type { Repository } from '../../sources/read-repository';
import { KUSTOMIZATION } from '../../systems/flux/names';
import { CONFIG_FILE, liveFolderOf, type Project, readProject } from '../shared/config';
import { entryProblems, filesWithKustomizations } from '../shared/entry-points';
import type { Io } from '../shared/io';

/** Adds what is wrong with the entry points of each project whose output was read, wherever those are. */
export function withEntryProblems(repository: Repository, { cwd, env }: Io): Repository {
  const found = projectsIn(repository, cwd).flatMap((project) => entryProblems(project, cwd, env));
  if (found.length === 0) return repository;
  // The reader may have seen the same, and knows less of the fix.
  const keyOf = ({ rule, file, line }: Problem): string => `${rule} ${file} ${line}`;
  const keys = new Set(found.map(keyOf));
  return { ...repository, problems: [...repository.problems.filter((one) => !keys.has(keyOf(one))), ...found] };
}

/** Says so if a project's output was read without the repository's other Kustomizations, which hides some errors. */
export function noteOnUnread(repository: Repository, { cwd, env }: Io): string | undefined {
  const [project] = projectsIn(repository, cwd);
  const top = project && repositoryTopOf(realPathOf(project.folder));
  const output = top && pathWithin(top, realPathOf(project.output));
  if (!output || resolve(realPath(cwd), repository.top) === top) return undefined;
  const [first, ...rest] = filesWithKustomizations(top, output, env)
    .map((path) => relative(realPath(cwd), join(top, path)).replaceAll('\\', '/'))
    .filter((file) => repository.textOf(file) === undefined)
    .filter((file) => pathWithin(liveFolderOf(project), resolve(cwd, file)) === undefined)
    .filter((file) => readManifestFile(resolve(realPath(cwd), file), file).manifests.some(isKustomization));
  if (first === undefined) return undefined;
  const files = printable(first) + (rest.length > 0 ? ` and ${counted(rest.length, 'more file')}` : '');
  return `The Flux Kustomizations in ${files} were not followed, so objects that move from or to them, and Flux variables set outside these paths, are not checked. To include them, run 'rollouts check --project' in the project's folder.`;
}

function projectsIn({ views, textOf }: Repository, cwd: string): Project[] {
  const files = views.flatMap((view) => view.index.ofType(KUSTOMIZATION).map((one) => view.sourceOf(one).file));
  const trees = new Set(files.filter((file) => textOf(file)?.startsWith(HEADER)).map((file) => dirname(file)));
  const folders = [...trees].flatMap((tree) => nearestWith(CONFIG_FILE, resolve(realPath(cwd), tree)) ?? []);
  return [...new Set(folders)].flatMap((folder) => {
    try {
      return readProject(folder);
    } catch (error) {
      // To check YAML needs no working project. `synth` reports what is wrong with it.
      if (error instanceof CliError) return [];
      throw error;
    }
  });
}
